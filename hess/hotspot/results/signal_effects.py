"""Each signal's effects by condition under the mixture likelihood, given that it exists."""

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, IntArray, split_blocks
from hess.hotspot.mixture.likelihood import Likelihood
from hess.hotspot.mixture.priors import MIN_HOTSPOT_LINKS, SIGNAL_CLASSES
from hess.hotspot.problem import Problem
from hess.hotspot.results.effect_sampler import EffectSampler
from hess.study.study import Study
from hess.study.subset import take_predictors
from hess.summaries.fdr import MIN_CALLED_PROBABILITY
from hess.summaries.signals.loci import SignalLoci
from hess.summaries.signals.tables import SignalEffects

MIN_SQUARED_NORM = 1e-6  # of a projected predictor, whose norm is typically 1
SIGNALS_PER_BLOCK = 256


def select_fixed_signals(loci: SignalLoci, max_size: int) -> IntArray:
    """Return the called and the other probable signals, at most `max_size` for a response."""
    is_fixed = loci.signal_calls.called | (loci.signals.probability >= MIN_CALLED_PROBABILITY)
    return np.flatnonzero(is_fixed & (loci.signals.number <= max_size))


def _assign_weight_rows(loci: SignalLoci, fixed: IntArray) -> IntArray:
    """Return each signal's class, or for a hotspot's signal a row after those of the classes."""
    is_cis, locus = loci.signal_is_cis[fixed], loci.signal_locus[fixed]
    is_hotspot = np.bincount(locus, ~is_cis) >= MIN_HOTSPOT_LINKS
    hotspot_rows = len(SIGNAL_CLASSES) + is_hotspot.cumsum() - 1
    trans_rows = np.where(is_hotspot, hotspot_rows, SIGNAL_CLASSES.index("background"))
    return np.where(is_cis, SIGNAL_CLASSES.index("cis"), trans_rows[locus]).astype(np.intc)


def _project_rows(likelihood: Likelihood, indices: IntArray, rows: FloatArray) -> FloatArray:
    """Apply to `rows`, (..., samples), the projections that `indices` give for them."""
    projected = np.empty(rows.shape)
    for index in np.unique(indices):
        projected[indices == index] = likelihood.projections[index].apply(rows[indices == index])
    return projected


def _compute_input_slopes(study: Study, likelihood: Likelihood, response: IntArray) -> FloatArray:
    """Return the slope of the input on the analysed values, by response and condition.

    It is exact for a linear transformation, and the mean derivative for rank normalisation.
    """
    analysed = likelihood.Y[response, :, : len(study.samples)].astype(float)
    is_observed = ~np.isnan(analysed)
    analysed[~is_observed] = 0
    raw = np.where(is_observed, study.Y[response], 0).astype(float)
    raw -= raw.sum(axis=2, keepdims=True) / is_observed.sum(axis=2, keepdims=True).clip(1)
    raw = _project_rows(likelihood, likelihood.projection_indices[response], raw * is_observed)
    return np.vecdot(raw, analysed) / np.vecdot(analysed, analysed).clip(1e-300)


def _flag_estimable(
    study: Study, likelihood: Likelihood, response: IntArray, lead: IntArray
) -> BoolArray:
    """Return whether each lead varies among its response's samples, and beyond the covariates."""
    leads, lead_index = np.unique(lead, return_inverse=True)
    x = np.asarray(study.X[leads], float) - likelihood.genotype_means[leads, None]
    x *= likelihood.genotype_multipliers[leads, None]
    # Projections of one condition differ only in a polygenic shrinkage, which zeroes nothing.
    indices = np.tile(likelihood.projection_indices[response[0]], (len(x), 1))
    rows = _project_rows(
        likelihood, indices, np.broadcast_to(x[:, None], (*indices.shape, x.shape[1]))
    )
    is_observed = ~np.isnan(likelihood.Y[response, :, : x.shape[1]])
    powers = np.stack([np.ones_like(x), x, x**2], axis=2)[lead_index]
    count, total, squares = np.moveaxis(is_observed @ powers, 2, 0)
    variation = np.minimum(squares - total**2 / count.clip(1), np.vecdot(rows, rows)[lead_index])
    return variation > MIN_SQUARED_NORM


def _compute_unit_factors(
    study: Study, likelihood: Likelihood, response: IntArray, lead: IntArray
) -> FloatArray:
    """Return what converts each effect to the input's units; NaN where it is not estimable."""
    responses, index = np.unique(response, return_inverse=True)
    factors = _compute_input_slopes(study, likelihood, responses)[index]
    factors *= likelihood.genotype_multipliers[lead, None]
    return np.where(_flag_estimable(study, likelihood, response, lead), factors, np.nan)


def estimate_signal_effects(
    problem: Problem,
    loci: SignalLoci,
    class_weights: FloatArray,
    threads: int = 1,
    responses: IntArray | None = None,
) -> SignalEffects:
    """Estimate those of the called signals, jointly with every other probable signal.

    Given `responses`, only theirs are estimated, and have the same values as without it.
    """
    setup, study, signals = problem.mixture, problem.study, loci.signals
    assert setup is not None
    fixed = select_fixed_signals(loci, setup.max_size)
    is_requested = np.isin(
        signals.response[fixed], signals.response if responses is None else responses
    )
    mean, sd, wrong_sign = np.full((3, len(signals), len(study.conditions)), np.nan)
    if is_requested.any():
        leads, lead = np.unique(signals.lead[fixed], return_inverse=True)
        study = take_predictors(
            study, leads
        )  # the likelihood copies the genotypes that it is given
        likelihood, response = (
            setup.build_likelihood(study, problem.design),
            signals.response[fixed],
        )
        sampler = EffectSampler(
            likelihood, response, lead, _assign_weight_rows(loci, fixed), threads
        )
        weights = sampler.sample_weights(class_weights, setup.priors.hyperprior.concentration)
        effects = sampler.sample_effects(weights, is_requested)
        fixed, response, lead = fixed[is_requested], response[is_requested], lead[is_requested]
        factors = np.concatenate(
            [
                _compute_unit_factors(study, likelihood, response[block], lead[block])
                for block in split_blocks(len(fixed), SIGNALS_PER_BLOCK)
            ]
        )
        mean[fixed], sd[fixed] = effects.mean * factors, effects.sd * abs(factors)
        wrong_sign[fixed] = np.where(np.isnan(factors), np.nan, effects.wrong_sign)
    return SignalEffects(mean, sd, wrong_sign)
