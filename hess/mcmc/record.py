"""One chain's output after burn-in: running sums of every sweep, and thinned draws."""

from dataclasses import dataclass, field

import numpy as np

from hess.core.arrays import FloatArray, IntArray
from hess.core.records import stored_as
from hess.mcmc.chain import Totals

MAX_BATCHES = 4


@stored_as(
    pairs="pairs", batches="batches", batch_sweeps="batch_sweeps", sums="sums", moves="moves"
)
@dataclass
class ChainAccumulator:
    """Inclusion sums are kept in a few consecutive batches, for the Monte Carlo error."""

    pairs: IntArray = field(default_factory=lambda: np.zeros(0, np.int64))
    batches: FloatArray = field(default_factory=lambda: np.zeros((MAX_BATCHES, 0), np.float32))
    batch_sweeps: IntArray = field(default_factory=lambda: np.zeros(MAX_BATCHES, np.int64))
    sums: dict[str, FloatArray] = field(default_factory=dict)
    moves: dict[str, IntArray] = field(default_factory=dict)

    def add_totals(self, totals: Totals, n_sweeps: int) -> None:
        indices, batch = self._insert_pairs(totals.pairs), self._select_batch()
        self.batches[batch][indices] += totals.inclusion
        self.batch_sweeps[batch] += n_sweeps
        self.sums = {
            name: self.sums.get(name, 0) + increment for name, increment in totals.sums.items()
        }
        self.moves = {
            name: self.moves.get(name, 0) + increment for name, increment in totals.moves.items()
        }

    def sum_by_region(self, regions: IntArray) -> "ChainAccumulator":
        """Return the inclusion sums with each predictor replaced by its entry in `regions`."""
        response, predictor = np.divmod(self.pairs, len(regions))
        pairs, inverse = np.unique(
            response * len(regions) + regions[predictor], return_inverse=True
        )
        batches = np.array([np.bincount(inverse, row, len(pairs)) for row in self.batches], float)
        return ChainAccumulator(pairs, batches, self.batch_sweeps)

    def _insert_pairs(self, pairs: IntArray) -> IntArray:
        """Insert the new elements of `pairs`; return the index of every element in `self.pairs`."""
        indices = np.searchsorted(self.pairs, pairs)
        is_new = np.append(self.pairs, -1)[indices] != pairs
        self.pairs = np.insert(self.pairs, indices[is_new], pairs[is_new])
        self.batches = np.array([np.insert(batch, indices[is_new], 0) for batch in self.batches])
        return indices + np.cumsum(is_new) - is_new

    def _select_batch(self) -> int:
        """Return the first batch shorter than batch 0, merging adjacent batches if all are full."""
        lengths = self.batch_sweeps
        if lengths[0] == 0:
            return 0
        if lengths[-1] >= lengths[0]:
            for sums in (self.batches, lengths):
                sums[: MAX_BATCHES // 2] = sums[0::2] + sums[1::2]
                sums[MAX_BATCHES // 2 :] = 0
        return int(np.argmax(lengths < lengths[0]))


def merge_sorted_unique(sorted_arrays: list[IntArray]) -> IntArray:
    """Return `np.unique` of sorted arrays; a stable sort only has to merge them."""
    merged = np.sort(np.concatenate(sorted_arrays), kind="stable")
    return merged[np.diff(merged, prepend=-1) != 0]


@dataclass
class Draws:
    gamma: list[IntArray] = field(default_factory=list)
    values: list[dict[str, FloatArray]] = field(default_factory=list)
    history: list[dict[str, FloatArray]] = field(default_factory=list)

    def double_thinning(self) -> None:
        self.gamma, self.values = self.gamma[::2], self.values[::2]


def stack_draws(chains: list[list[dict[str, FloatArray]]]) -> dict[str, FloatArray]:
    """Convert one list of draws per chain to (chain, draw, ...) arrays."""
    names = chains[0][0] if chains[0] else ()
    return {name: np.array([[draw[name] for draw in chain] for chain in chains]) for name in names}


def unstack_draws(stacked: dict[str, FloatArray], chain: int) -> list[dict[str, FloatArray]]:
    rows = zip(*(values[chain].copy() for values in stacked.values()), strict=True)
    return [dict(zip(stacked, row, strict=True)) for row in rows]
