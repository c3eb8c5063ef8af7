"""The matrices of the original HESS and of GUESS: the two dimensions, then bare numbers."""

import re
from itertools import islice
from pathlib import Path

import numpy as np

from hess.core.arrays import FloatArray
from hess.core.errors import InputError
from hess.core.features import Features
from hess.readers.limits import require_capacity
from hess.readers.matrix import Matrix, make_empty_names
from hess.readers.text._numbers import parse_row
from hess.readers.text.cells import is_number
from hess.readers.text.dialect import WHITESPACE
from hess.readers.text.files import read_numbered_lines
from hess.readers.text.numbers import NumberReader


def has_dimension_header(path: Path) -> bool:
    head = [line.split(maxsplit=3) for _, line in islice(read_numbered_lines(path), 8)]
    sizes = [token for line in head[:2] for token in line][:2]
    if (
        len(head) < 3
        or len(head[0]) > 2
        or not all(re.fullmatch(r"[0-9]{1,18}", size) for size in sizes)
    ):
        return False
    if int(sizes[0]) < 3 or int(sizes[1]) < 1:
        return False
    if not any(is_number(line[0]) for line in head[2:]):  # row IDs under a numeric header
        return False
    if len({len(line) for line in head}) > 1 or sizes[1] == "1":
        return True
    # Lines of one width could also be a narrow table without a header; the count decides.
    count = sum(len(line.split()) for _, line in read_numbered_lines(path)) - 2
    return 0 <= count - int(sizes[0]) * int(sizes[1]) <= int(sizes[1])


def read_numbers(path: Path) -> FloatArray:
    """All the numbers of a file, separated by any white space."""
    reader = NumberReader(path, WHITESPACE)
    values, count = np.empty(0), 0

    def parse_fallback(cell: str, index: int) -> float:
        return reader.parse_cell(cell, f"line {line_number}, field {index + 1}")

    for line_number, line in read_numbered_lines(path):  # noqa: B007
        required_capacity = count + len(line) // 2 + 1
        if required_capacity > len(values):
            require_capacity(path, 16 * count, f"its first {count:,} numbers")
            values.resize(required_capacity + required_capacity // 4, refcheck=False)  # in place
        count += parse_row(line, reader, 0, values[count:], parse_fallback)[1]
    reader.check_decimal_mark()
    values.resize(count, refcheck=False)
    return values


def read_dimensioned_matrix(path: Path) -> Matrix:
    """Numbers between the dimensions and the matrix count each response's conditions."""
    numbers = read_numbers(path)
    n, width = int(numbers[0]), int(numbers[1])
    extra_count = len(numbers) - 2 - n * width
    counts = numbers[2 : 2 + max(extra_count, 0)]
    if extra_count and not (counts.sum() == width and np.all((counts >= 1) & (counts % 1 == 0))):
        raise InputError(
            f"{path}: its first lines declare {n:,} rows of {width:,} columns ({n * width:,}"
            f" numbers), but {len(numbers) - 2:,} numbers follow."
        )
    return Matrix(
        path,
        numbers[2 + extra_count :].reshape(n, width).T,
        Features.from_names(make_empty_names(width)),
        make_empty_names(n),
        condition_counts=counts.astype(int) if extra_count else np.array([width]),
    )
