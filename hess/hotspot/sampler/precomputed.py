"""The read-only arrays that all chains share, laid out for the kernels."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hess.core.arrays import FloatArray, IntArray, allocate_aligned_zeros
from hess.hotspot.sampler.neighbours import build_ld_matchings
from hess.hotspot.sampler.tuning import LANES, RESPONSE_BLOCK_SIZE, ProblemShape


@dataclass(frozen=True)
class Shard:
    """One process's responses, with the problem shape and their offsets within it."""

    shape: ProblemShape
    X: FloatArray  # (predictors, samples): projected, each row of length 1
    basis: FloatArray
    genome_order: IntArray
    first_response: int  # the responses, and below the missing cells, that lower ranks own
    first_missing_cell: int
    Y: FloatArray  # (own responses, conditions, samples), NaN where missing
    nu: FloatArray
    h: FloatArray


class PrecomputedArrays:
    """See `SamplerData` and `ResponseData` in state.pxd."""

    def __init__(self, shard: Shard) -> None:
        shape = shard.shape
        n, p = shape.n_samples, shape.n_predictors
        width, p_padded = _round_up(n, 8), _round_up(p, LANES)
        self.n_responses, self.r_max = shape.n_responses, shape.n_conditions
        self.first_response, self.first_missing_cell = (
            shard.first_response,
            shard.first_missing_cell,
        )
        self.nu, self.h = (np.ascontiguousarray(part, float) for part in (shard.nu, shard.h))
        self.X = _pad_array(shard.X, p, width, float)
        self.X32 = _pad_array(shard.X, p_padded, width, np.float32)
        self.basis = _pad_array(shard.basis, len(shard.basis), width, float)

        measured = ~np.isnan(shard.Y).all(axis=2)
        self.first_column = np.cumsum([0, *measured.sum(axis=1)])
        self.Y = _pad_array(shard.Y[measured], self.first_column[-1], width, float)
        is_missing = np.isnan(self.Y)
        self.Y[is_missing] = 0
        # A response with missing cells is projected whenever they are imputed.
        cells = np.flatnonzero(is_missing)
        self.first_missing = np.searchsorted(cells, self.first_column * width)
        n_missing = np.diff(self.first_missing)
        cells -= np.repeat(self.first_column[:-1] * width, n_missing)
        self.missing = cells.astype(np.intc)

        self.gram = self.gram32 = self.cross = None
        if shape.caches_gram:
            self.gram32 = self.X32 @ self.X32.T
        if shape.caches_exact_gram:
            self.gram = self.X @ self.X.T
        if shape.caches_cross and not n_missing.all():
            self.cross = self._compute_cross_products()
        self.matchings = build_ld_matchings(self.X32[:p], shard.genome_order, self.gram32)

    def _compute_cross_products(self) -> FloatArray:
        """Block by block, so that the rounding does not depend on how responses are sharded."""
        cross = allocate_aligned_zeros((len(self.Y), len(self.X32)), np.float32)
        edges = [*self.first_column[:-1:RESPONSE_BLOCK_SIZE], self.first_column[-1]]
        for start, stop in pairwise(edges):
            np.matmul(self.Y[start:stop].astype(np.float32), self.X32.T, out=cross[start:stop])
        return cross


def _round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def _pad_array(values: FloatArray, n_rows: int, width: int, dtype: type) -> FloatArray:
    """Copy `values` into an aligned, zero-padded array of shape (n_rows, width)."""
    padded = allocate_aligned_zeros((n_rows, width), dtype)
    padded[: values.shape[0], : values.shape[1]] = values
    return padded
