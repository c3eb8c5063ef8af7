"""Read and decode case-control status."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from hess.core.arrays import FloatArray
from hess.core.errors import InputError
from hess.core.features import Features
from hess.readers.formats import read_text_matrix
from hess.readers.matrix import Matrix
from hess.readers.plink import read_plink_rows
from hess.readers.text.cells import is_missing, is_number, normalize_label
from hess.readers.variants import build_plink_sample_ids
from hess.spec.data import Source
from hess.spec.pleiotropy import Coding

CODINGS = [  # (control, case)
    ("0", "1"),
    ("1", "2"),
    ("control", "case"),
    ("controls", "cases"),
    ("unaffected", "affected"),
    ("no", "yes"),
    ("false", "true"),
]
PLINK_MISSING = "-9"
MINUS_SIGN = "\u2212"
FAM_COLUMNS = 6
OUTCOME_LABELS = ("case", "casecontrol", "outcome", "status", "phenotype", "pheno", "y")


def read_outcome(source: Source) -> Matrix:
    """Cells of text, whose samples may still be on either axis."""
    return _read_fam(source.path) if source.path.suffix == ".fam" else read_text_matrix(source)


def _read_fam(path: Path) -> Matrix:
    family, individual, *_, status = np.array(read_plink_rows(path, FAM_COLUMNS)).T
    samples, other = build_plink_sample_ids(family, individual)
    cells = np.where(status == "0", "", status)[None]
    return Matrix(
        path, cells, Features.from_names(["phenotype"]), samples, alternative_sample_ids=other
    )


def select_outcome_column(matrix: Matrix) -> Matrix:
    """The only column, or the only one whose name says that it is an outcome."""
    names = matrix.features.names
    if len(names) == 1:
        return matrix
    is_outcome = np.array([normalize_label(name) in OUTCOME_LABELS for name in names.tolist()])
    if is_outcome.sum() != 1:
        raise InputError(
            f"{matrix.path} has {len(names)} columns ({', '.join(names[:8])}). Say which is the"
            " outcome in the run spec: {path: ..., columns: [NAME]}."
        )
    return matrix.take_features(is_outcome)


def _normalize_cell(cell: str) -> str:
    """`1`, `1.0` and `1,00` are one value, and so are `Case` and `case`."""
    if is_number(cell):
        return f"{float(cell.replace(',', '.').replace(MINUS_SIGN, '-')):.15g}"
    return cell.lower()


def decode_outcome(column: Matrix, coding: Coding | None) -> tuple[Matrix, str]:
    """1 for a case, 0 for a control and NaN otherwise; and the cell that marks a case."""
    cells = np.array([_normalize_cell(cell) for cell in column.values[0].tolist()])
    observed_values = sorted(
        cell for cell in set(cells.tolist()) - {PLINK_MISSING} if not is_missing(cell)
    )
    codings = (
        [(_normalize_cell(coding.control), _normalize_cell(coding.case))] if coding else CODINGS
    )
    error_prefix = f"{column.path}: the outcome {column.features.names[0]}"
    preview = ", ".join(observed_values[:6]) + ", ..." * (len(observed_values) > 6)
    if len(observed_values) < 2:
        raise InputError(
            f"{error_prefix} has only one class ({preview or 'all missing'}). A study needs"
            " both cases and controls."
        )
    matching_codings = [
        pair
        for pair in codings
        if set(pair) <= set(observed_values) and (coding or len(observed_values) == 2)
    ]
    if not matching_codings:
        raise InputError(
            f"{error_prefix} has the values {preview}. Say which two to compare under the study"
            " in the run spec: coding: {case: VALUE, control: VALUE}."
        )
    control, case = matching_codings[0]
    status: FloatArray = np.select([cells == case, cells == control], [1.0, 0.0], np.nan)
    return replace(column, values=status[None]), case
