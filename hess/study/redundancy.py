"""Constant, missing and redundant predictors."""

from dataclasses import replace

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, IntArray
from hess.core.errors import InputError
from hess.core.features import Features
from hess.readers.matrix import ROWS_PER_BLOCK
from hess.stats.linear import normalize_rows
from hess.study._agreement import find_first_matching_rows
from hess.study.flanking import impute_from_flanks
from hess.study.processing_log import ProcessingLog
from hess.study.study import Study
from hess.study.subset import drop_predictors, take_predictors

DUPLICATE_TOLERANCE = 1e-7  # distance between unit vectors; far below one changed genotype


def clean_predictors(study: Study) -> Study:
    """Drop constant predictors, make duplicates aliases of their first copy, and impute.

    Call it again after dropping samples. Missing values are filled in place.
    """
    study = drop_constant(study)
    previous_aliases = set(study.aliases.names.tolist())
    if np.isnan(study.X.sum()):
        if not study.keeps_redundant:
            study = _merge_incomplete_duplicates(study)
        impute_from_flanks(study.X, study.predictors, study.processing_log)
        impute_means(study.X, study.predictors, study.processing_log)
    if not study.keeps_redundant:
        study = _merge_duplicates(study, *_find_first_correlated(study.X))
    study.processing_log.add_counted_entry(
        "Kept {n} predictor{s} only as the alias of an earlier one with the same genotypes",
        [name for name in study.aliases.names.tolist() if name not in previous_aliases],
    )
    return study


def drop_constant(study: Study) -> Study:
    constant = is_constant(study.X)
    if constant.all():
        raise InputError("No predictor varies among the analysed samples.")
    return drop_predictors(study, constant, "Dropped {n} constant predictor{s}")


def is_constant(values: FloatArray) -> BoolArray:
    """Along the last axis, ignoring NaN and rounding error; true if nothing is observed."""
    low, high = np.fmin.reduce(values, axis=-1), np.fmax.reduce(values, axis=-1)
    return ~(high - low > 1e-12 * np.abs(high))


def impute_means(X: FloatArray, predictors: Features, processing_log: ProcessingLog) -> None:
    """Replace NaN by the mean of its row, in place."""
    incomplete = np.flatnonzero(np.isnan(X.sum(axis=1)))
    imputed_count = 0
    for start in range(0, len(incomplete), ROWS_PER_BLOCK):
        rows = incomplete[start : start + ROWS_PER_BLOCK]
        block = X[rows]
        missing = np.isnan(block)
        block[missing] = 0
        counts = missing.sum(axis=1)
        block[missing] = np.repeat(block.sum(axis=1) / (X.shape[1] - counts), counts)
        X[rows] = block
        imputed_count += int(counts.sum())
    processing_log.add_counted_entry(
        f"Imputed {imputed_count:,} missing genotype{'s' * (imputed_count != 1)} by the mean, in"
        f" {{n}} predictor{{s}}",
        predictors.names[incomplete],
    )


def _merge_incomplete_duplicates(study: Study) -> Study:
    """Merge markers that agree wherever both are observed, filling NaN from the duplicates."""
    X = np.ascontiguousarray(study.X, dtype=float)
    low, high = np.fmin.reduce(X, axis=None), np.fmax.reduce(X, axis=None)
    flip_total = low + high
    representative, flipped = find_first_matching_rows(X, flip_total)
    filled_counts = np.zeros(len(X), dtype=int)
    for j in np.flatnonzero(representative != np.arange(len(X))):
        fillable = np.isnan(X[representative[j]]) & ~np.isnan(X[j])
        X[representative[j], fillable] = (
            flip_total - X[j, fillable] if flipped[j] else X[j, fillable]
        )
        filled_counts[representative[j]] += fillable.sum()
    study.processing_log.add_counted_entry(
        f"Took {filled_counts.sum():,} missing genotype{'s' * int(filled_counts.sum() != 1)} from"
        " an alias, in {n} predictor{s}",
        study.predictors.names[filled_counts > 0],
    )
    return _merge_duplicates(replace(study, X=X), representative, flipped)


def _standardize_rows(rows: FloatArray) -> FloatArray:
    return normalize_rows(rows - rows.mean(axis=1, keepdims=True))


def _find_first_correlated(X: FloatArray) -> tuple[IntArray, BoolArray]:
    """For each row, the first with |correlation| = 1, and whether the correlation is negative.

    Such rows have equal projections on any direction, so only neighbours in one are compared.
    """
    direction = np.random.default_rng(0).standard_normal(X.shape[1])
    direction /= np.linalg.norm(direction)
    random_projection = np.concatenate(
        [
            _standardize_rows(X[j : j + ROWS_PER_BLOCK]) @ direction
            for j in range(0, len(X), ROWS_PER_BLOCK)
        ]
    )
    order = np.argsort(np.abs(random_projection))
    group = np.empty(len(X), dtype=np.intp)
    group[order] = np.cumsum(
        np.diff(np.abs(random_projection[order]), prepend=-1) > DUPLICATE_TOLERANCE / 1000
    )
    representative, flipped = np.arange(len(X)), np.zeros(len(X), dtype=bool)
    unresolved_rows = np.arange(len(X))
    while len(unresolved_rows):  # repeat for distinct rows with equal projections
        _, first, member = np.unique(group[unresolved_rows], return_index=True, return_inverse=True)
        first_rows = unresolved_rows[first][member]
        rows, first_rows = (
            unresolved_rows[first_rows != unresolved_rows],
            first_rows[first_rows != unresolved_rows],
        )
        for start in range(0, len(rows), ROWS_PER_BLOCK):
            block_rows, block_first_rows = (
                rows[start : start + ROWS_PER_BLOCK],
                first_rows[start : start + ROWS_PER_BLOCK],
            )
            a, b = _standardize_rows(X[block_rows]), _standardize_rows(X[block_first_rows])
            sign = np.sign(np.einsum("ji,ji->j", a, b))
            is_duplicate = np.linalg.norm(a - sign[:, None] * b, axis=1) < DUPLICATE_TOLERANCE
            representative[block_rows[is_duplicate]], flipped[block_rows[is_duplicate]] = (
                block_first_rows[is_duplicate],
                sign[is_duplicate] < 0,
            )
        unresolved_rows = rows[representative[rows] == rows]
    return representative, flipped


def _merge_duplicates(study: Study, representative: IntArray, flipped: BoolArray) -> Study:
    """An alias's counted allele is the one that goes with its predictor's counted allele."""
    is_duplicate = representative != np.arange(len(representative))
    if not is_duplicate.any():
        return study
    new_aliases = study.predictors.select_features(is_duplicate)
    aliases = Features.concatenate([study.aliases, new_aliases])
    origin = np.concatenate([study.alias_of, np.flatnonzero(is_duplicate)])
    swap = flipped[origin]
    aliases = replace(
        aliases,
        counted_allele=np.where(swap, aliases.other_allele, aliases.counted_allele),
        other_allele=np.where(swap, aliases.counted_allele, aliases.other_allele),
        is_swapped=aliases.is_swapped ^ swap,
    )
    return take_predictors(
        replace(study, aliases=aliases, alias_of=representative[origin]), ~is_duplicate
    )
