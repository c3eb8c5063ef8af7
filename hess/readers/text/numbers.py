"""Cells as numbers, with one decimal mark for a whole file."""

import math
import re
from pathlib import Path

import numpy as np

from hess.core.arrays import FloatArray
from hess.core.errors import InputError
from hess.readers.text.cells import is_missing, is_number

THOUSANDS_PATTERN = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")

DIGIT_SEPARATOR = "[,.' \xa0\u202f]"
GROUPED_DIGITS_PATTERN = re.compile(rf"\d{{1,3}}({DIGIT_SEPARATOR}\d{{3}})*")
MILLIONS_PATTERN = re.compile(rf"({DIGIT_SEPARATOR})\d{{3}}\1\d{{3}}")


class NumberReader:
    """Infers the decimal mark from the cells, and rejects a file in which it is ambiguous."""

    def __init__(self, path: Path, separator: str) -> None:
        self.path = path
        self.separator = separator
        self.decimal_mark = "\1"  # matches nothing until a cell determines it
        self.ambiguous_cell: tuple[str, str] | None = None

    def parse_cell(self, cell: str, location: str) -> float:
        cell = cell.strip().strip('"').strip()
        if is_missing(cell):
            return math.nan
        if not is_number(cell):
            infinite = cell.lower().lstrip("+-") in ("inf", "infinity")
            raise self._make_cell_error(
                cell, location, "is infinite" if infinite else "is not a number"
            )
        decimal_mark = "," if "," in cell else "." if "." in cell else None
        if decimal_mark and decimal_mark != self.decimal_mark:
            if self.decimal_mark in ".,":
                raise self._make_cell_error(
                    cell, location, f"does not use the decimal mark '{self.decimal_mark}'"
                )
            if self.separator != ";" and THOUSANDS_PATTERN.fullmatch(cell):
                self.ambiguous_cell = self.ambiguous_cell or (cell, location)
            else:
                self.decimal_mark = decimal_mark
        value = float(cell.replace(",", ".").replace("\u2212", "-"))
        if math.isinf(value):
            raise self._make_cell_error(cell, location, "is infinite")
        return value

    def parse_column(self, cells: list[str], lines: list[int], label: str) -> FloatArray:
        """Parse a column such as positions, removing a spreadsheet's thousands separators."""
        if MILLIONS_PATTERN.search(text := "\n".join(cells)) and all(
            GROUPED_DIGITS_PATTERN.fullmatch(cell) or is_missing(cell) for cell in cells
        ):
            cells = re.sub(DIGIT_SEPARATOR, "", text).split("\n")
        values = [
            float(cell)
            if cell.isdecimal() and len(cell) < 20
            else self.parse_cell(cell, f"line {line}, column {label}")
            for cell, line in zip(cells, lines, strict=True)
        ]
        self.check_decimal_mark()
        return np.array(values)

    def check_decimal_mark(self) -> None:
        if self.ambiguous_cell and self.decimal_mark != ",":
            raise self._make_cell_error(
                *self.ambiguous_cell, "has a comma that may mark thousands or decimals"
            )

    def _make_cell_error(self, cell: str, location: str, cause: str) -> InputError:
        return InputError(
            f"{self.path}, {location}: {cell[:40]!r} {cause}. Write plain numbers, and NA if"
            " missing."
        )
