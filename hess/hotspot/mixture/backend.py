"""The mixture likelihood as a `hess.hotspot.backend.Backend`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from hess.hotspot.design import Design
from hess.hotspot.mixture.footprint import estimate_mixture_memory
from hess.hotspot.mixture.plan import choose_mixture_plan
from hess.hotspot.mixture.preparation import MixtureSetup
from hess.hotspot.mixture.sampler.chain import MOVES, MixtureChainSetup
from hess.hotspot.sharded import split_responses
from hess.mcmc.fit import SamplingPlan
from hess.spec.sampler import Sampler
from hess.study.study import Study
from hess.summaries.factor_uncertainty import add_factor_uncertainty


@dataclass(frozen=True)
class MixtureBackend:
    study: Study
    design: Design
    setup: MixtureSetup
    sampler: Sampler
    moves: frozenset[str] = frozenset(MOVES)
    hierarchy: dict[str, Any] | None = None  # where it starts, as a chain's saved state holds it

    def choose_plan(self) -> SamplingPlan:
        plan = choose_mixture_plan(self.study, self.setup)
        return add_factor_uncertainty(plan, self.design.mediated, self.study)

    def estimate_memory(self, threads: int) -> int:
        return estimate_mixture_memory(self.study, self.setup, self.sampler, threads)

    def iterate_setups(self, shard_count: int = 1) -> Iterator[MixtureChainSetup]:
        setup = self.setup
        likelihood = setup.build_likelihood(self.study, self.design)
        for rows in split_responses(len(likelihood.Y), shard_count):
            yield MixtureChainSetup(
                likelihood,
                setup.priors,
                setup.proposals,
                rows,
                self.sampler.seed,
                self.moves,
                self.hierarchy,
            )
