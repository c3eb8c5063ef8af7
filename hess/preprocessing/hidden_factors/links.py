"""Match pairs of a response and a predictor to the loci of the hidden factors."""

from collections.abc import Iterator

import numpy as np

from hess.core.arrays import FloatArray, IntArray, split_blocks
from hess.preprocessing.hidden_factors.mapping import LINKED_R2
from hess.preprocessing.hidden_factors.mediation import MIN_MEDIATED_Z, compute_relevance
from hess.preprocessing.hidden_factors.records import MediatedEffects
from hess.stats.linear import normalize_rows

CELLS_PER_BLOCK = 2**21


def _standardize_rows(rows: FloatArray) -> FloatArray:
    rows = np.asarray(rows, float)
    return normalize_rows(rows - rows.mean(axis=1, keepdims=True)).astype(np.float32)


def _iterate_mediated_z(
    mediated: MediatedEffects, X: FloatArray, responses: IntArray, predictors: IntArray
) -> Iterator[tuple[IntArray, FloatArray]]:
    """Yield indices of pairs, and the (loci, pairs) parts of their z-scores that factors carry."""
    leads, order = _standardize_rows(X[mediated.predictors]), np.argsort(predictors, kind="stable")
    for block in split_blocks(len(order), max(CELLS_PER_BLOCK // max(leads.shape), 1)):
        distinct, inverse = np.unique(predictors[order[block]], return_inverse=True)
        correlations = abs(leads @ _standardize_rows(X[distinct]).T)
        correlations[correlations**2 < LINKED_R2] = 0
        z = correlations[:, inverse] * mediated.z[:, responses[order[block]]].clip(MIN_MEDIATED_Z)
        is_affected = z.any(axis=0)
        if is_affected.any():
            yield order[block][is_affected], z[:, is_affected]


def compute_link_weights(
    mediated: MediatedEffects, X: FloatArray, responses: IntArray, predictors: IntArray
) -> FloatArray:
    """Return the factor by which to multiply each pair's probability in the sampler."""
    weights = np.ones(len(responses))
    for pairs, z in _iterate_mediated_z(mediated, X, responses, predictors):
        probabilities = mediated.probabilities[:, responses[pairs]]
        weights[pairs] = (compute_relevance(z, axis=0) * probabilities).max(axis=0)
    return weights


def find_mediating_factors(
    mediated: MediatedEffects, X: FloatArray, responses: IntArray, predictors: IntArray
) -> IntArray:
    """Return the index of the factor that carries most of each pair's effect, or -1."""
    factors = np.full(len(responses), -1)
    for pairs, z in _iterate_mediated_z(mediated, X, responses, predictors):
        factors[pairs] = mediated.factors[z.argmax(axis=0), responses[pairs]]
    return factors
