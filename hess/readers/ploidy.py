"""Haploid genotypes and genotype probabilities, for VCF and BGEN."""

from functools import cache
from itertools import combinations_with_replacement

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, IntArray
from hess.readers.chromosomes import normalize_chromosome
from hess.readers.variants import FEMALE, MALE, UNKNOWN_SEX

X_NAMES = ("X", "23")


class PloidyTally:
    """Counts each sample's haploid and diploid calls on X, at the variants that have both."""

    def __init__(self, sample_count: int) -> None:
        self.haploid_counts, self.diploid_counts = np.zeros((2, sample_count), dtype=np.int64)

    def add_variant(self, chrom: str, is_haploid: BoolArray, is_diploid: BoolArray) -> None:
        if is_diploid.any() and is_haploid.any() and normalize_chromosome(chrom) in X_NAMES:
            self.haploid_counts += is_haploid
            self.diploid_counts += is_diploid

    def infer_sex(self) -> IntArray:
        is_male, is_female = (
            self.haploid_counts > self.diploid_counts,
            self.diploid_counts > self.haploid_counts,
        )
        return np.select([is_male, is_female], [MALE, FEMALE], UNKNOWN_SEX).astype(np.int8)


@cache
def _list_allele_counts(allele: int, allele_count: int, ploidy: int) -> FloatArray:
    """Return the copies of `allele` in each genotype, in the order of VCF and BGEN."""
    genotypes = combinations_with_replacement(range(allele_count), ploidy)
    ordered = sorted(genotypes, key=lambda genotype: genotype[::-1])
    return np.array([genotype.count(allele) for genotype in ordered], dtype=np.float32)


def compute_expected_counts(
    probabilities: FloatArray, allele: int, allele_count: int
) -> FloatArray:
    """Return the expected copies of `allele`, from (samples, genotypes) padded with NaN.

    A sample with a probability for each allele is haploid, and counts twice.
    """
    expected = np.full(len(probabilities), np.nan, dtype=np.float32)
    value_counts = np.count_nonzero(~np.isnan(probabilities), axis=1)
    for ploidy in (1, 2):
        copies = _list_allele_counts(allele, allele_count, ploidy)
        if (rows := value_counts == len(copies)).any():
            values = probabilities[rows, : len(copies)]
            with np.errstate(invalid="ignore"):  # all zero means missing
                expected[rows] = (2 / ploidy) * (values @ copies) / values.sum(axis=1)
    return expected
