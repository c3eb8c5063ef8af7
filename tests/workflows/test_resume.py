import shutil
import signal
import subprocess

import pytest
from click.testing import CliRunner

from hess.cli import main
from hess.mcmc.fit import ChainFit
from hess.store.run import Run
from scripts.validation.kill_and_resume import find_differing_datasets, run_kill_trials

ONE_STEP = "--time-limit=0"


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir() if path.name != ".lock"}


def test_the_number_of_threads_changes_nothing(model_project, tmp_path):
    model_project.run_fit(tmp_path, "--threads=3")
    assert not model_project.list_differences(tmp_path)


def test_the_comparison_sees_another_seed(project, tmp_path):
    project.run_fit(tmp_path, "--seed=2")
    assert "results/inclusion/mppi" in project.list_differences(tmp_path)


def test_stopping_after_every_step_changes_nothing(model_project, tmp_path):
    arguments = ["run", str(model_project.spec), f"--output={tmp_path}", "--threads=1", "--resume"]
    statuses = []
    while not statuses or statuses[-1] == 75:
        statuses.append(CliRunner().invoke(main, [*arguments, ONE_STEP]).exit_code)
    assert len(statuses) > 2
    assert statuses[-1] == 0
    assert not model_project.list_differences(tmp_path)
    assert list(read_files(tmp_path)) == ["run.h5"]


def test_an_extended_run_equals_one_that_was_long_from_the_start(bayesian_project, tmp_path):
    bayesian_project.run_fit(tmp_path, "--set=sampler.sweeps=200")
    bayesian_project.run_fit(tmp_path, "--resume")
    assert not bayesian_project.list_differences(tmp_path)
    error_message = bayesian_project.run_fit(
        tmp_path, "--resume", "--set=sampler.sweeps=250", status=2
    )
    assert "cannot be shortened" in error_message


def test_an_automatic_length_does_not_depend_on_stops(project, tmp_path):
    auto = ("--set=sampler.sweeps=auto", "--set=sampler.max_sweeps=700", "--resume")
    project.run_fit(tmp_path / "whole", *auto)
    for _ in range(3):
        project.run_fit(tmp_path / "stopped", *auto, ONE_STEP, status=75)
    project.run_fit(tmp_path / "stopped", *auto)
    assert not find_differing_datasets(tmp_path / "whole", tmp_path / "stopped")


def test_resuming_a_complete_run_touches_nothing(model_project, hess, tmp_path):
    directory = shutil.copytree(model_project.reference_output, tmp_path / "moved")
    hess("summarize", directory, "--no-figures")
    before = read_files(directory)
    assert "is complete" in model_project.run_fit(directory, "--resume")
    assert read_files(directory) == before


@pytest.mark.parametrize("name", ["SIGTERM", "SIGUSR1", "SIGUSR2", "SIGINT"])
def test_a_signal_saves_and_stops(project, tmp_path, monkeypatch, name):
    number, advance = signal.Signals[name], ChainFit.run_step
    handler = signal.getsignal(number)

    def signal_then_advance(fit):
        if fit.position.kept_sweeps:
            signal.raise_signal(number)
        return advance(fit)

    with monkeypatch.context() as patch:
        patch.setattr(ChainFit, "run_step", signal_then_advance)
        assert f"Stopped by {name}" in project.run_fit(tmp_path, status=75)
    assert signal.getsignal(number) is handler
    assert 100 < Run(tmp_path).read("results/sweeps") < 300
    project.run_fit(tmp_path, "--resume")
    assert not project.list_differences(tmp_path)


def test_a_live_job_holds_its_directory_and_stops_on_request(project, start_long_job, tmp_path):
    with start_long_job(project, tmp_path) as job:
        for option in ("--resume", "--overwrite"):
            assert f"Another job (process {job.pid} on" in project.run_fit(
                tmp_path, option, status=2
            )
        job.terminate()
        assert "Stopped by SIGTERM" in job.communicate()[1]
    assert job.returncode == 75


def test_killed_runs_resume_to_the_same_result(project, tmp_path):
    counts = run_kill_trials(
        [str(project.spec), "--threads=1"], kill_count=2, temporary_directory=tmp_path, seed=1
    )
    assert counts["identical"] == 2


def test_what_a_kill_leaves_behind_is_ignored_and_cleared(project, tmp_path):
    project.run_fit(tmp_path, "--seed=2", ONE_STEP, status=75)
    stale_checkpoint = (tmp_path / "run.checkpoint").read_bytes()
    project.run_fit(tmp_path, "--overwrite", ONE_STEP, status=75)
    (tmp_path / "run.checkpoint").write_bytes(stale_checkpoint)
    (tmp_path / f"run.checkpoint.{'0a1b' * 8}.partial").write_bytes(stale_checkpoint[:999])
    project.run_fit(tmp_path, "--resume")
    assert not project.list_differences(tmp_path)
    assert list(read_files(tmp_path)) == ["run.h5"]


def test_changes_are_rejected_by_name_but_inputs_may_move(project, tmp_path):
    moved = project.copy_to(tmp_path / "moved")
    moved.run_fit(moved.reference_output, "--resume", "--set=sampler.sweeps=350")
    before = read_files(moved.reference_output)

    def get_error_message(*options):
        return moved.run_fit(moved.reference_output, *options, status=2)

    assert "--resume" in get_error_message()
    assert "not both" in get_error_message("--resume", "--overwrite")
    assert "sampler.seed was 1 and is now 2" in get_error_message("--resume", "--seed=2")
    assert "prior.g was None and is now 30" in get_error_message("--resume", "--set=prior.g=30")
    moved.modify_table("tissue2.tsv")
    assert "the file of data.responses.tissue2 differs" in get_error_message("--resume")
    (moved.directory / "genes.tsv").unlink()
    assert "the file of data.response_map is missing" in get_error_message("--resume")
    assert read_files(moved.reference_output) == before


def test_an_overwrite_that_is_rejected_loses_nothing(project, hess, tmp_path, monkeypatch):
    copy = project.copy_to(tmp_path / "copy")
    hess("summarize", copy.reference_output, "--no-figures")
    before = read_files(copy.reference_output)
    monkeypatch.setattr("hess.runtime.resources.get_memory_limit", lambda: 1)
    assert "of memory" in copy.run_fit(copy.reference_output, "--overwrite", status=2)
    (copy.directory / "tissue1.tsv").write_text("nothing of use\n")
    assert "tissue1.tsv" in copy.run_fit(copy.reference_output, "--overwrite", status=2)
    assert read_files(copy.reference_output) == before


@pytest.mark.parametrize("option", ["--overwrite", "--resume"])
def test_a_summary_does_not_outlive_its_run(project, hess, tmp_path, option):
    directory = shutil.copytree(project.reference_output, tmp_path / "run")
    hess("summarize", directory, "--no-figures")
    (directory / "notes.tsv").write_text("the user's own")
    project.run_fit(directory, option, "--set=sampler.sweeps=500", ONE_STEP, status=75)
    assert set(read_files(directory)) == {"run.h5", "run.checkpoint", "notes.tsv"}


def test_an_unfinished_run_is_summarised_as_such(model_project, hess, tmp_path):
    model_project.run_fit(tmp_path, ONE_STEP, status=75)
    assert "unfinished and has no results yet" in hess("summarize", tmp_path, status=2)
    while Run(tmp_path).read("results") is None:
        model_project.run_fit(tmp_path, "--resume", ONE_STEP, status=75)
    assert "This run is unfinished" in hess("summarize", tmp_path, "--no-figures")


def test_an_open_run_stays_as_it_was_while_its_job_goes_on(project, tmp_path):
    for _ in range(3):
        project.run_fit(tmp_path, "--resume", ONE_STEP, status=75)
    opened = Run(tmp_path)
    sweeps = opened.read("state/position/sweeps")
    project.run_fit(tmp_path, "--resume")
    assert opened.read("state/position/sweeps") == sweeps < 300


def test_a_run_loads_neither_mpi_nor_the_libraries_of_the_report(project, tmp_path):
    python, *arguments = project.build_command(tmp_path)
    process = subprocess.run(
        [python, "-X", "importtime", *arguments], capture_output=True, text=True
    )
    loaded = {line.rsplit("|")[-1].strip() for line in process.stderr.splitlines()}
    assert process.returncode == 0
    assert "h5py" in loaded
    assert not loaded & {"mpi4py", "matplotlib", "polars", "jinja2"}


@pytest.mark.parametrize("limit", ["soon", "30:00", "-5"])
def test_an_unclear_time_limit_is_rejected(project, tmp_path, limit):
    assert "not a duration" in project.run_fit(tmp_path, f"--time-limit={limit}", status=2)
