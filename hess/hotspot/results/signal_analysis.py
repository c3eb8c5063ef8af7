"""The analysis of a run of the mixture likelihood, whose findings are signals."""

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from hess.core.arrays import BoolArray, IntArray
from hess.hotspot.problem import Problem
from hess.hotspot.results.analysis import Analysis
from hess.hotspot.results.effects import Effects
from hess.hotspot.results.posterior import Posterior
from hess.hotspot.results.signal_effects import estimate_signal_effects
from hess.mcmc.samples import Samples
from hess.runtime.resources import get_core_limit
from hess.summaries.options import SummaryOptions
from hess.summaries.signals.loci import SignalLoci
from hess.summaries.signals.tables import MAX_ACTIVE_LFSR, SignalTables
from hess.summaries.warnings import get_unresolved_warnings


class SignalAnalysis(Analysis):
    loci: SignalLoci

    @cached_property
    def signal_tables(self) -> SignalTables:
        problem, means = self.posterior.problem, self.posterior.samples.means
        assert problem.mixture is not None
        threads = self.associations.options.threads or get_core_limit()
        effects = estimate_signal_effects(
            problem, self.loci, means["mixture_weights"], threads, self.effect_responses
        )
        return SignalTables(self.loci, effects, problem.mixture.priors.has_trans_pairs)

    def estimate_effects(self, pairs: IntArray) -> Effects:
        """A pair has its signal's effects, times the slope of the lead on its own predictor."""
        pairs, signals, effects = np.unique(pairs), self.loci.signals, self.signal_tables.effects
        signal = signals.signal_of_pair[pairs]
        predictor, slope = self.associations.predictor[pairs], np.ones((len(pairs), 1))
        is_proxy = predictor != np.append(signals.lead, -1)[signal]
        is_proxy &= signal >= 0
        x = self.study.X[predictor[is_proxy]].astype(float)
        x -= x.mean(axis=1, keepdims=True)
        lead = self.study.X[signals.lead[signal[is_proxy]]]
        slope[is_proxy, 0] = np.vecdot(x, lead) / np.vecdot(x, x)
        mean, sd, wrong_sign = (
            np.pad(values, ((0, 1), (0, 0)), constant_values=np.nan)[signal]
            for values in (effects.mean, effects.sd, effects.wrong_sign)
        )
        counts = (~np.isnan(self.study.Y)).sum(axis=2)[self.associations.response[pairs]]
        return Effects(
            pairs, mean * slope, sd * abs(slope), wrong_sign, np.where(counts, counts, np.nan)
        )

    def flag_active_conditions(self, links: IntArray) -> BoolArray:
        return self.signal_tables.lfsr[self.loci.link_signal[links]] <= MAX_ACTIVE_LFSR

    def _build_locus_columns(self) -> dict[str, Any]:
        return super()._build_locus_columns() | self.signal_tables.count_trans_by_condition()

    def build_tables(self) -> dict[str, pl.DataFrame]:
        return self._mark_mediated_links(self.signal_tables.build_tables()) | super().build_tables()

    def collect_facts(self) -> dict[str, Any]:
        return super().collect_facts() | self.signal_tables.collect_facts()

    def collect_warnings(self) -> list[str]:
        return super().collect_warnings() + get_unresolved_warnings(
            self.posterior.samples, self.study.responses.names
        )


def analyze_samples(
    problem: Problem, samples: Samples, options: SummaryOptions | None = None
) -> SignalAnalysis:
    """Analyse a fit of the mixture likelihood that has no run file."""
    return SignalAnalysis(Posterior.from_samples(problem, samples), options or SummaryOptions())
