"""The stored draws of Gamma, one response at a time."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from hess.core.arrays import IntArray
from hess.mcmc.samples import GammaDraws


def concatenate_ranges(starts: IntArray, lengths: IntArray) -> IntArray:
    """The concatenation of arange(start, start + length)."""
    ends = np.cumsum(lengths)
    return np.arange(lengths.sum()) + np.repeat(starts - ends + lengths, lengths)


@dataclass(frozen=True)
class Models:
    """A list of sets of predictors."""

    sizes: IntArray
    members: IntArray  # model after model

    @classmethod
    def from_singletons(cls, predictors: IntArray) -> Self:
        return cls(np.ones(len(predictors), dtype=np.int64), predictors)

    @classmethod
    def concatenate(cls, *lists: "Models") -> Self:
        sizes = np.concatenate([models.sizes for models in lists])
        return cls(sizes, np.concatenate([models.members for models in lists]))

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, index: int) -> IntArray:
        return self.members[self.offsets[index] : self.offsets[index + 1]]

    @cached_property
    def offsets(self) -> IntArray:
        return np.concatenate([[0], np.cumsum(self.sizes)])

    @cached_property
    def model_index(self) -> IntArray:
        """The model of each member."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def take(self, indices: IntArray) -> Self:
        sizes = self.sizes[indices]
        return type(self)(sizes, self.members[concatenate_ranges(self.offsets[indices], sizes)])

    def compute_hashes(self, keys: IntArray) -> IntArray:
        """Equal for equal sets: the sum, modulo 2^64, of a random key per predictor."""
        cumulative = np.concatenate([np.zeros(1, keys.dtype), np.cumsum(keys[self.members])])
        return np.diff(cumulative[self.offsets])


class ResponseDraws:
    """`draws[k]` is the model of response k in each draw."""

    def __init__(self, gamma: GammaDraws, n_responses: int, n_predictors: int) -> None:
        self._pairs = gamma.pairs
        self._n_predictors = n_predictors
        edges = (np.arange(n_responses + 1) * n_predictors).astype(gamma.pairs.dtype)
        self._starts = np.stack(
            [a + np.searchsorted(gamma.pairs[a:b], edges) for a, b in pairwise(gamma.offsets)], 1
        )
        self.sizes: IntArray = np.diff(self._starts, axis=0)  # (responses, draws)

    def __getitem__(self, response: int) -> Models:
        sizes = self.sizes[response]
        pairs = self._pairs[concatenate_ranges(self._starts[response], sizes)].astype(np.int64)
        return Models(sizes, pairs - int(response) * self._n_predictors)
