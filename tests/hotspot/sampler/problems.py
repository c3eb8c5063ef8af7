"""Small problems, and their posteriors computed without any sampling."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from scipy import special, stats

from hess.hotspot import reference
from hess.hotspot.initialization import InitialValues
from hess.hotspot.priors import Priors
from hess.hotspot.sampler.chain import ChainSetup
from hess.hotspot.sampler.precomputed import Shard
from hess.hotspot.sampler.tuning import ProblemShape, choose_tuning
from hess.spec.hotspot import ParameterValues, TemperedSampler

H = 0.8


@dataclass
class SmallProblem:
    X: np.ndarray  # (p, n), projected and of unit length
    basis: np.ndarray
    Y: np.ndarray  # (q, r, n)
    priors: Priors

    def project_covariates(self, values):
        return values - values @ self.basis.T @ self.basis

    def build_setup(self, moves=None, n_replicas=1, seed=1, **tuning_overrides):
        q, r, n = self.Y.shape
        p = len(self.X)
        is_missing = np.isnan(self.Y)
        incomplete = (is_missing.any(2) & ~is_missing.all(2)).any(1)
        shape = ProblemShape(n, p, q, r, incomplete.sum())
        tuning = choose_tuning(
            shape, self.priors, ParameterValues(), TemperedSampler(temperatures=n_replicas)
        )
        moves = tuning.moves & frozenset(moves or tuning.moves)
        frequent_moves = {
            "min_pair_members": 1,
            "scan_rate": 1,
            "singleton_shape_threshold": 0.5,
            "imputation_rate_scale": 2.5,
        }
        few_steps = {"shortlist_step_scale": 1, "birth_death_step_scale": 1}
        tuning = replace(tuning, moves=moves, **frequent_moves | few_steps | tuning_overrides)
        Y = np.where(incomplete[:, None, None], self.Y, self.project_covariates(self.Y))
        shard = Shard(
            shape, self.X, self.basis, np.arange(p), 0, 0, Y, self.priors.nu, np.full(q, H)
        )
        return ChainSetup(
            shard, self.priors, tuning, InitialValues(q, p, np.zeros(0, np.int64)), seed
        )


def build_priors(conditions, n, n_basis, **changes):
    """d = 3. With these defaults the bound omega rho <= 1 removes much of the prior's mass."""
    nu = 3.0 + n - n_basis + np.asarray(conditions) - 1
    return replace(Priors(nu, 1.5, 4.0, 0, 0.6, 0.4, 0, 3.0, 12.0, False, 40), **changes)


def simulate_predictors(rng, p, n, n_covariates=1):
    """Neighbouring predictors are correlated, as markers are."""
    basis = np.linalg.qr(np.c_[np.ones(n), rng.normal(size=(n, n_covariates))]).Q.T
    X = rng.normal(size=(p, n))
    for j in range(1, p):
        X[j] = 0.8 * X[j - 1] + 0.6 * X[j]
    X -= X @ basis.T @ basis
    return X / np.linalg.norm(X, axis=1, keepdims=True), basis


def simulate_problem(conditions, seed=0, n=14, p=5, **prior):
    """`conditions` gives each response's r."""
    rng = np.random.default_rng(seed)
    X, basis = simulate_predictors(rng, p, n)
    Y = rng.normal(size=(len(conditions), max(conditions), n)) * 0.7
    for k, r in enumerate(conditions):
        Y[k] += rng.normal(size=(max(conditions), 2)) @ X[[1, k % p]] * 1.5
        Y[k, r:] = np.nan
    prior.setdefault("max_model_size", p)
    return SmallProblem(X, basis, Y, build_priors(conditions, n, len(basis), **prior))


def _compute_likelihoods(problem, k, models, g):
    """p(Y_k | gamma, g) for every model and g; a missing cell is integrated on a grid."""
    Y = problem.Y[k][~np.isnan(problem.Y[k]).all(axis=1)]
    assert np.isnan(Y).sum() <= 1
    imputed_values = np.linspace(-9, 9, 61) if np.isnan(Y).any() else [0]
    log_values = [
        [
            reference.compute_log_likelihood(
                problem.X[model].T, completed.T, g, H, problem.priors.nu[k]
            )
            for model in models
        ]
        for completed in (
            problem.project_covariates(np.nan_to_num(Y, nan=value)) for value in imputed_values
        )
    ]
    allowed = models.sum(axis=1) <= problem.priors.max_model_size
    return np.exp(log_values - np.max(log_values)).sum(axis=0) * allowed[:, None]


def _compute_column_priors(priors, q):
    """Probability of each column pattern, rho integrated out, at quasi-random omega, b and e."""
    u = stats.qmc.Sobol(q + 2, seed=0).random_base2(13)
    b = priors.omega_b * np.exp(priors.omega_b_log_sd * stats.norm.ppf(u[:, 0]))
    scale = np.exp(priors.rho_shape_log_sd * stats.norm.ppf(u[:, 1]))
    shape, rate = priors.rho_shape * scale, priors.rho_rate * scale
    omega = stats.beta.ppf(u[:, 2:], priors.omega_a, b[:, None])
    moments = [
        special.poch(shape, m) / rate**m * special.gammainc(shape + m, rate / omega.max(axis=1))
        for m in range(q + 1)
    ]
    probabilities = np.zeros((2**q, len(u)))
    for pattern, superset in itertools.product(range(2**q), repeat=2):
        if pattern & superset == pattern:
            members = [k for k in range(q) if superset >> k & 1]
            sign = (-1) ** (superset ^ pattern).bit_count()
            probabilities[pattern] += sign * omega[:, members].prod(axis=1) * moments[len(members)]
    return probabilities


def enumerate_inclusion(problem):
    """P(gamma_kj = 1 | Y), by summing over every Gamma."""
    q, p, priors = len(problem.Y), len(problem.X), problem.priors
    models = np.array(list(itertools.product([False, True], repeat=p)))
    g = np.geomspace(0.05, 5000, 80)
    weights = stats.invgamma.pdf(g, priors.g_shape, scale=priors.g_scale) * g
    likelihoods = [_compute_likelihoods(problem, k, models, g) for k in range(q)]

    rows = np.array(list(itertools.product(range(len(models)), repeat=q)))
    if priors.g_per_response:
        evidence = np.prod([(likelihoods[k] @ weights)[rows[:, k]] for k in range(q)], axis=0)
    else:
        evidence = np.prod([likelihoods[k][rows[:, k]] for k in range(q)], axis=0) @ weights
    gamma = models[rows]
    patterns = np.sort(np.einsum("gkj,k->gj", gamma, 2 ** np.arange(q)), axis=1)
    unique_patterns, pattern_index = np.unique(patterns, axis=0, return_inverse=True)
    probabilities = _compute_column_priors(priors, q)
    posterior = (
        evidence
        * np.array([probabilities[pattern].prod(axis=0).mean() for pattern in unique_patterns])[
            pattern_index
        ]
    )
    return np.einsum("g,gkj->kj", posterior, gamma) / posterior.sum()


def sample_inclusion(setup, batches=30, sweeps=4000):
    """The mean and its standard error, from consecutive batches of one chain."""
    shape = setup.shard.shape
    chain = setup.build_chain_factory()(1, 1)
    chain.run_sweeps(0, 500, True)
    means = np.zeros((batches, shape.n_responses * shape.n_predictors))
    for batch, row in enumerate(means):
        chain.run_sweeps(500 + batch * sweeps, sweeps, False)
        totals = chain.take_totals()
        row[totals.pairs] = totals.inclusion / sweeps
    means = means.reshape(batches, shape.n_responses, -1)
    return means.mean(axis=0), means.std(axis=0, ddof=1) / np.sqrt(batches)
