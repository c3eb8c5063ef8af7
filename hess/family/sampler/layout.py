"""The data arranged for the compiled sampler, as csrc/family/blocks.h and odds.h describe.

One layout is shared, read-only, by all chains.
"""

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, IntArray, copy_aligned
from hess.family.problem import Sibships, list_sib_pairs, list_sibship_members
from hess.stats.linear import normalize_rows

LANES, TILE = 4, 16
NEIGHBOUR_RADIUS = 16  # on either side: the SNPs to which an effect may move in one step
MIN_NEIGHBOUR_R2 = 0.2
MIN_GAP_CM = 0.01
# Shrinks IBD towards its prior mean by more than the rounding error, so that R is non-singular.
SHARING_SHRINKAGE = 1 - 1e-5


class SamplerLayout:
    def __init__(
        self, Y: FloatArray, X: FloatArray, basis: FloatArray, cis: BoolArray, sibships: Sibships
    ) -> None:
        self.n_traits, self.n_snps = cis.shape
        self._assign_slots(sibships)
        self.observed = self._scatter_to_slots(~np.isnan(Y), float)
        self.Y = self._scatter_to_slots(np.nan_to_num(Y), float)
        self.covariates = self._scatter_to_slots(basis * np.sqrt(basis.shape[1]), np.float32)
        padded = _pad_rows(X, TILE)
        self.X = self._scatter_to_slots(padded, np.float32)
        self.tiles = copy_aligned(self.X.reshape(-1, TILE, self.slots).transpose(0, 2, 1))
        self.cis_by_trait, self.cis_by_snp = _pack_bits(cis), _pack_bits(cis.T)
        self.neighbours = _compute_neighbour_weights(X)

        sibs = list_sibship_members(sibships.sibship_index)
        self.between = sum(padded[:, group].sum(axis=1) ** 2 / len(group) for group in sibs)
        self.within = np.maximum((padded**2).sum(axis=1) - self.between, 0)
        self.typical_size = sum(len(group) ** 2 for group in sibs) / Y.shape[1]
        self.n_samples = Y.shape[1]

        loci = sibships.loci
        self.locus_chromosome = np.unique(loci.chrom, return_inverse=True)[1].astype(np.int32)
        self.locus_mass = compute_locus_prior(self.locus_chromosome, loci.cm)

    def _assign_slots(self, sibships: Sibships) -> None:
        sibship_index = sibships.sibship_index
        counts = np.bincount(sibship_index)
        largest_first = np.argsort(-counts, kind="stable")
        self.sizes = counts[largest_first[::LANES]].astype(np.int32)
        batch, lane = np.divmod(np.argsort(largest_first)[sibship_index], LANES)
        row = np.empty_like(sibship_index)
        row[np.argsort(sibship_index, kind="stable")] = np.concatenate(
            [np.arange(n) for n in counts]
        )
        triangles = self.sizes * (self.sizes + 1) // 2
        self.slots, self.cells = LANES * int(self.sizes.sum()), LANES * int(triangles.sum())
        self.slot = LANES * ((self.sizes.cumsum() - self.sizes)[batch] + row) + lane

        first, second = list_sib_pairs(sibship_index)
        column, size = row[first], self.sizes[batch[first]]
        cell = column * size - column * (column + 1) // 2 + row[second]
        cell += (triangles.cumsum() - triangles)[batch[first]]
        self.sharing = np.zeros((len(sibships.loci), self.cells), np.float32)
        self.sharing[:, LANES * cell + lane[first]] = (sibships.sharing - 1) * SHARING_SHRINKAGE

    def _scatter_to_slots(self, values: FloatArray | BoolArray, dtype: type) -> FloatArray:
        slotted: FloatArray = np.zeros((len(values), self.slots), dtype)
        slotted[:, self.slot] = values
        return copy_aligned(slotted)


def compute_locus_prior(chromosome: IntArray, cm: FloatArray) -> FloatArray:
    """Uniform along the map: each locus has the half gaps on either side of it."""
    gaps = np.where(np.diff(chromosome) == 0, np.diff(cm), 0) / 2
    mass = np.full(len(cm), MIN_GAP_CM)
    mass[1:] += gaps
    mass[:-1] += gaps
    return mass / mass.sum()


def _pad_rows(rows: FloatArray, multiple: int) -> FloatArray:
    return np.pad(rows, ((0, -len(rows) % multiple), (0, 0)))


def _pack_bits(flags: BoolArray) -> IntArray:
    padded = np.pad(flags, ((0, 0), (0, -flags.shape[1] % TILE)))
    return np.ascontiguousarray(np.packbits(padded, axis=1, bitorder="little"))


def _compute_neighbour_weights(X: FloatArray) -> FloatArray:
    """(SNPs, 2 NEIGHBOUR_RADIUS + 1): cumulative r^2 with the SNPs before and after."""
    normalized = normalize_rows(X.copy())
    weights = np.zeros((len(X), 2 * NEIGHBOUR_RADIUS + 1))
    for lag in range(1, min(NEIGHBOUR_RADIUS + 1, len(X))):
        r2 = np.einsum("ji,ji->j", normalized[lag:], normalized[:-lag]) ** 2
        r2[r2 < MIN_NEIGHBOUR_R2] = 0
        weights[lag:, NEIGHBOUR_RADIUS - lag] = weights[:-lag, NEIGHBOUR_RADIUS + lag] = r2
    return weights.cumsum(axis=1)
