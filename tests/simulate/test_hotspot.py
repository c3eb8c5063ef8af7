from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from hess.simulate import writers
from hess.simulate.hotspot import draw_study
from hess.simulate.scenarios import SCENARIOS
from hess.spec.load import load_spec
from hess.study.assemble import assemble_study


def subtract_effects(study, truth):
    noise = study.Y.copy()
    np.subtract.at(noise, truth.response, (truth.effect * study.X[truth.predictor].T).T[:, None])
    return noise


def test_the_cis_design_has_the_papers_pattern():
    _, truth = draw_study(SCENARIOS["cis"], 1)
    sizes = np.unique(truth.predictor[~truth.is_cis], return_counts=True)[1]
    assert sorted(sizes) == [10, 10, 20, 20, 30, 30]
    assert truth.is_cis.sum() == 10
    assert np.isin(truth.response[truth.is_cis], truth.response[~truth.is_cis]).sum() == 5
    assert np.allclose(truth.effect, np.where(truth.is_cis, 0.6, 0.15), atol=0.005)


def test_noise_has_the_stated_total_and_shared_variance():
    noise = subtract_effects(*draw_study(replace(SCENARIOS["unbalanced-shared"], samples=400), 2))
    covariance = np.cov(noise.transpose(1, 0, 2).reshape(3, -1))
    sd = np.array([0.1, 0.2, 0.4])
    expected = np.where(np.eye(3), sd**2, 0.04**2)
    assert (abs(covariance - expected) < 6 * np.outer(sd, sd) / np.sqrt(400 * 150)).all()


@pytest.mark.parametrize("name", ["rat", "rare-alleles"])
def test_markers_are_distinct_and_neighbours_are_linked(name):
    correlation = np.corrcoef(draw_study(SCENARIOS[name], 3)[0].X)
    assert abs(correlation - np.eye(len(correlation))).max() < 1 - 1e-9
    assert np.diagonal(correlation, 1).mean() > 0.3 > 10 * abs(np.diagonal(correlation, 300).mean())


@pytest.mark.parametrize("design", ["rat", "cohort"])
def test_written_files_equal_the_drawn_study(hess, tmp_path, design):
    hess("simulate", tmp_path, "--design", design, "--predictors", 80, "--seed", 4)
    study, truth = draw_study(replace(SCENARIOS[design], predictors=80), 4)
    loaded = assemble_study(load_spec(tmp_path / "config.yaml").data)
    assert np.array_equal(loaded.X, study.X)
    assert np.allclose(loaded.Y, study.Y, atol=1e-5, equal_nan=True)
    assert np.array_equal(loaded.responses.pos, study.responses.pos)
    truth_table = pl.read_csv(tmp_path / "truth.tsv", separator="\t")
    assert truth_table["predictor"].to_list() == study.predictors.names[truth.predictor].tolist()


def test_many_genotypes_are_written_as_plink(hess, tmp_path, monkeypatch):
    monkeypatch.setattr(writers, "MAX_TEXT_MATRIX_CELLS", 0)
    hess("simulate", tmp_path, "--design", "factors-200", "--predictors", 50)
    spec = load_spec(tmp_path / "config.yaml")
    study, _ = draw_study(replace(SCENARIOS["factors-200"], predictors=50), 1)
    assert spec.data.predictors.path.suffix == ".bed"
    assert np.array_equal(assemble_study(spec.data).X, study.X)


def test_given_genotypes_are_used(hess, tmp_path):
    hess("simulate", tmp_path / "first", "--predictors", 40)
    files = [tmp_path / "first" / name for name in ("genotypes.tsv", "markers.tsv")]
    hess("simulate", tmp_path / "next", "--seed", 2, "--genotypes", files[0], "--map", files[1])
    for file in files:
        assert (tmp_path / "next" / file.name).read_text() == file.read_text()


def test_existing_files_require_overwrite(hess, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "--overwrite" in hess("simulate", tmp_path, status=2)
    hess("simulate", tmp_path, "--overwrite")
    assert (tmp_path / "truth.tsv").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--design", "nope"], "no design 'nope'"),
        (["--set", "colour=3"], "no setting 'colour'"),
        (["--set", "missing=2"], "missing"),
        (["--set", "hotspots=[1"], "YAML"),
        (["--set", "hotspots=[500]"], "cannot hold"),
        (["--samples", 5], "too few"),
    ],
)
def test_invalid_options_give_an_error_message(hess, tmp_path, arguments, message):
    assert message in hess("simulate", tmp_path, *arguments, status=2)


@pytest.mark.parametrize(
    ("corner", "prefix", "options"),
    [
        ("id", "rs", []),
        ("marker", "m", []),
        ("id", "m", ["--set=samples_in=columns"]),
        ("id", "m", ["--map=map.tsv"]),
        ("id", "m", None),
    ],
)
def test_genotypes_with_markers_in_rows(hess, tmp_path, monkeypatch, corner, prefix, options):
    monkeypatch.chdir(tmp_path)
    names, X = (
        [f"{prefix}{j}" for j in range(40)],
        np.random.default_rng(1).integers(3, size=(25, 40)),
    )
    writers.write_table("X.tsv", {corner: names} | {f"s{i}": x for i, x in enumerate(X)})
    writers.write_table(
        "map.tsv", {"id": names, "chrom": [1] * 40, "pos": range(1000, 41000, 1000)}
    )
    if options is None:
        assert "samples_in=columns" in hess("simulate", "out", "--genotypes=X.tsv", status=2)
    else:
        assert "25 samples, 40 predictors" in hess("simulate", "out", "--genotypes=X.tsv", *options)


@pytest.mark.parametrize("model", ["hess", "family", "pleiotropy"])
def test_a_study_too_large_for_memory_is_rejected(hess, tmp_path, model):
    sizes = ("--samples=1000000", "--predictors=1000000", f"--model={model}")
    assert "GB of memory" in hess("simulate", tmp_path / "out", *sizes, status=2)
    assert not any(tmp_path.iterdir())
