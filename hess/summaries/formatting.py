"""Numbers and lists in sentences."""

import math
from collections.abc import Sequence
from typing import Any, SupportsInt


def format_count(number: SupportsInt, noun: str, plural: str = "") -> str:
    return f"1 {noun}" if int(number) == 1 else f"{int(number):,} {plural or noun + 's'}"


def format_list(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def format_span(chrom: str, start: float, end: float) -> str:
    """Give a range of bp in Mb, with enough decimals to tell its ends apart."""
    decimals = min(max(2, math.ceil(7 - math.log10(max(end - start, 1000)))), 4)
    bounds = dict.fromkeys(f"{position / 1e6:.{decimals}f}" for position in (start, end))
    return f"chr{chrom}:{'–'.join(bounds)} Mb"  # noqa: RUF001


def format_value(value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 999.5 else f"{value:.3g}"
    return str(value)
