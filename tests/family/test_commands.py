import json
import re
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from hess.summaries.options import SummaryOptions
from hess.workflows.summarize import summarize

ROOT = Path(__file__).parents[2]
PAIR = ["response", "predictor"]


def read_tables(project):
    return {name: table.write_csv() for name, table in summarize(project.results).tables.items()}


def test_the_simulated_signals_are_found(finished_project):
    truth, called = (
        finished_project.read_table("truth"),
        finished_project.read_table("results/associations"),
    )
    found = called.join(truth, on=PAIR)
    assert len(found) == len(truth) >= len(called) - 3
    hotspots = finished_project.read_table("results/hotspots").filter("is_hotspot")
    assert hotspots["predictor"].to_list() == [truth["predictor"][0]]
    linked = finished_project.read_table("results/linkage").filter(
        pl.col("linked_probability") > 0.5
    )
    assert set(linked["response"]) == set(finished_project.read_table("truth_linkage")["response"])
    assert linked["variance_share"].is_between(0.3, 0.85).all()
    effects = finished_project.read_table("results/pairs").join(truth, on=PAIR, suffix="_true")
    assert np.median(effects["effect"] / effects["effect_true"]) == pytest.approx(1, abs=0.15)
    top = finished_project.read_table("results/responses").join(truth, on="response")
    assert (top["predictor1"] == top["predictor"]).all()
    assert top["r2"].mean() == pytest.approx(0.25, abs=0.07)


def test_the_files_have_the_documented_columns(finished_project):
    for name, columns in {
        "mppi": "response predictor mppi mcse",
        "associations": "response predictor mppi bfdr",
        "hotspots": "predictor chrom pos n_responses expected_responses is_hotspot",
        "linkage": "response linked_probability predictor",
    }.items():
        assert " ".join(finished_project.read_table(f"results/{name}").columns).startswith(columns)
    facts = json.loads((finished_project.results / "summary.json").read_text())
    assert (facts["converged"], facts["n_hotspots"], facts["n_sibships"]) == (True, 1, 40)
    assert {"association_linkage.png", "predictor_profile.pdf"} <= set(facts["files"])
    assert "Residual linkage" in (finished_project.results / "report.html").read_text()


def test_the_manual_defines_the_family_columns(finished_project):
    manual = "".join((ROOT / "docs" / page).read_text() for page in ("family.md", "outputs.md"))
    words = set(re.findall(r"\w+", manual))
    for name in ("linkage", "responses", "pairs", "hotspots", "hyperparameters"):
        columns = {
            re.sub(r"(?<=\w\w)[234]$", "1", item)
            for item in finished_project.read_table(f"results/{name}").columns
        }
        assert columns <= words
    assert set(finished_project.read_table("results/hyperparameters")["parameter"]) <= words


def test_any_predictor_can_be_plotted(finished_project):
    summary = summarize(finished_project.results, SummaryOptions(predictor="snp03"))
    assert summary.figures["predictor_profile"]().axes[0].get_title().startswith("snp03")


def test_diagnose(finished_project, tmp_path):
    assert "Converged" in finished_project.hess(
        "diagnose", finished_project.results, "--output", tmp_path
    )
    parameters = pl.read_csv(tmp_path / "diagnose_parameters.tsv", separator="\t", null_values="NA")
    assert {"rate_cis", "predictor_rate", "sib_correlation"} <= set(parameters["parameter"])


def test_enrich(finished_project, tmp_path):
    targets = finished_project.read_table("truth").filter(~pl.col("is_cis"))["response"]
    (tmp_path / "sets.gmt").write_text("\t".join(["targets", "about", *targets]) + "\n")
    output = finished_project.hess(
        "enrich", finished_project.results, tmp_path / "sets.gmt", "--output", tmp_path
    )
    assert "1 enriched set" in output


def test_check_takes_the_example_spec(project):
    shutil.copy(ROOT / "configs" / "family.yaml", project.config)
    assert "Found 30 sibships of 4 to 4 sibs, with 180 pairs" in project.run_check()
    assert not project.results.exists()


def test_threads_interruptions_and_extension_change_nothing(make_project):
    project = make_project(missing_genotypes=0.05, hidden_factors=1)
    project.run_model()
    expected = read_tables(project)
    project.run_model("--overwrite", "--threads=3")  # threads partition the traits, not the chains
    assert read_tables(project) == expected
    project.run_model("--overwrite", "--time-limit=0.000001", status=75)
    project.run_model("--resume", "--time-limit=0.000001", status=75)
    assert not summarize(project.results).facts["finished"]
    project.run_model("--resume", "--threads=2")
    assert read_tables(project) == expected
    project.run_model("--overwrite", sweeps=150)
    project.run_model("--resume")
    assert read_tables(project) == expected


def test_swapping_alleles_changes_only_the_signs(make_project):
    project = make_project(missing_genotypes=0.05, untyped_families=3)
    project.run_model()
    before = summarize(project.results).tables
    project.edit_table("genotypes", lambda table: table.with_columns(-pl.col(r"^snp\d+$") + 2))
    project.run_model("--overwrite")
    after = summarize(project.results).tables
    np.testing.assert_allclose(after["pairs"]["mppi"], before["pairs"]["mppi"], atol=1e-4)
    signed = [item["pairs"]["mean_effect"] for item in (before, after)]
    np.testing.assert_allclose(signed[0], -signed[1], atol=1e-4)
    assert after["linkage"]["predictor"].equals(before["linkage"]["predictor"])


def test_mendelian_errors_are_listed_by_family_and_marker(project):
    inconsistent_calls = {"sib001": 2, "family01_father": 0}
    planted = pl.first().replace_strict(inconsistent_calls, default=pl.col("snp05")).alias("snp05")
    project.edit_table("genotypes", lambda table: table.with_columns(planted))
    assert "family01 at snp05" in project.run_check("ibd.error_rate=0", status=2)
    project.run_model(sweeps=60)
    assert summarize(project.results).tables["mendelian_errors"].rows() == [("family01", "snp05")]


def test_chromosome_x_is_tested_for_association_only(project):
    project.edit_table("markers", lambda table: table.with_columns(chrom=pl.lit("X")))
    assert "Left chromosome X out of IBD" in project.run_model()
    project.hess("summarize", project.results, "--no-figures")
    assert project.read_table("results/linkage")["linked_probability"].sum() == 0
    assert len(project.read_table("results/associations")) >= 10


def test_ignoring_the_families_makes_false_calls(make_project):
    project = make_project(hotspot_responses=0, cis_responses=0, responses=80, sibship_size=20)
    project.run_model("--set=sampler.chains=1")
    assert summarize(project.results).facts["n_associations"] <= 1
    project.run_model("--overwrite", "--set=sampler.chains=1", "--set=prior.independent_sibs=true")
    assert summarize(project.results).facts["n_associations"] > 10
