"""Decide whether a table of genotypes has its samples in rows, with no other table to match."""

import re
from dataclasses import replace

from hess.core.arrays import StringArray
from hess.core.errors import InputError
from hess.readers.maps import read_map
from hess.readers.matrix import Matrix
from hess.readers.text.cells import is_sample_header, normalize_label
from hess.spec.data import Source

MARKER_HEADER = re.compile(r"(snp|rs|marker|variant|predictor|locus)s?(id|name)?")
MARKER_NAME = re.compile(r"(rs|snp|marker)[-_. ]?\d+|chr\w+[:_]\d+|\w+:\d+", re.IGNORECASE)


def orient_genotypes(matrix: Matrix, predictor_map: Source | None) -> Matrix:
    """Use the map's names, then the look of the names, then the corner cell; else raise."""
    if matrix.oriented:
        return matrix
    mapped_names = set(read_map(predictor_map).names.tolist()) if predictor_map else set()
    axes = (matrix.features.names, matrix.samples)  # the file's columns, and its rows
    corner = matrix.corner_label
    # Each is whether it points to markers in columns, and whether to markers in rows.
    for in_columns, in_rows in (
        [not mapped_names.isdisjoint(names.tolist()) for names in axes],
        map(_has_marker_names, axes),
        (is_sample_header(corner), bool(MARKER_HEADER.fullmatch(normalize_label(corner)))),
    ):
        if in_columns != in_rows:
            return replace(matrix if in_columns else matrix.transpose(), oriented=True)
    raise InputError(
        f"{matrix.path}: its {len(matrix.samples):,} rows or its {len(matrix.features):,} columns "
        "could be the samples. Add --set samples_in=rows or --set samples_in=columns, or --map."
    )


def _has_marker_names(names: StringArray) -> bool:
    return 2 * sum(MARKER_NAME.match(name) is not None for name in names.tolist()) > len(names)
