import json
import re

import numpy as np
import pytest

from hess import api
from hess.mcmc.samples import Samples
from tests.study.files import ToyStudy


def write_spec(directory, data):
    (directory / "config.yaml").write_text(json.dumps({"data": data}, default=str))
    return directory / "config.yaml"


def parse_mixups(report):
    return dict(re.findall(r"expression of (\S+) fits the genotypes of (\S+)", report))


@pytest.mark.parametrize("expected", [{}, {"s03": "s08", "s08": "s03"}])
def test_only_swapped_samples_are_flagged(hess, tmp_path, expected):
    toy = ToyStudy(tmp_path, n=90, p=60, q=40)
    toy.Y += 2 * toy.X[:, :40]
    if expected:
        toy.Y[[2, 7]] = toy.Y[[7, 2]]
    report = hess("check", write_spec(tmp_path, toy.write_data()), "--threads", 1)
    assert "judged by" in report
    assert parse_mixups(report) == expected
    assert not (tmp_path / "results").exists()


def test_a_run_reports_mixups_and_their_table_corrects_them(hess, tmp_path):
    toy = ToyStudy(tmp_path, n=90, p=60, q=40)
    toy.Y += 2 * toy.X[:, :40]
    toy.Y[[2, 7, 10]] = toy.Y[[7, 2, 20]]
    toy.Y[20] = np.nan  # genotyped, without expression
    data = toy.write_data()
    options = ["--threads=1", "--set=sampler={sweeps: 20, burn_in: 10, chains: 1}"]
    assert "3 likely sample mix-ups" in hess("run", write_spec(tmp_path, data), *options)
    summary = api.summarize(tmp_path / "results")
    assert "3 samples" in summary.warnings[0]
    rows = summary.tables["mixups"]["sample", "best_match", "is_swap"].rows()
    assert sorted(rows) == [("s03", "s08", True), ("s08", "s03", True), ("s11", "s21", False)]
    summary.write(tmp_path / "tables", figures=False)
    corrected = write_spec(tmp_path, data | {"sample_map": tmp_path / "tables" / "mixups.tsv"})
    assert "none found" in hess("check", corrected, "--threads=1")


@pytest.fixture
def mouse_spec(shared_data, tmp_path):
    directory, tissues = shared_data / "mouse_b6btbr_2tissue", ("gastroc", "islet")
    data = {
        "predictors": directory / "X.tsv.gz",
        "predictor_map": directory / "markers.tsv",
        "responses": {name: directory / f"Y_{name}.tsv" for name in tissues},
        "covariates": {
            name: {"path": directory / "covariates.tsv", "columns": ["sex", f"{name}_batch"]}
            for name in tissues
        },
    }
    return write_spec(tmp_path, data)


def test_the_real_mixups_of_the_mouse_study(hess, mouse_spec):
    report = hess("check", mouse_spec, "--threads", 1)
    counts = [int(count) for count in re.findall(r"(\d+) found, judged", report)]
    np.testing.assert_allclose(counts, [76, 78], atol=4)  # an independent count, by 83 eQTL
    detected = parse_mixups(report)
    assert (detected["Mouse3598"], detected["Mouse3655"]) == ("Mouse3599", "Mouse3659")
    assert "83 missing values in gastroc" in report


def test_the_mouse_study_runs_from_its_own_files(hess, mouse_spec):
    settings = ["sampler.sweeps=40", "sampler.chains=1", "data.most_variable=20"]
    hess("run", mouse_spec, "--threads", 1, *(f"--set={setting}" for setting in settings))
    assert (
        api.Run(mouse_spec.parent / "results").read_results(Samples).inclusion.mppi > 0.5
    ).sum() >= 5
