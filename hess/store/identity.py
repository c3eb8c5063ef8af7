"""What makes two runs the same analysis: the settings, and the contents of the input files."""

import hashlib
import json
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from hess.core.errors import InputError
from hess.readers.input_files import list_member_files
from hess.spec.sampler import RunSpec


def _flatten_tree(tree: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(tree, dict):
        for name, child in tree.items():
            yield from _flatten_tree(child, f"{key}.{name}" if key else name)
    else:
        yield key, tree


def _hash_inputs(paths: list[Path]) -> str:
    digests = []
    for member in (member for path in paths for member in list_member_files(path)):
        with member.open("rb") as stream:
            digests.append(hashlib.file_digest(stream, "sha256").hexdigest())
    return " ".join(digests)


def compute_input_checksums(spec: RunSpec) -> dict[str, str]:
    """Return the SHA-256 of each input, by its key in the spec."""
    leaves = _flatten_tree(spec.model_dump(exclude={"output"}))
    values = {key: value if isinstance(value, list) else [value] for key, value in leaves}
    return {
        key: _hash_inputs(paths)
        for key, paths in values.items()
        if paths and isinstance(paths[0], Path)
    }


def list_differences(
    stored_attrs: dict[str, Any],
    spec: dict[str, Any],
    checksums: dict[str, str],
    ignored_keys: Collection[str],
) -> list[str]:
    """Describe each change from `stored_attrs`. Inputs are compared by checksum, not by path."""
    previous = dict(_flatten_tree(json.loads(stored_attrs["spec"]))) | json.loads(
        stored_attrs["checksums"]
    )
    current = dict(_flatten_tree(spec)) | checksums
    return [
        f"the file of {key.rsplit('.path')[0]} {'differs' if checksums[key] else 'is missing'}"
        if key in checksums
        else f"{key} was {previous.get(key)!r:.60} and is now {current.get(key)!r:.60}"
        for key in previous | current
        if key not in ignored_keys and previous.get(key) != current.get(key)
    ]


def require_same_analysis(
    stored_attrs: dict[str, Any],
    spec: dict[str, Any],
    checksums: dict[str, str],
    *,
    ignored_keys: Collection[str],
    error_template: str,
) -> None:
    """Raise `InputError` if anything differs, with `{changes}` in `error_template` filled in."""
    if changes := list_differences(stored_attrs, spec, checksums, ignored_keys):
        raise InputError(error_template.replace("{changes}", "; ".join(changes[:5])))
