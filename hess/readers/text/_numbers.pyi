from collections.abc import Callable

from hess.core.arrays import FloatArray
from hess.readers.text.numbers import NumberReader

def parse_row(
    line: str,
    reader: NumberReader,
    n_labels: int,
    out: FloatArray,
    parse_fallback: Callable[[str, int], float],
) -> tuple[list[str], int]:
    """Fill `out` from the cells after the first `n_labels`; return those labels and the count.

    `parse_fallback(text, index)` parses any cell but a plain number, empty or NA. A count of
    `len(out) + 1` means that there are too many cells. A space separates by runs of white space.
    """
