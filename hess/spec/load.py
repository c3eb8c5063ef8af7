"""Turn a YAML file and command-line overrides into a validated run spec."""

import reprlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from hess.core.errors import InputError
from hess.core.registry import MODELS, load_spec_schema
from hess.spec.data import Source
from hess.spec.document import MAX_DEPTH, read_yaml
from hess.spec.messages import format_validation_error
from hess.spec.sampler import RunSpec

MAX_SPEC_BYTES = 2**22
NO_BREAK_SPACE = "\xa0".encode()  # comes with text that is pasted from a web page


def parse_spec(mapping: dict[str, Any], folder: Path = Path(), origin: str = "run spec") -> RunSpec:
    """Validate a spec held as a mapping; its paths are relative to `folder`."""
    model = mapping.get("model") or "hess"
    if not isinstance(model, str) or model.lower() not in MODELS:
        actual = reprlib.repr(model)
        raise InputError(f"{origin}: model should be one of {', '.join(MODELS)}, not {actual}.")
    schema: type[RunSpec] = load_spec_schema(model.lower())
    try:
        return schema.model_validate(mapping, context={"spec_directory": folder})
    except ValidationError as error:
        raise InputError(f"{origin}: {format_validation_error(error, mapping, schema)}") from None


def load_spec(path: Path | str, settings: Iterable[str] = ()) -> RunSpec:
    """Read a run spec. Each of `settings` is `dotted.key=value` and overrides the file."""
    path = Path(path)
    with path.open("rb") as stream:
        text = stream.read(MAX_SPEC_BYTES + 1)  # a pipe has no size to check beforehand
    if len(text) > MAX_SPEC_BYTES:
        raise InputError(
            f"{path} is too large to be a run spec, at over {MAX_SPEC_BYTES // 2**20} MiB. "
            "Give the YAML file, not the data."
        )
    mapping = read_yaml(text.replace(NO_BREAK_SPACE, b" "), str(path))
    if not isinstance(mapping, dict):
        raise InputError(f"{path} is not a run spec: it has no keys. `hess init` writes one.")
    origin = str(path)
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals or not key:
            raise InputError(f"--set {setting}: write KEY=VALUE, such as sampler.chains=8.")
        if key.count(".") >= MAX_DEPTH:
            raise InputError(f"--set {key:.60}: nested more than {MAX_DEPTH} levels deep.")
        mapping = _apply_override(
            mapping, key.strip().split("."), read_yaml(value, f"--set {setting}")
        )
        origin = f"{path} with its overrides"
    return parse_spec(mapping, path.absolute().parent, origin)


def _apply_override(section: Any, key_path: list[str], value: Any) -> Any:
    if not key_path:
        return value
    if not isinstance(section, dict):
        # A reading option can be set on a file that was given as a bare path.
        is_option = key_path[0] in Source.model_fields
        section = {"path": section} if is_option and section is not None else {}
    return {**section, key_path[0]: _apply_override(section.get(key_path[0]), key_path[1:], value)}
