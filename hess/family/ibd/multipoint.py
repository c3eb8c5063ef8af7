"""Multipoint identity by descent (IBD) within one sibship.

Genotypes here are calls: 0, 1, 2 or MISSING, with markers on the first axis. Markers are assumed to
be autosomal, and in Hardy-Weinberg and linkage equilibrium.
"""

from itertools import combinations

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, IntArray
from hess.family.ibd._lander_green import run_lander_green

MISSING = 3
GROUP_SIZE = 3  # a large sibship is cut into groups, and every two groups are analysed together
CALL_TOLERANCE = 0.1

# The 16 assignments of the father's two alleles and the mother's two, and each one's four children.
_ALLELES = np.arange(16)[:, None] >> np.arange(4) & 1
_FATHER, _MOTHER = _ALLELES[:, :2].sum(axis=1), _ALLELES[:, 2:].sum(axis=1)
_CHILDREN = (_ALLELES[:, :2, None] + _ALLELES[:, None, 2:]).reshape(16, 4)


def call_genotypes(dosages: FloatArray) -> IntArray:
    """Round dosages to calls; those over CALL_TOLERANCE from an integer become MISSING."""
    nearest = np.rint(dosages)
    return np.where(abs(dosages - nearest) <= CALL_TOLERANCE, nearest, MISSING).astype(np.int8)


def _build_penetrance(error_rate: float) -> FloatArray:
    """P(call | true genotype), with a last row for MISSING."""
    return np.vstack([np.where(np.eye(3), 1 - error_rate, error_rate / 2), np.ones(3)])


def _compute_log_evidence(sibs: IntArray, penetrance: FloatArray) -> FloatArray:
    """(markers, 16): the log likelihood of each assignment, taking each marker on its own."""
    per_call = penetrance[:MISSING, _CHILDREN].mean(axis=2)
    counts = np.stack([(sibs == call).sum(axis=1) for call in range(MISSING)], axis=1)
    return counts @ np.log(np.maximum(per_call, np.finfo(float).tiny))


def find_mendelian_errors(sibs: IntArray, father: IntArray, mother: IntArray) -> BoolArray:
    """Return, per marker, whether the calls are incompatible with every parental genotype pair."""
    exact = _build_penetrance(0.0)
    is_compatible = (exact[father][:, _FATHER] * exact[mother][:, _MOTHER]) > 0
    for call in range(MISSING):
        is_compatible &= ~(sibs == call).any(axis=1)[:, None] | np.equal(_CHILDREN, call).any(
            axis=1
        )
    return is_compatible.sum(axis=1) == 0


def compute_sibship_ibd(
    sibs: IntArray,
    father: IntArray,
    mother: IntArray,
    cm: FloatArray,
    frequency: FloatArray,
    *,
    error_rate: float,
    max_exact: int,
) -> tuple[FloatArray, FloatArray]:
    """Expected IBD counts (markers, sibs, sibs) and dosages (markers, sibs) on one chromosome.

    Up to `max_exact` sibs the result is exact. A larger sibship is analysed in overlapping subsets,
    where the sibs outside a subset still inform the parents' genotypes.
    """
    penetrance = _build_penetrance(error_rate)
    recombination = -np.expm1(-np.diff(cm, prepend=cm[0]) / 50) / 2  # Haldane
    copies = _FATHER + _MOTHER
    parents = frequency[:, None] ** copies * (1 - frequency[:, None]) ** (4 - copies)
    parents *= penetrance[father][:, _FATHER] * penetrance[mother][:, _MOTHER]

    def run_hmm(calls: IntArray, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
        calls = np.ascontiguousarray(calls, dtype=np.int8)
        return run_lander_green(calls, np.ascontiguousarray(weights), recombination, penetrance)

    marker_count, sib_count = sibs.shape
    if sib_count <= max(max_exact, 2 * GROUP_SIZE):
        return run_hmm(sibs, parents)

    groups = np.array_split(np.arange(sib_count), -(-sib_count // GROUP_SIZE))
    evidence = [_compute_log_evidence(sibs[:, group], penetrance) for group in groups]
    all_evidence = sum(evidence)
    sharing, dosages = (
        np.zeros((marker_count, sib_count, sib_count)),
        np.zeros((marker_count, sib_count)),
    )
    subset_counts = np.zeros((sib_count, sib_count))
    for first, second in combinations(range(len(groups)), 2):
        subset = np.concatenate([groups[first], groups[second]])
        outside = all_evidence - evidence[first] - evidence[second]
        weights = parents * np.exp(outside - outside.max(axis=1, keepdims=True))
        subset_sharing, subset_dosages = run_hmm(sibs[:, subset], weights)
        sharing[:, subset[:, None], subset] += subset_sharing
        dosages[:, subset] += subset_dosages
        subset_counts[subset[:, None], subset] += 1
    return make_positive_semidefinite(sharing / subset_counts), dosages / subset_counts.diagonal()


def make_positive_semidefinite(sharing: FloatArray) -> FloatArray:
    """Make each (sibs, sibs) matrix positive semi-definite, as true IBD counts are.

    Counts estimated pair by pair need not be, and the trait covariance would then be indefinite.
    Negative eigenvalues are set to 0 and the diagonal is scaled back to 2.
    """
    values, vectors = np.linalg.eigh(sharing)
    roots = vectors * np.sqrt(np.maximum(values, 0))[:, None, :]
    roots /= np.linalg.norm(roots, axis=2, keepdims=True)
    return 2 * roots @ roots.transpose(0, 2, 1)
