"""Numbers that are not data: codes for a missing value, and a spreadsheet's row of totals."""

from dataclasses import replace

import numpy as np

from hess.core.arrays import FloatArray, split_blocks
from hess.readers.matrix import ROWS_PER_BLOCK, Matrix
from hess.readers.text.cells import normalize_label

NEGATIVE_CODES = (-9, -99, -999, -9999)  # PLINK's and the statistics packages'
GENOTYPE_CODES = (-1, 9, 99, 999)  # of vcftools, EIGENSTRAT and others


def detect_missing_code(values: FloatArray, *, genotypes: bool = True) -> float | None:
    """Return the minimum or maximum if it is a known code far from all other values."""
    low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    return _select_missing_code(values, low, high, genotypes=genotypes)


def _select_missing_code(
    values: FloatArray, low: float, high: float, *, genotypes: bool
) -> float | None:
    if low in NEGATIVE_CODES and np.min(values, where=values > low, initial=np.inf) > low / 3:
        return float(low)
    for code, opposite_extreme, expected in ((low, high, 2), (high, low, 0)):
        if genotypes and code in GENOTYPE_CODES and opposite_extreme == expected:
            out_of_range = ((values < 0) | (values > 2)) & (values != code)
            return None if out_of_range.any() else float(code)
    return None


def _detect_missing_call_code(values: FloatArray, low: float, high: float) -> float | None:
    """Return the one other code of a table that holds the calls 0, 1 and 2."""
    code = high if low == 0 else low
    if not ((low == 0 and high > 2) or (low < 0 and high == 2)) or code % 1:
        return None
    calls_seen = set()
    for block in split_blocks(len(values), ROWS_PER_BLOCK):
        calls_seen.update(np.unique(values[block][~np.isnan(values[block])]).tolist())
        if len(calls_seen) > 4:
            return None
    if calls_seen != {0, 1, 2, code}:
        return None
    for table in (values, values.T) if code == 4 else ():
        if not (table[(table == code).any(axis=1)] == 1).any():
            return None  # some predictors are coded 0, 2 and 4
    return float(code)


def mask_missing_codes(matrix: Matrix, *, is_call_table: bool = False) -> Matrix:
    """Replace a detected missing-value code by NaN, in place."""
    values = matrix.values if matrix.values.flags.c_contiguous else matrix.values.T
    low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    code = _select_missing_code(values, low, high, genotypes=True)
    if code is None and is_call_table:
        code = _detect_missing_call_code(values, low, high)
    if code is None:
        return matrix
    is_code = values == code
    values[is_code] = np.nan
    count = int(np.count_nonzero(is_code))
    note = (
        f"Read {code:g} as a missing value in {count:,} cell{'s' * (count != 1)} of",
        [matrix.path.name],
    )
    return replace(matrix, notes=(*matrix.notes, note))


def has_totals_row(label: str, rows: FloatArray) -> bool:
    """Whether the last row, which has this label, is the sum of those above it."""
    if normalize_label(label) not in ("total", "totals", "grandtotal", "sum") or len(rows) < 3:
        return False
    error = np.abs(np.nansum(rows[:-1], axis=0) - rows[-1])
    return not np.any(error > 0.01 * np.nansum(np.abs(rows[:-1]), axis=0))
