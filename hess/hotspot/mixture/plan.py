"""How long the mixture model's chains run, and how their draws are labelled."""

import math

import numpy as np

from hess.core.arrays import StringArray
from hess.hotspot.mixture.genome import group_linked_predictors, sort_by_position
from hess.hotspot.mixture.likelihood import SHARED_PATTERNS, count_patterns
from hess.hotspot.mixture.preparation import MixtureSetup
from hess.hotspot.mixture.priors import SIGNAL_CLASSES
from hess.hotspot.mixture.sampler.chain import TRACED_HOTSPOTS
from hess.mcmc.fit import SamplingPlan
from hess.study.study import Study

CHUNK_NANOSECONDS = 3e8  # of one chain between chances to stop, before efforts and weak signals
TARGET_RMS_MCSE, TARGET_MAX_MCSE = 0.013, 0.08  # two seeds then differ by less than 0.02
MAX_UNRESOLVED_FRACTION = 0.02
# Thousands of signals fix a rate so precisely that chains can differ by many of its SDs, and yet
# by too little to move a probability. With this floor, R-hat accepts differences of about 3%.
MIN_RELATIVE_SD = 0.1


def _list_axes(study: Study, setup: MixtureSetup) -> dict[str, dict[str, StringArray]]:
    patterns = [*SHARED_PATTERNS, *(f"only_{name}" for name in study.conditions)]
    weights = patterns[: count_patterns(len(study.conditions))]
    weights += [
        f"scale_{n}" for n in range(1, setup.priors.weight_shapes.shape[1] - len(weights) + 1)
    ]
    ranks = {"rank": np.arange(1, TRACED_HOTSPOTS + 1).astype(str)}
    return {
        "omega": {"response": study.responses.names},
        "rho": {"predictor": study.predictors.names},
        "hotspot_predictor": ranks,
        "hotspot_rho": ranks,
        "cis_rates": {
            "distance_bin": np.arange(1, setup.priors.cis_starts.shape[1] + 1).astype(str)
        },
        "mixture_weights": {"signal_class": np.array(SIGNAL_CLASSES), "weight": np.array(weights)},
    }


def count_max_draws(response_count: int) -> int:
    return 256 if response_count < 50_000 else 128


def choose_mixture_plan(study: Study, setup: MixtureSetup) -> SamplingPlan:
    response_count, condition_count, sample_count = study.Y.shape
    rank = setup.covariance.ranks.mean()
    step_nanoseconds = (
        500 + sample_count * condition_count * (1 + rank * (1 + condition_count / 8)) / 2
    )
    sweep_nanoseconds = (
        100 * response_count + 3 * setup.proposals.active_step_count * step_nanoseconds
    )
    # A few responses are swept in no time, and give too few MPPIs to estimate their error well.
    stretch = min(math.ceil(50 / response_count), 8)
    return SamplingPlan(
        response_count,
        len(study.predictors),
        chunk_sweeps=next(
            count
            for count in (25, 10, 5, 1)
            if count == 1 or count * sweep_nanoseconds < CHUNK_NANOSECONDS
        ),
        burn_in=stretch * 100,
        min_sweeps=stretch * 150,
        relaxed_mcse_after_sweeps=stretch * 800,
        relaxed_mcse_after_pair_sweeps=5e6,
        monitored=("cis_rate", "trans_rate"),
        target_rms_mcse=TARGET_RMS_MCSE,
        target_max_mcse=TARGET_MAX_MCSE,
        axes=_list_axes(study, setup),
        max_draws=count_max_draws(response_count),
        predictor_regions=group_linked_predictors(
            study, sort_by_position(study.predictors), setup.proposals.linkage_reach
        ),
        min_relative_sd=MIN_RELATIVE_SD,
        adapts_efforts=True,
        max_unresolved_fraction=MAX_UNRESOLVED_FRACTION,
    )
