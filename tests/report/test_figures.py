"""The regional plot's numbers, and the labels of the figures under awkward names and sizes."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import linregress

from hess import api
from hess.core.features import Features
from hess.hotspot.results.loading import load_analysis
from hess.hotspot.results.region import RegionBuilder
from hess.report.plots.region import plot_region
from tests.report.drawing import list_label_faults, patch_blank_figures
from tests.summaries.builders import draw_gamma, make_noise_study, make_problem, save_run

LEAD = 20


def save_study(directory, condition_count=2, has_positions=True):
    study = make_noise_study(60, 40, r=condition_count, n=50)
    X = (study.X > -0.5) * 1.0 + (study.X > 0.5)
    X[LEAD + 1, :45] = X[LEAD, :45]
    mppi = np.zeros((40, 60))
    mppi[:25, LEAD], mppi[25:35, LEAD + 4] = 1, 1
    conditions = np.array([f"Brain_Frontal_Cortex_{index}" for index in range(condition_count)])
    study = replace(study, X=X, Y=study.Y + 2 * (mppi @ X)[:, None], conditions=conditions)
    if has_positions:
        predictors = Features.from_names(
            study.predictors.names, chrom=np.repeat(["1", "2"], 30), pos=1e6 * (np.arange(60) % 30)
        )
        responses = Features.from_names(
            study.responses.names,
            chrom=["2"] * 28 + ["1"] * 12,
            pos=19e6 + 1e5 * np.arange(40),
            symbol=["Twin", "Twin", *(f"Symbol{index}" for index in range(2, 40))],
        )
        study = replace(study, predictors=predictors, responses=responses)
    save_run(directory, make_problem(study), draw_gamma(mppi, 20))
    return study


@pytest.mark.parametrize("condition_count", [3, 49])
def test_no_label_is_clipped_or_overlaps(tmp_path, condition_count):
    save_study(tmp_path, condition_count)
    figures = api.summarize(tmp_path).figures
    analysis = load_analysis(api.Run(tmp_path), api.SummaryOptions())
    region = RegionBuilder(analysis, None, None).build_for_locus(f"snp{LEAD}")
    for draw in (figures["manhattan"], figures["hotspot_effects"], lambda: plot_region(region)):
        assert list_label_faults(draw) == []


def test_the_plotted_points_equal_a_regression(tmp_path, monkeypatch):
    patch_blank_figures(monkeypatch)
    study = save_study(tmp_path)
    result = api.plot(tmp_path, response="symbol3", condition=study.conditions[1], window=3e6)
    rows = range(LEAD - 3, LEAD + 4)
    assert result.points["predictor"].to_list() == [f"snp{row}" for row in rows]
    p_values = [linregress(study.X[row], study.Y[3, 1]).pvalue for row in rows]
    np.testing.assert_allclose(result.points["neg_log10_p"], -np.log10(p_values), rtol=1e-6)
    np.testing.assert_allclose(result.points["r2"], np.corrcoef(study.X[rows])[3] ** 2, atol=1e-5)
    assert result.points.filter(signal=1)["predictor", "mppi"].rows() == [(f"snp{LEAD}", 1)]


def test_a_run_without_maps_is_plotted_and_can_be_given_them(hess, tmp_path):
    save_study(tmp_path, has_positions=False)
    assert "25 responses" in hess("plot", tmp_path, "--locus", f"snp{LEAD}")
    (tmp_path / "names.csv").write_text("gene_id,gene_name\ngene3,Abc1\n")
    (tmp_path / "genes.csv").write_text(f"id,chrom,pos,name\ngene3,chr1,{LEAD}000100,Old1\n")
    rows = "".join(f"snp{index},1,{index}000000\n" for index in range(60))
    (tmp_path / "markers.csv").write_text(f"id,chrom,pos\n{rows}")
    options = api.SummaryOptions(
        predictor_map=tmp_path / "markers.csv",
        response_map=tmp_path / "genes.csv",
        gene_names=tmp_path / "names.csv",
    )
    table = api.summarize(tmp_path, options).tables["associations"]
    assert table.drop_nulls("link")["name", "link", "pos"].rows() == [("Abc1", "cis", LEAD * 1e6)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Give --response"),
        ("--response=Twin", "Give one of gene0, gene1"),
        ("--response=Symbl7", "Did you mean Symbol7"),
        ("--locus=snp50", "has no called response"),
        ("--locus=snp20 --condition=liver", "liver"),
        ("--locus=snp20 --window=0", "--window"),
    ],
)
def test_a_bad_request_gets_a_message(hess, tmp_path, arguments, message):
    save_study(tmp_path)
    assert message in hess("plot", tmp_path, *arguments.split(), status=2)
