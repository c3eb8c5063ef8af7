"""Find the signals in a run's MPPIs and draws; `_partition.pyx` has the algorithm."""

from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np

from hess.core.arrays import FloatArray, IntArray
from hess.summaries.associations import (
    MPPI_DECIMALS,
    AssociationResults,
    compute_marginal_strength,
)
from hess.summaries.clumps import standardize_rows
from hess.summaries.credible_sets import LEVEL, MIN_SET_PROBABILITY
from hess.summaries.draws import Models
from hess.summaries.fdr import MIN_CALLED_PROBABILITY
from hess.summaries.signals._partition import Partitioner

MIN_PROBABILITY = 0.01
GENOTYPE_BLOCK_CELLS = 2**25


@dataclass(frozen=True)
class Signals:
    """Sorted by response, then by descending probability. Pairs index `samples.inclusion`."""

    response: IntArray
    lead_pair: IntArray
    lead: IntArray  # the predictor of `lead_pair`
    probability: FloatArray  # that it exists, with a predictor that has r^2 >= 0.5 with the lead
    credible_sets: Models  # of predictors, lead first; empty below MIN_SET_PROBABILITY
    set_probability: FloatArray  # that it exists, with a predictor in the credible set
    purity: FloatArray
    signal_of_pair: IntArray  # the signal with most of each pair's MPPI; -1 if none
    response_probabilities: FloatArray  # (responses, 3): of any cis, any other and any signal

    def __len__(self) -> int:
        return len(self.response)

    @property
    def number(self) -> IntArray:
        """From 1 within each response."""
        return 1 + np.arange(len(self)) - np.searchsorted(self.response, self.response)


def _partition_pairs(associations: AssociationResults) -> tuple[Partitioner, IntArray]:
    """Return the finished partitioner, and the pair at each of its indices."""
    study, gamma = associations.study, associations.samples.gamma
    chromosome = np.unique(study.predictors.chrom, return_inverse=True)[1].astype(np.intc)
    group = associations.response.astype(np.int64) * (chromosome.max() + 1)
    group += chromosome[associations.predictor]
    order = np.argsort(group, kind="stable")
    predictor, mppi = associations.predictor[order].astype(np.intc), associations.mppi[order]
    group = np.cumsum(np.diff(group[order], prepend=-1) > 0)
    is_relevant = np.bincount(group, mppi)[group] >= MIN_PROBABILITY
    offsets = np.searchsorted(associations.response, np.arange(len(study.responses) + 1))
    partitioner = Partitioner(
        offsets,
        predictor,
        chromosome[predictor],
        mppi,
        associations.pair_is_cis[order],
        gamma.offsets.astype(np.int64),
        len(study.predictors),
        LEVEL,
        MIN_SET_PROBABILITY,
    )
    # Genotypes are standardised for one block of responses at a time, which bounds their memory.
    max_rows = GENOTYPE_BLOCK_CELLS // len(study.samples)
    block = np.append(0, is_relevant.cumsum())[offsets[:-1]] // max_rows
    block *= len(study.predictors) > max_rows
    for start, stop in pairwise([*np.unique(block, return_index=True)[1], len(block)]):
        pairs = slice(offsets[start], offsets[stop])
        rows = np.full(offsets[stop] - offsets[start], -1, np.intc)
        used, rows[is_relevant[pairs]] = np.unique(
            predictor[pairs][is_relevant[pairs]], return_inverse=True
        )
        X = standardize_rows(study.X[used])
        partitioner.partition_responses(gamma.pairs, start, stop, X, rows)
    return partitioner, order


def find_signals(associations: AssociationResults) -> Signals:
    """Return the signals with at least MIN_PROBABILITY."""
    partitioner, order = _partition_pairs(associations)
    records = partitioner.signals
    lead_pair = order[np.array([record[0] for record in records], int)]
    probability, set_probability, purity = (
        np.array([record[1:4] for record in records]).reshape(-1, 3).round(MPPI_DECIMALS).T
    )
    members = order[np.fromiter(chain.from_iterable(record[4] for record in records), int)]
    sets = Models(
        np.array([len(record[4]) for record in records], int), associations.predictor[members]
    )
    response, lead = associations.response[lead_pair], associations.predictor[lead_pair]
    # A marginal test orders the signals of a response that are equally certain.
    strength, is_probable = np.zeros(len(lead)), probability >= MIN_CALLED_PROBABILITY
    strength[is_probable] = compute_marginal_strength(
        associations.study, response[is_probable], lead[is_probable]
    )
    kept = np.lexsort((-strength, -probability, response))
    kept = kept[probability[kept] >= MIN_PROBABILITY]
    new_index = np.full(len(records) + 1, -1)
    new_index[kept] = np.arange(len(kept))
    signal_of_pair = np.empty(len(order), int)
    signal_of_pair[order] = new_index[partitioner.signal_of_pair]
    return Signals(
        response[kept],
        lead_pair[kept],
        lead[kept],
        probability[kept],
        sets.take(kept),
        set_probability[kept],
        purity[kept],
        signal_of_pair,
        partitioner.class_probabilities.round(MPPI_DECIMALS),
    )
