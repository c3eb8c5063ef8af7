"""Find a model's code by the name in the run spec, importing no other model."""

from importlib import import_module
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple, cast

if TYPE_CHECKING:  # `hess --help` lists the models, and must not load NumPy
    from hess.core.protocols import Model


class ModelEntry(NamedTuple):
    """Import paths of one model, held as strings so that each is imported on first use."""

    package: str
    spec_schema: str  # module:class
    simulator: str


MODELS = {
    "hess": ModelEntry("hess.hotspot", "hess.spec.hotspot:HotspotSpec", "hess.simulate.hotspot"),
    "family": ModelEntry("hess.family", "hess.spec.family:FamilySpec", "hess.simulate.family"),
    "pleiotropy": ModelEntry(
        "hess.pleiotropy", "hess.spec.pleiotropy:PleiotropySpec", "hess.simulate.pleiotropy"
    ),
}


def load_model(name: str) -> "Model":
    return cast("Model", import_module(f"{MODELS[name].package}.model"))


def load_outputs(name: str) -> Any:
    """Return the module whose `summarize` turns a run of model `name` into a `Summary`."""
    return import_module(f"{MODELS[name].package}.results.outputs")


def load_spec_schema(name: str) -> Any:
    """Return the `RunSpec` subclass of model `name`."""
    return resolve_name(MODELS[name].spec_schema)


def load_simulator(name: str) -> Any:
    """Return the module that implements the `Simulator` protocol for model `name`."""
    return import_module(MODELS[name].simulator)
