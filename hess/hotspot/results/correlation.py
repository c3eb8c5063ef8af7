"""How much of the correlation among a hotspot's responses genetics explains."""

from dataclasses import dataclass

import numpy as np

from hess.core.arrays import FloatArray, IntArray
from hess.hotspot.results.regression import Regressions
from hess.summaries.draws import Models
from hess.summaries.threads import limit_blas_threads

STAGES = ("raw", "after_hotspot", "after_best_model")
MAX_RESPONSES = 200
RIDGE = 1e-12  # of a predictor's sum of squares; it may be constant in a condition


@dataclass(frozen=True)
class ResidualCorrelation:
    predictor: int
    condition: int
    responses: IntArray
    matrices: FloatArray  # (stages, responses, responses)

    @property
    def mean_absolute(self) -> FloatArray:
        """Per stage, over the pairs of different responses."""
        first, second = np.triu_indices(len(self.responses), 1)
        return abs(self.matrices[:, first, second]).mean(axis=1)


@limit_blas_threads()
def compute_residual_correlations(
    regressions: Regressions, best: Models, predictor: int, responses: IntArray
) -> list[ResidualCorrelation]:
    """For each condition that has two of the responses, on the scale that was analysed."""
    responses = responses[:MAX_RESPONSES]
    _, n_conditions, n_samples = regressions.problem.design.Y.shape
    residuals = np.full((n_conditions, len(STAGES), len(responses), n_samples), np.nan)
    models = best.take(responses)
    predictors, local = np.unique(np.append(predictor, models.members), return_inverse=True)
    X, models = regressions.project_predictors(predictors), Models(models.sizes, local[1:])
    adjusted_X: dict[
        int, tuple[bytes, FloatArray]
    ] = {}  # by condition, for the first response's samples
    for row, k in enumerate(responses):
        members = np.append(local[0], models[row])
        for condition, column in regressions.build_columns(k).items():
            pattern = column.observed.tobytes()
            if condition not in adjusted_X:
                adjusted_X[condition] = pattern, column.adjust_predictors(X)
            cached_pattern, cached = adjusted_X[condition]
            rows = (
                cached[members]
                if pattern == cached_pattern
                else column.adjust_predictors(X[members])
            )
            gram, products = rows @ rows.T, rows @ column.y
            gram += np.diag(RIDGE * np.vecdot(X[members], X[members]) + 1e-300)
            slopes = np.zeros((len(STAGES), len(rows)))
            slopes[1, 0] = products[0] / gram[0, 0]
            slopes[2, 1:] = np.linalg.solve(gram[1:, 1:], products[1:])
            residuals[condition, :, row][:, column.observed] = column.y - slopes @ rows
    correlations = []
    for condition, stages in enumerate(residuals):
        present = ~np.isnan(stages[0]).all(axis=1)
        if present.sum() >= 2:
            observed = ~np.isnan(stages[0, present])
            values = np.nan_to_num(stages[:, present])
            squares = values**2 @ observed.T.astype(float)  # over the samples that both have
            matrices = values @ values.mT / np.sqrt(squares * squares.mT).clip(1e-300)
            correlations.append(
                ResidualCorrelation(predictor, condition, responses[present], matrices)
            )
    return correlations
