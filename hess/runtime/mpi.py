"""The ranks of an MPI job. Rank 0 runs the command; the others serve its requests.

Every rank holds one worker object, made by `create_workers`. `call_workers` calls a method of all
of them at once, and inside such a call they may use `allreduce_sum` on integers.
"""

import logging
import os
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import mpi4py

# Chains run in a worker thread, one at a time. An error inside the sampler's reduction could not
# be raised through its C code, so MPI must end the job itself.
mpi4py.rc(thread_level="serialized", errors="fatal")

import numpy as np  # noqa: E402
from mpi4py import MPI  # noqa: E402
from mpi4py.util import pkl5  # noqa: E402

from hess import __version__  # noqa: E402
from hess.core.arrays import IntArray  # noqa: E402
from hess.core.errors import InputError, StoppedEarly  # noqa: E402
from hess.runtime.resources import get_allowed_cores, get_core_limit  # noqa: E402
from hess.runtime.signals import ignore_stop_signals  # noqa: E402

log = logging.getLogger(__name__)

BUSY_WAIT_SECONDS = 0.05
POLL_INTERVAL_SECONDS = 0.001


class Communicator:
    def __init__(self, expected_size: int, threads: int | None) -> None:
        self._comm = pkl5.Intracomm(MPI.COMM_WORLD)  # sends arrays uncopied, and past 2 GB
        self.rank, self.size = self._comm.rank, self._comm.size
        self._worker: Any = None
        if self.size != expected_size:
            raise InputError(
                f"hess was started as {expected_size} processes, but MPI joined only {self.size}. "
                "Use the launcher of mpi4py's MPI library, or srun --mpi=pmi2 or --mpi=pmix. "
                "If they are separate runs, add --no-mpi."
            )
        self._require_equal_on_ranks(
            sys.argv[1:],
            "The MPI ranks were given different commands. If they are separate runs, add --no-mpi.",
        )
        # Each rank repeats the moves of the shared parameters, and must round them the same way.
        self._require_equal_on_ranks(
            (__version__, np.__version__, np.show_config("dicts")["SIMD Extensions"]),
            "The MPI ranks differ in their CPU type, or in their release of hess or NumPy. "
            "Ask for nodes of one kind, as with sbatch --constraint.",
        )
        host, cores = MPI.Get_processor_name(), get_allowed_cores()
        affinities = self._comm.allgather((host, cores))
        ranks_on_same_cores = sum(
            host == other and bool(cores & other_cores) for other, other_cores in affinities
        )
        self.threads = threads or max(1, min(get_core_limit(), len(cores) // ranks_on_same_cores))
        bound_cores = set().union(*(bound for other, bound in affinities if other == host))
        is_open_mpi_root = os.environ.get("OMPI_COMM_WORLD_RANK") == "0"  # mpirun is its parent
        if is_open_mpi_root and (idle_count := len(get_allowed_cores(os.getppid()) - bound_cores)):
            log.warning(
                "Warning: the launcher's binding leaves %d cores of %s unused. Give mpirun "
                "--bind-to none.",
                idle_count,
                host,
            )

    def _require_equal_on_ranks(self, value: object, error_message: str) -> None:
        if any(other != value for other in self._comm.allgather(value)):
            raise InputError(error_message)

    def allreduce_sum(self, values: IntArray) -> None:
        """Sum over the ranks, in place."""
        request = self._comm.Iallreduce(MPI.IN_PLACE, values)
        while not request.Test():
            os.sched_yield()  # MPI's own wait spins, which starves ranks that share a core

    def create_workers(
        self, factory: Callable[["Communicator", Any], Any], parts: Iterable[Any]
    ) -> None:
        """Have each rank build and keep `factory(communicator, part)`, from its own part."""
        parts = iter(parts)
        local = next(parts)
        with self._abort_on_error():
            for rank, part in enumerate(parts, 1):
                self._send_message((factory, part), rank)
            self._worker = factory(self, local)

    def call_workers(self, method: str, *arguments: Any) -> list[Any]:
        """Call `method` on every rank's worker, and return the results in rank order."""
        with self._abort_on_error():
            for rank in range(1, self.size):
                self._send_message((method, arguments), rank)
            local = getattr(self._worker, method)(*arguments)
            return [local, *(self._receive_message(rank) for rank in range(1, self.size))]

    @contextmanager
    def coordinate_workers(self) -> Iterator[None]:
        """Run rank 0's command, then stop the workers. Only rank 0 reports errors and status."""
        try:
            yield
        except (InputError, StoppedEarly, OSError):
            self._stop_workers()
            raise
        except BaseException:
            self._abort_job()
        self._stop_workers()

    def _stop_workers(self) -> None:
        for rank in range(1, self.size):
            self._send_message(None, rank)

    def serve_requests(self) -> None:
        ignore_stop_signals()  # rank 0 decides when to stop, and needs every rank to checkpoint
        with self._abort_on_error():
            while self._dispatch_request(self._receive_message(0)):
                pass

    def _dispatch_request(self, request: tuple[Any, Any] | None) -> bool:
        match request:
            case (str(method), arguments):
                self._send_message(getattr(self._worker, method)(*arguments), 0)
            case (factory, part):
                self._worker = factory(self, part)
        return request is not None

    def _send_message(self, message: Any, rank: int) -> None:
        request = self._comm.isend(message, rank)
        while not request.test()[0]:
            os.sched_yield()

    def _receive_message(self, rank: int) -> Any:
        """Busy-wait briefly, then poll with sleeps, so that a long wait frees the core."""
        busy_wait_deadline = time.monotonic() + BUSY_WAIT_SECONDS
        while not self._comm.Iprobe(rank):
            if time.monotonic() < busy_wait_deadline:
                os.sched_yield()
            else:
                time.sleep(POLL_INTERVAL_SECONDS)
        return self._comm.recv(source=rank)

    @contextmanager
    def _abort_on_error(self) -> Iterator[None]:
        """Abort the job on an exception, since the other ranks would wait for this one forever."""
        try:
            yield
        except BaseException:
            self._abort_job()

    def _abort_job(self) -> NoReturn:
        print(
            f"Rank {self.rank} failed; --resume goes on from the last checkpoint.", file=sys.stderr
        )
        traceback.print_exc()
        sys.stderr.flush()
        self._comm.Abort(1)
