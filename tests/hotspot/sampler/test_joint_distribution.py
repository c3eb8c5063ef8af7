"""Draw parameters and data from their joint distribution, then apply moves given the data.

Exact moves leave that distribution as it is, so no statistic may change on average (Geweke 2004,
with independent replicates). Unlike enumeration, this reaches learned hyperparameters, many
missing cells, and more predictors than a shortlist holds.
"""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from hess.hotspot.sampler import tuning
from hess.hotspot.sampler.engine import Engine
from hess.hotspot.sampler.precomputed import PrecomputedArrays
from tests.hotspot.sampler.problems import H, SmallProblem, build_priors, simulate_predictors

N, P, Q, R = 10, 70, 4, 2
X, BASIS = simulate_predictors(np.random.default_rng(0), P, N)
PRIORS = build_priors(
    [R] * Q, N, len(BASIS),
    omega_a=3.0, omega_b=80.0, omega_b_log_sd=0.7,
    rho_shape=0.08, rho_rate=0.08, rho_shape_log_sd=0.8, max_model_size=5,
)  # fmt: skip
MISSING = np.random.default_rng(1).random((Q, R, N)) < np.array([0, 0.1, 0.3, 0.4])[:, None, None]
REPLICATES = 2500


def draw_joint_sample(rng):
    while True:
        b = PRIORS.omega_b * np.exp(PRIORS.omega_b_log_sd * rng.normal())
        e = PRIORS.rho_shape * np.exp(PRIORS.rho_shape_log_sd * rng.normal())
        omega, rho = rng.beta(PRIORS.omega_a, b, Q), rng.gamma(e, 1 / e, P)
        gamma = rng.random((Q, P)) < np.outer(omega, rho)
        if omega.max() * rho.max() < 1 and gamma.sum(axis=1).max() <= PRIORS.max_model_size:
            break
    g = PRIORS.g_scale / rng.gamma(PRIORS.g_shape)
    sigmas = stats.invwishart.rvs(3 + R - 1, H * np.eye(R), size=Q, random_state=rng)
    Y = rng.normal(size=(Q, R, N))
    for k in range(Q):
        span = np.linalg.qr(X[gamma[k]].T).Q.T
        Y[k] += np.sqrt(g) * rng.normal(size=(R, len(span))) @ span
    Y = np.linalg.cholesky(sigmas) @ Y
    scalars = {"g": g, "omega_b": b, "rho_shape": e, "rho_rate": e}
    return scalars, omega, rho, np.flatnonzero(gamma), Y


def compute_statistics(engine, Y):
    scalars, arrays, pairs = engine.get_scalars(), engine.arrays[0], engine.get_pairs()
    omega, rho, counts = arrays["omega"], arrays["rho"], np.bincount(pairs % P, minlength=P)
    likelihood = engine.compute_log_likelihoods()
    # The covariates' effects have a flat prior, so only the projected data have a distribution.
    completed = Y.copy()
    completed[MISSING] = engine.get_response_values()[2]
    completed -= completed @ BASIS.T @ BASIS
    return {
        **{name: np.log(scalars[name]) for name in ("g", "omega_b", "rho_shape")},
        "omega": np.log(omega).mean(),
        "sd of log omega": np.log(omega).std(),
        "total rho": np.log(rho.sum()),
        "columns with rho > 0.01": (rho > 0.01).sum(),
        "max omega rho": omega.max() * rho.max(),
        "pairs": len(pairs),
        "singleton columns": (counts == 1).sum(),
        "shared columns": (counts**2).sum(),
        "prior of the pairs": np.log(omega[pairs // P] * rho[pairs % P]).sum(),
        "likelihood": likelihood.sum(),
        "imputed cells": np.log1p(completed[MISSING] ** 2).sum(),
    }


@pytest.fixture(scope="module")
def joint_draws():
    rng = np.random.default_rng(2)
    return [draw_joint_sample(rng) for _ in range(REPLICATES)]


def measure_drifts(joint_draws, moves, priors=PRIORS):
    """Each statistic's mean change, in standard errors."""
    changes = []
    setup = SmallProblem(X, BASIS, np.where(MISSING, np.nan, 0), priors).build_setup(
        moves, shortlist_size=32, segment_size=32
    )
    for seed, (scalars, omega, rho, pairs, Y) in enumerate(joint_draws):
        Y = Y - Y @ BASIS.T @ BASIS
        precomputed = PrecomputedArrays(replace(setup.shard, Y=np.where(MISSING, np.nan, Y)))
        engine = Engine(precomputed, priors, setup.tuning, seed, 1, 1)
        engine.arrays[0]["omega"][:], engine.arrays[0]["rho"][:] = omega, rho
        engine.arrays[0]["shortlist"] += 20
        engine.load_replica(0, scalars, pairs, np.full(Q, scalars["g"]), np.ones(Q), Y[MISSING])
        before = compute_statistics(engine, Y)
        engine.run_sweeps(1, 12, False)
        changes.append(
            [after - before[name] for name, after in compute_statistics(engine, Y).items()]
        )
    changes = np.array(changes)
    assert abs(changes).max() > 0.1, "no statistic changed by more than 0.1"
    z = changes.mean(axis=0) / (changes.std(axis=0) / np.sqrt(len(changes)) + 1e-9)
    return dict(zip(before, abs(z), strict=True))


SINGLE_CHAIN_MOVES = [move for move in tuning.MOVES if move not in tuning.TEMPERING_MOVES]


@pytest.mark.parametrize("move", [*SINGLE_CHAIN_MOVES, None], ids=lambda move: move or "all")
def test_moves_preserve_the_joint_distribution(joint_draws, move):
    # The shape moves as a part of the update of rho.
    moves = {"rho", move} if move == "rho_shape" else move and {move}
    z = measure_drifts(joint_draws, moves)
    assert max(z.values()) < 4, z


def test_without_cached_products(joint_draws, monkeypatch):
    monkeypatch.setattr(tuning, "MAX_GRAM_PREDICTORS", 0)
    z = measure_drifts(joint_draws, {"scan", "shortlist", "lone", "pair", "impute"})
    assert max(z.values()) < 4, z


def test_wrong_prior_is_detected(joint_draws):
    z = measure_drifts(joint_draws, None, replace(PRIORS, rho_shape=0.1, rho_rate=0.1))
    assert z["rho_shape"] > 4
