import numpy as np
import pytest

from tests.hotspot.mixture import problems

RESPONSE_COUNT, PREDICTOR_COUNT, SAMPLE_COUNT = 80, 100, 300


def estimate_inflation(effects):
    rng = np.random.default_rng(0)
    X = problems.simulate_predictors(rng, PREDICTOR_COUNT, SAMPLE_COUNT, correlation=0)
    Y = problems.simulate_noise(rng, RESPONSE_COUNT, 2, SAMPLE_COUNT)
    Y[:, 0] += effects @ X
    study = problems.build_study(X, Y)
    problem = problems.build_mixture_problem(study, kinship="none")
    return np.broadcast_to(problem.mixture.covariance.inflation, 2)


def test_a_polygenic_background_inflates_its_own_condition():
    effect_variance = 0.5 / SAMPLE_COUNT
    effects = np.random.default_rng(1).normal(size=(RESPONSE_COUNT, PREDICTOR_COUNT))
    inflation = estimate_inflation(np.sqrt(effect_variance) * effects)
    expected = 1 + SAMPLE_COUNT * effect_variance / (1 + PREDICTOR_COUNT * effect_variance)
    # The estimate is two standard errors low by design, and one standard error is 0.04.
    assert inflation[0] == pytest.approx(expected - 0.08, abs=0.12)
    assert inflation[1] < 1.03


def test_a_weak_hotspot_of_every_response_is_not_a_background():
    effects = np.zeros((RESPONSE_COUNT, PREDICTOR_COUNT))
    effects[:, 7] = 3 / np.sqrt(SAMPLE_COUNT)
    assert estimate_inflation(effects).max() < 1.03
