"""Write records, dicts, lists and arrays to HDF5 groups, and read groups back as dicts."""

from dataclasses import is_dataclass
from pathlib import Path
from typing import Any, NoReturn

import h5py
import numpy as np

from hess.core.errors import InputError
from hess.core.records import encode_record

SAME_AS = "same_as"


class MissingDatasetError(InputError, KeyError):
    """A run file lacks a required dataset or group."""

    def __str__(self) -> str:
        path, name = self.args
        return f"{path} is damaged: the required dataset or group {name} is missing."


class StoredGroup(dict[str, Any]):
    """The members of an HDF5 group. Looking up an absent one names the file and the dataset."""

    def __init__(self, members: dict[str, Any], path: Path, group_name: str) -> None:
        super().__init__(members)
        self._path, self._group_name = path, group_name

    def __missing__(self, key: str) -> NoReturn:
        raise MissingDatasetError(self._path, f"{self._group_name}/{key}")


def write_tree(
    parent: h5py.Group, name: str, value: Any, written: dict[int, h5py.Dataset] | None = None
) -> None:
    """Store `value` as `parent[name]`, or nothing if it is None.

    `written` maps the `id` of each array already in the file to its dataset, which is linked to.
    """
    if value is None:
        return
    if written and id(value) in written:
        value = written[id(value)]
        if any(len(axis) for axis in value.dims):
            # netCDF readers fail on a hard link whose dimension scales are in another group.
            parent.create_group(name).attrs[SAME_AS] = value.name
            return
    if is_dataclass(value):
        value = encode_record(value)
    elif isinstance(value, list):
        if value and isinstance(value[0], str):
            value = np.array(value)
        else:
            value = {str(index): item for index, item in enumerate(value)}
    if isinstance(value, dict):
        group = parent.create_group(name, track_order=True)
        for key, item in value.items():
            write_tree(group, key, item, written)
    elif isinstance(value, np.ndarray) and value.dtype.kind == "U":
        parent.create_dataset(name, data=value.astype(object), dtype=h5py.string_dtype())
    else:
        parent[name] = value
        if written is not None and isinstance(value, np.ndarray):
            written[id(value)] = parent[name]


def read_tree(node: h5py.Group | h5py.Dataset, path: Path) -> Any:
    """Read a dataset as an array or scalar, and a group as a dict. `path` is for error messages."""
    if isinstance(node, h5py.Group):
        if SAME_AS in node.attrs:
            return read_tree(node[node.attrs[SAME_AS]], path)
        return StoredGroup({name: read_tree(node[name], path) for name in node}, path, node.name)
    if h5py.check_string_dtype(node.dtype):
        value = np.asarray(node.asstr()[()], dtype=str)
    else:
        value = np.asarray(node[()])
    return value.tolist() if value.ndim == 0 else value
