"""Format numbers as the tab-separated lines of the original program's files."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from hess.core.arrays import FloatArray, IntArray
from hess.summaries.labels import join_by_group


def format_matrix_lines(matrix: FloatArray | IntArray) -> pl.Series:
    """Format one line per row of `matrix`, or one per value if it is a vector."""
    # One long column, since Polars is several times slower on a column per predictor.
    cells = pl.Series(matrix.ravel()).cast(pl.String)
    return cells.reshape((len(matrix), -1)).arr.join("\t")


def format_ragged_lines(
    line_count: int, *parts: tuple[IntArray, FloatArray | IntArray]
) -> pl.Series:
    """Format lines of unequal length. Each part is (line index of each value, values)."""
    cells = pl.concat(pl.Series(values).cast(pl.String) for _, values in parts)
    return join_by_group(
        cells, np.concatenate([line_indices for line_indices, _ in parts]), line_count, "\t"
    )


def format_mixed_lines(rows: Iterable[Iterable[object]]) -> pl.Series:
    return pl.Series(["\t".join(map(_format_cell, row)) for row in rows])


def _format_cell(value: object) -> str:
    return f"{value:.8g}" if isinstance(value, float) else str(value)
