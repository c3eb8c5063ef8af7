from hypothesis import settings

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=40, report_multiple_bugs=False
)
