"""The one factor procedure of the HESS and family models; docs/model.md gives the reasons."""

from collections.abc import Callable

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, StringArray
from hess.core.errors import InputError
from hess.core.features import Features
from hess.preprocessing.hidden_factors.estimation import FactorEstimate, estimate_factors
from hess.preprocessing.hidden_factors.mapping import (
    FactorLoci,
    estimate_genetic_effects,
    map_factors,
)
from hess.preprocessing.hidden_factors.records import HiddenFactor
from hess.preprocessing.hidden_factors.scanner import FactorScanner
from hess.preprocessing.hidden_factors.whitening import Whitener
from hess.stats import special
from hess.stats.linear import (
    compute_residuals,
    compute_sum_of_squares,
    extend_basis,
    fill_nan_with_zero,
    normalize_rows,
    project_out,
)

MIN_LOCUS_PROBABILITY = 0.1  # a less probable locus could get no link called
# With this gain, a lone sparse factor's locus reaches 0.95 at about the Bonferroni level of 0.05.
LONE_FACTOR_GAIN = 250.0
SPARSE_FRACTION, DENSE_FRACTION = 0.5, 0.75
VISIBLE_EFFECT_LEVEL = 0.02  # family-wise over the loci
TRANSITION_WIDTH = 0.1  # in z


def _compute_own_gain(z_loadings: FloatArray) -> float:
    """Return the `own_gain` of `map_factors` from the loadings' z-scores, (rows, factors).

    A factor that loads on every response is usually technical, and one that loads on few is usually
    a pathway. With several factors the gain vanishes, since each is a chance of a false hotspot.
    """
    variance = (z_loadings**2).mean() - 1
    fourth_moment = (z_loadings**4).mean() - 6 * variance - 3
    loaded_fraction = 3 * variance**2 / max(fourth_moment, 1e-6)  # 1 for Gaussian loadings
    sparsity = np.clip(
        (DENSE_FRACTION - loaded_fraction) / (DENSE_FRACTION - SPARSE_FRACTION), 0, 1
    )
    return float(LONE_FACTOR_GAIN * sparsity / z_loadings.shape[1] ** 3)


def _compute_retained_fractions(rows: FloatArray, predictors: FloatArray, df: int) -> FloatArray:
    """Return how much of each locus's mediated effect stays in each response, (loci, responses).

    No real loading is exactly zero, so every response would be linked to every locus. An effect
    stays as far as a plain test of the unit-norm `rows` at the loci shows one.
    """
    z = abs(rows @ predictors.T.astype(rows.dtype)).max(axis=1).T * df**0.5
    critical_z = -special.ndtri(VISIBLE_EFFECT_LEVEL / (2 * max(len(predictors), 1)))
    return special.expit((z - critical_z) / TRANSITION_WIDTH)


class FactorModel:
    """Orthonormal `factors` of whitened (responses, conditions, samples) `rows`, with loci."""

    def __init__(self, rows: FloatArray, factors: FloatArray, scanner: FactorScanner) -> None:
        self.scanner, self.factors, self.covariates = scanner, factors, factors
        self.loci = FactorLoci(np.empty(0, int), np.empty(0), np.empty((0, len(factors))))
        self.df = scanner.df - len(factors)
        norms = np.sqrt(compute_sum_of_squares(rows))[..., None]
        is_present = normalize_rows(rows).any(axis=2)
        correlations = rows @ factors.T.astype(rows.dtype)
        self.residuals = normalize_rows(project_out(rows, factors.astype(rows.dtype)))
        if not len(factors):
            return
        fractions = (correlations[is_present] ** 2).mean(axis=0)
        order = np.argsort(-fractions, kind="stable")
        self.factors, self.variance_fractions = factors[order], fractions[order]
        noise = (1 - compute_sum_of_squares(correlations)).clip(1e-4) / self.df
        self.z_loadings = correlations[..., order] / np.sqrt(noise)[..., None]

        own_gain = _compute_own_gain(self.z_loadings[is_present])
        self.loci = map_factors(self.factors, scanner, MIN_LOCUS_PROBABILITY, factors[:0], own_gain)
        predictors = scanner.get_normalized(self.loci.predictors).astype(float)
        self.effects = estimate_genetic_effects(
            self.factors, predictors, self.loci.factor_probabilities
        )
        self.covariates = scanner.unwhiten(self.factors - self.effects.T @ predictors)
        self.retained = _compute_retained_fractions(rows, predictors, scanner.df)
        omitted = correlations[..., order] @ self.effects.T * (1 - self.retained.T[:, None])
        self.omitted_effects = norms * omitted  # (responses, conditions, loci)

    def describe_factors(self, predictor_names: StringArray, condition: str) -> list[HiddenFactor]:
        if not len(self.factors):
            return []
        best = self.scanner.find_best(self.factors, 1)[:, 0]
        best_r2 = np.vecdot(self.scanner.get_normalized(best), self.factors) ** 2
        loci = self.loci
        is_listed = loci.factor_probabilities >= loci.factor_probabilities.max(axis=1).clip(
            max=0.5
        ).reshape(-1, 1)
        probabilities = loci.probabilities[:, None] * loci.factor_probabilities
        return [
            HiddenFactor(
                f"{condition} hidden factor {index + 1}".lstrip(),
                condition,
                float(self.variance_fractions[index]),
                str(predictor_names[best[index]]),
                float(best_r2[index]),
                predictor_names[loci.predictors[is_listed[:, index]]].tolist(),
                probabilities[is_listed[:, index], index],
            )
            for index in range(len(self.factors))
        ]


def fit_factor_model(
    Y: FloatArray,
    X: FloatArray,
    predictors: Features,
    basis: FloatArray,
    count: int | None,
    estimate_whitener: Callable[[FloatArray], Whitener | None],
    samples: BoolArray | slice = slice(None),
) -> FactorModel:
    """Fit (responses, conditions, samples) residuals `Y` on `basis`, and correct them in place.

    `Y` is NaN where missing. `estimate_whitener` gets residuals as (rows, samples).
    """
    limit = min(Y.shape[2] - len(basis), Y.shape[0] * Y.shape[1]) // 2
    if count and count > limit:
        raise InputError(
            f"prior.hidden_factors is {count}, but {Y.shape[2]} samples, {len(basis) - 1} "
            f"covariates and {len(Y)} responses allow at most {limit}."
        )
    order, columns = np.lexsort((predictors.pos, predictors.chrom)), Y.reshape(-1, Y.shape[2])

    def estimate_given(
        whitener: Whitener | None,
    ) -> tuple[FactorScanner, FloatArray, FactorEstimate | None]:
        scanner = FactorScanner(X, basis, order, samples, whitener)
        rows = project_out(scanner.whiten(fill_nan_with_zero(Y)), scanner.basis).astype(np.float32)
        return scanner, rows, estimate_factors(rows, scanner, count)

    scanner, rows, estimate = estimate_given(whitener := estimate_whitener(columns))
    if whitener and estimate:  # factors bias the estimate of the samples' correlation
        full_basis = extend_basis(basis, scanner.unwhiten(estimate.factors))
        residuals, _ = compute_residuals(columns, full_basis)
        scanner, rows, estimate = estimate_given(estimate_whitener(residuals))
    if estimate is None:
        return FactorModel(rows, basis[:0], scanner)
    rows += estimate.correction
    model = FactorModel(rows, estimate.factors, scanner)
    omitted = model.omitted_effects @ scanner.get_normalized(model.loci.predictors)
    Y += scanner.unwhiten(estimate.correction - omitted)
    return model
