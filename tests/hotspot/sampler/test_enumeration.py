"""The sampler against posteriors that are small enough to enumerate."""

from dataclasses import replace

import numpy as np
import pytest

from hess.hotspot.sampler.tuning import TEMPERING_MOVES
from tests.hotspot.sampler.problems import enumerate_inclusion, sample_inclusion, simulate_problem

PARAMETER_MOVES = {"omega", "rho", "g"}
QUADRATURE_ERROR = 3e-4


def compute_max_error(exact, setup, **run_length):
    """In absolute terms, and in standard errors."""
    mean, standard_error = sample_inclusion(setup, **run_length)
    error = abs(mean - exact)
    return error.max(), (error / np.hypot(standard_error, QUADRATURE_ERROR)).max()


@pytest.mark.parametrize("n_replicas", [1, 3])
@pytest.mark.parametrize("conditions", [(1, 1, 1), (2, 2, 2), (3, 3, 3), (3, 1, 2)], ids=str)
def test_all_moves_together_where_the_bound_binds(conditions, n_replicas):
    problem = simulate_problem(conditions)
    absolute, z = compute_max_error(
        enumerate_inclusion(problem), problem.build_setup(n_replicas=n_replicas), sweeps=12_000
    )
    assert absolute < 0.005
    assert z < 4.5


@pytest.mark.parametrize(
    "prior",
    [
        {"omega_b": 40.0, "rho_shape": 1.2, "rho_rate": 1.2},
        {"omega_b": 10.0, "rho_shape": 0.02, "rho_rate": 0.02},
        {
            "omega_a": 5.0,
            "omega_b": 25.0,
            "omega_b_log_sd": 1.0,
            "rho_shape": 0.1,
            "rho_rate": 0.1,
            "rho_shape_log_sd": 1.5,
        },
        {"max_model_size": 1},
        {"g_per_response": True},
    ],
    ids=["light tail", "heavy tail", "learned", "size limit", "own g"],
)
def test_other_priors(prior):
    problem = simulate_problem((2, 2, 2), seed=1, **prior)
    assert compute_max_error(enumerate_inclusion(problem), problem.build_setup())[1] < 4.5


@pytest.mark.parametrize("move", ["shortlist", "scan", "wander"])
def test_each_add_delete_swap_move(move):
    problem = simulate_problem((2, 1, 2), seed=2)
    assert (
        compute_max_error(
            enumerate_inclusion(problem), problem.build_setup({move, *PARAMETER_MOVES})
        )[1]
        < 4.5
    )


@pytest.mark.parametrize("move", ["lone", "pair", *TEMPERING_MOVES])
def test_each_reducible_move_with_birth_death(move):
    problem = simulate_problem((2, 1, 2), seed=3)
    setup = problem.build_setup(
        {move, "wander", *PARAMETER_MOVES}, n_replicas=3 if move in TEMPERING_MOVES else 1
    )
    assert compute_max_error(enumerate_inclusion(problem), setup)[1] < 4.5


@pytest.mark.parametrize("n_replicas", [1, 3])
def test_missing_cells(n_replicas):
    problem = simulate_problem((2, 2, 1), seed=4, n=8)
    for k in range(3):
        problem.Y[k, 0, abs(problem.X[1]).argmax()] = np.nan
    assert (
        compute_max_error(enumerate_inclusion(problem), problem.build_setup(n_replicas=n_replicas))[
            1
        ]
        < 4.5
    )


def test_identical_predictors_are_never_selected_together():
    problem = simulate_problem((2, 2, 2), seed=5)
    problem.X[2] = -problem.X[1]
    assert compute_max_error(enumerate_inclusion(problem), problem.build_setup())[1] < 4.5


def test_wrong_likelihood_exponent_is_detected():
    """The original program's exponent is larger by a half."""
    problem = simulate_problem((2, 2, 2))
    wrong = replace(problem, priors=replace(problem.priors, nu=problem.priors.nu + 1))
    assert compute_max_error(enumerate_inclusion(problem), wrong.build_setup())[1] > 4.5
