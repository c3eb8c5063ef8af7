"""Detect whether `mpirun` or `srun` started several processes. A plain run loads no MPI."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from hess.core.errors import InputError

if TYPE_CHECKING:
    from hess.runtime.mpi import Communicator

# Each launcher's variables for the process count and the rank.
OPEN_MPI_VARIABLES = ("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK")
PMI_VARIABLES = ("PMI_SIZE", "PMI_RANK")  # from MPICH's mpiexec, or from srun --mpi=pmi2
SLURM_VARIABLES = ("SLURM_STEP_NUM_TASKS", "SLURM_PROCID")

communicator: "Communicator | None" = None  # set on rank 0 only, for the duration of the job


def get_world_size() -> int:
    return communicator.size if communicator else 1


def _has_inherited_step() -> bool:
    """Whether Slurm's step variables describe an interactive shell's step, not one that runs hess.

    Every descendant of `salloc` or `srun --pty` inherits SLURM_PTY_PORT, a further `srun` too. The
    task's input tells them apart: a terminal for the shell, /dev/null for a batch script submitted
    from it, and a pipe for the first task of a further step.
    """
    if "SLURM_PTY_PORT" not in os.environ or os.environ.get("SLURM_PROCID", "0") != "0":
        return False
    task_pid = os.environ.get("SLURM_TASK_PID")
    try:
        task_input = str(Path(f"/proc/{task_pid}/fd/0").readlink())
    except OSError:  # a container may hide the task
        return os.isatty(0)
    is_shell = task_input.startswith("/dev/pts/") and task_pid != str(os.getpid())
    return is_shell or task_input == os.devnull


def _detect_size_and_rank() -> tuple[int, int]:
    launchers = [OPEN_MPI_VARIABLES]  # innermost first
    if not _has_inherited_step():
        launchers += [PMI_VARIABLES, SLURM_VARIABLES]
    elif "MPI_LOCALNRANKS" in os.environ:  # set by mpiexec, and not by srun
        launchers += [PMI_VARIABLES]
    for size_variable, rank_variable in launchers:
        if size_variable in os.environ:
            return int(os.environ[size_variable]), int(os.environ.get(rank_variable, 0))
    return 1, 0


@contextmanager
def join_mpi_job(threads: int | None, *, disable_mpi: bool = False) -> Iterator[bool]:
    """Yield True on rank 0. The other ranks serve its requests until it ends, then get False."""
    global communicator
    process_count, rank = (1, 0) if disable_mpi else _detect_size_and_rank()
    if process_count == 1:
        yield True
        return
    try:
        joined = _initialize_mpi(process_count, threads)
    except InputError:
        if rank == 0:
            raise
        joined = None  # only rank 0 reports the error
    if joined and joined.rank == 0:
        communicator = joined
        try:
            with joined.coordinate_workers():
                yield True
        finally:
            communicator = None
        return
    if joined:
        joined.serve_requests()
    yield False


def _initialize_mpi(process_count: int, threads: int | None) -> "Communicator":
    try:
        from hess.runtime.mpi import Communicator
    except (ImportError, RuntimeError) as error:  # mpi4py is absent, or finds no MPI library
        raise InputError(
            f"hess was started as {process_count} processes, which needs mpi4py and an MPI "
            f"library: pip install mpi4py ({str(error).splitlines()[0]}). On one machine, "
            "ask for one task with several cores instead."
        ) from None
    return Communicator(process_count, threads)
