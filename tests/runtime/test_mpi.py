"""For another MPI library, set MPIEXEC to its launcher and MPI4PY_LIBMPI to its libmpi.so."""

import importlib.util
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

from hess.core.errors import InputError
from hess.hotspot.sharded import ShardedChain
from hess.store.run import Run
from scripts.validation.kill_and_resume import find_differing_datasets

MPIEXEC = os.environ.get("MPIEXEC") or shutil.which(
    "mpiexec", path=f"{Path(sys.executable).parent}:{os.environ['PATH']}"
)
MPIRUN_SCRIPT = Path(__file__).parents[2] / "scripts" / "slurm" / "mpirun.sh"
OPEN_MPI_SETTINGS = {
    "OMPI_MCA_btl": "self,sm",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}
needs_mpi = pytest.mark.skipif(
    not (MPIEXEC and importlib.util.find_spec("mpi4py")), reason="MPI is not installed"
)


@pytest.fixture(autouse=True)
def restrict_to_shared_memory(monkeypatch):
    for name, value in {"UCX_TLS": "self,sm", "MPIEXEC": str(MPIEXEC), **OPEN_MPI_SETTINGS}.items():
        monkeypatch.setenv(name, value)


def run_on_ranks(count, *command, status=0):
    process = subprocess.run(
        [MPIEXEC, "-n", str(count), *command], capture_output=True, text=True, timeout=300
    )
    assert process.returncode == status, process.stderr
    return process.stdout + process.stderr


def find_rank_processes(job):
    children = [(child, child.environ()) for child in job.children(recursive=True)]
    return {
        int(environment[name]): child
        for child, environment in children
        for name in ("PMI_RANK", "OMPI_COMM_WORLD_RANK")
        if name in environment
    }


@needs_mpi
def test_two_ranks_equal_one_process(project, tmp_path):
    printed = run_on_ranks(2, *project.build_command(tmp_path, "--threads=2"))
    assert printed.count("Next: hess summarize") == 1
    assert not project.list_differences(tmp_path)


@needs_mpi
def test_a_run_moves_between_one_and_four_ranks(project, tmp_path):
    """With missing cells, tempering and a g per response; 70 responses leave one rank idle."""
    incomplete = project.copy_to(tmp_path / "gappy")
    table = np.loadtxt(incomplete.directory / "tissue1.tsv", str)
    table[1:, 1:][np.random.default_rng(1).random(table[1:, 1:].shape) < 0.01] = "NA"
    np.savetxt(incomplete.directory / "tissue1.tsv", np.delete(table, [5, 50], axis=1), "%s", "\t")
    options = (
        "--set=sampler={sweeps: 60, burn_in: 20, chains: 1, temperatures: 2}",
        "--set=prior.g_per_response=true",
        "--resume",
    )
    incomplete.run_fit(tmp_path / "single", *options)
    incomplete.run_fit(tmp_path / "moved", *options, "--time-limit=0", status=75)
    run_on_ranks(4, *incomplete.build_command(tmp_path / "moved", *options))
    assert not find_differing_datasets(tmp_path / "single", tmp_path / "moved")


@needs_mpi
@pytest.mark.parametrize("event", ["a rank dies", "every rank is signalled", "SIGTERM"])
def test_an_interrupted_job_ends_and_can_be_resumed(project, start_long_job, tmp_path, event):
    stopped = tmp_path / "stopped"
    with start_long_job(project, stopped, launcher=[MPIRUN_SCRIPT, "-n", "2"]) as job:
        ranks = find_rank_processes(job)
        assert all(rank.cpu_affinity() == job.cpu_affinity() for rank in ranks.values())
        if event == "a rank dies":
            ranks[1].kill()
        elif event == "SIGTERM":
            job.terminate()
        else:
            for rank in (1, 0):
                ranks[rank].send_signal(signal.SIGUSR1)
        job.communicate(timeout=120)
    assert job.returncode not in (0, 75) if event == "a rank dies" else job.returncode == 75
    psutil.wait_procs(ranks.values(), timeout=10)
    length = f"--set=sampler.sweeps={Run(stopped).read('state/position/sweeps') + 150}"
    project.run_fit(stopped, length, "--resume")
    project.run_fit(tmp_path / "whole", length)
    assert not find_differing_datasets(stopped, tmp_path / "whole")


@needs_mpi
def test_bad_input_gets_one_message(project, tmp_path):
    printed = run_on_ranks(2, *project.build_command(tmp_path, "--set=sampler.chians=2"), status=2)
    assert printed.count("Error:") == 1
    assert "Traceback" not in printed


@needs_mpi
def test_ranks_with_different_commands_are_rejected(project, tmp_path):
    first, second = (project.build_command(tmp_path / f"{i}", f"--chain={i}") for i in (1, 2))
    assert "--no-mpi" in run_on_ranks(1, *first, ":", "-n", "1", *second, status=2)


@needs_mpi
def test_another_model_runs_on_the_first_rank(get_project, tmp_path):
    pleiotropy = get_project("pleiotropy")
    assert "only one rank works" in run_on_ranks(2, *pleiotropy.build_command(tmp_path))
    assert not pleiotropy.list_differences(tmp_path)


def test_several_tasks_without_mpi4py(project, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "mpi4py", None)
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "2")
    monkeypatch.setenv("SLURM_PROCID", "0")
    assert "pip install mpi4py" in project.run_fit(tmp_path, status=2)
    monkeypatch.setenv("SLURM_PROCID", "1")
    assert project.run_fit(tmp_path) == ""
    assert not any(tmp_path.iterdir())
    project.run_fit(tmp_path, "--no-mpi")
    assert not project.list_differences(tmp_path)


def test_ranks_that_drift_apart_are_caught():
    class DivergentCommunicator:
        def call_workers(self, *arguments):
            return [{"rho": np.array([0.1, last])} for last in (0.3, 0.1 + 0.2)]

    with pytest.raises(InputError, match="disagree on rho"):
        ShardedChain(DivergentCommunicator(), 1).save_state()
