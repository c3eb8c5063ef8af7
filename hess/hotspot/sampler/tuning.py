"""The sampler's tuning constants and schedule. No choice here changes the posterior."""

import math
from dataclasses import dataclass

from hess.hotspot.priors import Priors
from hess.hotspot.problem import Problem
from hess.mcmc.fit import SamplingPlan
from hess.spec.hotspot import ParameterValues, TemperedSampler

GAMMA_MOVES = ("shortlist", "scan", "wander", "lone", "pair")
TEMPERING_MOVES = ("crossover", "delayed_exchange", "all_pairs_exchange")
MOVES = (
    *GAMMA_MOVES,
    *("impute", "omega", "rho", "rho_shape", "omega_b", "omega_scale", "ridge", "g"),
    *TEMPERING_MOVES,
)
STAGES = ("learning shortlists", "scans", "row moves", "pair moves", "parameters", "population")

RESPONSE_BLOCK_SIZE = 32  # responses that are always in one thread and process
LANES = 32  # SCAN_LANES of csrc/hotspot/scan.h
MAX_GRAM_PREDICTORS = 4096
MAX_EXACT_GRAM_PREDICTORS = 2048
MAX_CROSS_PRODUCTS = 64_000_000
HEAVY_TAIL_SHAPE = 0.5  # with a shape of rho below this, nearly all of Gamma lies in a few columns
MAX_CHUNK_NANOSECONDS = 1e9  # maximum nanoseconds per chain between returns to Python


@dataclass(frozen=True)
class ProblemShape:
    n_samples: int
    n_predictors: int
    n_responses: int
    n_conditions: int
    n_incomplete: int  # responses with missing cells

    @property
    def scan_cost(self) -> float:
        """Approximate nanoseconds for one full scan of a response, with uncached products."""
        uncached = self.n_incomplete / self.n_responses if self.caches_cross else 1
        return self.n_predictors * (1.2 + uncached * self.n_samples * self.n_conditions / 25)

    @property
    def sweep_cost(self) -> float:
        """Approximate nanoseconds for one sweep of one replica, assuming dense models."""
        imputation = self.n_incomplete * self.n_samples * self.n_conditions * 10
        return self.n_responses * (6000 + 5 * self.n_samples) + imputation + self.n_predictors * 80

    @property
    def caches_gram(self) -> bool:
        return self.n_predictors <= MAX_GRAM_PREDICTORS

    @property
    def caches_exact_gram(self) -> bool:
        return self.caches_gram and self.n_predictors <= MAX_EXACT_GRAM_PREDICTORS

    @property
    def caches_cross(self) -> bool:
        products = self.n_predictors * self.n_responses * self.n_conditions
        return self.caches_gram and products <= MAX_CROSS_PRODUCTS


@dataclass(frozen=True)
class Tuning:
    moves: frozenset[str]
    n_replicas: int
    shortlist_size: int  # a multiple of LANES
    shortlist_step_scale: float  # steps per sweep / sqrt(mean model size)
    birth_death_step_scale: float  # the same for birth-death steps
    model_size_offset: float  # added to that size, so that empty models get steps too
    imputation_rate_scale: float  # imputations per sweep / sqrt(fraction of cells missing)
    singleton_shape_threshold: float  # the move runs with probability this / rho_shape
    scan_rate: float  # the fraction of sweeps in which a response gets a full scan
    unsegmented_scan_fraction: float  # of those scans
    segment_size: int
    shortlist_interval: int  # burn-in sweeps between revisions of the shortlists
    anneal_sweeps: int  # initial sweeps over which the inverse temperature rises to 1
    min_pair_members: int
    max_vectors: int  # in one matrix product of a scan
    block_size: int = RESPONSE_BLOCK_SIZE


def select_enabled_moves(priors: Priors, fixed: ParameterValues) -> frozenset[str]:
    moves = set(MOVES)
    if fixed.gamma is not None:
        moves -= {*GAMMA_MOVES, *TEMPERING_MOVES}
    if fixed.omega is not None:
        moves -= {"omega", "omega_scale", "ridge"}
    if fixed.rho is not None:
        moves -= {"rho", "rho_shape", "ridge", "lone", "pair"}
    if not priors.omega_b_log_sd:
        moves -= {"omega_b", "omega_scale", "ridge"}
    if not priors.rho_shape_log_sd:
        moves -= {"rho_shape"}
    if not priors.g_shape:
        moves -= {"g"}
    return frozenset(moves)


def choose_anneal_sweeps(fixed: ParameterValues, sampler: TemperedSampler) -> int:
    """Return the number of initial sweeps with a tempered likelihood.

    Without them, responses adapt to whichever of two linked predictors a large hotspot selects
    first, and the hotspot can no longer move to the other.
    """
    if fixed.gamma is not None or sampler.start.gamma is not None:
        return 0
    total = sampler.max_sweeps if sampler.sweeps == "auto" else sampler.sweeps
    burn_in = total // 2 if sampler.burn_in == "auto" else sampler.burn_in
    return min(50, burn_in // 3)


def choose_tuning(
    shape: ProblemShape, priors: Priors, fixed: ParameterValues, sampler: TemperedSampler
) -> Tuning:
    heavy_tailed = priors.rho_shape < HEAVY_TAIL_SHAPE and fixed.rho is None
    # The cost of updating rho grows with p, so a larger p / q justifies more steps per response.
    step_scale = min(2 * math.sqrt(1 + shape.n_predictors / (2 * shape.n_responses)), 10)
    return Tuning(
        moves=select_enabled_moves(priors, fixed),
        n_replicas=1 if sampler.temperatures == "auto" else sampler.temperatures,
        shortlist_size=min(64, -(-shape.n_predictors // LANES) * LANES),
        model_size_offset=0.04,
        shortlist_step_scale=step_scale,
        birth_death_step_scale=1.3 * step_scale,
        imputation_rate_scale=1.5,
        singleton_shape_threshold=0.02,
        scan_rate=min(1.0, (100 if heavy_tailed else 2000) / shape.scan_cost),
        unsegmented_scan_fraction=0.5,
        segment_size=128,
        shortlist_interval=25 if shape.scan_cost < 1e5 else 125 if shape.scan_cost < 1e6 else 200,
        anneal_sweeps=choose_anneal_sweeps(fixed, sampler),
        min_pair_members=2 if heavy_tailed else 6,
        max_vectors=max(96, priors.max_model_size + shape.n_conditions),
    )


def choose_max_draws(shape: ProblemShape) -> int:
    """The maximum number of stored draws per chain. Each holds all of rho and omega."""
    width = shape.n_predictors + shape.n_responses
    return 256 if width < 50_000 else 128 if width < 400_000 else 64


def choose_plan(problem: Problem, shape: ProblemShape, g_per_response: bool) -> SamplingPlan:
    # With few responses a sweep is cheap, and there are too few MPPIs to estimate their error well.
    sweep_multiplier = min(math.ceil(50 / shape.n_responses), 5)
    is_small = shape.n_responses * shape.n_predictors < 1e6
    responses = {"response": problem.study.responses.names}
    axes = {"omega": responses, "rho": {"predictor": problem.study.predictors.names}}
    return SamplingPlan(
        shape.n_responses,
        shape.n_predictors,
        chunk_sweeps=next(
            n for n in (50, 25, 10, 5, 1) if n == 1 or n * shape.sweep_cost < MAX_CHUNK_NANOSECONDS
        ),
        burn_in=sweep_multiplier * (150 if is_small else 300),
        min_sweeps=sweep_multiplier * 300,
        relaxed_mcse_after_sweeps=sweep_multiplier
        * (3000 if problem.priors.rho_shape < HEAVY_TAIL_SHAPE else 1000),
        relaxed_mcse_after_pair_sweeps=8e6,
        monitored=("log_likelihood", "n_pairs", "rho_shape", "omega_b", "g"),
        axes=axes | ({"g": responses} if g_per_response else {}),
        max_draws=choose_max_draws(shape),
        single_sweep_chunks=25
        if shape.n_responses * shape.scan_cost > MAX_CHUNK_NANOSECONDS
        else 0,
    )
