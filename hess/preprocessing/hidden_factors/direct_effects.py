"""Estimate the genetic effects that would otherwise leak into the hidden factors.

A factor is a weighted mean of responses, so one response's eQTL becomes part of it. Regressing
that factor out would give the eQTL, with the opposite sign, to every other response that loads.
"""

import math

import numpy as np

from hess.core.arrays import FloatArray
from hess.preprocessing.hidden_factors.locus_effects import LocusDecomposition
from hess.preprocessing.hidden_factors.mapping import LINKED_R2, MIN_UNEXPLAINED_FRACTION
from hess.preprocessing.hidden_factors.scanner import FactorScanner
from hess.stats import special
from hess.stats.linear import (
    compute_sum_of_squares,
    normalize_rows,
    project_out,
    project_predictors,
)

MAX_SCANNED_ROWS = 512
SCAN_COUNT = 3
SINGLE_G, HOTSPOT_G = 30.0, 12.0  # prior variances of a z-score
HOTSPOT_SIZES = (5, 25)
MAX_LOG_BAYES_FACTOR = 7.0  # so that one strong effect does not make a hotspot


def _select_hotspots(
    residuals: FloatArray, candidates: FloatArray, df: int, predictor_count: int
) -> list[int]:
    """Return the unlinked `candidates` that act on several of the unit-norm `residuals`."""
    squares = (candidates @ residuals.T) ** 2 * np.float32(df)
    log_bayes_factors = 0.5 * (squares * HOTSPOT_G / (1 + HOTSPOT_G) - math.log1p(HOTSPOT_G))
    excess = np.expm1(log_bayes_factors.clip(max=MAX_LOG_BAYES_FACTOR))
    rates = [size / (size + len(residuals)) for size in HOTSPOT_SIZES]
    evidence = np.max([np.log1p(rate * excess).sum(axis=1) for rate in rates], axis=0)
    selected: list[int] = []
    while evidence.max() > math.log(predictor_count):
        selected.append(int(evidence.argmax()))
        evidence[(candidates @ candidates[selected[-1]]) ** 2 >= LINKED_R2] = -np.inf
        evidence[selected[-1]] = -np.inf
    return selected


def _compute_single_effects(
    residuals: FloatArray, predictors: FloatArray, factors: FloatArray, scanner: FactorScanner
) -> tuple[FloatArray, FloatArray]:
    """Return the probability and the posterior mean of each predictor's effect on its own row."""
    squares = compute_sum_of_squares(project_out(predictors, factors)).clip(0.1)
    products, df = np.vecdot(predictors, residuals), scanner.df - len(factors)
    r2 = (products**2 / (squares * compute_sum_of_squares(residuals)).clip(1e-20)).clip(max=1)
    log_bayes_factors = -0.5 * (np.log1p(SINGLE_G) + df * np.log1p(-r2 * SINGLE_G / (1 + SINGLE_G)))
    probabilities = special.expit(log_bayes_factors - np.log(len(scanner)))
    return probabilities, probabilities * products / squares


def subtract_direct_effects(
    rows: FloatArray, components: FloatArray, protected: FloatArray, scanner: FactorScanner
) -> FloatArray:
    """Subtract the direct effects from `rows`, whose noise has unit variance, in place.

    Returns the excess noise that this leaves along the hotspots, to be taken from the responses.
    The orthonormal `components` are orthogonal to the `protected` predictors. Only the rows of
    highest leverage are scanned: leverages sum to the number of factors, so the others leak little.
    """
    loadings = rows @ components.T
    decomposition = LocusDecomposition(loadings)
    scanned = np.argsort(-decomposition.leverages, kind="stable")[:MAX_SCANNED_ROWS]
    known = np.linalg.qr(np.vstack([components, protected]).T)[0].T
    residuals = normalize_rows(project_out(rows, known))
    best = scanner.find_best(residuals[scanned], 1)[:, 0]
    candidates = scanner.get_normalized(np.unique(best))
    hotspots = _select_hotspots(
        residuals,
        normalize_rows(project_predictors(candidates, known, MIN_UNEXPLAINED_FRACTION**0.5)),
        scanner.df - len(known),
        len(scanner),
    )
    loci = np.vstack([protected, candidates[hotspots]])[: scanner.df // 3]
    dual = np.linalg.pinv(loci).T
    errors = np.sqrt(compute_sum_of_squares(dual))[:, None]
    effects, excess = decomposition.estimate_effects(dual @ rows.T / errors)
    rows -= (errors * effects).T @ loci

    factors = np.linalg.qr(rows.T @ loadings)[0].T
    for scan in range(SCAN_COUNT):
        residuals = project_out(rows[scanned], factors)
        predictors = scanner.get_normalized(scanner.find_best(residuals, 1)[:, 0] if scan else best)
        probabilities, effects = _compute_single_effects(residuals, predictors, factors, scanner)
        rows[scanned] -= (effects / decomposition.retained[scanned])[:, None] * predictors
        if not len(scanned := scanned[probabilities > 0.5]):
            break
    return (errors * excess).T @ loci
