"""Write the commented run spec of a model."""

from importlib.resources import files
from pathlib import Path

from hess.core.errors import InputError
from hess.core.registry import MODELS
from hess.store.atomic import write_atomically
from hess.store.checksum import compute_file_checksum
from hess.store.legacy import TEMPLATE_CHECKSUMS
from hess.store.signatures import read_head, require_replaceable


def read_template(model: str) -> bytes:
    return (files("hess.spec") / "templates" / f"{model}.yaml").read_bytes()


def write_template(path: Path, model: str, overwrite: bool) -> None:
    """With `overwrite`, replace a template at `path` unless it has been edited."""

    def is_template(path: Path) -> bool:
        return path.is_file() and (
            read_head(path) in map(read_template, MODELS)
            or compute_file_checksum(path) in TEMPLATE_CHECKSUMS
        )

    require_replaceable(path, is_template)
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Give another name, or replace it with --overwrite.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(path) as stream:
        stream.write(read_template(model))
