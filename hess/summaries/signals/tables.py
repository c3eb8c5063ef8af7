"""The tables and counts by signal and by response."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from hess.core.arrays import BoolArray, FloatArray, IntArray
from hess.summaries.fdr import make_calls_by_class
from hess.summaries.genome import has_position
from hess.summaries.signals.loci import SignalLoci

MAX_ACTIVE_LFSR = 0.05


@dataclass(frozen=True)
class SignalEffects:
    """Arrays are (signals, conditions), given that the signal exists; NaN if not estimated."""

    mean: FloatArray  # per unit of the lead, in the input's units
    sd: FloatArray
    wrong_sign: FloatArray  # the probability that the effect is zero or has the other sign


class SignalTables:
    """Each `build_*_table` method gives one file. Signal indices refer to `loci.signals`."""

    def __init__(self, loci: SignalLoci, effects: SignalEffects, has_trans_pairs: bool) -> None:
        self.loci, self.effects, self.has_trans_pairs = loci, effects, has_trans_pairs
        self.signals, self.calls = loci.signals, loci.signal_calls
        self.associations = loci.associations
        self.study, self.labels = self.associations.study, self.associations.labels

    @cached_property
    def lfsr(self) -> FloatArray:
        """(signals, conditions). A signal that does not exist has no effect of either sign."""
        lfsr = 1 - self.signals.probability[:, None] * (1 - self.effects.wrong_sign)
        return lfsr.round(7)  # so that a written 0.05 is active

    @cached_property
    def is_cis_called(self) -> BoolArray:
        """By response: its probability of any cis signal is called, or one of those signals is."""
        probability, options = self.signals.response_probabilities[:, 0], self.associations.options
        one_class = np.ones(len(probability), bool)
        called = make_calls_by_class(probability, one_class, options.bfdr, options.threshold).called
        called[self.signals.response[self.calls.called & self.loci.signal_is_cis]] = True
        return called

    def _build_key_columns(self, signals: IntArray) -> dict[str, Any]:
        return {
            "response": self.labels.responses["response"].gather(self.signals.response[signals]),
            "signal": self.signals.number[signals],
        }

    def build_signal_table(self) -> pl.DataFrame:
        signals, labels = self.signals, self.labels
        rows = np.flatnonzero(
            (signals.probability >= self.associations.options.min_mppi) | self.calls.called
        )
        response, lead = signals.response[rows], signals.lead[rows]
        leads = labels.predictors[lead]
        names, sizes = labels.format_sets(signals.credible_sets.take(rows))
        locus_leads = self.loci.leads[self.loci.signal_locus[rows]]
        return pl.DataFrame(
            {
                **self._build_key_columns(rows),
                "link": labels.classify_links(response, lead, self.loci.signal_is_cis[rows]),
                "probability": signals.probability[rows],
                "called": self.calls.called[rows],
                "lead_predictor": leads["predictor"],
                "credible_set": names,
                "purity": signals.purity[rows],
                "locus": labels.predictors["predictor"].gather(locus_leads),
                "bfdr": self.calls.entry_bfdr[rows],
                "set_size": sizes,
                "lead_mppi": self.associations.mppi[signals.lead_pair[rows]],
                **leads.select("chrom", "pos", "aliases").to_dict(),
                "cross_mapped": self.associations.is_cross_mapped[signals.lead_pair[rows]],
            },
            nan_to_null=True,
        )

    def build_effect_table(self) -> pl.DataFrame:
        called, conditions = np.flatnonzero(self.calls.called), self.study.conditions
        rows = called.repeat(len(conditions))
        leads = self.labels.predictors[self.signals.lead[rows]]
        return pl.DataFrame(
            {
                **self._build_key_columns(rows),
                "condition": pl.Series(conditions.tolist() * len(called), dtype=pl.String),
                "effect": self.effects.mean[called].ravel(),
                "sd": self.effects.sd[called].ravel(),
                "lfsr": self.lfsr[called].ravel(),
                "lead_predictor": leads["predictor"],
                **leads.select("counted_allele", "other_allele").to_dict(),
            },
            nan_to_null=True,
        )

    def build_response_table(self) -> pl.DataFrame:
        signals, responses = self.signals, self.study.responses
        indices = np.arange(len(responses))
        cis, trans, overall = signals.response_probabilities.T
        is_known = has_position(responses) & self.labels.has_positions
        called = np.flatnonzero(self.calls.called)
        is_gene_call = self.is_cis_called[signals.response] & self.loci.signal_is_cis
        reported = np.append(called, np.flatnonzero(is_gene_call))
        with_calls, first = np.unique(signals.response[reported], return_index=True)
        lead = np.full(len(responses), len(self.study.predictors))
        lead[with_calls] = signals.lead[reported[first]]
        predictor_names = self.labels.predictors["predictor"].extend_constant(None, 1)
        unresolved = self.associations.samples.convergence.unresolved_responses
        return pl.DataFrame(
            {
                "response": self.labels.responses["response"],
                "name": pl.Series(responses.symbol.tolist(), dtype=pl.String).replace("", None),
                "cis_probability": np.where(is_known, cis, np.nan),
                "cis_called": self.is_cis_called,
                "trans_probability": np.where(is_known & self.has_trans_pairs, trans, np.nan),
                "n_signals": np.bincount(signals.response[called], minlength=len(responses)),
                "lead_predictor": predictor_names.gather(lead),
                "converged": ~np.isin(indices, unresolved),
                "probability": overall,
            },
            nan_to_null=True,
        )

    def count_trans_by_condition(self) -> dict[str, pl.Series]:
        """The `n_trans_in_CONDITION` columns, by locus; null without positions."""
        loci = self.loci
        links = loci.called[~loci.is_cis(loci.called)]
        is_active = self.lfsr[loci.link_signal[links]] <= MAX_ACTIVE_LFSR
        columns = {}
        for condition, mask in zip(self.study.conditions, is_active.T, strict=True):
            counts = pl.Series(np.bincount(loci.locus[links[mask]], minlength=len(loci.leads)))
            columns[f"n_trans_in_{condition}"] = (
                counts if self.labels.has_positions else counts.clear(len(counts))
            )
        return columns

    def build_tables(self) -> dict[str, pl.DataFrame]:
        return {
            "signals": self.build_signal_table(),
            "signal_effects": self.build_effect_table(),
            "responses": self.build_response_table(),
        }

    def collect_facts(self) -> dict[str, Any]:
        """Return the entries of summary.json."""
        called = self.calls.called
        cis_count = int((called & self.loci.signal_is_cis).sum())
        by_class = {
            "n_cis_signals": cis_count,
            "n_trans_signals": int(called.sum()) - cis_count,
            "n_cis_responses": int(self.is_cis_called.sum()),
        }
        unresolved = self.associations.samples.convergence.unresolved_responses
        return {
            "n_signals": int(called.sum()),
            **(by_class if self.labels.has_positions else dict.fromkeys(by_class)),
            "unresolved_responses": self.study.responses.names[unresolved].tolist(),
        }
