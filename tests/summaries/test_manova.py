import numpy as np
import pytest
from polars.testing import assert_frame_equal
from statsmodels.api import OLS
from statsmodels.multivariate.manova import MANOVA

from hess.study.study import Covariates
from hess.summaries import manova as baseline
from tests.summaries.builders import draw_gamma, make_noise_study, make_problem, save_run


def test_p_values_equal_statsmodels():
    age, batch = np.random.default_rng(1).normal(size=(2, 1, 30))
    study = make_noise_study(p=3, q=5, r=3, covariates=Covariates(np.array(["age"]), age))
    study.condition_covariates[2] = Covariates(np.array(["batch"]), batch)
    study.Y[:] += study.X[0] + age
    study.Y[1, 0, :4] = study.Y[2, 2] = study.Y[3, 1:] = study.Y[4, 0, 4:] = np.nan
    result = baseline.run_manova(study)
    assert (result.n_tests, result.untested) == (12, ["gene4"])
    for response, predictor, p_value in result.table["response", "predictor", "p_value"].rows():
        Y = study.Y[int(response[-1])]
        present = ~np.isnan(Y).all(axis=1)
        rows = ~np.isnan(Y[present]).any(axis=0)
        condition_covariates = batch[: int(present[2])]
        X = np.vstack([study.X[int(predictor[-1])], np.ones(30), age, condition_covariates]).T[rows]
        Y = Y[present].T[rows]
        if present.sum() == 1:
            expected = OLS(Y, X).fit().pvalues[0]
        else:
            tests = MANOVA(Y, X).mv_test([("x", np.eye(1, X.shape[1]))])
            expected = tests["x"]["stat"].loc["Wilks' lambda", "Pr > F"]
        assert p_value == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize("shared", [0, 1])
def test_the_significant_pairs_alone_are_those_of_the_full_table(shared):
    """A signal that most pairs share takes a second pass."""
    study = make_noise_study(p=200, q=60)
    study.Y[:40] += 0.7 * study.X[:40, None]
    study.X[100:] += shared * study.X[0]
    study.Y[:] += shared * study.X[0]
    expected = baseline.run_manova(study).table.filter("significant")
    assert len(expected) > 10
    assert (expected["p_value"].max() > 2 * 0.05**2) == shared
    # The effects come from matrix products of other shapes, which round differently.
    assert_frame_equal(
        baseline.run_manova(study, all_pairs=False).table, expected, rel_tol=1e-12, abs_tol=1e-14
    )


def test_the_command_writes_every_pair(hess, tmp_path):
    save_run(tmp_path, make_problem(make_noise_study(4, 3)), draw_gamma(np.zeros((3, 4))))
    assert "of 12 pairs" in hess("manova", tmp_path)
    assert len((tmp_path / "manova.tsv").read_text().splitlines()) == 13
