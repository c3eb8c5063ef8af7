"""Choose predictors by name, region, missingness, allele frequency and LD."""

import numpy as np

from hess.core.arrays import BoolArray, FloatArray
from hess.core.errors import InputError
from hess.core.features import Features
from hess.readers.formats import get_requested_columns
from hess.readers.matrix import ROWS_PER_BLOCK
from hess.readers.names import compute_name_keys
from hess.readers.variants import VariantSelector, select_all
from hess.spec.data import DEFAULT_MAX_MISSING, PredictorFilters, Pruning, Source
from hess.stats.linear import normalize_rows
from hess.study.flanking import flag_imputable_markers
from hess.study.genome import is_in_regions, sort_chromosomes
from hess.study.naming import list_name_candidates, match_name_list
from hess.study.processing_log import ProcessingLog


def build_variant_selector(
    filters: PredictorFilters, source: Source, predictor_map: Source | None
) -> VariantSelector:
    """The filters that need no genotypes, so that a whole genome need not fit in memory."""
    if get_requested_columns(source):
        return select_all
    regions = filters.regions if predictor_map is None else None
    keys = None
    if filters.keep_predictors is not None:
        listed = np.concatenate(list_name_candidates(filters.keep_predictors))
        keys = set(compute_name_keys(listed.tolist()))

    def select_features(features: Features) -> BoolArray:
        selected = (
            is_in_regions(features, regions, any_code=True) if regions else select_all(features)
        )
        if keys is not None:
            selected &= [key in keys for key in compute_name_keys(features.names.tolist())]
        return selected

    return select_features


def compute_filter_mask(
    X: FloatArray, predictors: Features, filters: PredictorFilters, processing_log: ProcessingLog
) -> BoolArray:
    """Which rows of X (NaN where missing) to keep. A drop is logged under its first filter."""
    keep = np.ones(len(X), dtype=bool)

    def apply_filter(passes: BoolArray, reason: str, hint: str = "") -> None:
        if not (keep & passes).any():
            raise InputError(f"No predictor is left after dropping those {reason}.{hint}")
        processing_log.add_counted_entry(
            f"Dropped {{n}} predictor{{s}} {reason}", predictors.names[keep & ~passes]
        )
        keep[~passes] = False

    apply_filter(~(predictors.pos < 0), "that PLINK's negative position marks as excluded")
    if filters.keep_predictors is not None:
        selected = match_name_list(
            predictors.names, filters.keep_predictors, "keep_predictors", processing_log
        )
        apply_filter(selected, "not in data.keep_predictors")
    if filters.regions:
        chromosomes = ", ".join(sort_chromosomes(predictors.chrom)[:30]).strip(", ")
        hint = (
            f" They are on {chromosomes}."
            if chromosomes
            else " Give their positions: data.predictor_map."
        )
        apply_filter(is_in_regions(predictors, filters.regions), "outside data.regions", hint)
    missing_fraction = np.isnan(X).mean(axis=1)
    is_observed = missing_fraction <= filters.max_missing
    if filters.max_missing == DEFAULT_MAX_MISSING and not is_observed.all():
        is_observed |= flag_imputable_markers(X, predictors)  # crosses are typed selectively
    apply_filter(
        is_observed & (missing_fraction < 1),
        f"with more than {100 * filters.max_missing:g}% missing (data.max_missing)",
    )
    if filters.min_maf:
        common = _compute_minor_allele_frequency(X, missing_fraction) >= filters.min_maf - 1e-12
        apply_filter(common, f"with a minor-allele frequency below {filters.min_maf:g}")
    if filters.prune:
        independent = _prune_by_ld(X, predictors, keep, filters.prune)
        apply_filter(independent, f"in LD (r2 above {filters.prune.r2:g}) with an earlier one")
    return keep


def _compute_minor_allele_frequency(X: FloatArray, missing_fraction: FloatArray) -> FloatArray:
    """Counts run from 0 to 2, or from 0 to 1 in haploids and inbred lines."""
    low, high = np.fmin.reduce(X, axis=None), np.fmax.reduce(X, axis=None)
    if low < 0 or high > 2.001:
        raise InputError(
            f"data.min_maf needs allele counts from 0 to 2, but the predictors run from {low:g}"
            f" to {high:g}."
        )
    totals = X.sum(axis=1, where=~np.isnan(X))
    frequency = (
        totals / np.maximum(X.shape[1] * (1 - missing_fraction), 1) / (1 if high <= 1 else 2)
    )
    return np.minimum(frequency, 1 - frequency)


def _prune_by_ld(
    X: FloatArray, predictors: Features, candidates: BoolArray, pruning: Pruning
) -> BoolArray:
    """In genome order, keep predictors not in LD with a kept one in the preceding window."""
    keep = np.zeros(len(X), dtype=bool)
    order = np.lexsort((predictors.cm, predictors.pos, predictors.chrom))
    order = order[candidates[order]]
    for start in range(0, len(order), ROWS_PER_BLOCK):
        overlap = min(start, pruning.window)
        rows = order[start - overlap : start + ROWS_PER_BLOCK]
        normalized = normalize_rows(
            np.nan_to_num(X[rows] - np.nanmean(X[rows], axis=1, keepdims=True))
        )
        chrom = np.unique(predictors.chrom[rows], return_inverse=True)[1]
        in_ld = ((normalized[overlap:] @ normalized.T) ** 2 > pruning.r2) & (
            chrom[overlap:, None] == chrom
        )
        kept = keep[rows]
        for j in range(overlap, len(rows)):
            window = slice(max(j - pruning.window, 0), j)
            kept[j] = not (in_ld[j - overlap, window] & kept[window]).any()
        keep[rows] = kept
    return keep
