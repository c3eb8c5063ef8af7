"""Sample effects, which the chains do not store, with every signal fixed at its lead.

The class weights stay at their posterior means. Each hotspot's own weights are sampled first, from
a bounded number of its links. Given those draws the responses are independent, so any subset of
them, on any number of threads, gets the same effects.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, IntArray
from hess.hotspot.mixture.likelihood import SCALE_COUNT, Likelihood
from hess.hotspot.mixture.priors import SIGNAL_CLASSES
from hess.hotspot.mixture.sampler.arrays import SIGNAL_DTYPE, LikelihoodArrays, SignalTable
from hess.hotspot.mixture.sampler.effects import update_effects
from hess.hotspot.mixture.sampler.regression import Regression
from hess.stats.scan import process_blocks
from hess.summaries.signals.tables import SignalEffects

BURN_IN = 10
MIN_WEIGHT_SWEEPS, MIN_EFFECT_SWEEPS, MAX_SWEEPS = 30, 100, 500
TARGET_UPDATE_COUNT = 1_000_000  # signals x conditions x sweeps
MAX_TRAINING_LINKS = 50  # of one hotspot
MIN_SIGNALS_PER_THREAD = 200
MIN_WEIGHT = 1e-30

Sweep = Callable[[FloatArray, int], dict[str, np.ndarray]]  # from weights and its number to a state


def fix_signals(
    likelihood: Likelihood, arrays: LikelihoodArrays, response: IntArray, predictor: IntArray
) -> SignalTable:
    """Return a table with a signal of no effect at each `predictor`, an index in genome order."""
    response_count, condition_count, _ = likelihood.Y.shape
    table = SignalTable(arrays, 0, response_count)
    table.restore(
        dict.fromkeys(SIGNAL_DTYPE.names or (), np.zeros(len(response), int))
        | {
            "response": response,
            "predictor": predictor,
            "effects": np.zeros((len(response), condition_count)),
            "precisions": np.ones((response_count, condition_count)),
        }
    )
    return table


class EffectSampler:
    def __init__(
        self,
        likelihood: Likelihood,
        response: IntArray,
        lead: IntArray,
        weight_rows: IntArray,
        threads: int,
    ) -> None:
        """Arrays are by signal, sorted by `response`. Hotspots' rows follow the classes' rows."""
        self.likelihood, self.arrays, self.threads = (
            likelihood,
            LikelihoodArrays(likelihood),
            threads,
        )
        self.response, self.weight_rows = response, weight_rows
        self.predictor = np.argsort(likelihood.study_indices)[lead]

    def _count_sweeps(self, signal_count: int, minimum: int) -> int:
        affordable = TARGET_UPDATE_COUNT // (signal_count * self.likelihood.Y.shape[1])
        return min(max(affordable, minimum), MAX_SWEEPS)

    def _start_chain(self, is_sampled: BoolArray) -> Sweep:
        """`is_sampled` selects all of a response's signals or none."""
        response, rows = self.response[is_sampled], self.weight_rows[is_sampled]
        table = fix_signals(self.likelihood, self.arrays, response, self.predictor[is_sampled])
        part_size = max(-(-len(response) // self.threads), MIN_SIGNALS_PER_THREAD)
        starts = np.unique(np.searchsorted(response, response[::part_size]))
        parts = [
            (Regression(self.arrays, table), np.unique(response[a:b]).astype(np.intc), rows[a:b])
            for a, b in pairwise([*starts, len(response)])
        ]

        def update_part(weights: FloatArray, sweep: int, block: slice) -> None:
            regression, responses, part_rows = parts[block.start]
            update_effects(regression, responses, weights, part_rows, sweep)

        def run_sweep(weights: FloatArray, sweep: int) -> dict[str, np.ndarray]:
            process_blocks(partial(update_part, weights, sweep), len(parts), 1, self.threads)
            return table.save()

        return run_sweep

    def _flag_training_signals(self, class_count: int) -> BoolArray:
        """One random order of the responses serves every hotspot, so that few are needed."""
        priority = np.random.default_rng(0).permutation(len(self.likelihood.Y))[self.response]
        order = np.lexsort((priority, self.weight_rows))
        rows = self.weight_rows[order]
        rank = np.arange(len(rows)) - np.searchsorted(rows, rows)
        chosen = order[(rows >= class_count) & (rank < MAX_TRAINING_LINKS)]
        return np.isin(self.response, self.response[chosen])

    def sample_weights(self, class_weights: FloatArray, concentration: float) -> list[FloatArray]:
        """Return draws of the rows of pattern and scale weights."""
        class_count, pattern_count = len(class_weights), self.likelihood.pattern_count
        if not (is_training := self._flag_training_signals(class_count)).any():
            return [np.array(class_weights, float)]
        hotspot_mean = class_weights[SIGNAL_CLASSES.index("hotspot")]
        weights = np.tile(hotspot_mean, (self.weight_rows.max() + 1, 1))
        weights[:class_count] = class_weights
        first_cells = self.weight_rows[is_training] * weights.shape[1]
        run_sweep, rng, kept = self._start_chain(is_training), np.random.default_rng(0), []
        for sweep in range(BURN_IN + self._count_sweeps(len(first_cells), MIN_WEIGHT_SWEEPS)):
            state = run_sweep(weights, BURN_IN + MAX_SWEEPS + sweep)  # streams of its own
            cells = np.append(
                first_cells + state["pattern"],
                first_cells + pattern_count + state["lane"] % SCALE_COUNT,
            )
            counts = np.bincount(cells, minlength=weights.size).reshape(weights.shape)
            draws = rng.gamma(concentration * hotspot_mean + counts[class_count:])
            draws += MIN_WEIGHT * (hotspot_mean > 0)
            for part in (slice(pattern_count), slice(pattern_count, None)):
                weights[class_count:, part] = draws[:, part] / draws[:, part].sum(
                    axis=1, keepdims=True
                )
            kept.append(weights.copy())
        return kept[BURN_IN:]

    def sample_effects(self, weights: list[FloatArray], is_sampled: BoolArray) -> SignalEffects:
        """Return the effects of the sampled signals, in the likelihood's units."""
        run_sweep = self._start_chain(is_sampled)
        sweep_count = self._count_sweeps(len(self.response), MIN_EFFECT_SWEEPS)
        totals = np.zeros((4, is_sampled.sum(), self.likelihood.Y.shape[1]))
        for sweep in range(BURN_IN + sweep_count):
            state = run_sweep(weights[sweep % len(weights)], sweep)
            if sweep >= BURN_IN:
                effects = state["effects"].astype(float)
                totals += [effects, effects**2, effects > 0, effects < 0]
        mean, squares, positive, negative = totals / sweep_count
        return SignalEffects(
            mean, np.sqrt((squares - mean**2).clip(0)), 1 - np.where(mean > 0, positive, negative)
        )
