import numpy as np
import pytest
from scipy import stats

from hess.stats.linear import build_intercept_basis, compute_residuals, extend_basis
from hess.stats.scan import Scanner
from hess.stats.stepwise import select_stepwise


def run_reference_stepwise(y, X, fixed, entry, removal):
    """Textbook stepwise regression: the residual variance, and the number of removals."""
    observed = ~np.isnan(y)
    entry, removal = (1 - (1 - level) ** (1 / len(X)) for level in (entry, removal))

    def fit_model(model):
        columns = np.vstack([fixed, X[model]])[:, observed].T
        return np.linalg.lstsq(columns, y[observed])[1][0], observed.sum() - columns.shape[1]

    def compute_p_value(smaller, larger):
        (before, _), (after, df) = fit_model(smaller), fit_model(larger)
        return stats.f.sf((before - after) / after * df, 1, df)

    model, removals = [], 0
    while True:
        smaller = min(([i for i in model if i != j] for j in model), key=fit_model, default=model)
        larger = min(([*model, j] for j in range(len(X)) if j not in model), key=fit_model)
        if model and compute_p_value(smaller, model) > removal:
            model, removals = smaller, removals + 1
        elif compute_p_value(model, larger) < entry:
            model = larger
        else:
            return np.divide(*fit_model(model)), removals


@pytest.mark.parametrize(("missing", "levels"), [(0, (0.01, 0.01)), (0.1, (0.2, 0.4))])
def test_the_batched_search_equals_refitting(missing, levels):
    rng = np.random.default_rng(0)
    X, covariates = rng.standard_normal((15, 60)), rng.standard_normal((2, 60))
    X[2] = X[0] + X[1] + 1.1 * X[2]  # enters first, and leaves once both others are in
    effects = rng.normal(0, 1.5, (30, 15)) * (rng.random((30, 15)) < 0.15)
    effects[:3] = 10 * (np.arange(15) < 2)
    Y = effects @ X + covariates[0] + rng.standard_normal((30, 60))
    Y[rng.random(Y.shape) < missing] = np.nan
    basis = extend_basis(build_intercept_basis(60), covariates)
    expected, removals = np.transpose([run_reference_stepwise(y, X, basis, *levels) for y in Y])
    assert removals.any()
    assert np.allclose(
        select_stepwise(*compute_residuals(Y, basis), Scanner(X, basis), *levels).variance, expected
    )


def test_a_perfect_fit_leaves_a_positive_variance():
    X, basis = np.random.default_rng(1).standard_normal((4, 12)), build_intercept_basis(12)
    assert (
        0
        < select_stepwise(*compute_residuals(X[:1], basis), Scanner(X, basis), 0.01, 0.01).variance[
            0
        ]
        < 1e-8
    )
