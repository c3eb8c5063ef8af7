"""The family model's likelihood in plain NumPy: slow, readable, and the test of the compiled code.

For one trait, y ~ N(mean, chi R). R is 1 on the diagonal, rho + t (Z - 1) between sibs who share Z
alleles at the trait's locus, and 0 between sibships.
"""

from itertools import product

import numpy as np

from hess.core.arrays import BoolArray, FloatArray
from hess.family.priors import RATE, SIZE
from hess.family.problem import Sibships, list_sib_pairs
from hess.family.sampler.state import UNLINKED, State


def build_covariance(state: State, trait: int, sibships: Sibships) -> FloatArray:
    locus = state.locus[trait]
    sharing = 1 if locus == UNLINKED else sibships.sharing[locus]
    first, second = list_sib_pairs(sibships.sibship_index)
    R = np.eye(len(sibships.sibship_index))
    R[first, second] = state.correlation[trait] + state.slope[trait] * (sharing - 1)
    R[second, first] = R[first, second]
    return state.variance[trait] * R


def compute_log_density(residual: FloatArray, variance: FloatArray) -> float:
    """Of a normal vector with mean 0, whose missing entries are left out."""
    is_observed = ~np.isnan(residual)
    residual, variance = residual[is_observed], variance[np.ix_(is_observed, is_observed)]
    log_det = np.linalg.slogdet(2 * np.pi * variance)[1]
    return -0.5 * float(log_det + residual @ np.linalg.solve(variance, residual))


def compute_pair_terms(state: State, cis: BoolArray) -> tuple[FloatArray, FloatArray]:
    """alpha, the mean of each pair's effect, and eta, its prior log odds of inclusion."""
    intercept, cis_term = state.gamma.T[:, :, None, None]
    terms = intercept + cis_term * cis + state.snp_effects[:, None] + state.trait_effects[..., None]
    return terms[SIZE], terms[RATE]


def enumerate_inclusion(
    state: State, trait: int, y: FloatArray, X: FloatArray, cis: BoolArray, sibships: Sibships
) -> FloatArray:
    """Exact inclusion probabilities, with the effects integrated out and all else held fixed."""
    alpha, eta = (terms[trait] for terms in compute_pair_terms(state, cis))
    noise = build_covariance(state, trait, sibships)
    models = np.array(list(product((False, True), repeat=len(X))))
    log_posterior = np.array(
        [
            eta[z].sum()
            + compute_log_density(y - alpha[z] @ X[z], noise + state.slab_variance * X[z].T @ X[z])
            for z in models
        ]
    )
    weights = np.exp(log_posterior - log_posterior.max())
    return weights @ models / weights.sum()
