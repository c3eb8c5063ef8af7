"""What every Bayesian model reports: MPPIs, called associations and hotspots."""

from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from hess.core.arrays import BoolArray, FloatArray, IntArray, split_blocks
from hess.mcmc.samples import Samples
from hess.study.cross_mapping import flag_cross_mapped_pairs
from hess.study.study import Study
from hess.summaries.counts import count_responses, summarize_counts
from hess.summaries.fdr import Calls, make_calls, make_calls_by_class
from hess.summaries.hotspot_counts import HotspotCounts
from hess.summaries.labels import Labels, find_predictors
from hess.summaries.options import SummaryOptions

MPPI_DECIMALS = 6  # MPPIs are rounded as in the tables before calling, so equal values are tied
PAIR_BATCH_SIZE = 128
CLASS_THRESHOLD_KEYS = ("cis_threshold", "trans_threshold")


def compute_marginal_strength(study: Study, response: IntArray, predictor: IntArray) -> FloatArray:
    """For each pair, -n log(1 - r^2) summed over the conditions."""
    strength = np.zeros(len(response))
    for block in split_blocks(len(response), PAIR_BATCH_SIZE):
        responses, index = np.unique(response[block], return_inverse=True)
        Y = study.Y[responses]
        observed = ~np.isnan(Y)
        n, y = observed.sum(axis=2), np.where(observed, Y, 0.0)
        y = observed * (y - (y.sum(axis=2) / n.clip(1))[..., None])
        x = np.asarray(study.X[predictor[block]], float)
        x -= x.mean(axis=1, keepdims=True)
        total, squares = np.moveaxis(observed[index] @ np.stack([x, x**2], axis=2), 2, 0)
        x_variation = (squares - total**2 / n[index].clip(1)).clip(1e-12 * squares)
        variance_product = (x_variation * np.vecdot(y, y)[index]).clip(np.finfo(float).tiny)
        r2 = (np.vecdot(y[index], x[:, None]) ** 2 / variance_product).clip(max=1 - 1e-12)
        strength[block] = -(n[index] * np.log1p(-r2)).sum(axis=1)
    return strength


class AssociationResults(HotspotCounts):
    """The calls of one run. Pair indices refer to the arrays of `samples.inclusion`."""

    def __init__(
        self,
        study: Study,
        samples: Samples,
        options: SummaryOptions,
        *,
        calls_by_class: bool = False,
    ) -> None:
        """`calls_by_class` calls cis and trans pairs apart."""
        self.study = study
        self.samples = samples
        self.options = options
        self.labels = Labels(study, options.cis_window)
        # The index of `options.predictor`; empty if that is not set.
        self.selected_predictors = find_predictors(
            study, [options.predictor] if options.predictor else []
        )
        self.peak_labels = {
            find_predictors(study, [name])[0]: label for name, label in options.peak_names.items()
        }
        self.response: IntArray = samples.inclusion.response
        self.predictor: IntArray = samples.inclusion.predictor
        self.mppi: FloatArray = samples.inclusion.mppi.astype(float).round(MPPI_DECIMALS).clip(0, 1)
        self._calls_by_class = calls_by_class
        self.calls: Calls = self._call_pairs(self.mppi * ~self.is_cross_mapped)
        self._hotspot_flags: BoolArray | None = None
        super().__init__(self.predictor, self.mppi, len(study.predictors))

    def _call_pairs(self, mppi: FloatArray) -> Calls:
        if self._calls_by_class:
            return make_calls_by_class(
                mppi, self.pair_is_cis, self.options.bfdr, self.options.threshold
            )
        return make_calls(mppi, self.options.bfdr, self.options.threshold)

    @cached_property
    def is_cross_mapped(self) -> BoolArray:
        """By pair: a trans pair that cross-mapping could explain, and that is never called."""
        window = self.labels.cis_window
        is_flagged = flag_cross_mapped_pairs(self.study, self.response, self.predictor, window)
        return is_flagged & ~self.pair_is_cis if is_flagged.any() else is_flagged

    @cached_property
    def called(self) -> IntArray:
        """The called pairs, strongest first; a marginal test orders those of equal MPPI."""
        pairs = np.flatnonzero(self.calls.called)
        strength = compute_marginal_strength(
            self.study, self.response[pairs], self.predictor[pairs]
        )
        return pairs[np.lexsort((-strength, -self.mppi[pairs]))]

    @cached_property
    def pair_is_cis(self) -> BoolArray:
        return self.labels.is_cis(self.response, self.predictor)

    def is_cis(self, links: IntArray) -> BoolArray:
        return self.labels.is_cis(self.response[links], self.predictor[links])

    @property
    def is_hotspot(self) -> BoolArray:
        return self.passes_hotspot_rule if self._hotspot_flags is None else self._hotspot_flags

    def copy_with_hotspots(self, is_hotspot: BoolArray) -> Self:
        """Return a shallow copy with these hotspot predictors, regardless of their counts."""
        result = copy(self)
        result._hotspot_flags = is_hotspot
        return result

    def build_pair_table(self, pairs: IntArray, **columns: object) -> pl.DataFrame:
        return self.labels.build_pair_table(
            self.response[pairs], self.predictor[pairs], mppi=self.mppi[pairs], **columns
        )

    @cached_property
    def mppi_table(self) -> pl.DataFrame:
        pairs = np.flatnonzero(self.mppi >= self.options.min_mppi)
        return self.build_pair_table(pairs, mcse=self.samples.inclusion.mcse[pairs])

    @cached_property
    def association_table(self) -> pl.DataFrame:
        return self.build_pair_table(
            self.called,
            bfdr=self.calls.entry_bfdr[self.called],
            mcse=self.samples.inclusion.mcse[self.called],
        )

    @property
    def hotspots(self) -> pl.DataFrame:
        """One row per predictor, in the study's order."""
        predictor_table = self.labels.predictors
        counts = count_responses(self.samples.gamma, len(predictor_table))
        return pl.DataFrame(
            {
                **predictor_table.select("predictor", "chrom", "pos").to_dict(),
                "n_responses": self.n_responses,
                "expected_responses": self.expected_responses,
                "is_hotspot": self.is_hotspot,
                "n_trans": self.n_trans if self.labels.has_positions else None,
                **summarize_counts(counts, self.options.hotspot_size),
                "aliases": predictor_table["aliases"],
            }
        )

    def build_tables(self) -> dict[str, pl.DataFrame]:
        return {
            "mppi": self.mppi_table,
            "associations": self.association_table,
            "hotspots": self.hotspots,
        }

    def collect_facts(self) -> dict[str, Any]:
        """Return the entries of summary.json."""
        return {
            "bfdr": self.calls.bfdr,
            "achieved_bfdr": self.calls.achieved,
            "threshold": self.calls.threshold,
            **dict(zip(CLASS_THRESHOLD_KEYS, self.calls.class_thresholds, strict=False)),
            "n_associations": len(self.called),
            "n_hotspots": int(self.is_hotspot.sum()),
            "converged": bool(self.samples.convergence.converged),
            "sweeps": self.samples.sweeps,
            "burn_in": self.samples.burn_in,
            "chains": len(self.samples.chains),
            "n_samples": len(self.study.samples),
            "n_predictors": len(self.study.predictors),
            "n_responses": len(self.study.responses),
            "conditions": self.study.conditions.tolist(),
            "min_mppi": self.options.min_mppi,
            "hotspot_size": self.options.hotspot_size,
            "cis_window": self.labels.cis_window if self.labels.has_positions else None,
        }
