"""Rank normalisation and hidden-factor removal for sibs."""

import numpy as np
import pytest

from hess.family.whitening import SibWhitener, estimate_sib_correlation
from hess.summaries.labels import Labels

NULL = {"responses": 100, "hotspot_responses": 0, "cis_responses": 0, "linked_responses": 0}


def compute_correlations(problem):
    """(responses, predictors): the correlations that the sampler will see."""
    X = problem.design.compute_dosages(problem.study)
    return problem.design.Y @ (X / X.std(axis=1, keepdims=True)).T / X.shape[1]


def test_decorrelation_whitens_sibs():
    sibship_index = np.array([0, 1, 0, 2, 1, 0])
    R = np.where(sibship_index == sibship_index[:, None], 0.4, 0) + 0.6 * np.eye(6)
    whitened = SibWhitener(sibship_index, 0.4)
    np.testing.assert_allclose(whitened(whitened(R).T), np.eye(6), atol=1e-12)
    np.testing.assert_allclose(whitened.invert(whitened(R)), R, atol=1e-12)


def test_sib_correlation_with_missing_values():
    rng, sibship_index = np.random.default_rng(0), np.arange(400) % 100
    rows = rng.normal(size=(50, 400)) + rng.normal(size=(50, 100))[:, sibship_index]
    rows[rng.random(rows.shape) < 0.2] = np.nan
    assert estimate_sib_correlation(rows, sibship_index) == pytest.approx(0.5, abs=0.03)


def test_families_are_not_detected_as_factors_or_strong_effects(make_project):
    design = make_project(**NULL, sibship_size=12).prepare_problem().design
    assert not design.hidden_factors
    assert design.is_rank_normalized.mean() >= 0.95


@pytest.mark.parametrize("correlation", [0, 0.9])
def test_a_factor_is_removed_and_the_hotspot_stays(make_project, correlation):
    clean = make_project(responses=100, hotspot_responses=30).prepare_problem()
    project = make_project(
        responses=100, hotspot_responses=30, hidden_factors=1, factor_sib_correlation=correlation
    )
    adjusted, raw = project.prepare_problem(), project.prepare_problem("prior.hidden_factors=0")
    assert (len(clean.design.hidden_factors), len(adjusted.design.hidden_factors)) == (0, 1)
    errors = [
        np.std(compute_correlations(item) - compute_correlations(clean)) for item in (adjusted, raw)
    ]
    assert errors[0] < 0.6 * errors[1]
    sizes = [(compute_correlations(item) ** 2).sum(axis=0).max() for item in (adjusted, clean)]
    assert sizes[0] == pytest.approx(sizes[1], rel=0.15)


def test_factor_removal_induces_no_associations_in_other_responses(make_project):
    changes = NULL | {"responses": 24, "cis_responses": 14, "cis_share": 0.5}
    project = make_project(**changes, samples=600, hidden_factors=3, factor_share=0.45)
    problem, truth = project.prepare_problem("prior.hidden_factors=3"), project.read_table("truth")
    others = ~np.isin(problem.study.responses.names, truth["response"])
    causal = np.isin(problem.study.predictors.names, truth["predictor"])
    assert compute_correlations(problem)[others][:, causal].std() < 1.35 / np.sqrt(600)


def test_the_prior_and_the_tables_agree_on_what_is_cis(project):
    problem = project.prepare_problem()
    cis = problem.design.cis
    assert 0 < cis.mean() < 0.5
    labelled = Labels(problem.study, 10_000_000).is_cis(*np.indices(cis.shape).reshape(2, -1))
    assert cis.ravel().tolist() == labelled.tolist()
