"""Position intervals and mediators of simulated hotspots."""

from dataclasses import replace

import numpy as np
import pytest

from hess.hotspot.drivers.mediation import describe_candidates
from hess.stats.linear import build_intercept_basis
from hess.stats.ridge import predict_leave_one_out
from scripts.validation.mediation import (
    MEDIATOR,
    Setting,
    analyze_with_fit,
    analyze_without_fit,
    simulate_hotspot,
)

CROSS = Setting(is_cross=True)


def test_leave_one_out_predictions_of_noise_are_uncorrelated_with_the_outcome():
    rng, basis = np.random.default_rng(0), build_intercept_basis(100)
    rows = rng.normal(size=(20, 61, 100))
    rows -= rows.mean(axis=2, keepdims=True)
    correlations = [
        predict_leave_one_out(each[1:], each[0], basis) @ each[0] / np.linalg.norm(each[0])
        for each in rows
    ]
    assert abs(np.mean(correlations)) < 0.12  # fitted values would have 0.6 or more


def test_a_fit_names_the_mediator_and_covers_its_variant():
    study, position = simulate_hotspot(0, CROSS, is_mediated=True)
    interval, table = analyze_with_fit(study)
    assert interval.low <= position <= interval.high < interval.low + 40e6
    assert table["mediator"][0] == MEDIATOR and table["probability"][0] > 0.8
    assert table["probability"].sum() + table["no_mediator_probability"][0] == pytest.approx(1)
    assert f"mediator is {MEDIATOR} in tissue" in describe_candidates(table, table["locus"][0])


@pytest.mark.parametrize("seed", [0, 1], ids=["direct", "unmeasured mediator"])
def test_neighbors_that_share_the_variant_are_no_candidates(seed):
    _, table = analyze_without_fit(simulate_hotspot(seed, Setting(), is_mediated=False)[0])
    assert table["cis_r2"].max() > 0.3 and table["no_mediator_probability"][0] > 0.5


def test_mislabelled_samples_make_no_candidate():
    study, _ = simulate_hotspot(2, CROSS, is_mediated=False)
    order = np.append(np.roll(np.arange(45), 1), np.arange(45, len(study.samples)))
    _, table = analyze_without_fit(replace(study, X=study.X[:, order]))
    assert table["probability"].max() < 0.5


def test_the_mediator_is_found_in_the_condition_where_the_hotspot_acts():
    study, position = simulate_hotspot(4, CROSS, is_mediated=True)
    inactive = np.random.default_rng(0).normal(size=study.Y.shape)
    inactive[:21] += 2 * study.Y[:21]  # the neighbours keep their cis effects
    inactive[..., :100] = np.nan
    study = replace(
        study,
        Y=np.concatenate([study.Y, inactive], axis=1),
        conditions=np.array(["active", "inactive"]),
        condition_covariates=study.condition_covariates * 2,
    )
    interval, table = analyze_without_fit(study)
    assert interval.low <= position <= interval.high
    assert table["mediator"][0] == MEDIATOR and set(table["condition"]) == {"active"}
