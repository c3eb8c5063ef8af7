"""The environments are those that Slurm 22.05 gives inside `srun --mpi=pmi2 -n 8 --pty bash`."""

import os
import subprocess

import pytest

from hess.runtime.launcher import _detect_size_and_rank

INTERACTIVE_STEP = {
    "SLURM_PTY_PORT": "44875",
    "SLURM_STEP_NUM_TASKS": "8",
    "SLURM_PROCID": "0",
    "PMI_SIZE": "8",
    "PMI_RANK": "0",
}


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="needs /proc")  # noqa: PTH112
@pytest.mark.parametrize(
    ("task_input", "variables", "expected"),
    [
        pytest.param("terminal", {}, (1, 0), id="plain run"),
        pytest.param("null", {}, (1, 0), id="plain run in a batch job"),
        pytest.param("pipe", {}, (8, 0), id="srun"),
        pytest.param("pipe", {"SLURM_PROCID": "3", "PMI_RANK": "3"}, (8, 3), id="srun, rank 3"),
        pytest.param("terminal", {"MPI_LOCALNRANKS": "2", "PMI_SIZE": "2"}, (2, 0), id="MPICH"),
        pytest.param("terminal", {"OMPI_COMM_WORLD_SIZE": "4"}, (4, 0), id="Open MPI"),
    ],
)
def test_launchers_inside_an_interactive_job(monkeypatch, task_input, variables, expected):
    descriptors = os.openpty()
    stdin = {"terminal": descriptors[1], "null": subprocess.DEVNULL, "pipe": subprocess.PIPE}
    with subprocess.Popen(["sleep", "60"], stdin=stdin[task_input]) as task:
        for name, value in (INTERACTIVE_STEP | variables).items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("SLURM_TASK_PID", str(task.pid))
        detected = _detect_size_and_rank()
        task.kill()
    for descriptor in descriptors:
        os.close(descriptor)
    assert detected == expected
