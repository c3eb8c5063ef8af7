import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from hess.stats.linear import (
    build_covariate_basis,
    build_intercept_basis,
    compute_r2_p_value,
    compute_residuals,
    extend_basis,
    project_and_normalize,
)


@pytest.mark.parametrize("n_terms", [1, 3, 61])
def test_r2_p_value_equals_the_f_test(n_terms):
    r2 = np.concatenate([np.geomspace(1e-6, 0.5, 20), 1 - np.geomspace(1e-6, 0.5, 20)])
    residual_df = np.array([1, 5, 800])[:, None]
    expected = stats.f.sf(r2 / (1 - r2) * residual_df / n_terms, n_terms, residual_df)
    actual = compute_r2_p_value(r2, n_terms, residual_df + n_terms)
    np.testing.assert_allclose(actual, expected, rtol=1e-8, atol=1e-250)


def test_normalized_predictors_give_partial_correlations_and_explained_rows_are_zero():
    rng = np.random.default_rng(0)
    covariates = np.vstack([1e6 + rng.standard_normal((2, 30)), np.full(30, 0.1)])
    basis = build_covariate_basis(covariates)
    assert len(basis) == 3  # the constant covariate adds nothing to the intercept
    X = np.vstack([rng.standard_normal((2, 30)), 2 * covariates[0] + 1, np.zeros(30)])
    normalized = project_and_normalize(X, basis)
    precision = np.linalg.inv(np.cov(np.vstack([X[:2], covariates[:2]])))
    expected = -precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])
    assert normalized[0] @ normalized[1] == pytest.approx(expected)
    assert not normalized[2:].any()


def test_residuals_equal_least_squares_on_each_rows_own_cells():
    rng = np.random.default_rng(0)
    covariates = np.vstack([rng.standard_normal((3, 60)), np.arange(60) < 2])
    basis = extend_basis(build_intercept_basis(60), covariates)
    rows = 100 + rng.standard_normal((80, 60))
    rows[rng.random(rows.shape) < np.linspace(0, 0.8, 80)[:, None]] = np.nan
    rows[::7, :2] = np.nan  # the last covariate is constant over what is left
    for row, residual_row, df in zip(rows, *compute_residuals(rows, basis), strict=True):
        observed = ~np.isnan(row)
        slopes, _, rank, _ = np.linalg.lstsq(basis.T[observed], row[observed], rcond=1e-9)
        np.testing.assert_allclose(residual_row, row - slopes @ basis, atol=1e-9)
        assert df == observed.sum() - rank


def test_preparation_imports_no_slow_library():
    code = "import sys, hess.hotspot.preprocessing\n"
    code += "sys.exit(bool({'scipy', 'polars'} & {*sys.modules}))"
    subprocess.run([sys.executable, "-c", code], check=True)
