"""Dense genotypes with the LD of a sequenced cohort, in which many SNPs share one genealogy."""

import numpy as np

from hess.core.arrays import BoolArray, IntArray
from hess.core.features import Features
from hess.simulate.genotypes import N_CHROMOSOMES, Genotypes, make_markers_distinct
from hess.simulate.writers import generate_names

REGION_BP = 200_000
REGION_SPACING_BP = 10_000_000
FOUNDER_COUNT = 12
CROSSOVERS_PER_REGION = 0.1  # between founders, in one haplotype
MUTATION_PROBABILITY = 0.0005  # of an allele that differs from its founder's


def _draw_founders(rng: np.random.Generator, marker_count: int) -> BoolArray:
    """Return (markers, founders). Each marker arose on one branch of a random binary tree."""
    lineages, branches = list(np.eye(FOUNDER_COUNT, dtype=bool)), []
    while len(lineages) > 1:
        branches += [lineages.pop(rng.integers(len(lineages))) for _ in range(2)]
        lineages.append(branches[-1] | branches[-2])
    return rng.choice(branches, marker_count)


def _draw_region(rng: np.random.Generator, sample_count: int, marker_count: int) -> IntArray:
    """Each haplotype is a mosaic of the founders."""
    shape = marker_count, 2 * sample_count
    segments = (rng.random(shape) < CROSSOVERS_PER_REGION / marker_count).cumsum(axis=0)
    founders = rng.integers(FOUNDER_COUNT, size=(segments.max() + 1, shape[1]))
    copied = np.take_along_axis(founders, segments, axis=0)
    alleles = np.take_along_axis(_draw_founders(rng, marker_count), copied, axis=1)
    alleles ^= rng.random(shape) < MUTATION_PROBABILITY
    return alleles.reshape(marker_count, 2, -1).sum(axis=1, dtype=np.int8)


def build_region_markers(marker_count: int, region_size: int) -> Features:
    """Position consecutive groups of `region_size` markers too far apart to share a cis window."""
    regions, offsets = np.divmod(np.arange(marker_count), region_size)
    chromosomes, ranks = np.divmod(regions, regions[-1] // N_CHROMOSOMES + 1)
    positions = (1 + ranks) * REGION_SPACING_BP + offsets * max(REGION_BP // region_size, 1)
    return Features.from_names(
        generate_names("snp", marker_count), chrom=1 + chromosomes, pos=positions
    )


def draw_sequenced_cohort(
    rng: np.random.Generator, sample_count: int, marker_count: int, region_size: int
) -> Genotypes:
    sizes = np.bincount(np.arange(marker_count) // region_size)
    X = np.vstack([_draw_region(rng, sample_count, size) for size in sizes])
    return Genotypes(
        generate_names("donor", sample_count),
        build_region_markers(marker_count, region_size),
        make_markers_distinct(rng, X),
        np.empty((0, sample_count)),
    )
