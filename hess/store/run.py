"""Open a stored run."""

import json
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import NoneType
from typing import Any, NoReturn, get_args

import h5py

from hess.core.errors import InputError
from hess.core.records import decode_value
from hess.store.checksum import matches_trailer, read_trailer
from hess.store.serialization import MissingDatasetError, read_tree

FORMAT_NAME = "hess run"
FORMAT_VERSION = 2
RUN_FILE = "run.h5"
CHECKPOINT_SUFFIX = ".checkpoint"


class StoredFile:
    """A file as it was when first opened, even if a running job has replaced it since."""

    def __init__(self, path: Path) -> None:
        # Through a Python file HDF5 takes no lock, which would fail on NFS and Lustre.
        self.path, self._stream = path, path.open("rb")
        weakref.finalize(self, self._stream.close)
        has_trailer = read_trailer(self._stream) is not None
        if has_trailer and not matches_trailer(self._stream):
            self._reject_damaged("its checksum does not match its contents")
        with self.open_checked() as file:
            # Checked first, since reading a damaged string can hang HDF5.
            if not has_trailer and str(file.attrs.get("format_version")) == str(FORMAT_VERSION):
                self._reject_damaged("its checksum is missing, as after an edit by another program")
            if str(file.attrs.get("format")) != FORMAT_NAME:
                raise InputError(f"{path} is an HDF5 file, but not a hess run file.")
            self.attrs: dict[str, Any] = dict(file.attrs)
            if (version := self.attrs["format_version"]) > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {version}, from hess {self.attrs['hess_version']}. "
                    f"This release reads up to version {FORMAT_VERSION}: upgrade mt-hess."
                )
            if not has_trailer and version != 1:
                self._reject_damaged(f"its format version is {version}")

    def _reject_damaged(self, cause: object) -> NoReturn:
        error_message = f"{self.path} is damaged, cut short or not a hess run file: {cause}."
        if self.path.suffix == CHECKPOINT_SUFFIX:
            error_message += " Delete it to go back to what the run file holds."
        raise InputError(error_message) from None

    def open_hdf5(self) -> h5py.File:
        return h5py.File(self._stream, "r")

    @contextmanager
    def open_checked(self) -> Iterator[h5py.File]:
        """As `open_hdf5`, but convert HDF5 errors to an `InputError`."""
        try:
            with self.open_hdf5() as file:
                yield file
        except (OSError, KeyError, RuntimeError, OverflowError) as error:
            self._reject_damaged(error)


class Run:
    """A run file, overlaid with its checkpoint while the run is unfinished."""

    def __init__(self, path: Path | str) -> None:
        given_path = Path(path)
        self.path = given_path / RUN_FILE if given_path.is_dir() else given_path
        self.directory = self.path.parent
        if not self.path.exists():
            hint = "`hess run` makes one."
            if any(given_path.glob(f"chain-*/{RUN_FILE}")):
                hint = f"`hess merge {given_path}` makes one from the chains there."
            raise InputError(f"There is no run at {self.path}. {hint}")
        self.file = self._newest = StoredFile(self.path)
        if "file_id" not in self.file.attrs:
            raise InputError(f"{self.path} is a checkpoint. Give the directory that holds its run.")
        if (checkpoint_path := self.path.with_suffix(CHECKPOINT_SUFFIX)).exists():
            checkpoint = StoredFile(checkpoint_path)
            # A crash can leave behind the checkpoint of a file that has since been replaced.
            if checkpoint.attrs.get("continues") == self.file.attrs["file_id"]:
                self._newest = checkpoint
        self.attrs = self.file.attrs | self._newest.attrs
        self.spec: dict[str, Any] = json.loads(self.attrs["spec"])
        self.model: str = self.spec["model"]
        self.finished = bool(self.attrs["finished"])

    def read(self, name: str, value_type: Any = Any) -> Any:
        """Read a group or dataset such as `data/study` or `posterior/g` as `value_type`.

        If it is absent, return None where `value_type` is `Any` or admits None; otherwise raise.
        """
        source = self._get_source(name)
        with source.open_checked() as file:
            # `file.get` would return None for a damaged member too.
            tree = read_tree(file[name], source.path) if name in file else None
        if tree is None and value_type is not Any and NoneType not in get_args(value_type):
            raise MissingDatasetError(source.path, f"/{name}")
        return decode_value(value_type, tree)

    def count_bytes(self, name: str) -> int:
        """Return the size of the arrays in the group `name`, or 0 if it is absent, unread."""
        sizes = []
        with self._get_source(name).open_checked() as file:
            if name in file:
                file[name].visititems(lambda _, node: sizes.append(getattr(node, "nbytes", 0)))
        return sum(sizes)

    def _get_source(self, name: str) -> StoredFile:
        return self.file if name.startswith("data") else self._newest

    def list_traces(self) -> dict[str, list[str]]:
        """List each array of `/posterior`, with the names of its axes after chain and draw."""
        with self._newest.open_checked() as file:
            return {
                name: [axis.keys()[0] for axis in list(array.dims)[2:]]
                for name, array in file.get("posterior", {}).items()
                if not array.is_scale
            }

    traced = list_traces  # the name in the documented Python interface

    def read_results(self, value_type: Any) -> Any:
        results = self.read("results", value_type if self.finished else value_type | None)
        if results is None:
            raise InputError(
                f"The run in {self.directory} is unfinished and has no results yet. "
                "Continue it with `hess run --resume`."
            )
        return results


def require_model(run: Run, command: str, *models: str) -> None:
    """Raise `InputError` unless `run` is a fit of one of `models`, which `command` supports."""
    if run.model not in models:
        raise InputError(
            f"`hess {command}` does not apply to the {run.model} model, which {run.path} holds. "
            f"It needs a run of model {' or '.join(models)}."
        )
