"""Each called cis signal's log Bayes factors across its window, given the other signals."""

import numpy as np
from scipy.special import logsumexp

from hess.core.arrays import FloatArray, IntArray
from hess.hotspot.mixture.priors import SIGNAL_CLASSES
from hess.hotspot.mixture.sampler.arrays import LikelihoodArrays
from hess.hotspot.mixture.sampler.effects import update_effects
from hess.hotspot.mixture.sampler.regression import Regression
from hess.hotspot.results.effect_sampler import BURN_IN, TARGET_UPDATE_COUNT, fix_signals
from hess.hotspot.results.signal_analysis import SignalAnalysis
from hess.hotspot.results.signal_effects import select_fixed_signals
from hess.summaries.signals.tables import MAX_ACTIVE_LFSR

MIN_SWEEPS, MAX_SWEEPS = 20, 200  # over which effects, their signs and precisions are averaged
SUBSET_DRAW_COUNT = 4  # with three conditions or more, a Bayes factor samples their subsets


class SignalScanner:
    def __init__(self, analysis: SignalAnalysis) -> None:
        problem, loci = analysis.posterior.problem, analysis.loci
        assert problem.mixture is not None
        self.signals = signals = loci.signals
        fixed = select_fixed_signals(loci, problem.mixture.max_size)
        self.cis_signals = fixed[(loci.signal_calls.called & loci.signal_is_cis)[fixed]]
        fixed = fixed[np.isin(signals.response[fixed], signals.response[self.cis_signals])]
        likelihood = problem.mixture.build_likelihood(problem.study, problem.design)
        self.genome_index = np.argsort(likelihood.study_indices)
        arrays, leads = LikelihoodArrays(likelihood), self.genome_index[signals.lead[fixed]]
        self.table = fix_signals(likelihood, arrays, signals.response[fixed], leads)
        self.regression = Regression(arrays, self.table)
        self.weights = np.ascontiguousarray(
            analysis.posterior.samples.means["mixture_weights"], float
        )
        self.draw_count = SUBSET_DRAW_COUNT if len(problem.study.conditions) > 2 else 1

        responses = np.unique(signals.response[fixed]).astype(np.intc)
        classes = SIGNAL_CLASSES.index("cis"), SIGNAL_CLASSES.index("hotspot")
        weight_rows = np.where(loci.signal_is_cis[fixed], *classes).astype(np.intc)
        shape = len(fixed), len(problem.study.conditions)
        affordable = TARGET_UPDATE_COUNT // max(shape[0] * shape[1], 1)
        sweep_count = min(max(affordable, MIN_SWEEPS), MAX_SWEEPS)
        means, sign_counts = {"effects": 0.0, "precisions": 0.0}, np.zeros((2, *shape))
        for sweep in range(BURN_IN + sweep_count):
            update_effects(self.regression, responses, self.weights, weight_rows, sweep)
            if sweep >= BURN_IN:
                state = self.table.save()
                means = {name: mean + state[name] / sweep_count for name, mean in means.items()}
                sign_counts += [state["effects"] > 0, state["effects"] < 0]
        sign_counts *= likelihood.residual_df[signals.response[fixed]] > 0
        sign_counts = sign_counts.max(axis=0)[np.isin(fixed, self.cis_signals)]
        # (cis signals, conditions): where the effect's sign is clear, or else clearest.
        limits = sign_counts.max(axis=1, keepdims=True).clip(1, (1 - MAX_ACTIVE_LFSR) * sweep_count)
        self.is_active = sign_counts >= limits
        self.table.restore(state | means)

    def compute_log_bayes_factors(self, signal: int, predictors: IntArray) -> FloatArray:
        """Return them for moving `signal` to each of `predictors`; 0 where another signal is."""
        response, lead = int(self.signals.response[signal]), self.signals.lead[signal]
        slot = self.table.get_predictors(response).tolist().index(self.genome_index[lead])
        indices, inverse = np.unique(self.genome_index[predictors], return_inverse=True)
        ranges = np.split(indices, 1 + np.flatnonzero(np.diff(indices) > 1))
        weights = self.weights[SIGNAL_CLASSES.index("cis")]
        self.regression.select_response(response)
        draws = [
            np.concatenate(
                [
                    self.regression.compute_log_bayes_factors(part[0], part[-1] + 1, weights, slot)
                    for part in ranges
                ]
            )
            for _ in range(self.draw_count)
        ]
        values = logsumexp(draws, axis=0) - np.log(self.draw_count)
        return np.where(np.isfinite(values), values, 0)[inverse]
