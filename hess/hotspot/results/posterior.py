"""The problem, samples and parameter draws of a HESS run."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from hess.core.arrays import FloatArray, IntArray
from hess.hotspot.problem import Problem
from hess.mcmc.samples import Samples
from hess.store.run import Run
from hess.summaries.draws import ResponseDraws

MAX_PRIOR_DRAWS = 100


def select_evenly_spaced(n_items: int, max_count: int) -> IntArray:
    return np.linspace(0, n_items - 1, min(n_items, max_count)).round().astype(int)


@dataclass(frozen=True)
class Posterior:
    problem: Problem
    samples: Samples
    g: FloatArray  # (draws, responses), aligned with the draws of Gamma
    prior_draws: IntArray  # the draws for which omega and rho are kept
    omega: FloatArray  # (prior draws, responses)
    rho: FloatArray  # (prior draws, predictors)

    @classmethod
    def from_run(cls, run: Run) -> Self:
        samples = run.read_results(Samples)
        problem = run.read("data", Problem)
        if problem.mixture is not None:
            return cls.from_samples(problem, samples)
        traces = {name: run.read(f"posterior/{name}", FloatArray) for name in ("g", "omega", "rho")}
        return cls.from_traces(problem, samples, **traces)

    @classmethod
    def from_samples(cls, problem: Problem, samples: Samples) -> Self:
        """For the mixture likelihood, whose summaries need only the mean of g and no traces."""
        shape = len(samples.gamma.offsets) - 1, len(problem.study.responses)
        g, no_draws = np.broadcast_to(samples.means["g"], shape), np.empty((0, 0))
        return cls(problem, samples, g, np.empty(0, int), no_draws, no_draws)

    @classmethod
    def from_traces(
        cls, problem: Problem, samples: Samples, g: FloatArray, omega: FloatArray, rho: FloatArray
    ) -> Self:
        """The traces are (chain, draw, ...)."""
        n_draws = len(samples.gamma.offsets) - 1
        kept = select_evenly_spaced(n_draws, MAX_PRIOR_DRAWS)
        g = np.broadcast_to(g.reshape(n_draws, -1), (n_draws, len(problem.study.responses)))
        omega, rho = (trace.reshape(n_draws, -1)[kept].astype(float) for trace in (omega, rho))
        return cls(problem, samples, g, kept, omega, rho)

    @cached_property
    def draws(self) -> ResponseDraws:
        study = self.problem.study
        return ResponseDraws(self.samples.gamma, len(study.responses), len(study.predictors))
