"""What `hess run` needs from a model. `hess.workflows.run` adds locks, signals and checkpoints."""

from dataclasses import dataclass, field
from typing import Any, Protocol

from hess.core.arrays import FloatArray, StringArray


@dataclass(frozen=True)
class Trace:
    """Draws of one parameter, for `/posterior`."""

    values: FloatArray  # (chain, draw, *axes)
    axes: dict[str, StringArray] = field(default_factory=dict)  # labels of each further axis


@dataclass(frozen=True)
class Snapshot:
    """The current state of a fit. Each part is a tree that `hess.store.serialization` can write."""

    results: Any  # None until there is something to summarise
    state: Any  # all that is needed to continue exactly
    posterior: dict[str, Trace] = field(default_factory=dict)


@dataclass(frozen=True)
class Progress:
    completed: int
    expected: int  # the estimated total
    unit: str
    detail: str = ""


class Fit(Protocol):
    @property
    def finished(self) -> bool: ...

    def run_step(self) -> Progress:
        """Do about a second of work. The steps must not depend on the clock or the threads."""

    def create_snapshot(self) -> Snapshot: ...

    def format_headline(self) -> str:
        """Describe the finished result in a sentence or two."""


class Model(Protocol):
    """The functions of a model's `model.py`."""

    def prepare_data(self, spec: Any, threads: int = 1) -> Any:
        """Read and validate the data. The returned dataclass is stored as `/data`."""

    def load_data(self, run: Any) -> Any:
        """Read the prepared data back from a stored `Run`."""

    def estimate_memory(self, data: Any, spec: Any, threads: int) -> int:
        """Estimate the fit's peak memory in bytes."""

    def start_fit(self, data: Any, spec: Any, threads: int, state: dict[str, Any] | None) -> Fit:
        """Create a new fit, or continue from a snapshot's `state` (its groups as dicts)."""
