"""The polygenic term: each column's residual covariance is proportional to I + s K."""

from dataclasses import dataclass, replace

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, IntArray, split_blocks
from hess.core.records import stored_as
from hess.preprocessing.adjustment import (
    ConditionAdjustment,
    build_condition_adjustments,
    build_shared_basis,
)
from hess.preprocessing.candidates import CandidateScanner
from hess.preprocessing.distributions import break_ties
from hess.preprocessing.relatedness import ANCESTRY_RANK
from hess.preprocessing.untyped_sharing import estimate_untyped_loadings
from hess.stats.heritability import (
    VARIANCE_RATIOS,
    Spectrum,
    estimate_variance_ratios,
    find_nearest_ratios,
)
from hess.stats.linear import (
    compute_r2_p_value,
    compute_squared_correlation,
    fill_nan_with_zero,
    normalize_rows,
    project_out,
)
from hess.stats.scan import ROWS_PER_TILE
from hess.study.study import Study

STRONG_EFFECT_LEVEL = 0.05  # family-wise over the predictors


@stored_as(loadings="loadings", variance_ratios="variance_ratios")
@dataclass(frozen=True)
class PolygenicTerm:
    loadings: FloatArray  # (rank, samples): K is loadings' loadings
    variance_ratios: FloatArray  # (responses, conditions): s, of which few values are distinct

    def compute_spectrum(self, samples: BoolArray, basis: FloatArray) -> Spectrum:
        """`basis` spans the covariates over `samples`."""
        return Spectrum.from_loadings(self.loadings[:, samples], basis)

    def transform_condition(
        self, rows: FloatArray, adjustment: ConditionAdjustment, power: float
    ) -> FloatArray:
        """Multiply the residuals of all responses by (I + s K)^power; -1/2 whitens them."""
        spectrum = self.compute_spectrum(adjustment.samples, adjustment.basis)
        return spectrum.transform_rows(rows, self.variance_ratios[:, adjustment.condition], power)

    def compute_variance_fractions(self) -> FloatArray:
        """Return the fraction of each column's residual variance that the term explains."""
        variances = self.variance_ratios * (self.loadings**2).sum(axis=0).mean()
        return variances / (1 + variances)


def transfer_polygenic_effects(
    study: Study, term: PolygenicTerm, permutation: IntArray
) -> FloatArray:
    """Return a Y whose covariance follows the kinship of the genotypes under `permutation`.

    Relatives are not exchangeable, but their whitened residuals are. Permuted
    genotypes alone would give a null study without the confounding that the real one has.
    """
    permuted = replace(term, loadings=term.loadings[:, permutation])
    Y = break_ties(study)[0].copy()
    for adjustment in build_condition_adjustments(study, build_shared_basis(study)):
        residuals = adjustment.compute_residuals(Y)[0]
        whitened = term.transform_condition(residuals, adjustment, -0.5)
        change = permuted.transform_condition(whitened, adjustment, 0.5) - residuals
        Y[:, adjustment.condition, adjustment.samples] += change
    return Y


def _estimate_ratios(
    study: Study,
    rows: FloatArray,
    samples: BoolArray,
    basis: FloatArray,
    loadings: FloatArray,
    threads: int,
) -> FloatArray:
    """Return s for each response's residuals. A strong effect does not count as heritability."""
    spectrum = Spectrum.from_loadings(loadings[:, samples], basis)
    observed_fractions = (~np.isnan(rows)).mean(axis=1)
    rows = project_out(fill_nan_with_zero(rows), basis)
    is_present, ratios = observed_fractions > 0, np.zeros(len(rows))
    if not len(spectrum.values):
        return ratios

    log_likelihoods = spectrum.compute_log_likelihoods(rows, np.zeros(rows.shape))
    ratios[is_present] = estimate_variance_ratios(log_likelihoods[is_present])
    # The mixed model tests the effect, or a marker of ancestry would remove the term that it needs.
    scanner = CandidateScanner(study, basis, samples, threads)
    best = scanner.find_best_predictors(spectrum.transform_rows(rows, ratios, -1))
    for block in split_blocks(len(rows), ROWS_PER_TILE):
        y, x = rows[block], scanner.compute_exact_residuals(best[block], reference_rows=rows[block])
        r2 = compute_squared_correlation(
            *(spectrum.transform_rows(values, ratios[block], -0.5) for values in (y, x))
        )
        is_strong = len(scanner) * compute_r2_p_value(r2, 1, spectrum.df) < STRONG_EFFECT_LEVEL
        log_likelihoods[block] = spectrum.compute_log_likelihoods(y, x * is_strong[:, None])
    ratios[is_present] = estimate_variance_ratios(log_likelihoods[is_present])
    # Filling in zeros scales s by about the observed fraction.
    return ratios / np.where(is_present, observed_fractions, 1)


def _average_conditions(Y: FloatArray) -> FloatArray:
    """Return each response's sum of standardised conditions, with equal variance in each sample."""
    total, counts = np.zeros((2, len(Y), Y.shape[2]))
    for rows in Y.transpose(1, 0, 2):
        is_observed = ~np.isnan(rows)
        total += normalize_rows(fill_nan_with_zero(rows)) * np.sqrt(is_observed.sum(1))[:, None]
        counts += is_observed
    return total / np.sqrt(np.where(counts > 0, counts, np.nan))


def _extend_loadings(
    study: Study, Y: FloatArray, basis: FloatArray, loadings: FloatArray, threads: int
) -> FloatArray:
    samples, rows = np.ones(len(study.samples), bool), _average_conditions(Y)
    ratios = _estimate_ratios(study, rows, samples, basis, loadings, threads)
    scanner = CandidateScanner(study, basis, samples, threads)
    predictors = project_out(np.asarray(scanner.get_predictors(scanner.tags), float), basis)
    spectrum = Spectrum.from_loadings(loadings, basis)
    return np.vstack([loadings, estimate_untyped_loadings(rows, predictors, ratios, spectrum)])


def fit_polygenic_term(
    study: Study, Y: FloatArray, basis: FloatArray, loadings: FloatArray, threads: int = 1
) -> PolygenicTerm | None:
    """Return the term of the residuals `Y`, or None if no column has a polygenic variance."""
    if not len(loadings):
        return None
    if len(loadings) > ANCESTRY_RANK:
        loadings = _extend_loadings(study, Y, basis, loadings, threads)
    ratios = np.zeros(Y.shape[:2])
    for adjustment in build_condition_adjustments(study, basis):
        samples, condition = adjustment.samples, adjustment.condition
        rows = Y[:, condition].compress(samples, axis=1)
        ratios[:, condition] = _estimate_ratios(
            study, rows, samples, adjustment.basis, loadings, threads
        )
    if len(study.conditions) > 1:
        # A polygenic effect that the conditions share adds up in their mean, as a shared
        # predictor's does. The mean then needs more whitening than any one condition shows.
        samples = np.ones(len(study.samples), bool)
        shared = _estimate_ratios(study, _average_conditions(Y), samples, basis, loadings, threads)
        ratios = np.maximum(ratios, shared[:, None])
    indices: IntArray = find_nearest_ratios(ratios) * ~np.isnan(Y).all(axis=2)
    return PolygenicTerm(loadings, VARIANCE_RATIOS[indices]) if indices.any() else None
