import numpy as np
import pytest
from scipy import stats

from hess.hotspot.results.correlation import compute_residual_correlations
from hess.hotspot.results.effects import estimate_effects
from hess.hotspot.results.posterior import Posterior
from hess.hotspot.results.regression import Regressions
from hess.study.study import Covariates
from hess.summaries.draws import Models
from tests.summaries.builders import make_noise_study, make_problem, make_samples, make_study


def compute_effects(problem, gamma, g):
    samples, (n_draws, q, p) = make_samples(gamma), gamma.shape
    traces = np.full((1, n_draws), g), np.ones((1, n_draws, q)), np.ones((1, n_draws, p))
    posterior = Posterior.from_traces(problem, samples, *traces)
    return estimate_effects(posterior, np.arange(len(samples.inclusion.mppi)))


def test_complete_data_give_the_matrix_t_margins():
    study = make_noise_study(p=2, q=1, r=2, n=25)
    study.X[1] += 0.7 * study.X[0]
    study.Y[0] = (study.Y[0] + 0.4 * study.X[0]) * [[1], [50]] + 100
    problem = make_problem(study, residual={"df": 3})
    actual = compute_effects(problem, np.ones((4, 1, 2), bool), g=9.0)

    X, Y = problem.design.project_out_basis(study.X).T, problem.design.Y[0].T
    inverse = np.linalg.inv(X.T @ X)
    mean = 0.9 * inverse @ X.T @ Y
    squares = problem.design.residual_scale[0] + np.diag(Y.T @ Y - Y.T @ X @ mean)
    df, units = problem.priors.nu[0] - 1, study.Y[0].std(axis=1)
    t = stats.t(df, abs(mean), np.sqrt(np.outer(0.9 * np.diag(inverse), squares) / df))
    assert actual.mean == pytest.approx(mean * units)
    assert actual.sd == pytest.approx(t.std() * units)
    assert actual.wrong_sign == pytest.approx(t.cdf(0))


def test_effects_are_calibrated_under_missing_cells_covariates_and_factors():
    rng, q, n = np.random.default_rng(0), 300, 80
    x = rng.binomial(2, 0.4, (1, n)).astype(float)
    shared, condition_covariate, factor = x + rng.normal(size=(3, 1, n))
    truth = rng.normal(size=(q, 2)) * [1, 20]
    Y = truth[..., None] * x + (shared + 2 * factor + rng.normal(size=(q, 2, n))) * [[1], [20]]
    Y[:, 1] += 70 * condition_covariate
    Y[:, 1, :30] = Y[rng.random(Y.shape) < 0.1] = np.nan
    study = make_study(x, Y, covariates=Covariates(np.array(["age"]), shared))
    study.condition_covariates[1] = Covariates(np.array(["batch"]), condition_covariate)
    actual = compute_effects(make_problem(study, factor), np.ones((2, q, 1), bool), g=1e4)
    z = (actual.mean - truth) / actual.sd
    assert abs(z.mean(axis=0)).max() < 4 / np.sqrt(q)
    assert z.std(axis=0) == pytest.approx(1, abs=4 / np.sqrt(2 * q))


def test_an_effect_is_averaged_over_the_models_that_include_it():
    study = make_noise_study(p=2, q=1, r=1)
    study.X[1] += study.X[0]
    study.Y[0] += study.X[1]
    problem = make_problem(study)
    models = np.array([[[1, 0]], [[1, 1]], [[0, 1]], [[0, 0]]], bool)
    marginal, joint = (compute_effects(problem, models[[index, index]], 20.0) for index in range(2))
    mixed = compute_effects(problem, models, 20.0)
    means, sds = np.r_[marginal.mean[0], joint.mean[0]], np.r_[marginal.sd[0], joint.sd[0]]
    assert mixed.mean[0] == pytest.approx(means.mean())
    assert mixed.sd[0] ** 2 == pytest.approx(means.var() + (sds**2).mean())


def test_residual_correlations_equal_those_of_plain_regressions():
    study = make_noise_study(p=2, q=4, r=1)
    study.Y[:] += 2 * study.X.sum(axis=0)
    best = Models(np.full(4, 2), np.tile([0, 1], 4))
    (actual,) = compute_residual_correlations(
        Regressions(make_problem(study)), best, 0, np.arange(4)
    )
    for size, matrix in enumerate(actual.matrices):
        W, Y = np.c_[np.ones(30), study.X[:size].T], study.Y[:, 0].T
        assert matrix == pytest.approx(np.corrcoef((Y - W @ np.linalg.lstsq(W, Y)[0]).T))
