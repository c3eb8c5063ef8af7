"""The true effects of a simulated HESS study: their pairs, sizes and conditions."""

from dataclasses import dataclass

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, IntArray
from hess.core.errors import InputError
from hess.simulate.genotypes import Genotypes
from hess.simulate.scenarios import Scenario
from hess.stats.linear import normalize_rows

EFFECT_SD = 0.001
MIN_CAUSAL_FREQUENCY = 0.1
NEIGHBOUR_R2 = (0.3, 0.95)
MAX_SECONDARY_DISTANCE = 200_000


@dataclass(frozen=True)
class Truth:
    """The pairs with an effect, as indices into the study."""

    response: IntArray
    predictor: IntArray
    effect: FloatArray  # per allele
    is_cis: BoolArray
    multipliers: FloatArray  # (pairs, conditions): of the effect; 0 where it is not active
    mediator_pair: IntArray | None = None  # of each trans pair: the cis pair that it acts through

    @property
    def condition_effects(self) -> FloatArray:
        return self.effect[:, None] * self.multipliers


def _draw_pairs(
    rng: np.random.Generator, scenario: Scenario, X: FloatArray
) -> tuple[IntArray, IntArray]:
    """Return the responses and predictors of each hotspot's pairs, then of the cis pairs."""
    q, n_cis, sizes = scenario.responses, scenario.cis_effects, list(scenario.hotspots)
    if max([n_cis, *sizes]) > q or len(sizes) + n_cis > len(X):
        raise InputError(
            f"{q} responses and {len(X)} predictors cannot hold hotspots of sizes {sizes} and "
            f"{n_cis} cis effects. Ask for fewer: --set hotspots=[5,5] --set cis_effects=2."
        )
    frequency = (X.mean(axis=1) - X.min()) / np.ptp(X)
    is_rare = np.minimum(frequency, 1 - frequency) < MIN_CAUSAL_FREQUENCY
    causal = np.argsort(is_rare + rng.random(len(X)))[: len(sizes) + n_cis]
    targets = [rng.choice(q, size, replace=False) for size in sizes]
    is_hotspot_target = np.isin(np.arange(q), np.concatenate([[], *targets]))
    untargeted_first = np.argsort(is_hotspot_target + rng.random(q))
    n_shared = 0 if scenario.cis_beside_hotspots else min(n_cis // 2, is_hotspot_target.sum())
    cis_targets = [untargeted_first[: n_cis - n_shared], untargeted_first[q - n_shared :]]
    predictors = np.repeat(causal, np.array(sizes + [1] * n_cis, int))
    return np.concatenate([*targets, *cis_targets]), predictors


def _draw_neighbours(
    rng: np.random.Generator, X: FloatArray, hotspots: IntArray, count: int
) -> IntArray:
    """Draw predictors that are in LD with a hotspot, but can be told from it."""
    rows = normalize_rows(X - X.mean(axis=1, keepdims=True))
    r2 = ((rows @ rows[hotspots].T) ** 2).max(axis=1, initial=0)
    candidates = np.flatnonzero((r2 > NEIGHBOUR_R2[0]) & (r2 < NEIGHBOUR_R2[1]))
    if not len(candidates):
        raise InputError(
            f"cis_beside_hotspots needs a predictor whose r2 with a hotspot is between "
            f"{NEIGHBOUR_R2[0]} and {NEIGHBOUR_R2[1]}, and there is none."
        )
    return rng.choice(candidates, count)


def _draw_secondary_pairs(
    rng: np.random.Generator, scenario: Scenario, genotypes: Genotypes, cis_pairs: IntArray
) -> IntArray:
    """Return rows of a response and a predictor near that of its first cis effect."""
    markers, pairs = genotypes.predictors, []
    for response, first in cis_pairs if scenario.secondary_cis else ():
        is_near = abs(markers.pos - markers.pos[first]) <= MAX_SECONDARY_DISTANCE
        is_near &= markers.chrom == markers.chrom[first]
        is_near[first] = False
        count = rng.geometric(1 - scenario.secondary_cis) - 1
        pairs += [(response, other) for other in rng.permutation(np.flatnonzero(is_near))[:count]]
    return np.array(pairs, int).reshape(-1, 2)


def _draw_multipliers(rng: np.random.Generator, scenario: Scenario, groups: IntArray) -> FloatArray:
    """The pairs of one group, which is a hotspot or a cis effect, act in the same conditions."""
    shape = groups.max(initial=-1) + 1, scenario.conditions
    is_active = np.broadcast_to(np.arange(shape[1]), shape) < (scenario.active_conditions or np.inf)
    if scenario.active_counts:
        counts = np.resize([count or shape[1] for count in scenario.active_counts], shape[0])
        is_active = rng.random(shape).argsort(axis=1) < counts[:, None]
    return is_active[groups] * rng.normal(1, scenario.condition_spread, (len(groups), shape[1]))


def draw_truth(rng: np.random.Generator, scenario: Scenario, genotypes: Genotypes) -> Truth:
    responses, predictors = _draw_pairs(rng, scenario, genotypes.X)
    trans_count = sum(scenario.hotspots)
    if scenario.cis_beside_hotspots:
        hotspots = np.unique(predictors[:trans_count])
        predictors[trans_count:] = _draw_neighbours(
            rng, genotypes.X, hotspots, scenario.cis_effects
        )
    mediator_pair = None
    if scenario.mediated:
        if scenario.cis_effects < 2 * len(scenario.hotspots):
            raise InputError(
                f"mediated needs cis_effects of at least {2 * len(scenario.hotspots)}."
            )
        hotspot = np.repeat(np.arange(len(scenario.hotspots)), scenario.hotspots)
        mediator_pair = trans_count + hotspot
        predictors[mediator_pair] = predictors[:trans_count]
    pairs = np.column_stack([responses, predictors])
    secondary = _draw_secondary_pairs(rng, scenario, genotypes, pairs[trans_count:])
    is_new = ~np.isin(secondary @ [len(genotypes.X), 1], pairs @ [len(genotypes.X), 1])
    responses, predictors = np.vstack([pairs, secondary[is_new]]).T
    is_cis = np.arange(len(responses)) >= trans_count
    effects = rng.normal(np.where(is_cis, scenario.cis_effect, scenario.trans_effect), EFFECT_SD)

    # A stream of its own, so that these settings leave a seed's positions and noise as they are.
    (variation,) = rng.spawn(1)
    effects *= variation.lognormal(0, np.where(is_cis, scenario.cis_spread, scenario.trans_spread))
    if scenario.random_signs:
        effects *= variation.choice([-1, 1], len(effects))
    if scenario.effects_per_sd:
        effects /= genotypes.X[predictors].std(axis=1)
    group_sizes = np.array([*scenario.hotspots, *[1] * is_cis.sum()], int)
    groups = np.repeat(np.arange(len(group_sizes)), group_sizes)
    multipliers = _draw_multipliers(variation, scenario, groups)
    if mediator_pair is not None:
        multipliers[mediator_pair] = multipliers[:trans_count] != 0
    return Truth(responses, predictors, effects, is_cis, multipliers, mediator_pair)
