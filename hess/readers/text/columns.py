"""Detect the ID columns and the text annotation columns of a matrix."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from hess.readers.text.cells import (
    is_id_header,
    is_missing,
    is_number,
    is_sample_header,
    normalize_label,
)
from hess.readers.text.dialect import WHITESPACE, TableDialect
from hess.readers.text.files import Line, get_format_suffix

MAX_ANNOTATION_COLUMNS = 20  # more text columns than this indicate non-numeric data
MAX_CELLS_SEARCHED = 20_000
ROW_LABEL_PATTERN = re.compile(r"id|index|row|no|nr|unnamed\d+|")
ID_SUFFIX_PATTERN = re.compile(r"[\W_](id|ID|Id)s?$|[a-z](ID|Id)$")


@dataclass(frozen=True)
class LabelledTable:
    """A table whose ID columns come first, then its other label columns, then its values."""

    dialect: TableDialect
    id_count: int  # 2 for FID and IID, or for row numbers and names
    label_count: int
    is_id_configured: bool = False


def _are_distinct(cells: Sequence[str]) -> bool:
    return len(set(cells)) == len(cells)


def _count_id_columns(dialect: TableDialect) -> int:
    """Two for PLINK's FID and IID, and for R's row numbers before a column of names."""
    if dialect.width < 3:
        return 1
    if dialect.header:
        first, second = map(normalize_label, dialect.header[:2])
        has_row_numbers = not dialect.header[0] and second and is_id_header(second)
        return 2 if (first, second) == ("fid", "iid") or has_row_numbers else 1
    family, individual = dialect.get_head_column(0), dialect.get_head_column(1)
    if any(is_number(cell) and not cell.isdecimal() for cell in individual):
        return 1
    is_text = not any(is_number(cell) or is_missing(cell) for cell in individual)
    has_plink_ids = _are_distinct(individual) and (
        family == individual or set(family) == {"0"} or (is_text and not _are_distinct(family))
    )
    is_eigenvec = get_format_suffix(dialect.path) in (".eigenvec", ".fam")
    return 2 if is_eigenvec or (has_plink_ids and len(individual) > 3) else 1


def is_id_column(dialect: TableDialect, column: Sequence[str]) -> bool:
    """A first column holds names unless it looks like genotypes or measurements."""
    if dialect.width == 1:
        return False
    if dialect.header and is_id_header(dialect.header[0]):
        return True
    cells = [cell for cell in column if not is_missing(cell)]
    mostly_duplicates = 2 * len(set(cells)) <= len(cells)
    if 2 * sum(map(is_number, cells)) <= len(cells):
        return not mostly_duplicates
    return all(cell.isalnum() for cell in cells) and not mostly_duplicates


def _move_id_column_first(dialect: TableDialect) -> TableDialect:
    """Bring a column such as `sample` to the front, unless the first column has names."""
    header = dialect.header
    if not header or is_id_header(header[0]):
        return dialect
    id_columns = [
        j for j, label in enumerate(header) if is_id_header(label) and normalize_label(label)
    ]
    distinct = [j for j in (0, *id_columns[:20]) if _are_distinct(dialect.get_head_column(j))]
    first_cells = dialect.get_head_column(0)
    if distinct[:1] == [0] and all(is_number(cell) or is_missing(cell) for cell in first_cells):
        del distinct[0]
    return move_columns_first(dialect, distinct[:1])


def find_text_columns(dialect: TableDialect, start: int) -> list[int]:
    """Return the columns from `start` whose first rows have text and no number."""
    searched_lines = dialect.head[: 1 + MAX_CELLS_SEARCHED // dialect.width]
    columns = {
        j
        for line in searched_lines
        for j, cell in enumerate(dialect.split_row(line)[start:], start)
        if (cell[:1].isalpha() or cell == "+")
        and not is_missing(cell)
        and cell.lower() not in ("inf", "infinity")
    }
    if not 0 < len(columns) <= MAX_ANNOTATION_COLUMNS or len(dialect.head) < 2:
        return []
    for cells in dialect.split_head(max(columns) + 1):
        columns = {j for j in columns if j < len(cells) and not is_number(cells[j])}
    return sorted(columns) if 2 * (dialect.width - start - len(columns)) >= len(columns) else []


def _find_labelled_id_columns(dialect: TableDialect, start: int) -> list[int]:
    """Return further ID columns, such as `genotype_id` or `index`, whose cells may be integers."""
    header = dialect.header or []
    searched = range(start, min(len(header), start + MAX_ANNOTATION_COLUMNS))
    labelled = [
        j
        for j in searched
        if is_sample_header(header[j])
        or ROW_LABEL_PATTERN.fullmatch(normalize_label(header[j]))
        or ID_SUFFIX_PATTERN.search(header[j])
    ]
    return [
        j
        for j in labelled
        if _are_distinct(cells := dialect.get_head_column(j))
        and all(cell.isdecimal() or not is_number(cell) for cell in cells)
    ]


def arrange_label_columns(
    dialect: TableDialect, id_column: str | None, *, text_is_data: bool
) -> LabelledTable:
    """`id_column` is the name or number that the spec gives for the column of names."""
    if id_column is None:
        dialect = _move_id_column_first(dialect)
        id_count = _count_id_columns(dialect)
    else:
        index, id_count = dialect.find_column(id_column, "id"), 1
        if not dialect.header:  # the columns before it are other IDs, such as FID
            dialect, index = _select_columns(dialect, list(range(index, dialect.width))), 0
        dialect = move_columns_first(dialect, [index])
    extra_columns = set(_find_labelled_id_columns(dialect, id_count))
    if not text_is_data:
        extra_columns.update(find_text_columns(dialect, id_count))
    columns = [*range(id_count), *sorted(extra_columns)]
    if id_column is None and id_count == 1:
        columns = _put_names_before_row_numbers(dialect, columns)
    return LabelledTable(
        move_columns_first(dialect, columns), id_count, len(columns), id_column is not None
    )


def _put_names_before_row_numbers(dialect: TableDialect, columns: list[int]) -> list[int]:
    """Lead with a column of distinct text, if the first has row numbers or repeated text."""
    first = dialect.get_head_column(0)
    is_row_number = any(first == [str(i + base) for i in range(len(first))] for base in (0, 1))
    is_repeated_text = 2 * len(set(first)) <= len(first) and not any(map(is_number, first))
    label = dialect.header[0] if dialect.header else ""
    if (is_row_number or is_repeated_text) and not (label and is_id_header(label)):
        for j in columns[1:]:
            if _are_distinct(dialect.get_head_column(j)):
                return [j, *(k for k in columns if k != j)]
    return columns


def move_columns_first(dialect: TableDialect, columns: list[int]) -> TableDialect:
    if columns == list(range(len(columns))):
        return dialect
    moved = set(columns)
    return _select_columns(dialect, columns + [j for j in range(dialect.width) if j not in moved])


def _select_columns(dialect: TableDialect, columns: list[int]) -> TableDialect:
    separator = "\t" if dialect.separator == WHITESPACE else dialect.separator  # keeps empty cells

    def rewrite_line(line: Line) -> Line:
        cells, text = dialect.split_row(line), io.StringIO()
        csv.writer(text, delimiter=separator, lineterminator="").writerow(
            [cells[j] for j in columns]
        )
        return line[0], text.getvalue()

    return replace(
        dialect,
        separator=separator,
        header=dialect.header and [dialect.header[j] for j in columns],
        width=len(columns),
        head=list(map(rewrite_line, dialect.head)),
        remaining_lines=map(rewrite_line, dialect.remaining_lines),
    )
