"""The split-merge move with several column pairs in one batch, against exact quadrature.

A batch holds at most 0.3 q members, so two pairs need q >= 7, which is too many responses to
enumerate Gamma. With omega and g fixed, however, the responses are independent given rho.
"""

import itertools

import numpy as np
from scipy import special

from hess.hotspot import reference
from tests.hotspot.sampler.problems import H, SmallProblem, build_priors, simulate_predictors

N, P, Q = 14, 4, 20
N_ASSOCIATED = 3
OMEGA = np.where(np.arange(Q) < N_ASSOCIATED, 0.5, 0.02)
MAX_BATCH_MEMBERS = 0.3 * Q
MODELS = np.array(list(itertools.product([False, True], repeat=P)))


def build_two_block_problem():
    """Predictors (0, 1) and (2, 3) are in LD; the first responses depend on both blocks."""
    rng = np.random.default_rng(0)
    X, basis = simulate_predictors(rng, 30, N)
    X = X[[0, 1, 28, 29]]
    Y = rng.normal(size=(Q, 1, N)) * 0.7
    Y[:N_ASSOCIATED, 0] += np.array([[3, 0, 0, 3], [3, 0, 0, 0], [0, 0, 2, 0]]) @ X
    return SmallProblem(X, basis, Y, build_priors([1] * Q, N, len(basis), max_model_size=P))


def integrate_inclusion(problem, g, n_nodes):
    """P(gamma_kj = 1 | Y, omega, g), by Gauss-Jacobi quadrature over rho in (0, 1 / max omega)."""
    priors = problem.priors
    nodes, weights = special.roots_jacobi(n_nodes, 0, priors.rho_shape - 1)
    nodes = (nodes + 1) / 2 / OMEGA.max()
    weights = weights * np.exp(-priors.rho_rate * nodes)
    grid = np.array(list(itertools.product(range(n_nodes), repeat=P)))
    posterior, conditionals = weights[grid].prod(axis=1), []
    for omega, Y, nu in zip(OMEGA, problem.project_covariates(problem.Y), priors.nu, strict=True):
        log_values = np.array(
            [reference.compute_log_likelihood(problem.X[m].T, Y.T, g, H, nu) for m in MODELS]
        )
        prior = omega * nodes[grid]
        joint = np.exp(
            log_values - log_values.max() + np.log(prior) @ MODELS.T + np.log1p(-prior) @ ~MODELS.T
        )
        posterior *= joint.sum(axis=1)
        conditionals.append(joint @ MODELS / joint.sum(axis=1, keepdims=True))
    return posterior @ np.array(conditionals) / posterior.sum()


def test_two_pairs_in_one_batch_match_quadrature():
    problem = build_two_block_problem()
    chain = problem.build_setup({"pair", "wander", "rho"}).build_chain_factory()(1, 1)
    state = chain.save_state()
    replica = state["rungs"]["0"]
    replica["omega"], replica["rho"] = OMEGA, np.full(P, 0.5)
    replica["g"][:] = replica["scalars"]["g"] = g = 8.0
    chain.restore_state(state)
    exact = integrate_inclusion(problem, g, 11)
    assert abs(exact - integrate_inclusion(problem, g, 8)).max() < 1e-5

    n_batches, n_sweeps = 60, 1500
    inclusion, has_two_pairs = np.zeros((n_batches, Q * P)), []
    chain.run_sweeps(0, 500, True)
    for batch, row in enumerate(inclusion):
        chain.run_sweeps(500 + batch * n_sweeps, n_sweeps, False)
        totals = chain.take_totals()
        row[totals.pairs] = totals.inclusion / n_sweeps
        block_members = np.bincount(chain.get_draw()[0] % P // 2, minlength=2)
        has_two_pairs.append(block_members.all() and block_members.sum() <= MAX_BATCH_MEMBERS)
    assert np.mean(has_two_pairs) > 0.5
    standard_error = inclusion.std(axis=0, ddof=1) / np.sqrt(n_batches)
    assert (abs(inclusion.mean(axis=0) - exact.ravel()) / standard_error).max() < 4.5
