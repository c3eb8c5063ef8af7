"""Settle, from another file's samples, which of a table's leading cells are names."""

from dataclasses import replace

import numpy as np

from hess.core.arrays import StringArray
from hess.core.errors import InputError
from hess.core.features import Features
from hess.readers.matrix import Matrix, make_empty_names
from hess.readers.names import count_matches, match_samples
from hess.readers.text.cells import is_id_header, is_missing, is_number
from hess.readers.text.numbers import NumberReader

MIN_MATCHED_FRACTION = 0.9  # of a column of values, before it is taken for names
MAX_COLUMNS_SEARCHED = 30


def _are_distinct(cells: StringArray) -> bool:
    return len(set(cells.tolist())) == len(cells)


def _format_cells(cells: np.ndarray) -> StringArray:
    if cells.dtype.kind == "U":
        return cells
    return np.array([repr(value).removesuffix(".0") for value in cells.tolist()])


def list_id_variants(matrix: Matrix) -> list[Matrix]:
    """Return the matrix with each column that could name its samples, the likeliest first."""
    alternatives = [matrix.alternative_sample_ids, *matrix.label_columns.values()]
    variants = [
        replace(matrix, samples=names, first_column_unlabelled=False)
        for names in alternatives
        if names is not None and len(names) == len(matrix.samples) and _are_distinct(names)
    ]
    if matrix.values.dtype.kind == "U" and not matrix.oriented and not matrix.is_transposed:
        for row, cells in enumerate(matrix.values[:MAX_COLUMNS_SEARCHED]):
            if _are_distinct(cells) and not any(map(is_number, cells.tolist())):
                others = matrix.take_features(np.arange(len(matrix.features)) != row)
                label = str(matrix.features.names[row])
                if len(others.features):
                    variants.append(replace(others, samples=cells, corner_label=label))
    return [matrix, *variants]


def adopt_id_column(matrix: Matrix, other: Matrix) -> Matrix:
    """Take the first two columns of a headerless table for FID and IID, if they name samples."""
    skipped = 0 if matrix.has_sample_names else 1
    if matrix.oriented or (matrix.features.names != "").any() or len(matrix.features) < skipped + 2:
        return matrix
    individuals = _format_cells(matrix.values[skipped])
    if any(is_number(cell) and not cell.isdecimal() for cell in individuals.tolist()):
        return matrix
    families = matrix.samples if matrix.has_sample_names else _format_cells(matrix.values[0])
    known_samples = [
        variant.samples
        for option in other.list_orientations()
        for variant in list_id_variants(option)
        if variant.has_sample_names
    ]

    def count_known(names: StringArray) -> int:
        counts = (count_matches(match_samples(names, known)) for known in known_samples)
        return max(counts, default=0) if _are_distinct(names) else 0

    for names in (individuals, np.char.add(np.char.add(families, "_"), individuals)):
        count = count_known(names)
        if count >= MIN_MATCHED_FRACTION * len(names) and count > count_known(families):
            remaining = matrix.take_features(slice(skipped + 1, None))
            return replace(remaining, samples=names, oriented=True, first_column_unlabelled=False)
    return matrix


def restore_first_row(matrix: Matrix, other: Matrix) -> Matrix:
    """Turn the header back into data if its first cell is a sample that the table lacks."""
    corner = matrix.corner_label
    if (
        not matrix.first_column_unlabelled
        or matrix.is_transposed
        or is_id_header(corner)
        or corner in matrix.samples
        or not any(
            corner in option.samples and np.isin(matrix.samples[:50], option.samples).any()
            for option in other.list_orientations()
        )
    ):
        return matrix
    cells: np.ndarray = matrix.features.names
    if matrix.values.dtype.kind != "U":
        if not all(is_number(cell) or is_missing(cell) for cell in cells.tolist()):
            return matrix
        cells = NumberReader(matrix.path, "").parse_column(cells.tolist(), [1] * len(cells), corner)
    return replace(
        matrix,
        values=np.column_stack([cells, matrix.values]),
        features=Features.from_names(make_empty_names(len(cells))),
        samples=np.append(corner, matrix.samples),
        corner_label="",
        label_columns={},
    )


def require_unshifted_row_numbers(matrix: Matrix, other: Matrix) -> None:
    """Row numbers from 0 would give each of the samples 1, 2, ... the next one's values."""
    if (
        matrix.first_column_unlabelled
        and not matrix.is_transposed
        and "0" not in other.samples
        and matrix.samples.tolist() == [str(row) for row in range(len(matrix.samples))]
    ):
        raise InputError(
            f"{matrix.path}: its first column (0, 1, 2, ...) looks like row numbers, and"
            f" {other.path.name} has no sample 0. Add the sample names; or, if these are the names,"
            " say so: {path: ..., columns: {id: 1}}."
        )


def require_unambiguous_first_column(matrix: Matrix, other: Matrix) -> None:
    """Before matching by order: numbers in a first column may be values, or names after all."""
    ambiguous = [
        names
        for names in (matrix.samples.tolist(), matrix.features.names.tolist())
        if matrix.first_column_unlabelled
        and all(name.isdecimal() for name in names)
        and all(names != [str(i + base) for i in range(len(names))] for base in (0, 1))
    ]
    matrix_cells, other_cells = _get_first_column(matrix), _get_first_column(other)
    shared_count = len(set(matrix_cells) & set(other_cells))
    is_shared = len(set(matrix_cells)) == len(matrix_cells) < 2 * shared_count
    if is_shared and not matrix.has_sample_names and not matrix.oriented:
        ambiguous.append(matrix_cells)
    if ambiguous:
        raise InputError(
            f"{matrix.path}: its first column ({', '.join(ambiguous[0][:3])}, ...) could be names"
            " or values. Give the file a header, and a first column of names headed `id`."
        )


def _get_first_column(matrix: Matrix) -> list[str]:
    return (matrix.samples if matrix.has_sample_names else matrix.values[0].astype(str)).tolist()
