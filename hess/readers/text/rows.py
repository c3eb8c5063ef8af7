"""Read a table's rows: leading label columns, then numbers or genotype letters."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import count

import numpy as np
from numpy.typing import DTypeLike

from hess.core.arrays import FloatArray, StringArray
from hess.core.errors import InputError
from hess.readers.limits import RowBuffer, build_name_array
from hess.readers.matrix import Note
from hess.readers.text._numbers import parse_row
from hess.readers.text.dialect import TableDialect, split_line
from hess.readers.text.numbers import NumberReader
from hess.readers.text.placeholders import has_totals_row

MAX_DISTINCT_CODES = 200


@dataclass(frozen=True)
class Rows:
    dialect: TableDialect
    labels: list[list[str]]  # by column
    values: FloatArray  # (rows, remaining columns); indices into `tokens` if there are any
    lines: list[int]
    tokens: list[str] = field(default_factory=list)
    notes: tuple[Note, ...] = ()

    def get_names(self, column: int) -> StringArray:
        return build_name_array(self.labels[column], self.dialect.path)

    def get_value_headers(self) -> StringArray:
        header = self.dialect.header or [""] * self.dialect.width
        return build_name_array(header[len(self.labels) :], self.dialect.path)

    def parse_label_column(self, column: int) -> FloatArray:
        reader = NumberReader(self.dialect.path, self.dialect.separator)
        label = self.dialect.header[column] if self.dialect.header else str(column + 1)
        return reader.parse_column(self.labels[column], self.lines, label)


def _allocate_rows(dialect: TableDialect, label_count: int, dtype: DTypeLike) -> RowBuffer:
    if dialect.width <= label_count:
        raise InputError(f"{dialect.path} has names but no values.")
    size = dialect.path.stat().st_size if dialect.path.is_file() else 0
    expected_rows = size // max(len(dialect.head[-1][1]), dialect.width)
    return RowBuffer(dialect.path, dialect.width - label_count, dtype, expected_rows)


def _split_columns(cells: list[str], width: int) -> list[list[str]]:
    return [cells[column::width] for column in range(width)]


def read_number_rows(
    dialect: TableDialect,
    label_count: int,
    dtype: DTypeLike = np.float64,
    requested: Collection[str] = (),
) -> Rows:
    """If `requested` is not empty, text is tolerated outside the rows or columns of those names."""
    buffer, width = _allocate_rows(dialect, label_count, dtype), dialect.width - label_count
    reader = NumberReader(dialect.path, dialect.separator)
    scratch_row = None if dtype is np.float64 else np.empty(width)
    label_cells: list[str] = []
    lines: list[int] = []

    def parse_fallback(cell: str, index: int) -> float:
        position = label_count + index
        column = dialect.header[position] if dialect.header else str(position + 1)
        try:
            return reader.parse_cell(cell, f"line {line[0]}, column {column}")
        except InputError:
            row_names = dialect.split_row(line)[:label_count]  # a ragged row is the likelier cause
            if requested and not any(name in requested for name in (column, *row_names)):
                return np.nan
            raise

    try:
        with np.errstate(over="raise"):
            for line in dialect.rows:
                row = buffer.append_row()
                target = row if scratch_row is None else scratch_row
                texts, value_count = parse_row(line[1], reader, label_count, target, parse_fallback)
                if value_count != width or len(texts) != label_count:
                    raise dialect.make_width_error(line)
                if scratch_row is not None:
                    row[:] = scratch_row
                label_cells += texts
                lines.append(line[0])
    except FloatingPointError:
        raise InputError(f"{dialect.path}, line {line[0]}: a genotype is beyond 1e38.") from None
    reader.check_decimal_mark()
    values, totals = buffer.finish_matrix(), []
    label_cells = [
        split_line(text, dialect.separator)[0] if '"' in text else text.strip()
        for text in label_cells
    ]
    if label_count and has_totals_row(label_cells[-label_count], values):
        totals, values = [label_cells[-label_count]], values[:-1]
        del lines[-1], label_cells[-label_count:]
    note = f"Ignored the last row of {dialect.path.name}, which is the sum of the others", totals
    return Rows(dialect, _split_columns(label_cells, label_count), values, lines, notes=(note,))


def read_token_rows(dialect: TableDialect, label_count: int) -> Rows:
    """Read cells that take few distinct values, such as genotype letters."""
    buffer = _allocate_rows(dialect, label_count, np.float32)
    token_indices = defaultdict[str, int](count().__next__)
    label_cells, lines = [], []
    for line in dialect.rows:
        cells = dialect.split_row(line)
        buffer.append_row()[:] = list(map(token_indices.__getitem__, cells[label_count:]))
        if len(token_indices) > MAX_DISTINCT_CODES:
            raise InputError(
                f"{dialect.path}, line {line[0]}: the genotypes have more than"
                f" {MAX_DISTINCT_CODES} different codes, such as {cells[-1][:40]!r}."
            )
        label_cells += cells[:label_count]
        lines.append(line[0])
    tokens = list(token_indices)
    return Rows(
        dialect, _split_columns(label_cells, label_count), buffer.finish_matrix(), lines, tokens
    )
