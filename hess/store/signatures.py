"""Recognise by content the files that need no manifest: run files and permutation records."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from hess.core.errors import InputError
from hess.store.checksum import read_trailer

HEAD_BYTES = 2**16
HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
PERMUTATION_DIRECTORY = "permutations"
PERMUTATION_RECORD_START = re.compile(rb'\{"run": "[0-9a-f]{32}", "options": ')


def read_head(path: Path) -> bytes:
    """Return the first `HEAD_BYTES` of `path`; none if it is not a regular file."""
    if not path.is_file():
        return b""
    with path.open("rb") as stream:
        return stream.read(HEAD_BYTES)


def is_run_file(path: Path) -> bool:
    """True for a run file or checkpoint. HDF5 is not used, as the file may be damaged."""
    if not (head := read_head(path)):
        return False
    with path.open("rb") as stream:
        has_trailer = read_trailer(stream) is not None
    return has_trailer or (head.startswith(HDF5_SIGNATURE) and b"hess_version\0" in head)


def is_permutation_record(path: Path) -> bool:
    return PERMUTATION_RECORD_START.match(read_head(path)) is not None


def list_permutation_records(output_directory: Path) -> list[Path]:
    paths = (output_directory / PERMUTATION_DIRECTORY).glob("[0-9]" * 5 + ".json")
    return sorted(filter(is_permutation_record, paths))


def reject_foreign_file(path: Path) -> NoReturn:
    raise InputError(
        f"{path} was not written by hess, or has been changed since, so it is not replaced. "
        "Move or delete it, or write the output elsewhere."
    )


def require_replaceable(path: Path, is_own_file: Callable[[Path], bool]) -> None:
    if os.path.lexists(path) and not is_own_file(path):
        reject_foreign_file(path)
