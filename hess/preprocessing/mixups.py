"""Find samples whose expression fits another sample's genotypes better than their own.

Strong eQTL predict expression from genotypes (Broman et al. 2015, G3 5:2177). Each expression
profile gets a Gaussian likelihood under every sample's genotypes. Under a correct label, a
likelihood ratio exceeds t with probability at most 1/t, which sets the threshold for n^2 pairs.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, IntArray, StringArray, split_blocks
from hess.preprocessing.candidates import CandidateScanner
from hess.spec.data import Data
from hess.stats.linear import (
    build_covariate_basis,
    compute_r2_p_value,
    compute_residuals,
    compute_squared_correlation,
    compute_sum_of_squares,
    fill_nan_with_zero,
    project_out,
)
from hess.stats.ranks import compute_normal_scores
from hess.stats.scan import Scanner
from hess.study.covariates import concatenate_covariates
from hess.study.matching import read_unanalyzed_genotypes
from hess.study.mixups import MIXUP_ADVICE, MixUps
from hess.study.study import Study

SIGNIFICANCE_LEVEL = 0.05  # family-wise, for selecting eQTL and again for flagging samples
MIN_EQTL, MAX_EQTL = 5, 300
MAX_EQTL_PER_MARKER = 3  # the responses of one hotspot carry redundant information
MAX_SCANNED_RESPONSES = 1000
MAX_FULL_SCAN_PRODUCTS = 1e10  # above this, only tag predictors and cis windows are scanned
MAX_MISSING_FRACTION = 0.5  # of the markers, for an unanalysed sample to be a candidate
SHRINKAGE = 0.25  # of the residual correlations
REFIT_COUNT = 2
DISTANCE_BLOCK_CELLS = 2**22


@dataclass(frozen=True)
class _Panel:
    """The strong eQTL of one condition. Arrays are (eQTL, the condition's samples)."""

    sample_indices: IntArray
    markers: IntArray
    rows: FloatArray  # expression, with the covariates removed; NaN where missing
    genotypes: FloatArray
    residual_genotypes: FloatArray

    @cached_property
    def is_training(self) -> BoolArray:
        """Mix-ups attenuate the slopes, so these are estimated again without them."""
        is_training = np.ones(len(self.sample_indices), bool)
        for _ in range(REFIT_COUNT):
            log_ratio = _match_profiles(self, self.genotypes, is_training)[1]
            is_training = log_ratio <= _compute_threshold(len(is_training) ** 2)
            if is_training.all():
                break
        return is_training if is_training.sum() > MIN_EQTL else np.ones_like(is_training)

    def has_unknown_donors(self) -> bool:
        """Return whether a profile fits unknown genotypes better than its own."""
        log_ratio = _match_profiles(self, self.genotypes[:, :0], self.is_training)[1]
        return bool(log_ratio.max() > _compute_threshold(len(log_ratio)))


def _compute_threshold(test_count: int) -> float:
    return float(np.log(test_count / SIGNIFICANCE_LEVEL))


def record_mixups(study: Study, data: Data, threads: int = 1) -> Study:
    """Return `study` with its mix-ups, which are logged and left uncorrected.

    This comes before preprocessing, to which mix-ups look like hidden factors and outliers.
    """
    mixups = find_mixups(study, data, threads)
    for detected in mixups:
        condition = f" in {detected.condition}" * (len(mixups) > 1)
        study.processing_log.add_counted_entry(
            f"Found {{n}} likely sample mix-up{{s}}{condition}", detected.samples, warning=True
        )
    if any(len(detected.samples) for detected in mixups):
        study.processing_log.add_entry(MIXUP_ADVICE)
    return replace(study, mixups=mixups)


def find_mixups(study: Study, data: Data, threads: int = 1) -> list[MixUps]:
    """Compare each condition's profiles with every sample of the genotype file."""
    panels = [_select_panel(study, index, threads) for index in range(len(study.conditions))]
    markers = np.unique(np.concatenate([np.empty(0, int), *(p.markers for p in panels if p)]))
    names, genotypes = study.samples, np.asarray(study.X[markers], float)
    if any(panel.has_unknown_donors() for panel in panels if panel):
        other_names, others = read_unanalyzed_genotypes(
            data, study.predictors.names[markers], study.samples
        )
        is_typed = np.isnan(others).mean(axis=0) <= MAX_MISSING_FRACTION
        others = np.where(np.isnan(others), genotypes.mean(axis=1, keepdims=True), others)
        names = np.append(names, other_names[is_typed])
        genotypes = np.hstack([genotypes, others[:, is_typed]])
    return [
        _flag_samples(condition, panel, names, genotypes[np.searchsorted(markers, panel.markers)])
        if panel
        else MixUps(condition, 0, names[:0], names[:0], np.empty(0))
        for condition, panel in zip(study.conditions.tolist(), panels, strict=True)
    ]


def _flag_samples(
    condition: str, panel: _Panel, names: StringArray, candidates: FloatArray
) -> MixUps:
    """`names` label the columns of `candidates`, and start with the study's samples."""
    best, log_ratio = _match_profiles(panel, candidates, panel.is_training)
    count = (log_ratio > _compute_threshold(len(best) * len(names))).sum()
    order = np.argsort(-log_ratio)[:count]
    return MixUps(
        condition,
        len(panel.markers),
        names[panel.sample_indices[order]],
        np.append(names, "")[best[order]],
        log_ratio[order] / np.log(10),
    )


def _select_responses(study: Study, condition: int) -> IntArray:
    """Prefer responses that can have a cis effect, then the most variable ones."""
    Y = study.Y[:, condition]
    responses = np.flatnonzero(~np.isnan(Y).all(axis=1))
    if len(responses) <= MAX_SCANNED_RESPONSES:
        return responses
    chromosomes = list(set(study.predictors.chrom.tolist()) - {""})
    has_cis_pairs = np.isin(study.responses.chrom[responses], chromosomes)
    order = np.lexsort((-np.nanvar(Y[responses], axis=1), ~has_cis_pairs))
    return responses[order[:MAX_SCANNED_RESPONSES]]


def _select_panel(study: Study, condition: int, threads: int) -> _Panel | None:
    """Return None if the condition has fewer than `MIN_EQTL` strong eQTL."""
    responses = _select_responses(study, condition)
    if len(responses) < MIN_EQTL:
        return None
    rows = study.Y[responses, condition]
    present = np.asarray(~np.isnan(rows).all(axis=0))
    covariates = concatenate_covariates(study.covariates, study.condition_covariates[condition])
    basis = build_covariate_basis(covariates.values[:, present])
    rows, df = compute_residuals(compute_normal_scores(rows[:, present]), basis)
    if rows.size * len(study.predictors) <= MAX_FULL_SCAN_PRODUCTS:
        scanner = Scanner(study.X, basis, present, threads)
    else:
        scanned = replace(study, responses=study.responses.select_features(responses))
        scanner = CandidateScanner(scanned, basis, present, threads)
    marker = scanner.find_best_predictors(fill_nan_with_zero(rows))
    r2 = compute_squared_correlation(
        scanner.compute_exact_residuals(marker, reference_rows=rows), fill_nan_with_zero(rows)
    )
    strong = np.flatnonzero(
        compute_r2_p_value(r2, 1, df) * len(rows) * len(scanner) < SIGNIFICANCE_LEVEL
    )
    strong = strong[np.argsort(-r2[strong])]
    repeats = np.array([(marker[strong[:i]] == marker[k]).sum() for i, k in enumerate(strong)])
    strong = strong[repeats < MAX_EQTL_PER_MARKER][: min(MAX_EQTL, rows.shape[1] // 2)]
    if len(strong) < MIN_EQTL:
        return None
    genotypes = scanner.get_predictors(marker[strong]).astype(float)
    residuals = project_out(genotypes, basis)
    return _Panel(np.flatnonzero(present), marker[strong], rows[strong], genotypes, residuals)


def _match_profiles(
    panel: _Panel, candidates: FloatArray, is_training: BoolArray
) -> tuple[IntArray, FloatArray]:
    """Return each profile's best column of `candidates`, and its log ratio against the own one.

    -1 stands for unknown genotypes, since the true donor may not have been genotyped.
    """
    rows, own = panel.rows, panel.residual_genotypes
    observed = ~np.isnan(rows)
    y, x = fill_nan_with_zero(rows)[:, is_training], (own * observed)[:, is_training]
    slope = (np.vecdot(x, y) / np.maximum(compute_sum_of_squares(x), 1e-12))[:, None]
    # Impute missing values by their prediction, so that they never count against the label.
    filled = np.where(observed, rows, slope * own)
    whitening, log_scale = _compute_whitening(y - slope * x)
    marginal_whitening, marginal_log_scale = _compute_whitening(y)
    own_distance = compute_sum_of_squares((whitening @ (filled - slope * own)).T)
    marginal_distance = compute_sum_of_squares((marginal_whitening @ filled).T)
    # Candidates have no covariates, so the profile takes back what its own removed from `own`.
    profiles = (whitening @ (filled + slope * (panel.genotypes - own))).T
    best, distance = _find_nearest_rows(profiles, (whitening @ (slope * candidates)).T)
    smallest = np.minimum.reduce([distance, own_distance, marginal_distance])
    noise = np.maximum(smallest / len(rows), 1)  # tempers noisy profiles
    log_ratio = (own_distance - distance) / (2 * noise)
    unknown = (own_distance - marginal_distance) / (2 * noise) - marginal_log_scale + log_scale
    return np.where(unknown > log_ratio, -1, best), np.maximum(log_ratio, unknown)


def _find_nearest_rows(queries: FloatArray, rows: FloatArray) -> tuple[IntArray, FloatArray]:
    """Return the index of each query's nearest row, and the squared distance; inf without rows."""
    best, distance = np.zeros(len(queries), int), np.full(len(queries), np.inf)
    if len(rows):
        squares = compute_sum_of_squares(rows)
        for block in split_blocks(len(queries), max(1, DISTANCE_BLOCK_CELLS // len(rows))):
            best[block] = (squares - 2 * queries[block] @ rows.T).argmin(axis=1)
        distance = compute_sum_of_squares(queries - rows[best])
    return best, distance


def _compute_whitening(errors: FloatArray) -> tuple[FloatArray, float]:
    """Return the inverse Cholesky factor of the rows' covariance and half its log determinant."""
    covariance = errors @ errors.T / errors.shape[1]
    covariance += SHRINKAGE * (np.diag(np.diag(covariance) + 1e-3) - covariance)
    factor = np.linalg.cholesky(covariance)
    return np.linalg.inv(factor), np.log(np.diag(factor)).sum()
