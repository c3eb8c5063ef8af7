"""Resolve the options of `hess simulate` and call the model's simulator."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any, Protocol, cast

from pydantic import TypeAdapter, ValidationError

from hess.core.errors import InputError
from hess.core.registry import load_simulator
from hess.runtime.resources import INTERPRETER_BYTES, require_memory
from hess.spec.document import read_yaml
from hess.store.directory import OutputDirectory
from hess.store.inputs import list_input_files
from hess.store.manifest import SIMULATION

TABLE_LIBRARY_BYTES = 20e6  # Polars and SciPy


class Simulator(Protocol):
    """The interface of each model's module in this package."""

    # Frozen dataclasses by name, the default first. Each has a one-line `summary`; its other
    # fields are what `--set` changes, and pydantic checks them against their annotations.
    DESIGNS: dict[str, Any]

    def estimate_memory(self, design: Any) -> float:
        """Estimate the peak bytes of `write_study`, without the interpreter's."""

    def write_study(self, output_directory: Path, design: Any, seed: int) -> str:
        """Write config.yaml, truth.tsv and the data; return a one-phrase description."""


def get_simulator(model: str) -> Simulator:
    return cast(Simulator, load_simulator(model))


def choose_design(model: str, name: str | None, settings: Iterable[str] = (), **fields: Any) -> Any:
    """Return a model's named design, overridden by `fields` and `field=value` settings."""
    designs = get_simulator(model).DESIGNS
    if name is not None and name not in designs:
        raise InputError(f"The {model} model has no design '{name}'. It has {', '.join(designs)}.")
    design = designs[name or next(iter(designs))]
    values = asdict(design)
    try:
        for setting in settings:
            key, _, value = setting.partition("=")
            fields[key] = read_yaml(value, f"--set {setting:.60}")
        if unknown := fields.keys() - values.keys():
            known = ", ".join(key for key in values if key != "summary")
            raise InputError(f"The design has no setting '{min(unknown)}'. It has {known}.")
        return TypeAdapter(type(design)).validate_python(values | fields)
    except ValidationError as error:
        first_error = error.errors()[0]
        field_name = first_error["loc"][0] if first_error["loc"] else "the design"
        raise InputError(f"Cannot simulate: {field_name}: {first_error['msg']}.") from None


def estimate_simulation_memory(model: str, design: Any) -> float:
    return INTERPRETER_BYTES + TABLE_LIBRARY_BYTES + get_simulator(model).estimate_memory(design)


def simulate_study(
    output_directory: Path, model: str, design: Any, seed: int, overwrite: bool = False
) -> str:
    """Write a simulated study into a new or empty directory; return its description."""
    if not overwrite and output_directory.is_dir() and any(output_directory.iterdir()):
        raise InputError(
            f"{output_directory} is not empty. Choose another directory, or give --overwrite."
        )
    required_bytes = estimate_simulation_memory(model, design)
    require_memory(required_bytes, "This simulation", "choose smaller sizes")
    paths = [value for value in asdict(design).values() if isinstance(value, Path)]
    directory = OutputDirectory(output_directory, SIMULATION, list_input_files(*paths))
    with directory.stage_files(is_derived=False, remove_previous=False) as staging_directory:
        return get_simulator(model).write_study(staging_directory, design, seed)
