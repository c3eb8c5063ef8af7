from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from hess.simulate.hotspot import draw_study
from hess.simulate.scenarios import SCENARIOS
from hess.study.cis_window import is_within_cis_window


def test_cis_effects_are_unequal_and_near_their_gene():
    study, truth = draw_study(SCENARIOS["human-architecture"], 1)
    response, predictor = truth.response[truth.is_cis], truth.predictor[truth.is_cis]
    sizes = truth.effect[truth.is_cis] * study.X[predictor].std(axis=1)
    standard_error = 0.7 / np.sqrt(len(sizes))
    assert np.log(abs(sizes)).mean() == pytest.approx(np.log(0.2), abs=4 * standard_error)
    assert np.log(abs(sizes)).std() == pytest.approx(0.7, abs=4 * standard_error)
    assert 0.35 < (sizes > 0).mean() < 0.65
    assert len(set(response)) == 210 < len(response)
    assert is_within_cis_window(study.responses, response, study.predictors, predictor, 1e6).all()


def test_effects_act_in_the_conditions_that_truth_lists(hess, tmp_path):
    hess(
        "simulate",
        tmp_path,
        "--design=tissue-specific",
        "--set=noise=[1e-6]",
        "--set=shared_noise=0",
    )

    def read_table(name):
        return pl.read_csv(tmp_path / f"{name}.tsv", separator="\t")

    truth, X, Y = read_table("truth"), read_table("genotypes"), read_table("tissue2")
    active_counts = (truth.select("^effect_in_.*$").to_numpy() != 0).sum(axis=1)
    assert np.bincount(active_counts).tolist() == [0, 60, 0, 60, 0, 0, 0, 0, 60]
    for (gene,), rows in truth.group_by("response"):
        expected = X[rows["predictor"].to_list()].to_numpy() @ rows["effect_in_tissue2"].to_numpy()
        np.testing.assert_allclose(Y[gene], expected, atol=1e-4)


def test_neighbours_are_linked_to_a_hotspot():
    study, truth = draw_study(SCENARIOS["hotspot-neighbours"], 1)
    r2 = np.corrcoef(study.X[truth.predictor])[truth.is_cis][:, ~truth.is_cis].max(axis=1) ** 2
    assert len(r2) == 30
    assert ((r2 > 0.3) & (r2 < 0.95)).all()


def test_sequenced_markers_have_near_copies_within_their_region_only():
    study, _ = draw_study(replace(SCENARIOS["fine-mapping"], predictors=1000), 1)
    r2 = np.corrcoef(study.X) ** 2 - np.eye(1000)
    assert r2.max() < 1 - 1e-9
    assert 5 < (r2 > 0.9).sum(axis=1).mean() < 30
    assert r2[:200, 200:].max() < 0.15
