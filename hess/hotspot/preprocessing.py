"""Build the HESS design from a study: filter, transform, adjust, scale, and estimate h."""

from typing import TypeVar

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, IntArray
from hess.hotspot.design import Design
from hess.hotspot.mixture.preparation import prepare_mixture
from hess.hotspot.priors import resolve_priors
from hess.hotspot.problem import Problem
from hess.preprocessing import quality_control
from hess.preprocessing.adjustment import adjust_responses, build_condition_adjustments
from hess.preprocessing.candidates import CandidateScanner
from hess.preprocessing.distributions import MIN_TIED_FRACTION, apply_log_transform, break_ties
from hess.preprocessing.hidden_factors.driver import find_hidden_factors
from hess.preprocessing.hidden_factors.records import HiddenFactor
from hess.preprocessing.polygenic import PolygenicTerm, fit_polygenic_term
from hess.preprocessing.rank_normalization import rank_normalize_unless_strong_effect
from hess.preprocessing.relatedness import estimate_relatedness
from hess.preprocessing.sex import add_sex_covariate
from hess.spec.hotspot import Prior, Residual
from hess.stats.linear import compute_nanmedian, extend_basis
from hess.stats.stepwise import select_stepwise
from hess.study.covariates import check_sex
from hess.study.study import Study

Setting = TypeVar("Setting")


def _resolve_setting(value: Setting | None, default: Setting) -> Setting:
    return default if value is None else value


def _rank_normalize_conditions(
    study: Study, Y: FloatArray, basis: FloatArray, threads: int, *, scans_genome: bool
) -> BoolArray:
    """Rank-normalise `Y` in place; return the mask of the transformed columns."""
    ranked = np.zeros(Y.shape[:2], bool)
    for adjustment in build_condition_adjustments(study, basis):
        rows = Y[:, adjustment.condition].compress(adjustment.samples, axis=1)
        scanner = (
            adjustment.create_scanner(study, threads)
            if scans_genome
            else CandidateScanner(study, adjustment.basis, adjustment.samples, threads)
        )
        rows, ranked[:, adjustment.condition] = rank_normalize_unless_strong_effect(rows, scanner)
        adjustment.assign_rows(Y, rows)
    present = ~np.isnan(Y).all(axis=2)
    message = "Rank-normalised the responses"
    if n_untransformed := (present & ~ranked).sum():
        message += (
            f", except {n_untransformed:,} of {present.sum():,} columns "
            "with a strong genetic effect"
        )
    study.processing_log.add_entry(message)
    return ranked & present


def _transform_responses(
    study: Study, prior: Prior, basis: FloatArray, threads: int
) -> tuple[FloatArray, IntArray, BoolArray]:
    """Return the residuals on the covariates, their df, and the mask of rank-normalised columns."""
    Y, is_tied = study.Y, np.zeros(study.Y.shape[:2], bool)
    if not _resolve_setting(prior.rank_normalise, prior.preset == "adaptive"):
        return *adjust_responses(study, Y, basis), is_tied
    if prior.uses_mixture:
        Y, is_tied = break_ties(study)
        study.processing_log.add_counted_entry(
            "Broke ties at random in {n} response{s} with one value, such as zero, in at least "
            f"{MIN_TIED_FRACTION:.0%} of a condition's samples",
            study.responses.names[is_tied.any(axis=1)],
        )
    Y, df = adjust_responses(study, Y, basis)
    ranked = _rank_normalize_conditions(
        study, Y, basis, threads, scans_genome=not prior.uses_mixture
    )
    return Y, df, ranked | is_tied


def _estimate_residual_scale(
    study: Study, Y: FloatArray, df: IntArray, basis: FloatArray, levels: Residual, threads: int
) -> FloatArray:
    variance = np.full(df.shape, np.nan)
    for adjustment in build_condition_adjustments(study, basis):
        present = df[:, adjustment.condition] > 0
        rows = Y[present, adjustment.condition].compress(adjustment.samples, axis=1)
        scanner = adjustment.create_scanner(study, threads)
        variance[present, adjustment.condition] = select_stepwise(
            rows, df[present, adjustment.condition], scanner, levels.entry_p, levels.removal_p
        ).variance
    return compute_nanmedian(variance, axis=1)[:, 0]


def _find_kinship_loadings(study: Study, prior: Prior, basis: FloatArray) -> FloatArray:
    """Return the low-rank kinship, which has no rows if there is to be no polygenic term."""
    if not prior.uses_mixture or prior.kinship == "none":
        return basis[:0]
    if study.kinship_loadings is not None:
        return study.kinship_loadings
    return estimate_relatedness(study, basis)


def _log_polygenic_term(study: Study, term: PolygenicTerm | None) -> None:
    if term is not None:
        source = "The genotypes show" if study.kinship_loadings is None else "data.kinship shows"
        fraction = term.compute_variance_fractions()[~np.isnan(study.Y).all(axis=2)].mean()
        study.processing_log.add_entry(
            f"{source} relatedness or ancestry. A polygenic term of rank {len(term.loadings)} "
            f"takes {fraction:.0%} of a response's residual variance, on average"
        )


def prepare_design(study: Study, prior: Prior, threads: int = 1) -> tuple[Study, Design]:
    """Return the filtered study, still in the input's units, and its design.

    Each step is recorded in the processing log. The result does not depend on `threads`.
    """
    adaptive = prior.preset == "adaptive"
    if prior.uses_mixture:
        study = apply_log_transform(study) if prior.log_transform is not False else study
        study = add_sex_covariate(study)
    else:
        check_sex(study)
    study, basis = quality_control.apply_quality_control(
        study,
        drop_outliers=_resolve_setting(prior.drop_outliers, adaptive),
        min_allele_count=_resolve_setting(prior.min_allele_count, None if adaptive else 0),
    )

    Y, df, ranked = _transform_responses(study, prior, basis, threads)
    kinship_loadings = _find_kinship_loadings(study, prior, basis)

    factors = basis[:0]
    removed: list[HiddenFactor] = []
    mediated = None
    if requested := _resolve_setting(prior.hidden_factors, "auto" if adaptive else 0):
        count = requested if isinstance(requested, int) else None
        found = find_hidden_factors(study, Y, basis, count, kinship_loadings)
        study, factors, removed = found.study, found.shared_factors, found.records
        mediated = found.mediated
    if removed:
        basis = extend_basis(basis, factors)
        unfiltered, study = study, quality_control.drop_unusable_columns(study, basis)
        kept = np.ix_(
            np.isin(unfiltered.responses.names, study.responses.names),
            np.isin(unfiltered.conditions, study.conditions),
        )
        study = quality_control.drop_explained_predictors(study, basis)
        Y, df = adjust_responses(study, np.where(np.isnan(study.Y), np.nan, Y[kept]), basis)
        ranked = ranked[kept] & (df > 0)
        mediated = mediated and mediated.select(unfiltered, study)

    if prior.residual.scale is not None:
        scale = np.full(len(Y), prior.residual.scale)
    else:
        if adaptive:
            Y /= np.sqrt(np.nansum(Y**2, axis=2) / np.maximum(df, 1))[..., None]
        if prior.uses_mixture:  # its own search estimates the residual variances
            scale = np.ones(len(Y))
        else:
            scale = _estimate_residual_scale(study, Y, df, basis, prior.residual, threads)
    polygenic = fit_polygenic_term(study, Y, basis, kinship_loadings, threads)
    _log_polygenic_term(study, polygenic)
    return study, Design(basis, Y, scale, ranked, factors, removed, polygenic, mediated)


def build_problem(
    study: Study, prior: Prior, threads: int = 1, *, cis_only: bool = False
) -> Problem:
    study, design = prepare_design(study, prior, threads)
    priors = resolve_priors(prior, design, len(study.predictors))
    if not prior.uses_mixture:
        return Problem(study, design, priors)
    mixture = prepare_mixture(
        study,
        design,
        cis_window=prior.cis_window if isinstance(prior.cis_window, float) else None,
        cis_only=cis_only,
        max_size=priors.max_model_size,
        threads=threads,
    )
    return Problem(study, design, priors, mixture)


def rebuild_problem(original: Problem, study: Study, prior: Prior, threads: int = 1) -> Problem:
    """Build the problem of other data with the likelihood, cis window and pairs of `original`.

    `prior` alone cannot tell: a stored spec may predate the present default.
    """
    if original.mixture is None:
        return build_problem(study, prior.model_copy(update={"effects": "g_prior"}), threads)
    priors = original.mixture.priors
    prior = prior.model_copy(update={"effects": "mixture", "cis_window": priors.cis_window})
    return build_problem(study, prior, threads, cis_only=not priors.has_trans_pairs)
