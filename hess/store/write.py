"""Write run files and checkpoints atomically."""

import json
import platform
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from hess import __version__
from hess.core.errors import InputError
from hess.core.protocols import Snapshot, Trace
from hess.store.atomic import PARTIAL_PATTERN, write_atomically
from hess.store.checksum import append_trailer
from hess.store.run import CHECKPOINT_SUFFIX, FORMAT_NAME, FORMAT_VERSION, StoredFile
from hess.store.serialization import write_tree
from hess.store.signatures import is_run_file, require_replaceable


@contextmanager
def _create_file(path: Path) -> Iterator[h5py.File]:
    """Yield a new HDF5 file that replaces `path` atomically, as HDF5 is not crash-safe."""
    require_replaceable(path, is_run_file)
    try:
        for abandoned in path.parent.glob(f"{path.stem}.*{PARTIAL_PATTERN}"):
            abandoned.unlink()
        # Through a Python file, a full disk is an ordinary OSError and HDF5 takes no lock.
        with write_atomically(path) as stream:
            with h5py.File(stream, "w") as file:
                file.attrs.update(
                    format=FORMAT_NAME, format_version=FORMAT_VERSION, hess_version=__version__
                )
                yield file
            append_trailer(stream)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. What was saved before is intact; "
            "once this is fixed, continue with --resume."
        ) from None


def _attach_scales(group: h5py.Group, posterior: dict[str, Trace]) -> None:
    for name, trace in posterior.items():
        n_chains, n_draws = trace.values.shape[:2]
        axes = {"chain": np.arange(n_chains), "draw": np.arange(n_draws), **trace.axes}
        for dimension, (axis, labels) in zip(group[name].dims, axes.items(), strict=True):
            if axis not in group:
                write_tree(group, axis, labels)
                group[axis].make_scale(axis)
            dimension.attach_scale(group[axis])


def _write_snapshot(file: h5py.File, snapshot: Snapshot) -> None:
    written: dict[int, h5py.Dataset] = {}
    draws = {name: trace.values for name, trace in snapshot.posterior.items()}
    write_tree(file, "results", snapshot.results, written)
    write_tree(file, "posterior", draws or None, written)
    if draws:
        _attach_scales(file["posterior"], snapshot.posterior)
    write_tree(file, "state", snapshot.state, written)


def write_run(
    path: Path,
    spec: dict[str, Any],
    checksums: dict[str, str],
    data: Any,
    snapshot: Snapshot | None = None,
    *,
    finished: bool = False,
) -> str:
    """Write a self-contained run file, which supersedes any checkpoint; return its `file_id`.

    `data` is what a model prepared, or a `StoredFile` to copy that from.
    """
    versions = {"python": platform.python_version(), "numpy": np.__version__}
    file_id = uuid.uuid4().hex
    with _create_file(path) as file:
        file.attrs.update(
            file_id=file_id,
            spec=json.dumps(spec),
            seed=spec["sampler"]["seed"],
            checksums=json.dumps(checksums),
            versions=json.dumps(versions | {"hdf5": h5py.version.hdf5_version}),
            finished=int(finished),
        )
        if isinstance(data, StoredFile):
            with data.open_hdf5() as source:
                source.copy("data", file)
        else:
            write_tree(file, "data", data)
        if snapshot:
            _write_snapshot(file, snapshot)
    if is_run_file(checkpoint_path := path.with_suffix(CHECKPOINT_SUFFIX)):
        checkpoint_path.unlink()
    return file_id


def write_checkpoint(
    run_path: Path, file_id: str, spec: dict[str, Any], snapshot: Snapshot
) -> None:
    """Record progress beside a run file, without writing its data again."""
    with _create_file(run_path.with_suffix(CHECKPOINT_SUFFIX)) as file:
        file.attrs.update(continues=file_id, spec=json.dumps(spec), finished=0)
        _write_snapshot(file, snapshot)
