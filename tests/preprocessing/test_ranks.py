import numpy as np

from hess.preprocessing.rank_normalization import rank_normalize_unless_strong_effect
from hess.stats.linear import build_intercept_basis, compute_residuals
from hess.stats.scan import Scanner


def test_only_strong_effects_are_untransformed_and_ties_are_preserved():
    rng = np.random.default_rng(0)
    X, basis = rng.integers(2, size=(50, 40)).astype(float), build_intercept_basis(40)
    Y = rng.standard_normal((4, 40))
    Y[0] += 8 * X[3]
    Y[1, 0] = 1000
    Y[2] = Y[2] > 0.5
    Y[3, :5] = np.nan
    rows, _ = compute_residuals(Y, basis)
    result, ranked = rank_normalize_unless_strong_effect(rows, Scanner(X, basis))
    assert ranked.tolist() == [False, True, True, True]
    assert np.array_equal(result[0], rows[0])
    assert result[1].max() < 2.5
    assert len(np.unique(result[2].round(9))) == 2
    assert np.array_equal(np.isnan(result), np.isnan(Y))
