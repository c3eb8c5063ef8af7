"""Transform, adjust and scale the data for the family model's likelihood."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, IntArray
from hess.core.records import OptionalName, stored_as
from hess.family.whitening import SibWhitener
from hess.preprocessing.hidden_factors.mediation import collect_mediated_effects
from hess.preprocessing.hidden_factors.model import fit_factor_model
from hess.preprocessing.hidden_factors.records import (
    HiddenFactor,
    MediatedEffects,
    log_removed_factors,
)
from hess.preprocessing.rank_normalization import rank_normalize_unless_strong_effect
from hess.spec.family import FamilyPrior
from hess.stats.linear import compute_residuals, extend_basis, fill_nan_with_zero, project_out
from hess.stats.ranks import rank_normalize_residuals
from hess.study.cis_window import is_within_cis_window
from hess.study.study import Study


@stored_as(
    Y="Y",
    basis="basis",
    hidden_factors="removed",
    scale="scale",
    is_rank_normalized="ranked",
    is_flipped="flipped",
    cis="cis",
    mediated=OptionalName("mediated"),
)
@dataclass(frozen=True)
class Design:
    """The preprocessed inputs of the likelihood."""

    Y: FloatArray  # (traits, samples): transformed, adjusted, unit variance; NaN if missing
    basis: (
        FloatArray  # (1 + c, samples): orthonormal rows for intercept, covariates, hidden factors
    )
    hidden_factors: list[HiddenFactor]  # the hidden factors that `basis` includes
    scale: FloatArray  # per trait: one unit of Y in the input's units
    is_rank_normalized: BoolArray  # per trait: rank-normalised?
    is_flipped: BoolArray  # per SNP: the input counts the major allele, and the model the minor
    cis: BoolArray  # (traits, SNPs)
    mediated: MediatedEffects | None = None  # None if no SNP acts on a hidden factor

    def compute_dosages(self, study: Study) -> FloatArray:
        """Return minor-allele dosages with `basis` projected out."""
        return _compute_minor_dosages(study.X, self.is_flipped, self.basis)


def build_design(
    study: Study,
    Y: FloatArray,
    basis: FloatArray,
    sibship_index: IntArray,
    prior: FamilyPrior,
    threads: int,
) -> Design:
    """`Y` holds the responses' residuals on `basis`, in the input's units."""
    scale = np.nanstd(Y, axis=1)  # normal scores are rescaled to this standard deviation
    Y, ranked = Y / scale[:, None], np.zeros(len(Y), bool)
    flipped = _is_major_allele_counted(study.X)
    X = _compute_minor_dosages(study.X, flipped, basis)
    if prior.rank_normalise:
        ranked = _select_traits_to_rank(Y, X, basis, sibship_index, threads)
        Y[ranked] = rank_normalize_residuals(Y[ranked], basis, tie_resolution=1e-8)[0]
        Y /= np.nanstd(Y, axis=1, keepdims=True)
        study.processing_log.add_entry(
            f"Rank-normalised {ranked.sum():,} of {len(Y):,} responses: all but those whose "
            "strong genetic effect it would flatten"
        )

    removed: list[HiddenFactor] = []
    mediated = None
    if prior.hidden_factors != 0:
        factor_count = None if prior.hidden_factors == "auto" else prior.hidden_factors
        estimate_whitener = partial(SibWhitener.estimate, sibship_index)
        model = fit_factor_model(
            Y[:, None], X, study.predictors, basis, factor_count, estimate_whitener
        )
        removed = model.describe_factors(study.predictors.names, "")
        factors, mediated = model.covariates, collect_mediated_effects([model], study)
    if removed:
        log_removed_factors(study, removed, "")
        basis = extend_basis(basis, factors)
        adjusted, df = compute_residuals(Y, basis)
        adjusted[df < 2] = Y[df < 2]  # too few values to regress; the prior regularises these
        residual_sd = np.nanstd(adjusted, axis=1)
        Y, scale = adjusted / residual_sd[:, None], scale * residual_sd

    response_index, predictor_index = np.arange(len(Y))[:, None], np.arange(len(X))
    cis = is_within_cis_window(
        study.responses, response_index, study.predictors, predictor_index, prior.cis_window
    )
    if not cis.any():
        study.processing_log.add_entry(
            "No predictor is known to be cis to a response, so there is no cis term"
        )
    return Design(Y, basis, removed, scale, ranked, flipped, cis, mediated)


def _select_traits_to_rank(
    Y: FloatArray, X: FloatArray, basis: FloatArray, sibship_index: IntArray, threads: int
) -> BoolArray:
    """Apply the rank-normalisation rule to whitened data; sib correlation inflates its test."""
    whitener = SibWhitener.estimate(sibship_index, Y)
    scanner = whitener.build_scanner(X, basis, threads)
    whitened = np.where(np.isnan(Y), np.nan, whitener(fill_nan_with_zero(Y)))
    return rank_normalize_unless_strong_effect(
        compute_residuals(whitened, scanner.basis)[0], scanner
    )[1]


def _compute_minor_dosages(X: FloatArray, flipped: BoolArray, basis: FloatArray) -> FloatArray:
    return project_out(np.where(flipped[:, None], 2.0 - X, X), basis)


def _is_major_allele_counted(X: FloatArray) -> BoolArray:
    """Return, per SNP, whether the input counts the major allele.

    At frequency 0.5 the major allele is that of the first homozygote. The effect-size prior has a
    sign, so the choice must not depend on the input's allele coding.
    """
    excess = X.mean(axis=1) - 1
    first = X[np.arange(len(X)), (abs(X - 1) > 0.5).argmax(axis=1)]
    return np.where(abs(excess) > 1e-9, excess > 0, first > 1)
