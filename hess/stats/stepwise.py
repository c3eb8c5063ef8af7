"""Stepwise regression of many rows at once."""

from dataclasses import dataclass

import numpy as np

from hess.core.arrays import FloatArray, IntArray, split_blocks
from hess.stats.linear import (
    compute_r2_p_value,
    compute_squared_correlation,
    compute_sum_of_squares,
    fill_nan_with_zero,
)
from hess.stats.scan import Scanner

MAX_STEPS = 60
MIN_RESIDUAL_FRACTION = 1e-10  # minimum residual sum of squares, as a fraction of the total
CELLS_PER_BATCH = 2**21


@dataclass(frozen=True)
class StepwiseResult:
    models: list[list[int]]  # selected predictor indices per row
    variance: FloatArray  # residual variance per row


def _run_selection_step(
    rows: FloatArray,
    df: IntArray,
    models: IntArray,
    scanner: Scanner,
    entry_level: float,
    removal_level: float,
) -> tuple[FloatArray, IntArray, IntArray]:
    """Do one step for models of equal size.

    Returns the residual sums of squares, the position in the model of the predictor to remove, and
    the index of the predictor to add if none is removed (-1 for none).
    """
    count, size = models.shape
    residual_rows = fill_nan_with_zero(rows)
    min_rss = MIN_RESIDUAL_FRACTION * compute_sum_of_squares(residual_rows)
    to_remove, model_bases = np.full(count, -1), np.empty((count, 0, rows.shape[1]))
    if size:
        Q, R = np.linalg.qr(
            scanner.compute_exact_residuals(models, reference_rows=rows[:, None]).mT
        )
        model_bases, fitted = Q.mT, np.einsum("kis,ki->ks", Q, residual_rows)
        residual_rows -= np.einsum("ks,ksi->ki", fitted, model_bases)
        inverse = np.linalg.inv(R)
        loss = np.einsum("kst,kt->ks", inverse, fitted) ** 2 / compute_sum_of_squares(inverse)
        min_loss = loss.min(axis=1)
        is_weak = (
            compute_r2_p_value(
                min_loss / (min_loss + compute_sum_of_squares(residual_rows)), 1, df - size + 1
            )
            > removal_level
        )
        to_remove[is_weak] = loss.argmin(axis=1)[is_weak]

    to_add = scanner.find_best_predictors(residual_rows, model_bases)
    candidate = scanner.compute_exact_residuals(to_add, reference_rows=rows)
    candidate_total = compute_sum_of_squares(candidate)
    candidate -= np.einsum(
        "ks,ksi->ki", np.einsum("ksi,ki->ks", model_bases, candidate), model_bases
    )
    is_added = (
        compute_r2_p_value(compute_squared_correlation(candidate, residual_rows), 1, df - size)
        < entry_level
    )
    is_added &= (df - size > 1) & (
        compute_sum_of_squares(candidate) > MIN_RESIDUAL_FRACTION * candidate_total
    )
    is_added &= (to_remove < 0) & (compute_sum_of_squares(residual_rows) > min_rss)
    return (
        np.maximum(compute_sum_of_squares(residual_rows), min_rss),
        to_remove,
        np.where(is_added, to_add, -1),
    )


def select_stepwise(
    rows: FloatArray, df: IntArray, scanner: Scanner, entry_level: float, removal_level: float
) -> StepwiseResult:
    """Select predictors for `rows`, residuals on the scanner's basis with `df` each.

    `entry_level` and `removal_level` are F-test levels, family-wise over the predictors.
    """
    variance = np.empty(len(rows))
    levels = [1 - (1 - level) ** (1 / len(scanner)) for level in (entry_level, removal_level)]
    selected: list[list[int]] = [[] for _ in rows]
    active = dict(enumerate(selected))
    for _ in range(MAX_STEPS):
        by_size: dict[int, list[int]] = {}
        for row, model in active.items():
            by_size.setdefault(len(model), []).append(row)
        for size, members in by_size.items():
            batch_size = 1 + CELLS_PER_BATCH // (rows.shape[1] * (size + 1))
            for block in split_blocks(len(members), batch_size):
                batch = members[block]
                models = np.array([active[row] for row in batch], int)
                rss, to_remove, to_add = _run_selection_step(
                    rows[batch], df[batch], models, scanner, *levels
                )
                variance[batch] = rss / (df[batch] - size)
                for row, removed, added in zip(
                    batch, to_remove.tolist(), to_add.tolist(), strict=True
                ):
                    if removed >= 0:
                        del active[row][removed]
                    elif added >= 0:
                        active[row].append(added)
                    else:
                        del active[row]
    return StepwiseResult(selected, variance)
