"""Matrices in plain text tables, whose samples may be on either axis."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hess.core.errors import InputError
from hess.core.features import Features
from hess.readers.limits import build_name_array
from hess.readers.matrix import Matrix, make_empty_names
from hess.readers.text.cells import is_id_header
from hess.readers.text.columns import LabelledTable, arrange_label_columns, is_id_column
from hess.readers.text.dialect import TableDialect
from hess.readers.text.rows import read_number_rows, read_token_rows
from hess.readers.variants import build_plink_sample_ids

MAX_CANDIDATE_ID_LENGTH = 100  # a column with longer cells is a description


def read_delimited(
    dialect: TableDialect, id_column: str | None = None, requested: Sequence[str] = ()
) -> Matrix:
    """If `requested` is not empty, text is tolerated outside the rows or columns of those names."""
    table = arrange_label_columns(dialect, id_column, text_is_data=False)
    if table.dialect.width == 1:
        table = replace(table, id_count=0, label_count=0)
    rows = read_number_rows(table.dialect, table.label_count, requested=set(requested))
    labels, values = dict(enumerate(rows.labels)), rows.values
    if labels and not _has_names(table, labels[0]):
        values = np.column_stack([rows.parse_label_column(0), values])
        table = replace(table, id_count=0)
        del labels[0]
    matrix = _build_matrix(table, labels, values)
    return replace(matrix, notes=(*matrix.notes, *rows.notes))


def read_cells(dialect: TableDialect, id_column: str | None = None) -> Matrix:
    """A matrix whose values stay text."""
    table = arrange_label_columns(dialect, id_column, text_is_data=True)
    cells, width = table.dialect.read_cells()[1], table.dialect.width
    if not _has_names(table, cells[::width]):
        table = replace(table, id_count=0)
    # A column such as plate_id is a covariate if any of its cells repeat.
    id_columns = [
        j
        for j in range(0 if table.id_count else 1, table.label_count)
        if j < table.id_count or len(set(cells[j::width])) == len(cells) // width
    ]
    columns = sorted(set(range(width)) - set(id_columns))
    values = build_name_array(cells, dialect.path).reshape(-1, width)[:, columns]
    return _build_matrix(table, {j: cells[j::width] for j in id_columns}, values)


def read_tokens(dialect: TableDialect, id_column: str | None = None) -> tuple[Matrix, list[str]]:
    """A matrix of indices into the list of its distinct cells."""
    table = arrange_label_columns(dialect, id_column, text_is_data=True)
    if table.label_count == 1 and not _has_names(table, table.dialect.get_head_column(0)):
        table = replace(table, id_count=0, label_count=0)
    rows = read_token_rows(table.dialect, table.label_count)
    return _build_matrix(table, dict(enumerate(rows.labels)), rows.values), rows.tokens


def _has_names(table: LabelledTable, first_column: list[str]) -> bool:
    return table.is_id_configured or table.id_count > 1 or is_id_column(table.dialect, first_column)


def _build_matrix(
    table: LabelledTable, labels: dict[int, list[str]], values: NDArray[Any]
) -> Matrix:
    """`labels` has the cells of the label columns by index, and `values` the other columns."""
    path, id_count = table.dialect.path, table.id_count
    if values.shape[1] == 0:
        raise InputError(f"{path} has names but no values.")
    header = table.dialect.header or [""] * table.dialect.width
    names = [build_name_array(labels[j], path) for j in range(id_count)]
    extra_labels = {header[j] or f"column {j + 1}": labels[j] for j in labels if j >= id_count}
    value_labels = [label for j, label in enumerate(header) if j not in labels]
    matrix = Matrix(
        path,
        values.T,
        Features.from_names(build_name_array(value_labels, path)),
        names[-1] if names else make_empty_names(len(values)),
        oriented=False,
        corner_label=header[id_count - 1] if names else "",
        first_column_unlabelled=id_count == 1
        and not table.is_id_configured
        and not (header[0] and is_id_header(header[0])),
        label_columns={
            label: build_name_array(column, path)
            for label, column in extra_labels.items()
            if not table.is_id_configured and max(map(len, column)) <= MAX_CANDIDATE_ID_LENGTH
        },
        notes=(
            (f"Took {{n}} column{{s}} of {path.name} for labels, not values", list(extra_labels)),
        ),
    )
    if id_count == 2 and (header[0] or not table.dialect.header):
        samples, other = build_plink_sample_ids(*names)
        return replace(matrix, samples=samples, alternative_sample_ids=other, oriented=True)
    return matrix
