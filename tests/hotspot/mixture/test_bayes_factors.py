"""The compiled likelihood against its NumPy twin, and the twin against the normal density."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import linalg, special, stats

from hess.hotspot.mixture import reference
from hess.hotspot.mixture.likelihood import SCALE_COUNT, SHARED_PATTERNS
from hess.hotspot.mixture.sampler.arrays import LikelihoodArrays, SignalTable
from hess.hotspot.mixture.sampler.regression import Regression
from tests.hotspot.mixture import problems

PREDICTOR_COUNT = 5
SUBSET = SHARED_PATTERNS.index("subset")
TOLERANCE = {"rtol": 2e-4, "atol": 2e-4}  # products of sample vectors are in single precision


def build_likelihood(condition_count, rank, sample_count=27):
    """With absent donors, missing cells, covariates, partial shrinkage and shuffled predictors.

    Response 1 has a lower rank than response 0, and is absent from the last of several conditions.
    """
    rng = np.random.default_rng(condition_count)
    X = problems.simulate_predictors(rng, PREDICTOR_COUNT, sample_count, correlation=0.93)
    Y = problems.simulate_noise(rng, 2, condition_count, sample_count) + 0.5 * X[1]
    Y *= rng.uniform(0.5, 2, (2, condition_count, 1))
    Y[:, rng.random(Y.shape[1:]) < 0.15] = np.nan
    Y[rng.random(Y.shape) < 0.05] = np.nan
    if condition_count > 1:
        Y[1, -1] = np.nan
    study = problems.build_study(X, Y, covariates=rng.normal(size=(5, sample_count)))
    likelihood = problems.build_setup(study).likelihood
    ranks = np.array([rank, max(rank - 1, 0)], np.intc)
    loadings = rng.normal(size=(2, rank, condition_count)).astype(np.float32)
    loadings[np.arange(rank) >= ranks[:, None]] = 0
    return replace(
        likelihood,
        covariance=replace(likelihood.covariance, loadings=loadings, ranks=ranks),
        projections=[
            replace(projection, shrinkage=rng.uniform(0.3, 1, len(projection.basis)))
            for projection in likelihood.projections
        ],
        study_indices=np.arange(PREDICTOR_COUNT, dtype=np.intc)[::-1].copy(),
    )


def load_response(likelihood, response, predictors=(), component_indices=()):
    """Return the compiled regression and the twin, at random effects and precisions."""
    rng = np.random.default_rng(0)
    precisions = rng.uniform(0.7, 1.4, likelihood.residual_df.shape)
    model = reference.ResponseModel(likelihood, response, precisions[response])
    components = [model.components[index] for index in component_indices]
    effects = rng.normal(size=(len(components), precisions.shape[1]))
    arrays = LikelihoodArrays(likelihood)
    table = SignalTable(arrays, 0, len(precisions))
    responses = [response] * len(components)
    table.restore(
        problems.build_signal_state(responses, predictors, components, effects, precisions)
    )
    regression = Regression(arrays, table)
    regression.select_response(response)
    return regression, model, effects


def compute_expected(model, weights, predictors=(), component_indices=()):
    """Return each predictor's log Bayes factor, with the given signals' effects integrated out."""
    priors = reference.compute_component_priors(model.components, weights)
    rows = np.array([[*component_indices, index] for index in np.flatnonzero(priors)])
    expected = np.full(PREDICTOR_COUNT, -np.inf)
    for candidate in set(range(PREDICTOR_COUNT)) - set(predictors) if len(rows) else ():
        log_factors = model.compute_log_bayes_factors([*predictors, candidate], rows)
        log_factors -= model.compute_log_bayes_factors(predictors, rows[:1, :-1])
        expected[candidate] = special.logsumexp(log_factors, b=priors[priors > 0])
    return expected


def draw_weights(likelihood):
    """Without subsets, for which the compiled Bayes factor is a random estimate."""
    weights = np.random.default_rng(1).uniform(0.05, 0.3, likelihood.pattern_count + SCALE_COUNT)
    weights[:-SCALE_COUNT][SUBSET : SUBSET + 1] = 0
    return weights


def test_twin_equals_the_normal_density():
    _, model, _ = load_response(build_likelihood(3, 2), 0)
    X = np.hstack([model.X[0], model.X[3]])
    null = stats.multivariate_normal(cov=model.covariance).logpdf(model.y)
    rows = np.random.default_rng(0).integers(len(model.components), size=(12, 2))
    for row, actual in zip(rows, model.compute_log_bayes_factors([0, 3], rows), strict=True):
        mean = np.concatenate([model.components[index].mean for index in row])
        V = linalg.block_diag(*(model.components[index].covariance for index in row))
        density = stats.multivariate_normal(X @ mean, model.covariance + X @ V @ X.T)
        assert actual == pytest.approx(density.logpdf(model.y) - null)


@pytest.mark.parametrize(("condition_count", "rank"), [(1, 0), (2, 1), (3, 0), (6, 3)])
@pytest.mark.parametrize("response", [0, 1])
def test_each_pattern_and_scale_matches_the_twin(condition_count, rank, response):
    likelihood = build_likelihood(condition_count, rank)
    regression, model, _ = load_response(likelihood, response)
    for pattern in set(range(likelihood.pattern_count)) - {SUBSET}:
        for scale in np.eye(SCALE_COUNT):
            weights = np.append(np.eye(likelihood.pattern_count)[pattern], scale)
            actual = regression.compute_log_bayes_factors(0, PREDICTOR_COUNT, weights)
            np.testing.assert_allclose(actual, compute_expected(model, weights), **TOLERANCE)


@pytest.mark.parametrize(("condition_count", "rank"), [(1, 0), (4, 2)])
@pytest.mark.parametrize("response", [0, 1])
def test_linked_signals_are_integrated_out(condition_count, rank, response):
    likelihood = build_likelihood(condition_count, rank)
    weights, predictors = draw_weights(likelihood), [0, 3, 1]
    component_count = len(reference.list_components(likelihood, response))
    for indices in np.random.default_rng(2).integers(component_count, size=(8, 3)):
        regression, model, _ = load_response(likelihood, response, predictors, indices)
        np.testing.assert_allclose(
            regression.compute_log_bayes_factors(0, PREDICTOR_COUNT, weights),
            compute_expected(model, weights, predictors, indices),
            **TOLERANCE,
        )
        np.testing.assert_allclose(
            regression.compute_log_bayes_factors(0, PREDICTOR_COUNT, weights, slot=2),
            compute_expected(model, weights, predictors[:2], indices[:2]),
            **TOLERANCE,
        )


def test_seventy_conditions_match_the_twin():
    likelihood = build_likelihood(70, 8, sample_count=20)
    regression, model, _ = load_response(likelihood, 0)
    weights = np.zeros(likelihood.pattern_count + SCALE_COUNT)
    weights[[SHARED_PATTERNS.index("independent"), -1]] = 1
    actual = regression.compute_log_bayes_factors(0, PREDICTOR_COUNT, weights)
    np.testing.assert_allclose(actual, compute_expected(model, weights), **TOLERANCE)


@pytest.mark.parametrize("response", [0, 1])
def test_one_drawn_subset_estimates_the_sum_over_subsets(response):
    likelihood = build_likelihood(4, 1)
    regression, model, _ = load_response(likelihood, response)
    weights = np.append(np.eye(likelihood.pattern_count)[SUBSET], [0.7, 0.3, 0, 0])
    draws = [regression.compute_log_bayes_factors(0, PREDICTOR_COUNT, weights) for _ in range(8000)]
    ratios = np.exp(draws - compute_expected(model, weights))
    standard_error = ratios.std(axis=0) / np.sqrt(len(ratios))
    assert standard_error.max() < 0.05
    assert (abs(ratios.mean(axis=0) - 1) < 4.5 * standard_error).all()


def test_log_likelihood_ratio_matches_the_normal_density():
    regression, model, effects = load_response(build_likelihood(3, 2), 0, [4, 2], [0, 0])
    density = stats.multivariate_normal(cov=model.covariance)
    residuals = model.y - model.X[4] @ effects[0] - model.X[2] @ effects[1]
    expected = density.logpdf(residuals) - density.logpdf(model.y)
    np.testing.assert_allclose(regression.select_response(0), expected, **TOLERANCE)
