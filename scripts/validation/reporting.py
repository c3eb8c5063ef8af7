"""Print Markdown tables and PASS or FAIL lines."""

import numpy as np


def print_row(*cells: object) -> None:
    """Print one row of a Markdown table."""
    formatted = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(formatted), "|", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print("|" + "---|" * len(names))


def report_check(passed: bool | np.bool_, claim: str) -> bool:
    print(f"{'PASS' if passed else 'FAIL'}: {claim}", flush=True)
    return bool(passed)
