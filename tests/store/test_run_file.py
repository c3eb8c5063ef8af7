import re
import shutil
from collections import defaultdict
from pathlib import Path

import h5py
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from hess.core.registry import load_model
from hess.mcmc.samples import Samples
from hess.pleiotropy.results.estimates import Results
from hess.store.run import Run
from hess.store.serialization import write_tree
from scripts.validation.kill_and_resume import read_datasets

DOCS = Path(__file__).parents[2] / "docs" / "run-file.md"
FORMAT_1 = Path(__file__).with_name("format-1")


def list_undocumented_datasets(directory):
    """A heading of the page lists groups, and the first column of its table their members."""
    members, groups = defaultdict(set), []
    for line in DOCS.read_text().splitlines():
        if line.startswith("#"):
            groups = re.findall(r"`/(.*?)`", line)
        for group in groups if line.startswith("|") else ():
            members[group].update(re.findall(r"`(.+?)`", line.split("|")[1]))
    paths = {
        re.sub(r"/\d+\b", "/<i>", name)
        for name in [*read_datasets(directory), *Run(directory).attrs]
    }
    return sorted(
        path
        for path in paths
        for group, _, name in [path.rpartition("/")]
        if not members[group] & {name, "*"}
    )


def test_the_docs_name_every_dataset(model_project):
    assert list_undocumented_datasets(model_project.reference_output) == []


def test_a_new_dataset_would_need_documenting(project, edit_run_file, tmp_path):
    with edit_run_file(shutil.copy(project.reference_output / "run.h5", tmp_path)) as file:
        file["results/inclusion/rho"] = 1
    assert "results/inclusion/rho" in list_undocumented_datasets(tmp_path)


@pytest.mark.filterwarnings("ignore:.*(phony_dims|ArviZ):Warning", "ignore::FutureWarning")
def test_arviz_and_xarray_open_a_run(bayesian_project):
    arviz, xarray = pytest.importorskip("arviz"), pytest.importorskip("xarray")
    run = Run(bayesian_project.reference_output)
    posterior = arviz.from_netcdf(run.path).posterior
    assert {name: list(posterior[name].dims[2:]) for name in posterior.data_vars} == run.traced()
    assert posterior["n_pairs"].dims == ("chain", "draw")
    assert list(posterior["predictor"]) == list(run.read("data/study/predictors/names"))
    with xarray.open_datatree(run.path, engine="h5netcdf") as tree:
        sizes = np.diff(tree["results/gamma/offsets"])
        assert list(tree["posterior/n_pairs"].values.ravel()) == list(sizes)


def raise_format_version(path):
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] += 1


def write_foreign_hdf5(path):
    with h5py.File(path, "w") as file:
        file["counts"], file.attrs["format"] = [1, 2], [1, 2]


def edit_dataset(path):
    with h5py.File(path, "r+") as file:
        file["results/inclusion/mppi"][0] = 0.5


def zero_file_tail(path):
    stored = path.read_bytes()
    path.write_bytes(stored[:8192] + bytes(len(stored) - 8192))


@pytest.mark.parametrize(
    ("damage_file", "message"),
    [
        (raise_format_version, "upgrade mt-hess"),
        (write_foreign_hdf5, "an HDF5 file, but not a hess run file"),
        (lambda path: path.write_bytes(path.read_bytes()[:-100]), "cut short"),
        (lambda path: path.write_bytes(b""), "cut short"),
        (lambda path: path.write_text("gene\tsnp\n"), "not a hess run file"),
        (edit_dataset, "its checksum"),
        (zero_file_tail, "damaged"),
    ],
)
def test_a_file_that_cannot_be_read_is_rejected_and_kept(
    project, hess, tmp_path, damage_file, message
):
    path = Path(shutil.copy(project.reference_output / "run.h5", tmp_path))
    damage_file(path)
    damaged_bytes = path.read_bytes()
    assert message in hess("summarize", tmp_path, status=2)
    assert message in project.run_fit(tmp_path, "--resume", status=2)
    assert path.read_bytes() == damaged_bytes


def test_a_damaged_checkpoint_says_what_to_do(project, hess, tmp_path):
    project.run_fit(tmp_path, "--time-limit=0", status=75)
    checkpoint = tmp_path / "run.checkpoint"
    assert "is a checkpoint" in hess("summarize", checkpoint, status=2)
    checkpoint.write_bytes(checkpoint.read_bytes()[:5000])
    assert "Delete it" in project.run_fit(tmp_path, "--resume", status=2)
    checkpoint.unlink()
    project.run_fit(tmp_path, "--resume")
    assert not project.list_differences(tmp_path)


@pytest.mark.parametrize(
    ("model", "table"), [("hess", "mppi"), ("family", "linkage"), ("pleiotropy", "coefficients")]
)
def test_a_stored_run_of_format_1_opens_completely(hess, tmp_path, model, table):
    stored = FORMAT_1 / model
    shutil.copy(stored.with_suffix(".h5"), tmp_path / "run.h5")
    run = Run(tmp_path)
    assert (run.attrs["format_version"], run.model) == (1, model)
    assert run.read("state")
    # Writing the decoded records again gives every dataset back only if each one was read.
    (copy_directory := tmp_path / "rewritten").mkdir()
    with h5py.File(copy_directory / "run.h5", "w") as file:
        write_tree(file, "data", load_model(model).load_data(run))
        write_tree(file, "results", run.read_results(Results if model == "pleiotropy" else Samples))
    original, rewritten = read_datasets(tmp_path), read_datasets(copy_directory)
    names = [name for name in original if name.startswith(("data/", "results/"))]
    assert len(names) > 40
    assert [name for name in names if rewritten.get(name) != original[name]] == []
    assert list_undocumented_datasets(tmp_path) == []
    hess("summarize", tmp_path, "--no-figures")
    paths = tmp_path / f"{table}.tsv", stored.with_suffix(".tsv")
    actual, expected = (pl.read_csv(path, separator="\t", null_values="NA") for path in paths)
    assert_frame_equal(actual.select(expected.columns), expected)


@pytest.mark.parametrize(
    ("model", "name"),
    [
        ("hess", "data/study/Y"),
        ("hess", "data/study/ledger/entries"),
        ("hess", "data/study/condition_covariates/0"),
        ("hess", "data/design/removed"),
        ("hess", "results/inclusion/mcse"),
        ("hess", "posterior/rho"),
        ("family", "data/sibships/sharing"),
        ("family", "results"),
        ("pleiotropy", "results/tally/fits"),
    ],
)
def test_a_missing_required_dataset_is_rejected(hess, tmp_path, model, name):
    with h5py.File(shutil.copy(FORMAT_1 / f"{model}.h5", tmp_path / "run.h5"), "r+") as file:
        del file[name]
    assert f"/{name} is missing" in hess("summarize", tmp_path, "--no-figures", status=2)


@pytest.mark.parametrize(
    "name",
    [
        "state",
        "state/position/stride",
        "state/gamma",
        "state/chains/1",
        "state/chains/0/hierarchy/omega",
    ],
)
def test_resuming_with_missing_state_is_rejected(project, edit_run_file, tmp_path, name):
    with edit_run_file(shutil.copy(project.reference_output / "run.h5", tmp_path)) as file:
        del file[name]
    assert f"/{name} is missing" in project.run_fit(tmp_path, "--resume", status=2)


def test_an_unfinished_run_of_format_1_resumes(project, tmp_path):
    project.run_fit(tmp_path, "--time-limit=0", status=75)
    for name in ("run.h5", "run.checkpoint"):
        with h5py.File(tmp_path / name, "r+") as file:  # which also drops the checksum
            file.attrs["format_version"] = 1
    project.run_fit(tmp_path, "--resume", "--time-limit=0", status=75)
    project.run_fit(tmp_path, "--resume")
    assert Run(tmp_path).attrs["format_version"] == 2
    assert not project.list_differences(tmp_path)
