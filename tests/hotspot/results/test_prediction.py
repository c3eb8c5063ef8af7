import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax

from hess.hotspot.results.prediction import predict_held_out, predict_leave_one_out
from hess.hotspot.results.regression import Regressions
from hess.study.study import Covariates
from tests.summaries.builders import make_noise_study, make_problem

G = np.array([3.0, 20.0, 200.0])


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(5)
    study = make_noise_study(
        2, 1, n=24, covariates=Covariates(np.array(["a"]), rng.normal(size=(1, 24)))
    )
    study.condition_covariates[1] = Covariates(np.array(["b"]), rng.normal(size=(1, 24)))
    study.Y[0] += study.X[0]
    study.Y[0, 1, [2, 11]] = np.nan
    return make_problem(study, residual={"df": 3})


def refit_regression(problem, condition, size, train, g):
    """A conjugate regression from scratch: the predictive t of all samples, and log p(y | g)."""
    study, design = problem.study, problem.design
    X = design.project_out_basis(study.X[:size])
    condition_covariates = study.condition_covariates[condition].values
    D = np.vstack([X, np.ones(24), study.covariates.values, condition_covariates])
    y = design.Y[0, condition, train]
    precision = D[:, train] @ D[:, train].T
    precision[:size, :size] += X @ X.T / g
    beta = np.linalg.solve(precision, D[:, train] @ y)
    squares = design.residual_scale[0] + y @ y - beta @ precision @ beta
    df = 3 + len(y) - (len(D) - size)
    leverage = (D * np.linalg.solve(precision, D)).sum(axis=0)
    evidence = -(size * np.log(g) + np.linalg.slogdet(precision)[1] + df * np.log(squares)) / 2
    return stats.t(df, beta @ D, np.sqrt(squares / df * (1 + leverage))), evidence


def compute_mixture(predictives, weights, y, index):
    means, variances, densities = (
        np.array([get(t)[index] for t in predictives])
        for get in (lambda t: t.mean(), lambda t: t.var(), lambda t: t.pdf(y))
    )
    mean = weights @ means
    return y[index] - mean, weights @ (variances + (means - mean) ** 2), np.log(weights @ densities)


@pytest.mark.parametrize(("condition", "size"), [(0, 0), (0, 2), (1, 2)])
def test_leave_one_out_equals_refits(problem, condition, size):
    regressions = Regressions(problem)
    column = regressions.build_columns(0)[condition]
    errors = predict_leave_one_out(column, regressions.project_predictors(np.arange(size)), G)
    # The nodes weigh the same given all samples, which fixes their prior.
    log_prior = -np.array(
        [refit_regression(problem, condition, size, column.observed, g)[1] for g in G]
    )
    for row, sample in enumerate(np.flatnonzero(column.observed)):
        train = column.observed & (np.arange(24) != sample)
        fits, evidence = zip(
            *(refit_regression(problem, condition, size, train, g) for g in G), strict=True
        )
        expected = compute_mixture(
            fits, softmax(log_prior + evidence), problem.design.Y[0, condition], sample
        )
        actual = errors.error[row], errors.variance[row], errors.log_density[row]
        assert actual == pytest.approx(expected, rel=1e-9)


def test_held_out_equals_a_refit(problem):
    regressions, test = Regressions(problem), np.arange(24) % 3 == 2
    column = regressions.build_columns(0)[1]
    errors = predict_held_out(column, regressions.project_predictors(np.arange(2)), G, test)
    fits = [refit_regression(problem, 1, 2, column.observed & ~test, g)[0] for g in G]
    expected = compute_mixture(
        fits, np.full(3, 1 / 3), problem.design.Y[0, 1], test & column.observed
    )
    assert np.array(list(vars(errors).values())) == pytest.approx(np.array(expected), rel=1e-9)
