"""R/qtl's CSV formats, in which phenotypes and markers share a table with the marker map."""

import re
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np

from hess.core.arrays import FloatArray, StringArray
from hess.core.errors import InputError
from hess.core.features import Features
from hess.readers.crosses.qtl2 import SEX_BY_INITIAL
from hess.readers.crosses.x_chromosome import recode_x_chromosome
from hess.readers.limits import build_name_array
from hess.readers.matrix import Matrix, make_empty_names
from hess.readers.text.cells import is_id_header, is_missing, is_number, normalize_label
from hess.readers.text.dialect import TableDialect, split_line
from hess.readers.text.letters import Codes, decode_letters
from hess.readers.text.numbers import NumberReader
from hess.readers.variants import UNKNOWN_SEX

CHROMOSOME_PATTERN = re.compile(r"(?i)(chr|lg)?_?([1-9]\d?[A-Z]?|[XY]|[IVX]+|un)")


@dataclass(frozen=True)
class CrossTable:
    path: Path
    samples: StringArray
    phenotype_names: StringArray
    phenotypes: StringArray  # (phenotypes, samples)
    markers: Features
    genotypes: StringArray  # (markers, samples)


def _is_chromosome_row(cells: list[str]) -> bool:
    """Whether the cells are empty for the phenotypes, then name each chromosome in one run."""
    runs = [name for name, _ in groupby(cells)]
    return (
        len(runs) == len(set(runs)) > 1
        and not runs[0]
        and all(map(CHROMOSOME_PATTERN.fullmatch, runs[1:]))
    )


def _is_rotated(dialect: TableDialect) -> bool:
    """Whether the first row is a phenotype, which has no chromosome, and a marker follows."""
    first = dialect.header or dialect.split_head(4)[0]
    if dialect.width < 6 or len(first) < 4 or first[1] or not first[0] or not first[3]:
        return False
    chromosomes = dialect.get_head_column(1)
    is_phenotype_block = (
        not any(chromosomes) and not first[2] and not any(dialect.get_head_column(2))
    )
    return is_phenotype_block or _is_chromosome_row(["", *chromosomes])


def is_rqtl_table(dialect: TableDialect) -> bool:
    if _is_rotated(dialect):
        return True
    if not dialect.header or len(dialect.head) < 3 or dialect.get_head_column(0)[0]:
        return False
    first_row = split_line(dialect.head[0][1], dialect.separator)[: dialect.width]
    last_row = dialect.split_row(dialect.head[-1])
    has_letters = any(cell.isalpha() and not is_missing(cell) for cell in last_row[1:])
    return _is_chromosome_row(first_row) and (has_letters or not dialect.get_head_column(0)[1])


def read_cross_table(dialect: TableDialect) -> CrossTable:
    path, is_rotated = dialect.path, _is_rotated(dialect)
    cells = build_name_array((dialect.header or []) + dialect.read_cells()[1], path)
    grid = cells.reshape(-1, dialect.width)
    grid = grid if is_rotated else grid.T  # a row for each variable
    is_marker = grid[:, 1] != ""
    if not is_marker.any():
        raise InputError(f"{path} has the layout of R/qtl, but no marker with a chromosome.")
    has_positions = (grid[~is_marker, 2] == "").all() and is_number(grid[is_marker][0, 2])
    phenotypes, markers = grid[~is_marker], grid[is_marker]
    features = Features.from_names(markers[:, 0], chrom=markers[:, 1])
    if has_positions:
        cm = _parse_numbers(path, dialect.separator, markers[:, 0], markers[:, 2:3])
        features = replace(features, cm=cm[:, 0])
    start = 3 if has_positions else 2
    labels = [normalize_label(name) for name in phenotypes[:, 0].tolist()]
    id_rows = [row for row, label in enumerate(labels) if label == "id"] or [
        row
        for row, label in enumerate(labels)
        if is_id_header(label)
        and len(set(phenotypes[row, start:])) == grid.shape[1] - start
        and all(cell.isdecimal() or not is_number(cell) for cell in phenotypes[row, start:])
    ]
    samples = phenotypes[id_rows[0], start:] if id_rows else make_empty_names(grid.shape[1] - start)
    phenotypes = np.delete(phenotypes, id_rows[:1], axis=0)
    return CrossTable(
        path, samples, phenotypes[:, 0], phenotypes[:, start:], features, markers[:, start:]
    )


def _parse_numbers(
    path: Path, separator: str, names: StringArray, cells: StringArray
) -> FloatArray:
    reader = NumberReader(path, separator)
    values = [
        [reader.parse_cell(cell, f"variable {name}") for cell in row.tolist()]
        for name, row in zip(names.tolist(), cells, strict=True)
    ]
    reader.check_decimal_mark()
    return np.array(values, dtype=float).reshape(cells.shape)


def _get_phenotype(table: CrossTable, label: str) -> list[str] | None:
    rows = np.flatnonzero(np.char.lower(table.phenotype_names) == label)
    return table.phenotypes[rows[0]].tolist() if len(rows) else None


def extract_genotypes(table: CrossTable, codes: Codes | None) -> Matrix:
    distinct, indices = np.unique(table.genotypes, return_inverse=True)
    tokens = distinct.tolist()
    values = indices.reshape(table.genotypes.shape).astype(np.float32)
    matrix = Matrix(table.path, values, table.markers, table.samples)
    if codes is None and all(token.isdecimal() or is_missing(token) for token in tokens):
        codes = {token: float(token[:9]) for token in tokens if token.isdecimal()}
        is_recodable = set(codes) <= {"0", "1", "2"}
    else:
        is_recodable = True
    matrix = decode_letters(matrix, tokens, codes)
    if (cells := _get_phenotype(table, "sex")) is not None:
        # R/qtl codes females 0 and males 1; a column that has a 2 follows another convention.
        sex = [SEX_BY_INITIAL.get(cell[:1].lower(), UNKNOWN_SEX) for cell in cells]
        matrix = replace(matrix, sex=None if "2" in cells else np.array(sex, dtype=np.int8))
    direction = _get_phenotype(table, "pgm")
    if is_recodable:
        recode_x_chromosome(matrix, None if direction is None else np.array(direction) == "1")
    return matrix


def extract_phenotype_cells(table: CrossTable) -> Matrix:
    if not len(table.phenotypes):
        raise InputError(f"{table.path} has markers but no phenotypes.")
    features = Features.from_names(table.phenotype_names)
    return Matrix(table.path, table.phenotypes, features, table.samples)


def extract_phenotypes(table: CrossTable, separator: str) -> Matrix:
    matrix = extract_phenotype_cells(table)
    is_numeric = np.array([any(map(is_number, row.tolist())) for row in matrix.values])
    if not is_numeric.any():
        raise InputError(f"{table.path} has no phenotype with numbers.")
    note = f"Ignored {{n}} phenotype{{s}} of text in {table.path.name}"
    text_names, matrix = matrix.features.names[~is_numeric], matrix.take_features(is_numeric)
    values = _parse_numbers(table.path, separator, matrix.features.names, matrix.values)
    return replace(matrix, values=values, notes=((note, text_names.tolist()),))
