"""A stepwise search that all chains share. It depends on the data alone, not on the seed.

It gives the residuals from which the covariance is estimated, the chains' starting signals and
their proposals. Cis ranges come first, since they need no scan of the genome. One scan then covers
every response, and later ones only the responses that gained a trans signal.
"""

import math
import threading
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hess.core.arrays import FloatArray, IntArray, select_evenly
from hess.hotspot.mixture import dependence
from hess.hotspot.mixture.covariance import ResidualCovariance, estimate_covariance
from hess.hotspot.mixture.hotspot_candidates import choose_hotspot_candidates
from hess.hotspot.mixture.inflation import (
    MAX_PREDICTORS,
    MAX_RESPONSES,
    estimate_inflation,
)
from hess.hotspot.mixture.likelihood import LikelihoodBuilder
from hess.hotspot.mixture.priors import MixturePriors
from hess.hotspot.mixture.proposals import (
    CERTAIN_BAYES_FACTOR,
    ProposalGroup,
    Proposals,
    pack_proposals,
    select_entries,
)
from hess.hotspot.mixture.sampler.arrays import LikelihoodArrays, SignalTable
from hess.hotspot.mixture.sampler.regression import Regression
from hess.stats.peak_scan import PeakScanner
from hess.stats.scan import process_blocks

MAX_SCANS = 3
MAX_PEAKS = 12
EXPECTED_SIGNALS = 0.3  # the search's prior, in cis and in trans
MIN_POSTERIOR_ODDS = 3.0  # for the search to add a signal
MIN_PEAK_ODDS = 0.005  # for a peak to get a proposal group
FLATTENING_POWER = 0.8  # proposals are wider than the posterior given the search's signals
MIN_CIS_STEP_COUNT = 0.15
GENOME_ENTRIES = 32
GENOME_STEP_COUNT = 0.3
RESPONSES_PER_BLOCK = 32


class SignalSearch:
    def __init__(
        self,
        builder: LikelihoodBuilder,
        priors: MixturePriors,
        linkage_reach: int,
        threads: int,
    ) -> None:
        self.builder, self.priors, self.reach, self.threads = (
            builder,
            priors,
            linkage_reach,
            threads,
        )
        self.weights = priors.reference_weights
        responses = builder.responses
        self.response_count, self.condition_count, self.sample_count = responses.Y.shape
        self.predictor_count = len(builder.order)
        self._use_covariance(estimate_covariance(responses.Y, responses.residual_df))
        self.peak_segments = np.zeros((self.response_count, 0), int)
        self.peak_scores = np.zeros((self.response_count, 0))

    def run(self) -> tuple[ResidualCovariance, Proposals]:
        responses = np.arange(self.response_count)
        self._visit(responses, self._add_cis_signals)
        cis_count = np.count_nonzero(self.priors.cis_stops[:, -1] > self.priors.cis_starts[:, -1])
        self.cis_signal_rate = 2 * (len(self.table.save()["response"]) + 1) / (cis_count + 1)
        self._update_covariance()
        if self.priors.has_trans_pairs:
            self._search_genome()
            if (inflation := self._estimate_inflation()).max() > 1:
                self._update_covariance(inflation)
        groups: list[list[ProposalGroup]] = [[] for _ in responses]

        def build_groups(regression: Regression, response: int) -> None:
            groups[response] = self._build_groups(regression, response)

        self._visit(responses, build_groups)
        candidates = choose_hotspot_candidates(groups, self.predictor_count, self.reach)
        evidence = self._compute_evidence(candidates)
        proposals = pack_proposals(groups, self.table.save(), self.reach, (candidates, evidence))
        return self.covariance, proposals

    def _compute_evidence(self, predictors: IntArray) -> IntArray:
        evidence = np.zeros((len(predictors), self.response_count), np.uint8)
        self._visit(
            np.arange(self.response_count),
            lambda regression, response: regression.write_evidence(
                predictors, self.weights, evidence[:, response]
            ),
        )
        starts, stops = self.priors.cis_starts[:, -1], self.priors.cis_stops[:, -1]
        evidence[(starts <= predictors[:, None]) & (predictors[:, None] < stops)] = 0
        return evidence

    def _use_covariance(self, covariance: ResidualCovariance) -> None:
        self.covariance = covariance
        self.arrays = LikelihoodArrays(self.builder.build(covariance))
        self.table = SignalTable(self.arrays, 0, self.response_count)
        self._workspaces = threading.local()

    def _get_regression(self) -> Regression:
        if not hasattr(self._workspaces, "regression"):
            self._workspaces.regression = Regression(self.arrays, self.table)
        return self._workspaces.regression

    def _visit(self, responses: IntArray, visit: Callable[[Regression, int], None]) -> None:
        def visit_block(block: slice) -> None:
            regression = self._get_regression()
            for response in responses[block].tolist():
                regression.select_response(response)
                visit(regression, response)

        process_blocks(visit_block, len(responses), RESPONSES_PER_BLOCK, self.threads)

    def _compute_residuals(self, responses: IntArray, weighted: bool) -> FloatArray:
        regression = self._get_regression()
        rows = np.empty((len(responses), self.condition_count, self.arrays.n), np.float32)
        for response, out in zip(responses.tolist(), rows, strict=True):
            regression.select_response(response)
            regression.copy_residuals(out, weighted)
        return rows[..., : self.sample_count]

    def estimate_design_effect(self) -> float:
        responses = select_evenly(self.response_count, dependence.MAX_RESPONSES)
        residuals = self._compute_residuals(responses, weighted=False)
        df = self.builder.responses.residual_df[responses]
        return dependence.estimate_design_effect(residuals, df, self.response_count)

    def _estimate_inflation(self) -> FloatArray:
        responses = select_evenly(self.response_count, MAX_RESPONSES)
        predictors = self.builder.order[select_evenly(self.predictor_count, MAX_PREDICTORS)]
        residuals = self._compute_residuals(responses, weighted=False)
        return estimate_inflation(
            self.builder.responses, responses, residuals, self.builder.genotypes[predictors]
        )

    def _update_covariance(self, inflation: FloatArray | None = None) -> None:
        state, previous_sd = self.table.save(), self.covariance.sd
        if inflation is None and not len(state["response"]):
            return
        residuals = self._compute_residuals(np.arange(self.response_count), weighted=False)
        residuals *= previous_sd[..., None]
        residuals[np.isnan(self.builder.responses.Y)] = np.nan
        del self.arrays, self._workspaces  # frees the predictor table before the next is filled
        self._use_covariance(
            estimate_covariance(
                residuals,
                self.builder.responses.residual_df,
                1.0 if inflation is None else inflation,
            )
        )
        state["effects"] *= (previous_sd / self.covariance.sd)[state["response"]]
        self.table.restore(state | {"precisions": np.ones_like(previous_sd)})

    def _get_cis_range(self, response: int) -> tuple[int, int]:
        return int(self.priors.cis_starts[response, -1]), int(self.priors.cis_stops[response, -1])

    def _compute_cis_log_prior(self, response: int) -> FloatArray:
        """Every range of the nest gets the same mass, so near predictors get the most."""
        start, stop = self._get_cis_range(response)
        prior = np.zeros(stop - start)
        starts, stops = self.priors.cis_starts[response], self.priors.cis_stops[response]
        for low, high in zip(starts.tolist(), stops.tolist(), strict=True):
            prior[low - start : high - start] += 1 / max(high - low, 1)
        return np.log(0.5 * prior / prior.sum() + 0.5 / len(prior))

    def _add_signals(
        self,
        regression: Regression,
        response: int,
        start: int,
        stop: int,
        log_prior: FloatArray | float,
    ) -> None:
        while len(self.table.get_predictors(response)) < self.arrays.max_size:
            log_odds = regression.compute_log_bayes_factors(start, stop, self.weights) + log_prior
            if _exponentiate(log_odds)[1] < math.log(MIN_POSTERIOR_ODDS / EXPECTED_SIGNALS):
                return
            regression.set_signal(start + int(log_odds.argmax()), self.weights)

    def _add_cis_signals(self, regression: Regression, response: int) -> None:
        start, stop = self._get_cis_range(response)
        if start < stop:
            self._add_signals(
                regression, response, start, stop, self._compute_cis_log_prior(response)
            )

    def _search_genome(self) -> None:
        builder, pending = self.builder, np.arange(self.response_count)
        scanner = PeakScanner(
            builder.genotypes,
            builder.order,
            builder.means,
            builder.multipliers,
            self.reach,
        )
        shape = self.response_count, min(MAX_PEAKS, scanner.segment_count)
        self.peak_segments, self.peak_scores = np.zeros(shape, int), np.zeros(shape)
        bonferroni_score = 2 * math.log(self.predictor_count)
        for scan in range(MAX_SCANS):
            self._scan_responses(scanner, pending)
            if scan == 0:
                # The proposals allow for several times the rate of the clear trans signals.
                clear_count = (self.peak_scores > bonferroni_score + 8).sum()
                rate = min((100 + 3 * clear_count) / self.response_count, 1)
                self.min_peak_score = bonferroni_score + 2 * math.log(MIN_PEAK_ODDS / rate) + 1
            sizes = np.bincount(self.table.save()["response"], minlength=self.response_count)
            # A scan's z-score understates a strong effect in a small study.
            min_score = bonferroni_score / (1 + bonferroni_score / self.sample_count)
            self._visit(
                pending[self.peak_scores[pending, 0] > min_score],
                lambda regression, response, min_score=min_score: self._add_trans_signals(  # type: ignore[misc]
                    regression, response, min_score
                ),
            )
            new_sizes = np.bincount(self.table.save()["response"], minlength=self.response_count)
            pending = np.flatnonzero(new_sizes > sizes)
            if not len(pending):
                break
            if scan != 1:
                self._update_covariance()

    def _scan_responses(self, scanner: PeakScanner, responses: IntArray) -> None:
        projected = self.builder.responses

        def scan_block(block: slice) -> None:
            selected = responses[block]
            rows = self._compute_residuals(selected, weighted=True)
            # Projecting the residuals spares a projected copy of every predictor.
            indices = projected.projection_indices[selected]
            for index in np.unique(indices):
                rows[indices == index] = projected.projections[index].apply(rows[indices == index])
            self.peak_segments[selected], self.peak_scores[selected] = scanner.find_peaks(
                rows, MAX_PEAKS
            )

        block_size = scanner.get_block_size(self.condition_count)
        process_blocks(scan_block, len(responses), block_size, self.threads)

    def _list_peak_centers(self, response: int, min_score: float) -> list[int]:
        """Return the middle predictor of each peak that reaches outside the cis range."""
        segments = self.peak_segments[response][self.peak_scores[response] > max(min_score, 0)]
        start, stop = self._get_cis_range(response)
        return [
            min(segment * self.reach + self.reach // 2, self.predictor_count - 1)
            for segment in segments.tolist()
            if not start <= segment * self.reach <= stop - self.reach
        ]

    def _get_interval(self, center: int) -> tuple[int, int]:
        margin = 3 * self.reach // 2
        return max(center - margin, 0), min(center + margin, self.predictor_count)

    def _add_trans_signals(self, regression: Regression, response: int, min_score: float) -> None:
        for center in self._list_peak_centers(response, min_score):
            log_prior = -math.log(self.predictor_count)
            self._add_signals(regression, response, *self._get_interval(center), log_prior)

    def _build_group(
        self,
        regression: Regression,
        signals: list[int],
        start: int,
        stop: int,
        log_prior: FloatArray | float,
    ) -> ProposalGroup:
        """Mix the posterior of each signal's position with that of one more signal."""
        slots = [slot for slot, predictor in enumerate(signals) if start <= predictor < stop]
        log_bayes_factors = regression.compute_log_bayes_factors(start, stop, self.weights)
        weights = 0.5 * _exponentiate(FLATTENING_POWER * (log_bayes_factors + log_prior))[0]
        for slot in slots:
            log_odds = (
                regression.compute_log_bayes_factors(start, stop, self.weights, slot) + log_prior
            )
            weights += _exponentiate(FLATTENING_POWER * log_odds)[0]
        log_sum = math.inf if slots else _exponentiate(log_bayes_factors)[1]
        entries = select_entries(weights)
        return ProposalGroup(
            start,
            stop,
            max(1, len(slots)),
            math.exp(min(log_sum, math.log(CERTAIN_BAYES_FACTOR))),
            start + entries,
            weights[entries],
            is_peak=True,
        )

    def _build_groups(self, regression: Regression, response: int) -> list[ProposalGroup]:
        signals = self.table.get_predictors(response).tolist()
        cis_start, cis_stop = self._get_cis_range(response)
        groups: list[ProposalGroup] = []
        if self.priors.has_trans_pairs:
            centers = [signal for signal in signals if not cis_start <= signal < cis_stop]
            for center in centers + self._list_peak_centers(response, self.min_peak_score):
                if not any(
                    abs(2 * center - group.start - group.stop) <= self.reach for group in groups
                ):
                    groups.append(
                        self._build_group(regression, signals, *self._get_interval(center), 0.0)
                    )
            groups.append(self._build_genome_group(groups))
        if cis_start < cis_stop:
            log_prior = self._compute_cis_log_prior(response)
            group = self._build_group(regression, signals, cis_start, cis_stop, log_prior)
            # Effort follows the odds of a signal, at the rate that the search found.
            odds = self.cis_signal_rate * group.bayes_factor_sum / (cis_stop - cis_start)
            step_count = min(MIN_CIS_STEP_COUNT + 2 * math.sqrt(odds), group.step_count + 1)
            groups.append(
                replace(group, step_count=step_count, bayes_factor_sum=math.inf, is_peak=False)
            )
        return groups

    def _build_genome_group(self, groups: list[ProposalGroup]) -> ProposalGroup:
        """This group makes every pair reachable, and lets a signal move between distant peaks."""
        count = self.predictor_count
        if not groups:
            return ProposalGroup(0, count, GENOME_STEP_COUNT, count, np.empty(0, int), np.empty(0))
        predictors, inverse = np.unique(
            np.concatenate([group.predictors for group in groups]), return_inverse=True
        )
        parts = [
            group.weights * min(group.bayes_factor_sum, count) / max(group.weights.sum(), 1e-300)
            for group in groups
        ]
        weights = np.bincount(inverse, np.concatenate(parts)).astype(float)
        entries = select_entries(weights, GENOME_ENTRIES)
        return ProposalGroup(
            0, count, GENOME_STEP_COUNT, count, predictors[entries], weights[entries]
        )


def _exponentiate(log_weights: FloatArray) -> tuple[FloatArray, float]:
    """Return the normalised weights and the log of their sum."""
    largest = float(log_weights.max())
    if largest == -math.inf:
        return np.zeros(len(log_weights)), largest
    weights = np.exp(log_weights - largest)
    total = weights.sum()
    return weights / total, largest + math.log(total)
