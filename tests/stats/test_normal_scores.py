import numpy as np
import pytest
from scipy import stats

from hess.stats.ranks import compute_normal_scores


@pytest.mark.parametrize("missing_fraction", [0, 0.3])
@pytest.mark.parametrize("decimals", [0, 1, 12])
def test_scores_equal_the_normal_quantiles_of_scipy_mean_ranks(decimals, missing_fraction):
    rng = np.random.default_rng(0)
    values = rng.standard_normal((5, 2, 41)).round(decimals)
    values[0, 0] = 3
    values[rng.random(values.shape) < missing_fraction] = np.nan
    ranks = stats.rankdata(values, axis=-1, nan_policy="omit")
    expected = stats.norm.ppf((ranks - 0.5) / np.isfinite(values).sum(axis=-1, keepdims=True))
    np.testing.assert_allclose(compute_normal_scores(values), expected, atol=1e-12)


def test_rows_with_one_or_no_observed_value():
    values = np.array([[np.nan, np.nan], [np.nan, 7]])
    np.testing.assert_array_equal(compute_normal_scores(values), [[np.nan, np.nan], [np.nan, 0]])
