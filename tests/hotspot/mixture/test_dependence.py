import numpy as np
import pytest

from hess.hotspot.mixture.dependence import estimate_design_effect

RESPONSE_COUNT, SAMPLE_COUNT = 600, 150


@pytest.mark.parametrize("factor_sd", [0, 0.08])
def test_design_effect_predicts_the_chance_variance_of_a_predictor(factor_sd):
    rng = np.random.default_rng(0)
    Y = rng.normal(size=(RESPONSE_COUNT, SAMPLE_COUNT))
    Y += factor_sd * rng.normal(size=(RESPONSE_COUNT, 30)) @ rng.normal(size=(30, SAMPLE_COUNT))
    X = rng.normal(size=(4000, SAMPLE_COUNT))
    X, Y = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (X, Y))
    expected = (SAMPLE_COUNT * (X @ Y.T) ** 2).mean(axis=1).var() / (2 / RESPONSE_COUNT)
    df = np.full((RESPONSE_COUNT, 1), SAMPLE_COUNT)
    actual = estimate_design_effect(Y[:, None], df, RESPONSE_COUNT)
    assert actual == pytest.approx(expected, rel=0.12)
    assert (actual > 1.4) == (factor_sd > 0)
