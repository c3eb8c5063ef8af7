"""Lock an output directory, so that a second job cannot write there."""

import errno
import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from hess.core.errors import InputError
from hess.core.protocols import Snapshot
from hess.store.checksum import read_trailer
from hess.store.run import CHECKPOINT_SUFFIX, RUN_FILE, StoredFile
from hess.store.signatures import is_run_file, read_head, require_replaceable
from hess.store.write import write_checkpoint, write_run

LOCK_FILE = ".lock"
LOCK_HOLDER = re.compile(rb"process \d+ on \S*")
LOCK_CONFLICT_ERRNOS = (errno.EWOULDBLOCK, errno.EACCES)


class RunWriter:
    """Writes only over the run file that it found or wrote itself.

    Lustre and NFS can be mounted without locks, or with locks that one node alone sees. There,
    of two jobs, the one whose run file has been replaced stops.
    """

    def __init__(self, output_directory: Path) -> None:
        self.path = output_directory / RUN_FILE
        self._expected_trailer = self._read_trailer()
        self._file_id: str | None = None

    def require_replaceable(self) -> None:
        """Raise `InputError` if a foreign file has the name of the run file or its checkpoint."""
        for path in (self.path, self.path.with_suffix(CHECKPOINT_SUFFIX)):
            require_replaceable(path, is_run_file)

    def _read_trailer(self) -> bytes | None:
        """The checksum identifies a file without reading it. It is empty for format 1."""
        if not self.path.is_file():
            return None
        with self.path.open("rb") as stream:
            return read_trailer(stream) or b""

    def _require_unchanged(self) -> None:
        if self._read_trailer() != self._expected_trailer:
            raise InputError(
                f"Another job or command has replaced or removed {self.path}, so this job stops."
            )

    def save_run(
        self,
        spec: dict[str, Any],
        checksums: dict[str, str],
        data: Any,
        final_snapshot: Snapshot | None = None,
    ) -> None:
        """Write the data alone, or with `final_snapshot` a finished run."""
        self._require_unchanged()
        self._file_id = write_run(
            self.path, spec, checksums, data, final_snapshot, finished=final_snapshot is not None
        )
        self._expected_trailer = self._read_trailer()

    def save_checkpoint(self, spec: dict[str, Any], snapshot: Snapshot) -> None:
        self._require_unchanged()
        self._file_id = self._file_id or StoredFile(self.path).attrs["file_id"]
        write_checkpoint(self.path, self._file_id, spec, snapshot)


@contextmanager
def lock_output_directory(output_directory: Path) -> Iterator[RunWriter]:
    """The kernel drops the lock when its holder dies, so a killed job never blocks its requeue."""
    lock_path = output_directory / LOCK_FILE
    try:
        output_directory.mkdir(parents=True, exist_ok=True)
        # An existing lock file can be writable even if the directory is not.
        TemporaryFile(dir=output_directory).close()
        # A foreign file of that name serves as the lock too, but is not written to.
        is_own_file = not lock_path.exists() or LOCK_HOLDER.fullmatch(read_head(lock_path))
        lock_file = lock_path.open("a+b", buffering=0)
    except OSError as error:
        raise InputError(f"Cannot write in {output_directory}: {error.strerror}.") from None
    with lock_file:
        try:
            fcntl.flock(lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            if error.errno in LOCK_CONFLICT_ERRNOS:
                holder = LOCK_HOLDER.fullmatch(read_head(lock_path))
                description = f" ({holder[0].decode()})" if holder else ""
                raise InputError(
                    f"Another job{description} is writing {output_directory}. "
                    "Wait for it, or give another --output."
                ) from None
        if is_own_file:
            with suppress(OSError):  # a full disk is reported when the run file is written
                lock_file.truncate(0)
                lock_file.write(f"process {os.getpid()} on {os.uname().nodename}".encode())
        yield RunWriter(output_directory)
