"""The HESS implementation of `hess.core.protocols.Model`."""

from dataclasses import replace
from typing import Any

from threadpoolctl import threadpool_limits

from hess.hotspot.backend import Backend
from hess.hotspot.footprint import estimate_preparation_memory
from hess.hotspot.g_prior import GPriorBackend
from hess.hotspot.initialization import resolve_initial_values
from hess.hotspot.mixture.backend import MixtureBackend
from hess.hotspot.preprocessing import build_problem
from hess.hotspot.problem import Problem
from hess.hotspot.sharded import create_sharded_chain_factory
from hess.mcmc.fit import ChainFit
from hess.mcmc.samples import Samples
from hess.preprocessing.mixups import record_mixups
from hess.runtime import launcher
from hess.runtime.resources import require_memory
from hess.spec.hotspot import HotspotSpec, ParameterValues, TemperedSampler
from hess.store.run import Run
from hess.study.assemble import assemble_study
from hess.study.study import Study


def _read_study(spec: HotspotSpec, threads: int) -> Study:
    study = assemble_study(spec.data)
    require_memory(
        estimate_preparation_memory(study),
        "Preparing this study",
        "reduce the predictors or the responses",
    )
    return record_mixups(study, spec.data, threads)


def prepare_data(spec: HotspotSpec, threads: int = 1) -> Problem:
    problem = build_problem(
        _read_study(spec, threads),  # unnamed, so that preparation can free what it filters
        spec.resolve_prior(),
        threads,
        cis_only=spec.data.pairs == "cis",
    )
    resolve_initial_values(problem, spec.prior.fixed, spec.sampler.start)
    return problem


def load_data(run: Run) -> Problem:
    return run.read("data", Problem)


def select_backend(
    problem: Problem, sampler: TemperedSampler, fixed: ParameterValues | None = None
) -> Backend:
    """The stored problem decides, so that a run resumes under the likelihood it began with."""
    if problem.mixture is None:
        return GPriorBackend(problem, sampler, fixed or ParameterValues())
    return MixtureBackend(problem.study, problem.design, problem.mixture, sampler)


def estimate_memory(problem: Problem, spec: HotspotSpec, threads: int) -> int:
    backend = select_backend(problem, spec.sampler, spec.prior.fixed)
    return max(estimate_preparation_memory(problem.study), backend.estimate_memory(threads))


def start_fit(
    problem: Problem, spec: HotspotSpec, threads: int, state: dict[str, Any] | None
) -> ChainFit:
    backend = select_backend(problem, spec.sampler, spec.prior.fixed)
    plan, setups = backend.choose_plan(), backend.iterate_setups(launcher.get_world_size())
    if launcher.communicator is None:
        return ChainFit(next(setups).build_chain_factory(), plan, spec.sampler, threads, state)
    make_chain = create_sharded_chain_factory(launcher.communicator, setups)
    return ChainFit(
        make_chain, replace(plan, max_concurrent_chains=1), spec.sampler, threads, state
    )


def run_in_memory(backend: Backend, sampler: TemperedSampler, threads: int = 1) -> ChainFit:
    """Fit in this process, without a run file."""
    with threadpool_limits(1, "blas"):
        make_chain = next(backend.iterate_setups()).build_chain_factory()
        fit = ChainFit(make_chain, backend.choose_plan(), sampler, threads)
        while not fit.finished:
            fit.run_step()
    return fit


def sample_posterior(
    problem: Problem,
    sampler: TemperedSampler,
    threads: int = 1,
    fixed: ParameterValues | None = None,
) -> Samples:
    backend = select_backend(problem, sampler, fixed)
    return run_in_memory(backend, sampler, threads).collect_samples()
