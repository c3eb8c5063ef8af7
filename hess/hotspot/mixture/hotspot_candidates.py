"""Choose the predictors at which the sampler proposes whole hotspots."""

import numpy as np

from hess.core.arrays import IntArray
from hess.hotspot.mixture.proposals import ProposalGroup

MAX_CANDIDATES = 96
CANDIDATES_PER_SEGMENT = 3
TYPICAL_LINK_COUNT = 8
TYPICAL_ISOLATED_SIGNALS = 0.1  # of a response


def choose_hotspot_candidates(
    groups_by_response: list[list[ProposalGroup]], predictor_count: int, linkage_reach: int
) -> IntArray:
    """Return, ascending, the predictors where the proposals' evidence most favours a hotspot."""
    groups = [
        group
        for response_groups in groups_by_response
        for group in response_groups
        # That leaves out the cis range and the whole genome, which repeats the other groups.
        if group.is_peak and len(group.predictors)
    ]
    if not groups:
        return np.empty(0, np.intc)
    predictors, inverse = np.unique(
        np.concatenate([group.predictors for group in groups]), return_inverse=True
    )
    bayes_factors = np.concatenate(
        [group.weights * (group.bayes_factor_sum / group.weights.sum()) for group in groups]
    )
    excess = TYPICAL_LINK_COUNT / len(groups_by_response)
    background = TYPICAL_ISOLATED_SIGNALS / predictor_count
    scores = np.bincount(inverse, np.log1p(excess / (1 / bayes_factors + background)))
    segments = predictors // linkage_reach
    order = np.lexsort((-scores, segments))
    rank_in_segment = np.arange(len(order)) - np.searchsorted(segments[order], segments[order])
    eligible = order[rank_in_segment < CANDIDATES_PER_SEGMENT]
    best = eligible[np.argsort(-scores[eligible], kind="stable")[:MAX_CANDIDATES]]
    return np.sort(predictors[best]).astype(np.intc)
