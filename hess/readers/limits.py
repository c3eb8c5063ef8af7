"""Limits on the size of inputs, checked while reading so that a refusal costs little."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from hess.core.arrays import FloatArray, StringArray
from hess.core.errors import InputError
from hess.runtime.resources import get_memory_limit

MAX_LINE_LENGTH = 2**27  # holds the names of 10 million variants
MAX_COLUMNS = 10_000_000
MAX_NAME_LENGTH = 1000  # an array of names is as wide as its longest
MAX_EMPTY_LINES = 1_100_000  # in a row; a spreadsheet has 1,048,576 rows
MAX_WORKBOOK_BYTES = 2 * 10**9  # uncompressed
MAX_CONTROL_FILE_BYTES = 100_000
STUDY_BYTES_PER_VALUE = 8  # the study's copy, which coexists with the reader's
BYTES_PER_CELL = 80  # a short Python string and the pointer to it
UNCHECKED_BYTES = 2**24  # smaller requests skip the query of the memory limit


def _make_memory_error(path: Path, description: str) -> InputError:
    return InputError(
        f"{path}: {description} need more than the {get_memory_limit() / 1e9:.1f} GB of memory that"
        " the job has. Ask for more, or reduce the file; data.regions and data.keep_predictors"
        " choose among the variants of PLINK, VCF and BGEN files."
    )


def require_capacity(path: Path, byte_count: int, description: str) -> None:
    if byte_count > UNCHECKED_BYTES and byte_count > get_memory_limit():
        raise _make_memory_error(path, description)


def require_genotype_capacity(path: Path, variant_count: int, sample_count: int) -> None:
    byte_count = (4 + STUDY_BYTES_PER_VALUE) * variant_count * sample_count
    require_capacity(path, byte_count, f"{variant_count:,} variants of {sample_count:,} samples")


def require_short_names(names: Sequence[str], path: Path) -> int:
    """Return the length of the longest name."""
    length = max(map(len, names), default=0)
    if length > MAX_NAME_LENGTH:
        raise InputError(
            f"{path}: the name or label that starts with {max(names, key=len)[:40]!r} has"
            f" {length:,} characters, and the limit is {MAX_NAME_LENGTH:,}."
        )
    return length


def build_name_array(names: Sequence[str], path: Path) -> StringArray:
    length = max(require_short_names(names, path), 1)
    require_capacity(
        path, 4 * length * len(names), f"{len(names):,} names of up to {length:,} characters"
    )
    return np.array(names, dtype=f"U{length}")


def make_long_line_error(path: Path, line_number: int) -> InputError:
    return InputError(
        f"{path}, line {line_number}: it is longer than the limit of {MAX_LINE_LENGTH:,}"
        " characters."
    )


class RowBuffer:
    """A matrix whose row count is unknown in advance. It grows in place, within the memory."""

    def __init__(self, path: Path, width: int, dtype: DTypeLike, expected_rows: int = 0) -> None:
        self.path, self.row_count = path, 0
        row_bytes = (np.dtype(dtype).itemsize + STUDY_BYTES_PER_VALUE) * width + 3 * BYTES_PER_CELL
        self._max_rows = get_memory_limit() // row_bytes
        # Over-allocate: untouched pages use no memory, and resizing is slower than parsing.
        self._values = np.empty((self._compute_capacity(expected_rows), width), dtype)

    def _compute_capacity(self, row_count: int) -> int:
        return min(row_count + row_count // 4 + 16, self._max_rows)

    def append_row(self) -> FloatArray:
        """Return the new row to fill. It is valid only until the next call."""
        if self.row_count == len(self._values):
            width = self._values.shape[1]
            if self.row_count == self._max_rows:
                raise _make_memory_error(
                    self.path, f"its first {self.row_count + 1:,} rows of {width:,} values"
                )
            self._values.resize((self._compute_capacity(self.row_count), width), refcheck=False)
        self.row_count += 1
        return self._values[self.row_count - 1]

    def finish_matrix(self) -> FloatArray:
        self._values.resize((self.row_count, self._values.shape[1]), refcheck=False)
        return self._values
