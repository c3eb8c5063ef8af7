"""Estimate the samples' relatedness and ancestry from the genotypes."""

import numpy as np

from hess.core.arrays import FloatArray, IntArray, split_blocks
from hess.stats.linear import compute_sum_of_squares, normalize_rows, project_and_normalize
from hess.stats.scan import PREDICTORS_PER_TILE
from hess.stats.structure import estimate_kinship_loadings
from hess.study.genome import flag_sex_chromosomes
from hess.study.study import Study

MAX_PREDICTORS = 10_000
MAX_GENOTYPES = 40_000_000
MIN_PREDICTORS = 20
MIN_DF = 20
FOLD_COUNT = 5
MAX_FOLD_FRACTION = 0.8
MIN_SAMPLE_VARIANCE = 0.01
LINKAGE_ROWS_PER_FOLD = 300
ANCESTRY_RANK = 3
MAX_ANCESTRY_FRACTION = 0.6
LINKED_R2, MAX_LINKED_FRACTION = 0.5, 0.02


def _split_chromosomes(study: Study, indices: IntArray) -> list[IntArray]:
    """Return folds of whole chromosomes, of about equal size."""
    _, labels, counts = np.unique(
        study.predictors.chrom[indices], return_inverse=True, return_counts=True
    )
    sizes, fold_of = np.zeros(min(FOLD_COUNT, len(counts)), int), np.zeros(len(counts), int)
    for label in np.argsort(-counts, kind="stable"):
        fold_of[label] = sizes.argmin()
        sizes[fold_of[label]] += counts[label]
    return [indices[fold_of[labels] == fold] for fold in range(len(sizes))]


def _normalize_predictors(study: Study, indices: IntArray, basis: FloatArray) -> FloatArray:
    rows = np.empty((len(indices), len(study.samples)), np.float32)
    for block in split_blocks(len(indices), PREDICTORS_PER_TILE // 4):
        rows[block] = project_and_normalize(np.asarray(study.X[indices[block]], float), basis)
    return rows


def _equalize_samples(folds: list[FloatArray], basis: FloatArray) -> FloatArray:
    """Divide each sample's genotypes by their SD, in place, and return the SDs.

    A group with more heterozygous calls or rare alleles would otherwise add a direction for each of
    its samples, though that relates none of them.
    """
    expected = 1 - compute_sum_of_squares(basis.T)
    variances = np.sum([compute_sum_of_squares(fold.T) for fold in folds], axis=0)
    variances *= expected.sum() / variances.sum()
    scales = np.sqrt((variances + MIN_SAMPLE_VARIANCE) / (expected + MIN_SAMPLE_VARIANCE))
    for fold in folds:
        fold /= scales
        normalize_rows(fold)
    return scales


def _has_linked_folds(folds: list[FloatArray]) -> bool:
    """Whether LD reaches between the folds, as in one region or one chromosome of a cross."""
    parts = [fold[:: -(-len(fold) // LINKAGE_ROWS_PER_FOLD)] for fold in folds]
    rows, labels = np.vstack(parts), np.repeat(np.arange(len(parts)), [*map(len, parts)])
    products = rows @ rows.T
    # Ancestry alone can correlate unlinked predictors strongly, but in few directions.
    values, vectors = (part[..., -ANCESTRY_RANK:] for part in np.linalg.eigh(products))
    if values.sum() > MAX_ANCESTRY_FRACTION * len(rows):
        return True
    products -= vectors * values @ vectors.T
    variances = np.diag(products).clip(1e-6)
    is_linked = products**2 > LINKED_R2 * np.outer(variances, variances)
    fraction = (is_linked & (labels[:, None] != labels)).any(axis=1).mean()
    return bool(fraction > MAX_LINKED_FRACTION)


def estimate_relatedness(study: Study, basis: FloatArray) -> FloatArray:
    """Return the kinship's (rank, samples) loadings: none if `basis` leaves no structure."""
    predictors, sample_count = study.predictors, len(study.samples)
    df, unrelated = sample_count - len(basis), np.zeros((0, sample_count))
    indices = np.lexsort((predictors.pos, predictors.chrom))
    indices = indices[~flag_sex_chromosomes(predictors)[indices]]
    if len(indices) < MIN_PREDICTORS or df < MIN_DF:
        return unrelated
    indices = indices[:: -(-len(indices) // min(MAX_PREDICTORS, MAX_GENOTYPES // sample_count))]
    groups = _split_chromosomes(study, indices)
    has_chromosomes = max(map(len, groups)) <= MAX_FOLD_FRACTION * len(indices)
    if not has_chromosomes:
        # The gaps between the runs keep LD from passing for relatedness.
        groups = [*np.array_split(indices, 2 * FOLD_COUNT - 1)[::2]]
    folds = [_normalize_predictors(study, group, basis) for group in groups]
    scales = _equalize_samples(folds, basis)
    loadings = estimate_kinship_loadings(folds, df) * scales
    if len(loadings) and not has_chromosomes and _has_linked_folds(folds):
        return unrelated
    return loadings
