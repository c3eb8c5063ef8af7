import json

import polars as pl
import pytest

from hess.store.run import Run
from hess.workflows.summarize import summarize

TUNED = {
    "penalty": {"alpha": [0.3, 0.9], "weights": "adaptive"},
    "cross_validation": {"folds": 3, "repeats": 2, "grid_size": 20},
    "bootstrap": {"resamples": 30},
}


def read_outputs(project):
    summary = summarize(project.directory / "results")
    return summary.facts, {name: table.rows() for name, table in summary.tables.items()}


@pytest.mark.parametrize("method", ["fista", "admm"])
def test_threads_and_interruptions_change_nothing(project, monkeypatch, method):
    sections = TUNED | {"solver": {"method": method}}
    project.run_model("--threads=1", **sections)
    expected = read_outputs(project)
    project.run_model("--threads=3", "--overwrite", **sections)
    assert read_outputs(project) == expected

    monkeypatch.setattr("hess.pleiotropy.fit.MAX_RESAMPLES_PER_STEP", 7)
    stop = ("--threads=1", "--time-limit=0.000001")
    project.run_model("--overwrite", *stop, status=75, **sections)
    while not Run(project.directory / "results").read("state/counts/resamples"):
        project.run_model("--resume", *stop, status=75, **sections)
    assert 0 < read_outputs(project)[0]["resamples"] < 30
    project.run_model("--resume", **sections)
    assert read_outputs(project) == expected


@pytest.mark.parametrize("initial_resamples", [0, 10, 50])
def test_a_finished_bootstrap_can_change_its_length(project, initial_resamples):
    project.run_model(bootstrap={"resamples": 25})
    expected = read_outputs(project)
    project.run_model(bootstrap={"resamples": initial_resamples})
    project.run_model("--resume", bootstrap={"resamples": 25})
    assert read_outputs(project) == expected


def test_a_simulated_study_runs_to_a_report(hess, tmp_path):
    hess("simulate", tmp_path, "--model=pleiotropy", "--predictors=80", "--set=effect=1")
    assert "3 of 20 groups" in hess("run", tmp_path / "config.yaml", "--set=penalty.alpha=1")
    results = tmp_path / "results"
    hess("summarize", results)
    table = pl.read_csv(results / "coefficients.tsv", separator="\t")
    documented_columns = [
        "predictor",
        "group",
        "study",
        "coefficient",
        "selection_rate",
        "selected",
    ]
    assert (table.columns[:6], len(table)) == (documented_columns, 160)
    truth = pl.read_csv(tmp_path / "truth.tsv", separator="\t")
    both = truth.join(table, on=("predictor", "study"))
    assert both["selected"].all()
    assert (both["coefficient"] * both["coefficient_right"] > 0).all()
    facts = json.loads((results / "summary.json").read_text())
    assert (facts["method"], facts["converged"]) == ("SMT", True)
    assert (results / "report.html").read_text().count("<img") == 4


def test_an_empty_fit_is_summarised(project, hess):
    project.run_model(penalty={"alpha": 0.5, "lambda": 10})
    hess("summarize", project.directory / "results")
    assert not project.read_table("results/coefficients.tsv")["selected"].any()


def test_parp2_has_the_published_directions(project, shared_data):
    directory = shared_data / "casecontrol_parp2"
    project.data = {"studies": {}, "groups": f"{directory}/groups.tsv"}
    for name in ("breast", "thyroid"):
        files = {"predictors": f"{directory}/X_{name}.tsv", "outcome": f"{directory}/Y_{name}.tsv"}
        project.data["studies"][name] = files
    table = project.fit_coefficients(penalty={"alpha": 0.95}).filter(predictor="rs878156")
    assert table["direction"].to_list() == ["negative", "positive"]


def test_one_study_with_missing_genotypes_and_scattered_groups(project, shared_data):
    directory = shared_data / "casecontrol_ra_17genes"
    files = {"predictors": f"{directory}/X.tsv", "outcome": f"{directory}/Y_ra.tsv"}
    project.data = {"studies": {"ra": files}, "groups": f"{directory}/markers.tsv"}
    table = project.fit_coefficients(penalty={"alpha": 0.95, "lambda": 0.04, "scale": True})
    assert (len(table), table["group"].n_unique()) == (312, 17)
    assert "rs3825901" in table.filter("selected")["predictor"]
