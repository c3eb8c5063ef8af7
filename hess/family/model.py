"""The family model's implementation of `hess.core.protocols.Model`."""

from typing import Any

import numpy as np

from hess.family.preprocessing import build_problem
from hess.family.problem import Problem
from hess.family.sampler.chain import FamilyChain
from hess.family.sampler.layout import LANES, SamplerLayout
from hess.mcmc.fit import ChainFit, SamplingPlan
from hess.runtime.resources import INTERPRETER_BYTES
from hess.spec.family import FamilySpec
from hess.store.run import Run
from hess.summaries.factor_uncertainty import add_factor_uncertainty

RHAT_LIMIT = 1.1  # the paper's
MAX_DRAWS = 256
MULTIPLICATIONS_PER_CHUNK = 1e9  # per chain; a checkpoint can be written between chunks
PER_PREDICTOR = ("predictor_size", "predictor_rate")
PER_RESPONSE = (
    *("response_size", "response_rate", "residual_variance", "sib_correlation"),
    *("locus", "locus_slope", "r2", "linkage_r2"),
)
HYPERPARAMETERS = (
    *("size_intercept", "size_cis", "rate_intercept", "rate_cis", "slab_sd", "linked_rate"),
    *("predictor_size_sd", "predictor_rate_sd", "predictor_correlation"),
    *("response_size_sd", "response_rate_sd", "response_correlation"),
)
MONITORED = (*HYPERPARAMETERS, "n_pairs", "predictor_rate", "sib_correlation", "residual_variance")


def prepare_data(spec: FamilySpec, threads: int = 1) -> Problem:
    return build_problem(spec, threads)


def load_data(run: Run) -> Problem:
    problem: Problem = run.read("data", Problem)
    return problem


def estimate_memory(data: Problem, spec: FamilySpec, threads: int) -> int:
    traits, snps = data.design.cis.shape
    per_chain = 80 * traits * snps + 12 * MAX_DRAWS * (2 * snps + len(PER_RESPONSE) * traits)
    shared = 5 * (data.study.X.nbytes + data.study.Y.nbytes) + 4 * data.sibships.sharing.nbytes
    return int(INTERPRETER_BYTES) + spec.sampler.chains * per_chain + shared


def start_fit(
    data: Problem, spec: FamilySpec, threads: int, state: dict[str, Any] | None
) -> ChainFit:
    study, design = data.study, data.design
    layout = SamplerLayout(
        design.Y, design.compute_dosages(study), design.basis, design.cis, data.sibships
    )
    factorization_cost = int((layout.sizes.astype(int) ** 3).sum()) * LANES
    sweep_cost = layout.n_traits * (layout.slots * layout.n_snps + factorization_cost)
    plan = SamplingPlan(
        n_responses=layout.n_traits,
        n_predictors=layout.n_snps,
        chunk_sweeps=int(np.clip(MULTIPLICATIONS_PER_CHUNK / sweep_cost, 4, 100)),
        burn_in=300,
        min_sweeps=1000,
        relaxed_mcse_after_sweeps=4000,
        monitored=MONITORED,
        rhat_limit=RHAT_LIMIT,
        axes={name: {"predictor": study.predictors.names} for name in PER_PREDICTOR}
        | {name: {"response": study.responses.names} for name in PER_RESPONSE},
        max_draws=MAX_DRAWS,
    )

    def make_chain(chain_index: int, chain_threads: int) -> FamilyChain:
        return FamilyChain(layout, data.priors, spec.sampler.seed, chain_index, chain_threads)

    plan = add_factor_uncertainty(plan, design.mediated, study)
    return ChainFit(make_chain, plan, spec.sampler, threads, state)
