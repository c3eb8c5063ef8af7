"""Each response's proposal distributions: where its signals probably are."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hess.core.arrays import FloatArray, IntArray
from hess.core.records import stored_as

MAX_ENTRIES = 256
MAX_MATCHINGS = 8
CERTAIN_BAYES_FACTOR = 1e30


@stored_as(
    reference="reference",
    linkage_reach="linkage_reach",
    group_offsets="group_offsets",
    starts="starts",
    stops="stops",
    step_counts="step_counts",
    bayes_factor_sums="bayes_factor_sums",
    entry_offsets="entry_offsets",
    entry_predictors="entry_predictors",
    entry_cumulative="entry_cumulative",
    candidate_predictors="candidate_predictors",
    candidate_evidence="candidate_evidence",
)
@dataclass(frozen=True)
class Proposals:
    """The `ProposalGroup`s of all responses. They affect the mixing, never the posterior."""

    reference: dict[str, Any]  # the signals that the search found, as `SignalTable.save` gives them
    linkage_reach: int  # predictors that strong LD spans
    group_offsets: IntArray  # response k has the groups from offsets[k] to offsets[k + 1]
    starts: IntArray
    stops: IntArray
    step_counts: FloatArray
    bayes_factor_sums: FloatArray
    entry_offsets: IntArray  # by group
    entry_predictors: IntArray
    entry_cumulative: FloatArray
    candidate_predictors: IntArray  # where whole hotspots are proposed
    candidate_evidence: IntArray  # (candidates, responses): encoded Bayes factors; 0 if cis

    @property
    def active_step_count(self) -> float:
        """About how many steps of a sweep evaluate a likelihood."""
        return float(self.step_counts[self.bayes_factor_sums >= CERTAIN_BAYES_FACTOR / 2].sum())

    @property
    def matching_count(self) -> int:
        """Rounds of the pair move in a sweep. Its cost grows with the trans signals."""
        sums, response_count = self.bayes_factor_sums, len(self.group_offsets) - 1
        trans_count = ((sums >= CERTAIN_BAYES_FACTOR / 2) & np.isfinite(sums)).sum()
        return int(np.clip((1000 + 2 * response_count) / (trans_count + 1), 1, MAX_MATCHINGS))


@dataclass(frozen=True)
class ProposalGroup:
    """An interval of predictors in genome order, and a list of its probable ones."""

    start: int
    stop: int
    step_count: float  # the mean in each sweep
    bayes_factor_sum: float  # sets the birth rate; infinite for the cis range
    predictors: IntArray  # ascending
    weights: FloatArray
    is_peak: bool = False  # a trans region, rather than the cis range or the whole genome


def select_entries(weights: FloatArray, max_count: int = MAX_ENTRIES) -> IntArray:
    """Return, ascending, the indices of the weights that uniform proposals would neglect."""
    indices = np.flatnonzero(weights * len(weights) > 0.1 * weights.sum())
    if len(indices) > max_count:
        indices = np.sort(indices[np.argpartition(weights[indices], -max_count)[-max_count:]])
    return indices


def pack_proposals(
    groups_by_response: list[list[ProposalGroup]],
    reference: dict[str, Any],
    linkage_reach: int,
    candidates: tuple[IntArray, IntArray] | None = None,
) -> Proposals:
    groups = [group for response_groups in groups_by_response for group in response_groups]
    cumulative = [group.weights.cumsum() for group in groups if len(group.weights)]
    return Proposals(
        reference,
        linkage_reach,
        np.cumsum([0, *map(len, groups_by_response)]),
        np.array([group.start for group in groups], np.intc),
        np.array([group.stop for group in groups], np.intc),
        np.array([group.step_count for group in groups], np.float32),
        np.array([group.bayes_factor_sum for group in groups], np.float32),
        np.cumsum([0, *(len(group.predictors) for group in groups)]),
        np.concatenate(
            [np.empty(0, np.intc), *(group.predictors for group in groups)], dtype=np.intc
        ),
        np.concatenate([np.empty(0), *(sums / sums[-1] for sums in cumulative)], dtype=np.float32),
        *(candidates or (np.empty(0, np.intc), np.empty((0, len(groups_by_response)), np.uint8))),
    )
