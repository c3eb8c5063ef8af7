"""Discount links at loci that may be chance correlations with a hidden factor.

A fit imports this module, so it must not import Polars.
"""

from dataclasses import replace

from hess.mcmc.fit import SamplingPlan
from hess.mcmc.reweighting import reweight_pairs
from hess.mcmc.samples import Samples
from hess.preprocessing.hidden_factors.links import compute_link_weights
from hess.preprocessing.hidden_factors.records import MediatedEffects
from hess.study.study import Study


def add_factor_uncertainty(
    plan: SamplingPlan, mediated: MediatedEffects | None, study: Study
) -> SamplingPlan:
    """Make a fit's results allow for loci that may be chance correlations with a factor."""
    if mediated is None:
        return plan

    def adjust_samples(samples: Samples) -> Samples:
        inclusion = samples.inclusion
        weights = compute_link_weights(mediated, study.X, inclusion.response, inclusion.predictor)
        return reweight_pairs(samples, weights, len(study.predictors))

    return replace(plan, adjust_samples=adjust_samples)
