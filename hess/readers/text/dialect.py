"""Detect a text table's separator, title lines and header."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, filterfalse
from pathlib import Path

from hess.core.errors import InputError
from hess.readers import limits
from hess.readers.text.cells import is_id_header, is_missing, is_number, normalize_label
from hess.readers.text.files import PARQUET_SUFFIXES, Line, is_frame_file, read_table_lines

WHITESPACE = " "  # as a separator: any run of spaces and tabs
HEAD_LINES = 24
HEAD_CELLS = 64
MEMORY_CHECK_CELLS = 2**20
QUOTED = re.compile(r'"[^"]*"')
BED_HEADER_PATTERN = re.compile(r"(?i)#chr(om)?[\t ,;]+(chrom)?start[\t ,;]")
COMMENT_PATTERN = re.compile(r'[" ]{0,7}#|track \w+=|browser (position|hide|dense|pack|full) ')
SPACED_NUMBERS = re.compile(r"\d +-?\d[\d.,]*( |\t|$)")


@dataclass(frozen=True)
class TableDialect:
    path: Path
    separator: str
    header: list[str] | None  # a cell for each column
    width: int
    head: list[Line]  # the first rows
    remaining_lines: Iterator[Line]

    @property
    def rows(self) -> Iterator[Line]:
        return chain(self.head, self.remaining_lines)

    def split_row(self, line: Line) -> list[str]:
        cells = split_line(line[1], self.separator)
        if len(cells) == self.width:
            return cells
        if len(cells) < self.width or any(cells[self.width :]):
            raise self.make_width_error(line)
        return cells[: self.width]

    def split_head(self, max_cells: int) -> list[list[str]]:
        """Return the leading cells of the first rows."""
        return [_split_leading_cells(text, self.separator, max_cells) for _, text in self.head]

    def get_head_column(self, index: int) -> list[str]:
        return [cells[index] if index < len(cells) else "" for cells in self.split_head(index + 1)]

    def read_cells(self) -> tuple[list[int], list[str]]:
        """Return each row's line number, and all cells row by row."""
        line_numbers, cells, next_check = [], [], MEMORY_CHECK_CELLS
        for line in self.rows:
            line_numbers.append(line[0])
            cells += self.split_row(line)
            if len(cells) > next_check:
                description = f"its first {len(cells):,} cells"
                limits.require_capacity(self.path, limits.BYTES_PER_CELL * len(cells), description)
                next_check += MEMORY_CHECK_CELLS
        return line_numbers, cells

    def find_column(self, name: str, role: str) -> int:
        """Return the index of the column that the spec names, or numbers from 1, for `role`."""
        if re.fullmatch(r"[0-9]{1,9}", name) and 1 <= int(name) <= self.width:
            return int(name) - 1
        labels = [normalize_label(label) for label in self.header or []]
        if self.header and name in self.header:
            return self.header.index(name)
        if normalize_label(name) in labels:
            return labels.index(normalize_label(name))
        raise self.make_column_error(name, role)

    def make_column_error(self, name: str, role: str) -> InputError:
        description = (
            f"Its columns are {', '.join(self.header[:12])}" if self.header else "It has no header"
        )
        return InputError(
            f"{self.path} has no column named {name!r}. {description}. Name the column in the file,"
            f" or name or number it in the run spec: {{path: ..., columns: {{{role}: NAME}}}}."
        )

    def make_width_error(self, line: Line) -> InputError:
        location, count = f"{self.path}, line {line[0]}", _count_fields(line[1], self.separator)
        if line[1].count('"') % 2:
            return InputError(f"{location}: a quote is not closed. A cell cannot span lines.")
        return InputError(
            f"{location}: {count} field{'s' * (count != 1)}, but the table has {self.width}"
            " columns. Give every row a cell for each, with NA where missing."
        )


def split_line(line: str, separator: str) -> list[str]:
    if separator == WHITESPACE:
        if '"' not in line:
            return line.split()
        line = line.strip().replace("\t", " ")
    if '"' in line:
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error:  # a cell of over 131,072 characters, which the name limit refuses
            cells = line.split(separator)
    else:
        cells = line.split(separator)
    return list(map(str.strip, cells))


def _count_fields(line: str, separator: str) -> int:
    line = QUOTED.sub("x", line)
    return len(line.split()) if separator == WHITESPACE else line.count(separator) + 1


def _count_filled_fields(line: str, separator: str) -> int:
    return _count_fields(line.rstrip(separator + " "), separator)


def _split_leading_cells(line: str, separator: str, max_cells: int = HEAD_CELLS) -> list[str]:
    """Return at most `max_cells` cells, without splitting the whole of a long line."""
    max_characters = 2 * limits.MAX_NAME_LENGTH + 100 * max_cells
    cells = split_line(line[:max_characters], separator) or [""]
    return (cells if len(line) <= max_characters else cells[:-1] or cells)[:max_cells]


def detect_separator(lines: list[str]) -> str:
    unquoted = [QUOTED.sub("x", line[:10_000]) for line in lines]
    for candidate in "\t;|,":
        if 2 * sum(candidate in line for line in unquoted) <= len(unquoted):
            continue
        is_whitespace_separated = (candidate == "," and _has_decimal_commas(unquoted)) or (
            candidate == "\t" and _has_mixed_whitespace(lines)
        )
        return WHITESPACE if is_whitespace_separated else candidate
    return WHITESPACE


def _has_decimal_commas(lines: list[str]) -> bool:
    """As in `a 0,5 1,5`. With two fields (`rat 1,5`), some line must also have no comma."""
    rows = [line.split() for line in lines[len(lines) // 2 :]]
    # A few row IDs may contain a comma. In a comma-separated file most first tokens do.
    comma_ids = [row[0] for row in rows if "," in row[0] and not is_number(row[0])]
    if 2 * len(comma_ids) >= len(rows) or any(name.endswith(",") for name in comma_ids):
        return False
    if not all(is_number(token) for row in rows for token in row[1:HEAD_CELLS] if "," in token):
        return False
    min_field_count = min(map(len, rows))
    return min_field_count > 2 or (min_field_count == 2 and any("," not in line for line in lines))


def _has_mixed_whitespace(lines: list[str]) -> bool:
    if not all(SPACED_NUMBERS.search(line, 0, 10_000) for line in lines if "\t" in line):
        return False
    widths = {len(line.split()) for line in lines[1:]}
    has_uniform_width = len(widths) == 1 and 0 <= widths.pop() - len(lines[0].split()) <= 1
    return has_uniform_width and _count_fields(lines[0], "\t") != _count_fields(lines[-1], "\t")


def _has_values(cells: list[str]) -> bool:
    return any(is_number(cell) for cell in cells[1:] or cells)


def _is_unambiguous_header(cells: list[str], data_cells: list[str]) -> bool:
    if is_id_header(cells[0]) and any(cells[1:]):
        return True
    has_text = any(not is_missing(cell) for cell in cells[1:] or cells)
    lacks_corner = len(cells) == len(data_cells) - 1 and not all(map(is_number, cells))
    return (lacks_corner or (has_text and not _has_values(cells))) and _has_values(data_cells)


def _get_pattern(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)


def _has_column_types(cells: list[str], rows: list[list[str]]) -> bool:
    """Whether each cell is a number or text like some cell below it."""
    for j, cell in enumerate(cells):
        below = [row[j] for row in rows if j < len(row) and not is_missing(row[j])]
        if below and not is_missing(cell) and is_number(cell) not in map(is_number, below):
            return False
    return True


def _is_header(cells: list[str], rows: list[list[str]]) -> bool:
    """Whether a first line of full width names the columns, rather than holding values."""
    value_cells = [cell for cell in cells[1:] or cells if not is_missing(cell)]
    if is_id_header(cells[0]) and cells[0] not in (".", "-") and len(cells) > 1:
        return True
    numbers = list(filter(is_number, value_cells))
    resembles_names = _get_pattern(cells[0]) in {_get_pattern(row[0]) for row in rows}
    if len(numbers) < len(value_cells):
        if not rows or not _has_column_types(cells, rows) or any(map(_is_id_label, cells)):
            return True
        if any(
            cell == below and not is_number(cell) and not is_missing(cell)
            for row in rows
            for cell, below in zip(cells, row, strict=False)
        ):
            return False
        if not numbers:
            return not resembles_names
    is_numbered = all(map(str.isdecimal, numbers)) and len(set(numbers)) == len(numbers)
    is_genotype_row = set(numbers) <= {"0", "1", "2"}
    return (
        bool(rows)
        and is_numbered
        and not (is_genotype_row or resembles_names or is_number(cells[0]))
    )


def _is_id_label(cell: str) -> bool:
    return bool(normalize_label(cell)) and is_id_header(cell)


def _is_title(line: str, following: list[str], separator: str, width: int) -> bool:
    """Whether `line` is a title above the header, rather than the header or a data row."""
    filled_width = _count_filled_fields(line, separator)
    if filled_width == width:
        if separator != WHITESPACE or width == 1:
            return False
        # A title's word count can equal the column count.
        compared_rows = [
            _split_leading_cells(text, separator) for text in (line, following[0], following[-1])
        ]
        return (
            not _has_values(compared_rows[0])
            and not is_id_header(compared_rows[0][0])
            and (_is_unambiguous_header(compared_rows[1], compared_rows[2]))
        )
    if filled_width == 1 and separator != WHITESPACE and " " in line.strip() and line[0] != '"':
        return True
    for text in following[:-1]:
        if _count_filled_fields(text, separator) >= max(width - 1, 2) or width == 1:
            cells = _split_leading_cells(text, separator)
            if _is_unambiguous_header(cells, _split_leading_cells(following[-1], separator)):
                return True
            return filled_width < width - 1 and not _has_values(cells)
    return False


def _is_comment(line: Line) -> bool:
    return COMMENT_PATTERN.match(line[1]) is not None


def _read_head(lines: Iterator[Line]) -> tuple[dict[int, Line], list[Line]]:
    """Return the comment directly above each line (by line number), and the first lines."""
    comments, head = dict[int, Line](), list[Line]()
    preceding_comment = None
    for line in lines:
        if _is_comment(line):
            preceding_comment = line
            continue
        if preceding_comment:
            comments[line[0]], preceding_comment = preceding_comment, None
        head.append(line)
        if len(head) == HEAD_LINES:
            break
    return comments, head


def _find_marked_header(
    head: list[Line], comments: dict[int, Line], separator: str, width: int
) -> int:
    """Where the table starts if `#` or a label such as `id` marks its header; otherwise 0."""
    last = _split_leading_cells(head[-1][1], separator)
    for row, (line_number, text) in enumerate(head):
        if (
            line_number in comments
            and _count_filled_fields(comments[line_number][1], separator) == width
        ):
            return (
                row
                if all(_count_filled_fields(t, separator) < width - 1 for _, t in head[:row])
                else 0
            )
        cells = _split_leading_cells(text, separator)
        if _count_filled_fields(text, separator) != width:
            continue
        if is_id_header(cells[0]):
            return row if cells[0] and _has_values(last) and not _has_values(cells) else 0
        if row and _has_values(cells):
            break
    return 0


def open_table(
    path: Path, sheet: str | None = None, *, has_header: bool | None = None
) -> TableDialect:
    """`has_header` is given where the format fixes it, and detected otherwise."""
    return detect_dialect(
        path,
        read_table_lines(path, sheet),
        separator="\t" if is_frame_file(path) else None,
        has_header=path.suffix.lower() in PARQUET_SUFFIXES or has_header,
    )


def _require_bounded_width(path: Path, head: list[Line], separator: str) -> None:
    for line_number, text in head:
        if len(text) > limits.MAX_COLUMNS:
            field_count = (
                len(text.split(maxsplit=limits.MAX_COLUMNS))
                if separator == WHITESPACE
                else text.count(separator) + 1
            )
            if field_count > limits.MAX_COLUMNS:
                raise InputError(
                    f"{path}, line {line_number}: it has more than the limit of"
                    f" {limits.MAX_COLUMNS:,} columns."
                )


def detect_dialect(
    path: Path,
    lines: Iterator[Line],
    *,
    separator: str | None = None,
    has_header: bool | None = None,
) -> TableDialect:
    comments, head = _read_head(lines)
    remaining_lines = filterfalse(_is_comment, lines)
    if head and re.fullmatch(r"sep=.", head[0][1]):
        del head[0]
    if not head:
        raise InputError(f"{path} holds no data.")
    if "\0" in head[0][1]:
        raise InputError(f"{path} is not UTF-8 text. Save it as a UTF-8 table.")
    texts = [text for _, text in head]
    separator = separator or detect_separator(texts)
    _require_bounded_width(path, head, separator)
    body = texts[len(texts) // 2 :]
    padded_width = Counter(_count_fields(text, separator) for text in body).most_common(1)[0][0]
    filled_width = min(padded_width, max(_count_filled_fields(text, separator) for text in body))
    start = _find_marked_header(head, comments, separator, filled_width)
    del head[:start], texts[:start]
    while len(head) > 2 and _is_title(texts[0], texts[1:], separator, filled_width):
        del head[0], texts[0]

    comment = comments.get(head[0][0])
    first, *rows = (_split_leading_cells(text, separator) for text in texts)
    last = (rows or [first])[-1]
    is_commented = (
        has_header is not False
        and comment is not None
        and _is_commented_header(comment[1], first, last, separator, filled_width, padded_width)
    )
    if comment and is_commented:
        head.insert(0, (comment[0], comment[1].replace("#", "", 1).lstrip(" ")))
    elif has_header is False or not (
        has_header or filled_width > _count_fields(texts[0], separator) or _is_header(first, rows)
    ):
        return TableDialect(path, separator, None, filled_width, head, remaining_lines)

    line_number, text = head.pop(0)
    header = split_line(text, separator)
    limits.require_short_names(header, path)
    while not header[-1] and len(header) > 1:
        header.pop()
    if (
        len(header) == filled_width - 1 and not is_commented
    ):  # R leaves out the cell above the row names
        header.insert(0, "")
    if not head:
        raise InputError(f"{path} has a header but no rows.")
    if not filled_width <= len(header) <= padded_width:
        raise InputError(
            f"{path}, line {line_number}: the header has {len(header)} fields, but the rows below"
            f" it have {padded_width}."
        )
    return TableDialect(path, separator, header, len(header), head, remaining_lines)


def _is_commented_header(
    comment: str,
    first: list[str],
    last: list[str],
    separator: str,
    filled_width: int,
    padded_width: int,
) -> bool:
    """BED and PLINK 2 start their header with `#`, as NumPy does."""
    uncommented = comment.replace("#", "", 1).lstrip(" ")
    if BED_HEADER_PATTERN.match(comment) and not BED_HEADER_PATTERN.match("#" + " ".join(first)):
        return True  # whatever its width, so that a mismatch is reported
    if not filled_width <= _count_filled_fields(
        uncommented, separator
    ) <= padded_width or _is_unambiguous_header(first, last):
        return False
    return not comment.startswith("# ") or _has_values(first) or is_number(first[0])
