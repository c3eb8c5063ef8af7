"""The one owner of an output directory: it replaces or deletes only what hess wrote there.

A command writes any files into the directory that `OutputDirectory.stage_files` yields. They are
moved into the output directory together, and only if none would replace a foreign file or an input.
"""

import fcntl
import glob
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from hess.core.errors import InputError
from hess.store.atomic import PARTIAL_PATTERN, make_temporary_path
from hess.store.checksum import compute_file_checksum
from hess.store.legacy import find_legacy_files
from hess.store.manifest import (
    ANALYSES,
    EXPORTS,
    PERMUTATION,
    SUMMARY,
    Entry,
    Manifest,
    get_manifest_path,
    read_manifest,
    write_manifest,
)
from hess.store.signatures import (
    PERMUTATION_DIRECTORY,
    list_permutation_records,
    reject_foreign_file,
    require_replaceable,
)

ABANDONED_AFTER_SECONDS = 86_400  # a younger staging directory may belong to a live command


class OutputDirectory:
    """The files that `owner`, a command or a group of commands, has in the directory `path`."""

    def __init__(self, path: Path, owner: str, inputs: Iterable[Path] = ()) -> None:
        self.path, self._owner = path, owner
        self._manifest_path = get_manifest_path(path, owner)
        self._inputs = [input_path for input_path in inputs if os.path.exists(input_path)]  # noqa: PTH110

    @cached_property
    def _legacy_manifest(self) -> Manifest:
        return find_legacy_files(self.path, self._owner)

    def _load_manifest(self) -> Manifest:
        manifest = read_manifest(self._manifest_path)
        return dict(self._legacy_manifest) if manifest is None else manifest

    def _is_input(self, path: Path) -> bool:
        return path.exists() and any(map(path.samefile, self._inputs))

    def require_writable(self, names: Iterable[str]) -> None:
        """Raise `InputError` unless every one of `names` is free or may be replaced."""
        require_replaceable(self._manifest_path, lambda path: read_manifest(path) is not None)
        manifest = self._load_manifest()
        for name in names:
            path = self.path / name
            if self._is_input(path):
                raise InputError(
                    f"{path} is an input, and the output has a file of that name. "
                    "Write the output elsewhere."
                )
            if os.path.lexists(path) and not (
                name in manifest and manifest[name].matches_file(path)
            ):
                reject_foreign_file(path)
            require_replaceable(path.parent, Path.is_dir)

    @contextmanager
    def stage_files(self, *, is_derived: bool, remove_previous: bool) -> Iterator[Path]:
        """Yield an empty directory, whose files are published if the block succeeds.

        `is_derived` files are deleted when the run in this directory changes. `remove_previous`
        deletes the owner's earlier files that were not written again.
        """
        self.path.mkdir(parents=True, exist_ok=True)
        for abandoned in self.path.glob(glob.escape(self._manifest_path.name) + PARTIAL_PATTERN):
            with suppress(FileNotFoundError):
                if time.time() - abandoned.stat().st_mtime > ABANDONED_AFTER_SECONDS:
                    shutil.rmtree(abandoned, ignore_errors=True)
        staging_directory = make_temporary_path(self._manifest_path)
        try:
            staging_directory.mkdir()
        except OSError as error:
            raise InputError(f"Cannot write in {self.path}: {error.strerror}.") from None
        try:
            yield staging_directory
            self._publish_files(staging_directory, is_derived, remove_previous)
        finally:
            shutil.rmtree(staging_directory, ignore_errors=True)

    def _publish_files(
        self, staging_directory: Path, is_derived: bool, remove_previous: bool
    ) -> None:
        checksums = {
            str(path.relative_to(staging_directory)): compute_file_checksum(path)
            for path in sorted(staging_directory.rglob("*"))
            if path.is_file()
        }
        with self._lock_manifest():
            self.require_writable(checksums)
            manifest = self._load_manifest()
            for name, checksum in checksums.items():
                previous = (
                    [compute_file_checksum(path)] if (path := self.path / name).exists() else []
                )
                manifest[name] = Entry([checksum, *previous], is_derived)
            write_manifest(self._manifest_path, manifest)
            for name in checksums:
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.move(staging_directory / name, self.path / name)
            if remove_previous:
                self._remove_entries(manifest, manifest.keys() - checksums.keys())

    def remove_files(self, *, derived_only: bool = False) -> None:
        """Delete the owner's files, except inputs and those that have been changed."""
        if self.path.is_dir():
            with self._lock_manifest():
                manifest = self._load_manifest()
                names = [name for name in manifest if manifest[name].is_derived or not derived_only]
                self._remove_entries(manifest, names)

    def _remove_entries(self, manifest: Manifest, names: Iterable[str]) -> None:
        if not (names := list(names)):
            return
        for name in names:
            path = self.path / name
            if not self._is_input(path) and manifest[name].matches_file(path):
                path.unlink(missing_ok=True)
            if path.exists():  # now the user's, even though its header is still ours
                manifest[name] = Entry([], is_derived=True)
            else:
                del manifest[name]
        self._legacy_manifest = {}
        if read_manifest(self._manifest_path) is not None or not self._manifest_path.exists():
            write_manifest(self._manifest_path, manifest)

    @contextmanager
    def _lock_manifest(self) -> Iterator[None]:
        """Serialise concurrent commands, where the file system can lock a directory."""
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            with suppress(OSError):
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)


def remove_derived_files(run_directory: Path, inputs: Iterable[Path] = ()) -> None:
    """Delete the files derived from the run in `run_directory`, after it has changed."""
    inputs = list(inputs)
    for owner in (SUMMARY, ANALYSES, PERMUTATION, *EXPORTS):
        OutputDirectory(run_directory, owner, inputs).remove_files(derived_only=True)
    if records := list_permutation_records(run_directory):
        for record in records:
            record.unlink(missing_ok=True)
        with suppress(OSError):  # it holds other files
            (run_directory / PERMUTATION_DIRECTORY).rmdir()
