"""The mixture model in dense NumPy: slow, and written to be read and to test the sampler against.

For one response, with the observed cells of all conditions stacked in y,

    y = sum over its signals of X_j b_j + e,    e ~ N(0, Sigma),

where X_j has one column for each condition, and each b_j comes from a mixture of normal
components. Predictors are indexed in genome order. A hierarchy is what `Hierarchy.save` returns.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hess.core.arrays import FloatArray, IntArray
from hess.hotspot.mixture.likelihood import (
    MAX_SUBSET_CONDITIONS,
    SCALE_COUNT,
    SHARED_PATTERNS,
    Likelihood,
)
from hess.hotspot.mixture.priors import SIGNAL_CLASSES, MixturePriors

# The fraction of an effect's mean square that is independent between conditions.
HETEROGENEITY = {"correlated": 0.15, "independent": 1.0, "subset": 0.15}
MEAN_FRACTION = 0.8  # of the shared part's mean square, which keeps it away from zero


@dataclass(frozen=True)
class Component:
    """b ~ N(mean, covariance), for one pattern, set of active conditions, scale and sign."""

    pattern: int
    subset: int  # for the pattern "subset", a bit for each active condition
    lane: int  # the scale's index, plus SCALE_COUNT if the sign is negative
    mean: FloatArray
    covariance: FloatArray
    probability: float  # given the pattern and the scale; 0 if no active condition has data


def _list_patterns(condition_count: int) -> list[tuple[int, str, tuple[int, ...], float]]:
    """Return each pattern's index, name and active conditions, and the probability of those."""
    conditions = tuple(range(condition_count))
    if condition_count == 1:
        return [(0, "equal", conditions, 1.0)]
    patterns = [(i, name, conditions, 1.0) for i, name in enumerate(SHARED_PATTERNS)]
    subset_index = SHARED_PATTERNS.index("subset")
    del patterns[subset_index]
    sizes = range(2, condition_count if condition_count <= MAX_SUBSET_CONDITIONS else 0)
    for size in sizes:
        subsets = list(itertools.combinations(conditions, size))
        probability = 1 / size / sum(1 / other for other in sizes) / len(subsets)
        patterns += [(subset_index, "subset", subset, probability) for subset in subsets]
    return patterns + [(len(SHARED_PATTERNS) + c, "single", (c,), 1.0) for c in conditions]


def list_components(likelihood: Likelihood, response: int) -> list[Component]:
    has_data = likelihood.residual_df[response] > 0
    components = []
    for pattern, name, active, probability in _list_patterns(len(has_data)):
        is_active = np.isin(np.arange(len(has_data)), active)
        direction = likelihood.raw_directions[response] if name == "equal_raw" else 1.0 * is_active
        subset = sum(1 << c for c in active) if name == "subset" else 0
        for lane, (sign, scale) in enumerate(itertools.product((1, -1), likelihood.scales)):
            mean_square = scale / np.sqrt(len(active))
            own = HETEROGENEITY.get(name, 0) * mean_square
            shared = mean_square - own
            mean = sign * np.sqrt(MEAN_FRACTION * shared) * direction
            covariance = (1 - MEAN_FRACTION) * shared * np.outer(direction, direction)
            covariance += own * np.diag(is_active)
            weight = probability / 2 * has_data[is_active].any()
            components.append(Component(pattern, subset, lane, mean, covariance, weight))
    return components


def compute_component_priors(components: Sequence[Component], weights: FloatArray) -> FloatArray:
    """`weights` holds, on its last axis, those of the patterns and then those of the scales."""
    patterns = [component.pattern for component in components]
    scales = [component.lane % SCALE_COUNT - SCALE_COUNT for component in components]
    probabilities = np.array([component.probability for component in components])
    return weights[..., patterns] * weights[..., scales] * probabilities


def project_predictors(likelihood: Likelihood, response: int) -> FloatArray:
    """Return (predictors, conditions, samples): the predictors as each condition sees them."""
    X = likelihood.genotypes - likelihood.genotype_means[:, None]
    X = (X * likelihood.genotype_multipliers[:, None])[likelihood.study_indices]
    projections = [likelihood.projections[i] for i in likelihood.projection_indices[response]]
    matrices = [np.diag(p.mask) - p.basis.T @ np.diag(p.shrinkage) @ p.basis for p in projections]
    return np.stack([X @ matrix for matrix in matrices], axis=1)


def build_sample_covariance(
    likelihood: Likelihood, response: int, precisions: FloatArray
) -> FloatArray:
    """Return the covariance of one sample's residuals. A precision is the inverse of an SD."""
    loadings = likelihood.covariance.loadings[response].astype(float)
    sd = likelihood.covariance.specific_sd[response] / precisions
    return np.outer(sd, sd) * (np.eye(len(sd)) + loadings.T @ loadings)


class ResponseModel:
    """One response's observed cells `y`, their `covariance`, and each predictor's `X`."""

    def __init__(self, likelihood: Likelihood, response: int, precisions: FloatArray) -> None:
        values = likelihood.Y[response, :, : likelihood.genotypes.shape[1]].astype(float)
        conditions, samples = np.nonzero(~np.isnan(values))
        self.conditions, self.y = conditions, values[conditions, samples]
        covariance = build_sample_covariance(likelihood, response, precisions)
        self.covariance = covariance[np.ix_(conditions, conditions)] * (samples[:, None] == samples)
        projected = project_predictors(likelihood, response)[:, conditions, samples]
        self.X = projected[..., None] * np.eye(len(values))[conditions]  # (p, cells, conditions)
        self.components = list_components(likelihood, response)

    def compute_log_bayes_factors(
        self, predictors: Sequence[int], components: IntArray
    ) -> FloatArray:
        """Return log p(y | signals) / p(y | none) for each row of indices in `self.components`.

        With b ~ N(m, V), y is N(X m, Sigma + X V X'). Woodbury's identity gives its density.
        """
        if not len(predictors):
            return np.zeros(len(components))
        X = np.hstack(list(self.X[list(predictors)]))
        whitened = np.linalg.solve(self.covariance, X).T
        score, information = whitened @ self.y, whitened @ X
        m = np.array([c.mean for c in self.components])[components].reshape(len(components), -1)
        blocks = np.array([c.covariance for c in self.components])[components]
        V = np.einsum("ksab,st->ksatb", blocks, np.eye(len(predictors))).reshape(*m.shape, -1)
        u, system = score - m @ information, np.eye(len(score)) + information @ V
        quadratic = np.einsum("ka,kab,kb->k", u, V, np.linalg.solve(system, u[..., None])[..., 0])
        return (np.vecdot(m, score + u) + quadratic - np.linalg.slogdet(system)[1]) / 2


def compute_pair_priors(
    priors: MixturePriors, hierarchy: dict[str, Any], predictor_count: int
) -> tuple[FloatArray, FloatArray]:
    """Return the rate and the mixture weights of every (response, predictor) pair.

    A pair is a signal with the probability 1 - exp(-rate). Its cis bin is the narrowest range that
    holds it. The prior is then restricted to at most `max_size` signals for each response.
    """
    predictors, hotspots = np.arange(predictor_count)[:, None], hierarchy["hotspot_predictors"]
    in_range = (priors.cis_starts[:, None] <= predictors) & (predictors < priors.cis_stops[:, None])
    is_cis = in_range[..., -1]
    cis_rates = hierarchy["kappa"][:, None] * hierarchy["cis_rates"][in_range.argmax(axis=2)]
    rho = hierarchy["background"] + np.bincount(hotspots, hierarchy["excess"], predictor_count)
    class_weights = dict(zip(SIGNAL_CLASSES, hierarchy["class_weights"], strict=True))
    trans_weights = np.tile(class_weights["background"], (predictor_count, 1))
    trans_weights[hotspots] = hierarchy["hotspot_weights"]
    return (
        np.where(is_cis, cis_rates, np.outer(hierarchy["omega"], rho)),
        np.where(is_cis[..., None], class_weights["cis"], trans_weights),
    )


def _draw_weights(rng: np.random.Generator, shapes: FloatArray) -> FloatArray:
    return np.concatenate([rng.dirichlet(part) for part in np.split(shapes, [-SCALE_COUNT])])


def draw_hierarchy(
    rng: np.random.Generator, priors: MixturePriors, predictor_count: int
) -> dict[str, Any]:
    """Draw from the prior. A hotspot's excess has a density proportional to its power -1.5."""
    prior, (response_count, bin_count) = priors.hyperprior, priors.cis_starts.shape
    fraction = rng.beta(prior.hotspot_a, prior.hotspot_b)
    hotspots = np.flatnonzero(rng.random(predictor_count) < fraction)
    class_weights = np.array([_draw_weights(rng, shapes) for shapes in priors.weight_shapes])
    shapes = prior.concentration * class_weights[SIGNAL_CLASSES.index("hotspot")]
    hotspot_weights = [_draw_weights(rng, shapes) for _ in hotspots]
    return {
        "omega": rng.gamma(prior.omega_shape, 1 / prior.omega_shape, response_count),
        "kappa": rng.gamma(prior.kappa_shape, 1 / prior.kappa_shape, response_count),
        "cis_rates": rng.gamma(prior.cis_shape, 1 / prior.cis_rate, bin_count),
        "background": rng.gamma(prior.background_shape, 1 / prior.background_rate),
        "hotspot_fraction": fraction,
        "hotspot_predictors": hotspots,
        "excess": rng.uniform(prior.max_excess**-0.5, prior.min_excess**-0.5, len(hotspots)) ** -2,
        "class_weights": class_weights,
        "hotspot_weights": np.reshape(hotspot_weights, (len(hotspots), len(shapes))),
    }


def enumerate_signals(
    model: ResponseModel, rates: FloatArray, weights: FloatArray, max_size: int
) -> FloatArray:
    """Return, (predictors, components), the posterior probability of each signal."""
    odds = np.expm1(rates)[:, None] * compute_component_priors(model.components, weights)
    posterior, total = np.zeros(odds.shape), 1.0
    for size in range(1, max_size + 1):
        components = np.indices((odds.shape[1],) * size).reshape(size, -1).T
        for predictors in itertools.combinations(range(len(rates)), size):
            masses = np.exp(model.compute_log_bayes_factors(predictors, components))
            masses *= odds[predictors, components].prod(axis=1)
            for predictor, column in zip(predictors, components.T, strict=True):
                posterior[predictor] += np.bincount(column, masses)
            total += masses.sum()
    return posterior / total
