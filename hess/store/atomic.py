"""Replace a file atomically: after a crash it has either its old or its new contents."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

PARTIAL_PATTERN = f".{'[0-9a-f]' * 32}.partial"  # follows the target's name


def make_temporary_path(path: Path) -> Path:
    """A unique name keeps two jobs' bytes apart even where file locks do not work."""
    return path.with_name(f"{path.name}.{uuid.uuid4().hex}.partial")


@contextmanager
def write_atomically(path: Path) -> Iterator[BinaryIO]:
    """Yield a stream on a temporary file, which is synced and renamed to `path` on success."""
    temporary_path = make_temporary_path(path)
    try:
        with temporary_path.open("w+b") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        temporary_path.replace(path)
    finally:
        with suppress(OSError):
            temporary_path.unlink()
