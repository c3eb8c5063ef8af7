import runpy
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "scripts" / "spec_reference.py"


def test_the_key_reference_is_current():
    script = runpy.run_path(str(SCRIPT))
    page = script["PAGE"].read_text(encoding="utf-8")
    assert page == script["render_reference"](), "Run: python scripts/spec_reference.py"
    assert "| None |" not in page, "Every key needs a description."
