"""The interface through which a sampler is run, checkpointed and merged."""

from dataclasses import dataclass
from typing import Any, Protocol

from hess.core.arrays import FloatArray, IntArray


@dataclass(frozen=True)
class Totals:
    """Sums over the sweeps since the last `take_totals`. A pair is response * p + predictor."""

    pairs: IntArray  # ascending
    inclusion: FloatArray  # per pair: the sum of gamma, or of its conditional probability
    sums: dict[str, FloatArray]  # other quantities whose posterior mean uses every sweep
    moves: dict[str, IntArray]  # per move: (proposed, accepted)


class Chain(Protocol):
    """One Markov chain. Its future depends on its state, its seed and the sweep number alone."""

    def run_sweeps(self, first_sweep: int, n_sweeps: int, adapting: bool) -> None:
        """Run sweeps without the GIL. Only while `adapting` may proposals be tuned."""

    def get_draw(self) -> tuple[IntArray, dict[str, FloatArray]]:
        """Return the selected pairs, ascending, and a copy of each traced parameter."""

    def take_totals(self) -> Totals:
        """Return the running sums and reset them. Called at fixed sweep numbers."""

    def save_state(self) -> dict[str, Any]:
        """Return the complete state as arrays. Called only directly after `take_totals`."""

    def restore_state(self, state: dict[str, Any]) -> None:
        """Continue exactly as the chain that saved `state` would have."""


class AdjustableChain(Chain, Protocol):
    def set_efforts(self, efforts: FloatArray) -> None:
        """Repeat each response's moves this often in a sweep, on average."""
