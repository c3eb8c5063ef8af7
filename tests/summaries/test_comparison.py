from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from hess.core.features import Features
from hess.store.run import Run
from hess.study.subset import take_conditions, take_predictors
from hess.summaries.comparison import compare_runs
from tests.summaries.builders import make_noise_study, make_problem, save_run


def make_exact_draws(mppi):
    return np.arange(100)[:, None, None] < 100 * np.array(mppi)


@pytest.fixture
def runs(tmp_path):
    """Both tissues, then each alone; in the last, snp1 is an alias of snp0."""
    study = make_noise_study(3, 2)
    study.Y[:] += 2 * study.X[0]
    collapsed = replace(
        take_predictors(study, np.array([0, 2])),
        aliases=Features.from_names(["snp1"]),
        alias_of=np.array([0]),
    )
    return [
        save_run(tmp_path / name, make_problem(study_subset), make_exact_draws(mppi))
        for name, study_subset, mppi in (
            ("both", study, [[1, 0, 0], [0, 1, 0]]),
            ("first", take_conditions(study, np.array([0])), [[1, 0, 0.5], [0, 0.25, 0]]),
            ("second", take_conditions(collapsed, np.array([1])), [[0.98, 0], [1, 0]]),
        )
    ]


def test_the_intersection_is_the_smallest_mppi_by_name(runs):
    comparison = compare_runs([Run(run) for run in runs])
    smallest = comparison.pairs.filter(pl.col("mppi_iST-HESS") > 0)
    assert smallest["response", "predictor", "mppi_iST-HESS", "called_iST-HESS"].rows() == [
        ("gene0", "snp0", 0.98, True),
        ("gene1", "snp1", 0.25, False),
    ]
    assert comparison.runs["run", "n_associations", "shared_with_first"].rows() == [
        ("both", 2, 2),
        ("first", 1, 1),
        ("second", 2, 2),
        ("iST-HESS", 1, 1),
    ]


def test_runs_of_the_same_data_are_not_intersected(hess, runs, tmp_path):
    copy_path = tmp_path / "again.h5"
    copy_path.write_bytes((runs[1] / "run.h5").read_bytes())
    assert "iST" not in hess("compare", runs[1], copy_path, "--label", "$a", "--label", "_b$")
    assert (runs[1] / "compare_manhattan.png").exists()
    assert "twice" in hess("compare", runs[1], runs[1], status=2)


def test_adequacy_is_compared_within_conditions(hess, runs):
    hess("adequacy", *runs)
    table = pl.read_csv(runs[0] / "adequacy_comparison.tsv", separator="\t")
    assert table["other", "condition"].rows() == [("first", "tissue0"), ("second", "tissue1")]
    assert table["predicted_r2"].min() > 0.5
    assert "no conditions in common" in hess("adequacy", *runs[1:], status=2)
