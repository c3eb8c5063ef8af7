"""Map hidden factors as traits: which loci act on them, and with what probability."""

from dataclasses import dataclass

import numpy as np

from hess.core.arrays import FloatArray, IntArray
from hess.preprocessing.hidden_factors.scanner import FactorScanner
from hess.stats import special
from hess.stats.linear import compute_sum_of_squares, extend_basis, project_out

EFFECT_VARIANCES = (8.0, 24.0, 120.0)  # of a locus's z-score on a factor that it acts on
EFFECT_WEIGHTS = (0.3, 0.5, 0.2)
LINKED_R2 = 0.25
MIN_UNEXPLAINED_FRACTION = 0.02  # of a predictor's variance, given the loci already selected
PRIOR_LOCUS_COUNT = 0.4  # for all the factors together
# The rate of loci has a Gamma prior of rate 1, so each locus found adds 1/2 to the number expected.
RATE_GAIN = 0.5


@dataclass(frozen=True)
class FactorLoci:
    predictors: IntArray  # the lead predictor of each locus
    probabilities: FloatArray  # that the locus acts on any factor
    factor_probabilities: FloatArray  # (loci, factors): that it acts on each, given that it acts


def _compute_log_bayes_factors(r2: FloatArray, df: int, inflation: FloatArray) -> FloatArray:
    """Return g-prior Bayes factors, (predictors, factors), averaged over the effect variances."""
    terms = [
        np.float32(np.log(weight) - 0.5 * np.log1p(g))
        - (0.5 * df / inflation).astype(np.float32) * np.log1p(-r2.clip(max=1) * (g / (1 + g)))
        for g, weight in zip(EFFECT_VARIANCES, EFFECT_WEIGHTS, strict=True)
    ]
    largest = np.maximum(terms[0], terms[-1])
    return largest + np.log(sum(np.exp(term - largest) for term in terms))


def _combine_factors(log_bayes_factors: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return each predictor's log Bayes factor for acting on any factor, and the best predictor's
    probability of acting on each. A locus acts on each factor with an unknown probability.
    """
    count = log_bayes_factors.shape[1]
    fractions = np.geomspace(0.2 / count, 0.7, 4)
    clipped = log_bayes_factors.clip(max=60)
    bayes_factors, overflow = np.exp(clipped), (log_bayes_factors - clipped).sum(axis=1)
    log_odds = np.log(fractions / (1 - fractions))
    terms = np.array(
        [np.log1p(odds * bayes_factors).sum(axis=1) for odds in np.exp(log_odds).tolist()], float
    )
    any_probabilities = -np.expm1(-terms.clip(1e-30))
    terms += np.log(any_probabilities) - np.log(np.expm1(-count * np.log1p(-fractions)))[:, None]
    totals = special.logsumexp(terms, axis=0)
    best = (totals + overflow).argmax()
    weights = np.exp(terms[:, best] - totals[best]) / any_probabilities[:, best]
    probabilities = weights @ special.expit(log_odds[:, None] + log_bayes_factors[best])
    return totals + overflow - np.log(len(fractions)), probabilities.clip(max=1)


def map_factors(
    factors: FloatArray,
    scanner: FactorScanner,
    min_probability: float,
    known: FloatArray,
    own_gain: float = 0,
) -> FactorLoci:
    """Forward-select loci for orthonormal `factors`, given the orthonormal rows `known`.

    Loci are a Poisson process over the predictors, whose rate is learned from the loci found. The
    first locus raises its own rate by `own_gain` times its probability.
    """
    inflation = scanner.estimate_inflation(factors)
    indices, predictors = scanner.find_candidates(factors)
    explained = predictors @ known.T.astype(np.float32)
    unexplained = compute_sum_of_squares(predictors) - compute_sum_of_squares(explained)
    residuals = project_out(factors, known)
    products = predictors @ residuals.T.astype(np.float32)
    selected: list[int] = []
    log_evidence: list[float] = []
    factor_probabilities: list[FloatArray] = []
    expected_count = PRIOR_LOCUS_COUNT
    while len(known) < scanner.df // 3:
        is_usable = unexplained > MIN_UNEXPLAINED_FRACTION
        scale = np.divide(1, unexplained, out=np.zeros_like(unexplained), where=is_usable)
        r2 = products**2 * scale[:, None] / _get_residual_squares(residuals)
        log_bayes_factors, probabilities = _combine_factors(
            _compute_log_bayes_factors(r2, scanner.df - len(known), inflation)
        )
        best = int(log_bayes_factors.argmax())
        is_linked = is_usable & ((predictors @ predictors[best]) ** 2 >= LINKED_R2)
        if not is_linked[best]:
            break
        evidence = special.logsumexp(log_bayes_factors[is_linked]) - np.log(len(scanner))
        if not selected:
            evidence += np.log1p(
                own_gain * special.expit(evidence + np.log(expected_count)) / expected_count
            )
        probability = special.expit(evidence + np.log(expected_count))
        if probability < min_probability:
            break
        selected.append(int(indices[best]))
        log_evidence.append(evidence)
        factor_probabilities.append(probabilities)
        expected_count += RATE_GAIN * probability
        known = extend_basis(known, predictors[[best]].astype(float))
        overlaps, effects = predictors @ known[-1].astype(np.float32), residuals @ known[-1]
        unexplained -= overlaps**2
        products -= np.outer(overlaps, effects)
        residuals -= np.outer(effects, known[-1])
    return FactorLoci(
        np.array(selected, int),
        _estimate_probabilities(np.array(log_evidence)),
        np.reshape(factor_probabilities, (len(selected), len(factors))),
    )


def _get_residual_squares(residuals: FloatArray) -> FloatArray:
    return compute_sum_of_squares(residuals).clip(1e-6).astype(np.float32)


def _estimate_probabilities(log_evidence: FloatArray) -> FloatArray:
    """Each locus's prior rate comes from the other loci."""
    probabilities = np.zeros(len(log_evidence))
    for _ in range(10):
        rates = PRIOR_LOCUS_COUNT + RATE_GAIN * (probabilities.sum() - probabilities).clip(0)
        probabilities = special.expit(log_evidence + np.log(rates))
    return probabilities


def estimate_genetic_effects(
    factors: FloatArray, predictors: FloatArray, factor_probabilities: FloatArray
) -> FloatArray:
    """Return the joint effects, (loci, factors), of unit-norm `predictors`.

    The ridge penalty shrinks an effect by its probability. A chance correlation thus stays in the
    factor, where it is removed from the responses.
    """
    gram, products = predictors @ predictors.T, predictors @ factors.T
    penalties = 1 / factor_probabilities.T.clip(1e-6, 1 - 1e-6) - 1
    systems = gram + penalties[..., None] * np.eye(len(predictors))
    return np.linalg.solve(systems, products.T[..., None])[..., 0].T
