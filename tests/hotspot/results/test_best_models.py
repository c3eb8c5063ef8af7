from itertools import product

import numpy as np
import pytest
from scipy.special import softmax

from hess.hotspot import reference
from hess.hotspot.results.best_models import find_best_models
from hess.hotspot.results.posterior import Posterior
from tests.summaries.builders import draw_gamma, make_noise_study, make_problem, make_samples


def make_posterior(study, gamma, omega):
    rng, (n_draws, q, p) = np.random.default_rng(3), gamma.shape
    return Posterior.from_traces(
        make_problem(study),
        make_samples(gamma),
        g=rng.uniform(5, 40, (1, n_draws, q)),
        omega=omega * rng.uniform(0.5, 1.5, (1, n_draws, q)),
        rho=rng.uniform(0.2, 2, (1, n_draws, p)),
    )


def compute_exact_probabilities(posterior, k, gammas):
    """The definition, using the reference likelihood."""
    problem = posterior.problem
    study, design, priors = problem.study, problem.design, problem.priors
    X, Y = design.project_out_basis(study.X).T, design.Y[k][~np.isnan(design.Y[k, :, 0])].T
    g, h = posterior.g[posterior.prior_draws, k], design.residual_scale[k]
    scores = [
        reference.compute_log_likelihood(X[:, gamma], Y, g, h, priors.nu[k])
        + [
            reference.compute_log_prior_gamma(gamma[None], omega[[k]], rho)
            for omega, rho in zip(posterior.omega, posterior.rho, strict=True)
        ]
        for gamma in gammas
    ]
    probabilities = softmax(scores, axis=0).mean(axis=1)
    return {tuple(np.flatnonzero(model)): p for model, p in zip(gammas, probabilities, strict=True)}


def get_model_probabilities(best, k):
    return {
        tuple(best.models[index]): best.probability[index]
        for index in np.flatnonzero(best.response == k)
    }


def test_probabilities_equal_the_definition():
    study = make_noise_study(p=4, q=2, r=3)
    study.Y[:] += 0.45 * (study.X[0] + study.X[2])
    study.Y[1, 1] = np.nan
    study.X[3] = study.X[0] + study.X[1]
    all_models = np.array(list(product([False, True], repeat=4)))
    posterior = make_posterior(study, np.stack([all_models, all_models], axis=1), omega=0.2)
    best = find_best_models(posterior, max_models=16, min_probability=0)
    for k in range(2):
        assert get_model_probabilities(best, k) == pytest.approx(
            compute_exact_probabilities(posterior, k, all_models), abs=1e-6
        )
        assert get_model_probabilities(best, k)[0, 1, 3] == 0


def test_unvisited_one_predictor_models_get_their_probability():
    study = make_noise_study(p=300, q=1, n=20)
    study.Y[0] += 0.8 * study.X[7]
    posterior = make_posterior(study, np.zeros((20, 1, 300), bool), omega=0.03)
    exact = compute_exact_probabilities(posterior, 0, np.eye(301, 300, dtype=bool))
    actual = get_model_probabilities(find_best_models(posterior), 0)
    assert list(actual)[:2] == sorted(exact, key=exact.get, reverse=True)[:2]
    assert actual == pytest.approx({model: exact[model] for model in actual}, rel=0.02)


def test_a_response_with_missing_cells_gets_its_visit_frequencies():
    study = make_noise_study(p=3, q=1)
    study.Y[0, 0, :5] = np.nan
    gamma = draw_gamma(np.array([[1, 0.3, 0]]))
    frequency = gamma[:, 0, 1].mean()
    best = find_best_models(make_posterior(study, gamma, omega=0.1))
    assert get_model_probabilities(best, 0) == pytest.approx(
        {(0,): 1 - frequency, (0, 1): frequency}
    )


def test_where_no_model_recurs_a_missing_cell_is_approximately_integrated_out():
    study = make_noise_study(p=5, q=1, n=100)
    study.Y[0] += 0.8 * study.X[0] + 0.25 * study.X[1] + study.Y[0, ::-1] / 2
    sample = abs(study.X[0]).argmax()
    study.Y[0, 1, sample] = np.nan
    all_models = np.array(list(product([False, True], repeat=5)))
    posterior = make_posterior(
        study, all_models[[*range(32), 16, 16] + [*range(32)] * 3, None], 0.2
    )
    posterior.g.base[:] = 20
    actual = get_model_probabilities(
        find_best_models(posterior, max_models=32, min_probability=0), 0
    )

    design, nu = posterior.problem.design, posterior.problem.priors.nu[0]
    X, Y, marginal = design.project_out_basis(study.X).T, design.Y[0].copy(), np.zeros(32)
    for Y[1, sample] in np.linspace(-6, 6, 49):
        cases = [(X[:, model], design.project_out_basis(Y).T, 20, 0.7, nu) for model in all_models]
        marginal += np.exp([reference.compute_log_likelihood(*case) for case in cases])
    priors = [
        [reference.compute_log_prior_gamma(model[None], omega, rho) for model in all_models]
        for omega, rho in zip(posterior.omega, posterior.rho, strict=True)
    ]
    exact = softmax(np.log(marginal) + priors, axis=1).mean(axis=0)
    assert [actual[tuple(np.flatnonzero(model))] for model in all_models] == pytest.approx(
        exact, abs=0.03
    )
    assert np.sort(exact)[-2] > 0.1
