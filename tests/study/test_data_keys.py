"""The effect of the `data` keys that filter, keep or permute."""

import numpy as np
import pytest

from hess.core.errors import InputError
from tests.study.files import get_logged_names


@pytest.mark.parametrize(
    ("max_missing", "expected_dropped"), [(0, {"rs01", "rs02"}), (0.1, {"rs02"}), (0.3, set())]
)
def test_max_missing_is_an_inclusive_limit(toy, max_missing, expected_dropped):
    toy.X[:3, 0] = toy.X[:9, 1] = np.nan
    study = toy.assemble(max_missing=max_missing)
    assert set(toy.snps) - set(study.predictors.names) == expected_dropped


@pytest.mark.parametrize(("window", "is_kept"), [(3, True), (4, False)])
def test_prune_compares_predictors_only_within_the_window(toy, window, is_kept):
    toy.X[1:, 4] = toy.X[1:, 0]
    toy.X[0, 4] = (toy.X[0, 0] + 1) % 2
    study = toy.assemble(prune={"r2": 0.8, "window": window})
    assert ("rs05" in study.predictors.names) == is_kept


def test_keep_redundant_analyses_duplicate_predictors(toy):
    toy.X[:, 1] = toy.X[:, 0]
    assert toy.assemble().aliases.names.tolist() == ["rs02"]
    study = toy.assemble(keep_redundant=True)
    assert len(study.aliases) == 0
    np.testing.assert_array_equal(study.X, toy.X.T)


def test_leading_covariates_moves_the_first_predictors(toy):
    study = toy.assemble(leading_covariates=2)
    assert study.covariates.names.tolist() == get_logged_names(study, "as cov") == toy.snps[:2]
    np.testing.assert_array_equal(study.covariates.values, toy.X.T[:2])
    np.testing.assert_array_equal(study.X, toy.X.T[2:])
    with pytest.raises(InputError, match="leaves none"):
        toy.assemble(leading_covariates=len(toy.snps))


def test_shuffle_permutes_responses_and_covariates_together(toy):
    covariates = toy.write_table("cov.tsv", np.arange(30)[:, None] + 0.5, ["index"])
    study = toy.assemble(covariates=covariates, shuffle=0)
    order = study.covariates.values[0].astype(int)
    assert sorted(order) == list(range(30)) != order.tolist()
    np.testing.assert_array_equal(study.Y[:, 0], toy.Y[order].T)
    np.testing.assert_array_equal(study.X, toy.X.T)
    assert not np.array_equal(toy.assemble(covariates=covariates, shuffle=1).Y, study.Y)
