"""Loci whose links are signals, so that the tables by locus and by signal count alike."""

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, IntArray
from hess.summaries.associations import AssociationResults
from hess.summaries.clumps import Clumps, clump_predictors
from hess.summaries.fdr import make_calls_by_class
from hess.summaries.loci import MIN_LEAD_EVIDENCE, Links, Loci
from hess.summaries.signals.merging import merge_split_hotspots
from hess.summaries.signals.partition import Signals, find_signals

MAX_EXHAUSTIVE_PREDICTORS = 50_000  # above this, a locus lists only predictors with some evidence
MIN_MEMBER_EVIDENCE = 0.001


def _clump_around_signals(associations: AssociationResults, signals: Signals) -> Clumps:
    evidence = associations.expected_responses.copy()
    evidence[signals.lead] = evidence[signals.lead].clip(MIN_LEAD_EVIDENCE)
    is_eligible = (evidence >= MIN_MEMBER_EVIDENCE) | (len(evidence) <= MAX_EXHAUSTIVE_PREDICTORS)
    return clump_predictors(
        associations.study, evidence, MIN_LEAD_EVIDENCE, associations.options.locus_r2, is_eligible
    )


class SignalLoci(Loci):
    """A link is a response's most probable signal in a locus. Hotspots are whole loci."""

    def __init__(self, associations: AssociationResults, adjusted_Y: FloatArray) -> None:
        """`adjusted_Y` holds the responses as they were analysed."""
        study, options = associations.study, associations.options
        self.signals = signals = find_signals(associations)
        self.signal_is_cis: BoolArray = associations.pair_is_cis[signals.lead_pair]
        self.signal_calls = make_calls_by_class(
            signals.probability * ~associations.is_cross_mapped[signals.lead_pair],
            self.signal_is_cis,
            options.bfdr,
            options.threshold,
        )
        is_trans_call = self.signal_calls.called & ~self.signal_is_cis
        clumps = merge_split_hotspots(
            _clump_around_signals(associations, signals),
            study,
            adjusted_Y,
            signals.response[is_trans_call],
            signals.lead[is_trans_call],
        )
        self.signal_locus: IntArray = clumps.locus_of[signals.lead]
        keys = signals.response.astype(np.int64) * len(clumps.leads) + self.signal_locus
        called_first = np.argsort(~self.signal_calls.called, kind="stable")
        self.link_signal = chosen = called_first[
            np.unique(keys[called_first], return_index=True)[1]
        ]
        links = Links(
            signals.lead_pair[chosen],
            signals.probability[chosen],
            self.signal_calls.take(chosen),
            signals.credible_sets.take(chosen),
            signals.set_probability[chosen],
            signals.purity[chosen],
        )
        super().__init__(associations, clumps, links)

    def _flag_hotspot_predictors(self) -> BoolArray:
        return self.scatter_to_leads(self.is_hotspot)

    def is_cis(self, links: IntArray) -> BoolArray:
        return self.signal_is_cis[self.link_signal[links]]
