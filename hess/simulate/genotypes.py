"""Simulated genotypes: recombinant inbred strains, or an outbred cohort with blocks of LD."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from hess.core.arrays import BoolArray, FloatArray, IntArray, StringArray
from hess.core.errors import InputError
from hess.core.features import Features
from hess.readers.formats import read_matrix
from hess.simulate.orientation import orient_genotypes
from hess.simulate.writers import generate_names
from hess.spec.data import PredictorFilters, Source
from hess.study.covariates import make_empty_covariates
from hess.study.filters import compute_filter_mask
from hess.study.genome import assign_positions
from hess.study.naming import name_features
from hess.study.processing_log import ProcessingLog
from hess.study.redundancy import clean_predictors
from hess.study.study import Study
from hess.study.subset import take_predictors

N_CHROMOSOMES = 20
CHROMOSOME_BP = 130e6
MORGANS_PER_BP = 0.6e-8
ADJACENT_CORRELATION = 0.95
MEAN_BLOCK_SIZE = 12
N_POPULATIONS = 3


@dataclass(frozen=True)
class Genotypes:
    samples: StringArray
    predictors: Features
    X: FloatArray  # (predictors, samples), with no constant or repeated row
    ancestry: FloatArray  # (populations, samples): admixture proportions; no rows without admixture


def build_genotype_study(
    samples: StringArray, predictors: Features, X: FloatArray, processing_log: ProcessingLog
) -> Study:
    """Return a study with genotypes and no responses."""
    empty, n = Features.from_names([]), len(samples)
    return Study(
        samples=samples,
        predictors=predictors,
        X=X,
        aliases=empty,
        alias_of=np.empty(0, int),
        responses=empty,
        conditions=empty.names,
        Y=np.empty((0, 0, n)),
        covariates=make_empty_covariates(n),
        condition_covariates=[],
        processing_log=processing_log,
    )


def _draw_markers(rng: np.random.Generator, count: int) -> Features:
    chrom = 1 + np.arange(count) * min(N_CHROMOSOMES, count) // count
    pos = np.ceil(rng.uniform(0, CHROMOSOME_BP, count))
    return Features.from_names(
        generate_names("snp", count), chrom=chrom, pos=pos[np.lexsort((pos, chrom))]
    )


def _flag_redundant(rng: np.random.Generator, X: IntArray) -> BoolArray:
    """Flag constant rows and affine copies of an earlier row."""
    differences = X - X[:, :1]
    first_difference = differences[np.arange(len(X)), (differences != 0).argmax(axis=1)]
    weights = 2 * rng.integers(2**40, size=X.shape[1])
    row_hash = np.einsum("ji,i->j", differences, weights) // np.where(
        first_difference, first_difference, 1
    )
    redundant = np.ones(len(X), bool)
    redundant[np.unique(row_hash, return_index=True)[1]] = False
    return redundant | (first_difference == 0)


def make_markers_distinct(rng: np.random.Generator, X: IntArray) -> FloatArray:
    """Change single genotypes until every marker differs, so that the truth is unambiguous."""
    for _ in range(100):
        rows = np.flatnonzero(_flag_redundant(rng, X))
        if not len(rows):
            return X.astype(float)
        samples = rng.integers(X.shape[1], size=len(rows))
        X[rows, samples] = X[rows, samples] != 1
    raise InputError(f"{X.shape[1]} samples are too few for {len(X)} distinct predictors.")


def read_genotypes(source: Source, predictor_map: Source | None = None) -> Genotypes:
    """Read a user's genotypes, impute missing values and drop duplicate markers."""
    processing_log = ProcessingLog()
    matrix = orient_genotypes(read_matrix(source), predictor_map)
    matrix = name_features(matrix, source, "predictor", processing_log)
    samples = np.sort(matrix.samples)
    if "" in samples:
        matrix = replace(matrix, samples=(samples := generate_names("sample", len(samples))))
    markers = assign_positions(matrix.features, predictor_map, "predictor", processing_log)
    study = build_genotype_study(
        samples, markers, matrix.get_sample_values(samples), processing_log
    )
    passes = compute_filter_mask(study.X, markers, PredictorFilters(), processing_log)
    study = clean_predictors(take_predictors(study, passes))
    return Genotypes(samples, study.predictors, study.X, np.empty((0, len(samples))))


def draw_inbred_strains(rng: np.random.Generator, n_samples: int, n_predictors: int) -> Genotypes:
    """Strains from repeated sib mating, coded 0 and 1."""
    markers = _draw_markers(rng, n_predictors)
    morgans = np.abs(np.diff(markers.pos, prepend=0)) * MORGANS_PER_BP
    per_meiosis = -np.expm1(-2 * morgans) / 2
    recombination_fraction = (
        4 * per_meiosis / (1 + 6 * per_meiosis)
    )  # Haldane and Waddington (1931)
    recombination_fraction[np.unique(markers.chrom, return_index=True)[1]] = 0.5
    X = np.logical_xor.accumulate(
        rng.random((n_predictors, n_samples)) < recombination_fraction[:, None]
    )
    X = make_markers_distinct(rng, X.astype(np.int8))
    return Genotypes(generate_names("strain", n_samples), markers, X, np.empty((0, n_samples)))


def draw_outbred_cohort(
    rng: np.random.Generator,
    n_samples: int,
    n_predictors: int,
    frequencies: tuple[float, float],
    fst: float = 0.0,
) -> Genotypes:
    """Allele counts of two haplotypes, each a thresholded Gaussian chain that restarts by block.

    Frequencies are log-uniform between the two limits. With `fst` above zero the donors are
    admixed from populations that have drifted apart (the Balding-Nichols model).
    """
    markers = _draw_markers(rng, n_predictors)
    autocorrelation = np.where(
        rng.random(n_predictors) < 1 / MEAN_BLOCK_SIZE, 0, ADJACENT_CORRELATION
    )
    autocorrelation[np.unique(markers.chrom, return_index=True)[1]] = 0
    low, high = frequencies
    frequency = low * (high / low) ** rng.random((n_predictors, 1))
    ancestry = np.empty((0, n_samples))
    if fst:
        ancestry = rng.dirichlet(np.full(N_POPULATIONS, 0.3), n_samples).T
        size, shape = 1 / fst - 1, (n_predictors, N_POPULATIONS)
        frequency = rng.beta(size * frequency, size * (1 - frequency), shape) @ ancestry
    threshold = ndtri(frequency)
    X = np.empty((n_predictors, n_samples), np.int8)
    latent = np.zeros((2, n_samples))
    for j, correlation in enumerate(autocorrelation):
        innovation = rng.standard_normal(latent.shape)
        latent = correlation * latent + np.sqrt(1 - correlation**2) * innovation
        X[j] = (latent < threshold[j]).sum(axis=0)
    return Genotypes(
        generate_names("donor", n_samples), markers, make_markers_distinct(rng, X), ancestry
    )
