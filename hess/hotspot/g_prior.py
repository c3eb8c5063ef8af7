"""The g-prior likelihood as a `hess.hotspot.backend.Backend`."""

from collections.abc import Iterator

import numpy as np

from hess.core.arrays import IntArray
from hess.hotspot.initialization import resolve_initial_values
from hess.hotspot.problem import Problem
from hess.hotspot.sampler.chain import ChainSetup
from hess.hotspot.sampler.footprint import estimate_peak_memory
from hess.hotspot.sampler.precomputed import Shard
from hess.hotspot.sampler.tuning import (
    RESPONSE_BLOCK_SIZE,
    ProblemShape,
    choose_plan,
    choose_tuning,
)
from hess.hotspot.sharded import split_responses
from hess.mcmc.fit import SamplingPlan
from hess.runtime import launcher
from hess.spec.hotspot import ParameterValues, TemperedSampler
from hess.summaries.factor_uncertainty import add_factor_uncertainty


def get_problem_shape(problem: Problem) -> ProblemShape:
    q, r, n = problem.design.Y.shape
    n_incomplete = int(np.count_nonzero(_count_missing_cells(problem)))
    return ProblemShape(n, len(problem.study.predictors), q, r, n_incomplete)


def _count_missing_cells(problem: Problem) -> IntArray:
    """Return the number of missing values per response, not counting absent conditions."""
    Y = problem.design.Y
    return (np.isnan(Y).sum(axis=2) % Y.shape[2]).sum(axis=1)


class GPriorBackend:
    def __init__(self, problem: Problem, sampler: TemperedSampler, fixed: ParameterValues) -> None:
        self.problem, self.sampler, self.fixed = problem, sampler, fixed
        self.shape = get_problem_shape(problem)
        self.tuning = choose_tuning(self.shape, problem.priors, fixed, sampler)

    def choose_plan(self) -> SamplingPlan:
        problem = self.problem
        plan = choose_plan(problem, self.shape, problem.priors.g_per_response)
        return add_factor_uncertainty(plan, problem.design.mediated, problem.study)

    def estimate_memory(self, threads: int) -> int:
        return estimate_peak_memory(
            self.shape, self.tuning, self.sampler, threads, launcher.get_world_size()
        )

    def iterate_setups(self, shard_count: int = 1) -> Iterator[ChainSetup]:
        study, design, priors = self.problem.study, self.problem.design, self.problem.priors
        start = resolve_initial_values(self.problem, self.fixed, self.sampler.start)
        X = design.normalize_predictors(study)
        genome_order = np.lexsort((study.predictors.pos, study.predictors.chrom))
        missing_counts = _count_missing_cells(self.problem)
        for rows in split_responses(self.shape.n_responses, shard_count, RESPONSE_BLOCK_SIZE):
            first_cell = int(missing_counts[: rows.start].sum())
            arrays = (
                values[rows.start : rows.stop]
                for values in (design.Y, priors.nu, design.residual_scale)
            )
            shard = Shard(
                self.shape, X, design.basis, genome_order, rows.start, first_cell, *arrays
            )
            yield ChainSetup(shard, priors, self.tuning, start, self.sampler.seed)
