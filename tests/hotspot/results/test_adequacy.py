import numpy as np
import polars as pl
import pytest

from hess.hotspot.results.training import split_samples
from hess.study.subset import take_conditions
from tests.summaries.builders import make_noise_study, make_problem, save_run


def test_more_conditions_do_not_lower_the_adequacy_of_the_same_model(hess, tmp_path):
    study = make_noise_study(3, 4, r=3)
    for name, study_subset in (("all", study), ("one", take_conditions(study, np.array([0])))):
        save_run(tmp_path / name, make_problem(study_subset), np.zeros((100, 4, 3), bool))
    hess("adequacy", tmp_path / "all", tmp_path / "one")
    hess("adequacy", tmp_path / "one")
    joint, single = (
        pl.read_csv(tmp_path / name / "adequacy.tsv", separator="\t") for name in ("all", "one")
    )
    same = joint.join(single, ["response", "condition", "predictors"]).filter(predictors="NA")
    assert len(same) >= 2
    assert same["adequacy"].to_list() == pytest.approx(same["adequacy_right"].to_list())


def test_held_out_samples_are_predicted_from_a_fit_to_the_others(hess, tmp_path):
    study = make_noise_study(p=4, q=3, r=1, n=80)
    is_held_out = split_samples(80, 0.25, seed=3)
    study.Y[0] += 2 * study.X[1]
    study.Y[1] += 10 * study.X[2] * is_held_out  # only a fit that sees the test samples finds this
    save_run(tmp_path, make_problem(study), np.zeros((20, 3, 4), bool))
    hess("adequacy", tmp_path, "--held-out", 0.25, "--seed", 3, "--threads", 1)
    table = pl.read_csv(tmp_path / "adequacy_held_out.tsv", separator="\t", null_values="NA")
    assert table["n_samples"].to_list() == [20] * 3
    assert table["predictors"].to_list() == ["snp1", None, None]

    x, y = study.X[1], study.Y[0, 0]
    line = np.polyfit(x[~is_held_out], y[~is_held_out], 1)
    error, null_error = y - np.polyval(line, x), y - y[~is_held_out].mean()
    expected_r2 = 1 - (error[is_held_out] ** 2).sum() / (null_error[is_held_out] ** 2).sum()
    # Least squares omits the shrinkage g / (1 + g), which is about 1% of the slope here.
    assert table["predicted_r2"].to_list() == pytest.approx([expected_r2, 0, 0], abs=0.01)


@pytest.mark.parametrize(("fraction", "n_held_out"), [(0.01, 0), (0.7, 21)])
def test_a_split_with_too_few_samples_is_rejected(hess, tmp_path, fraction, n_held_out):
    save_run(tmp_path, make_problem(make_noise_study(2, 2)), np.zeros((20, 2, 2), bool))
    output = hess("adequacy", tmp_path, "--held-out", fraction, status=2)
    assert f"holds out {n_held_out} of 30 samples" in output
