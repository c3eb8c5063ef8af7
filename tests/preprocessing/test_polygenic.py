from dataclasses import replace

import numpy as np
import pytest

from hess.core.features import Features
from hess.hotspot.mixture.projections import project_responses
from hess.hotspot.permutation.refit import permute_genotypes
from hess.hotspot.preprocessing import prepare_design
from hess.hotspot.problem import Problem
from hess.preprocessing import candidates, untyped_sharing
from hess.preprocessing.adjustment import build_shared_basis
from hess.preprocessing.relatedness import estimate_relatedness
from hess.spec.data import Data
from hess.spec.hotspot import Prior
from hess.stats import structure
from hess.stats.heritability import VARIANCE_RATIOS, Spectrum
from hess.stats.linear import build_intercept_basis, project_out
from hess.study.assemble import assemble_study
from hess.study.study import Covariates
from hess.study.subset import take_samples
from tests.preprocessing.structured import (
    build_study,
    draw_groups,
    draw_intercross,
    draw_related_study,
    draw_sibships,
    format_log,
)

PRIOR = Prior(effects="mixture", hidden_factors=0)


def compute_inflation(study, prior=PRIOR, axis=None):
    """The mean squared z-score of the pairs in the first condition, as the sampler sees them."""
    study, design = prepare_design(study, prior)
    projected, squares = project_responses(study, design), []
    predictors = [projection.apply(study.X) for projection in projected.projections]
    for y, index, df in zip(
        projected.Y[:, 0],
        projected.projection_indices[:, 0],
        projected.residual_df[:, 0],
        strict=True,
    ):
        X, y = predictors[index][:, ~np.isnan(y)], y[~np.isnan(y)]
        squares.append(df * (X @ y) ** 2 / (np.vecdot(X, X) * (y @ y)))
    return np.mean(squares, axis=axis)


def estimate_loadings(X, chrom=None):
    study = build_study(X, np.zeros((1, 1, X.shape[1])), chrom)
    return estimate_relatedness(study, build_shared_basis(study))


@pytest.mark.parametrize("missing", ["nothing", "donors", "cells"])
def test_scores_among_relatives_are_calibrated(missing):
    rng = np.random.default_rng(1)
    study = draw_related_study(rng, condition_count=1 if missing == "cells" else 2)
    if missing != "nothing":
        shape = study.Y.shape[1:] if missing == "donors" else study.Y.shape
        study = replace(study, Y=np.where(rng.random(shape) < 0.25, np.nan, study.Y))
    assert compute_inflation(study, PRIOR.model_copy(update={"kinship": "none"})) > 1.5
    assert 0.85 < compute_inflation(study) < 1.1
    assert "A polygenic term of rank" in format_log(study)


@pytest.mark.parametrize("factor_count", [0, 2])
def test_untyped_polygenic_effects_are_not_taken_for_hidden_factors(factor_count):
    rng = np.random.default_rng(13)
    study = draw_related_study(rng, 0.6, response_count=300, locus_count=60)
    study.Y[:] += (
        0.4 * rng.normal(size=(300, 2, factor_count)) @ rng.normal(size=(factor_count, 150))
    )
    assert len(prepare_design(study, Prior())[1].hidden_factors) == factor_count


def test_untyped_sharing_inflates_no_predictor_and_a_hotspot_remains(monkeypatch):
    study = draw_related_study(np.random.default_rng(14), 0.6, 300, 1, locus_count=10)
    study.Y[:40] += 0.7 * study.X[7]
    inflation = compute_inflation(study, axis=0)
    monkeypatch.setattr(untyped_sharing, "MIN_RESPONSES", 1000)
    unadjusted = compute_inflation(study, axis=0)
    assert np.delete(inflation, 7).max() < 1.6 < np.delete(unadjusted, 7).max()
    assert inflation[7] > 0.9 * unadjusted[7] > 3


def test_a_permuted_study_keeps_the_confounding_but_no_link():
    rng = np.random.default_rng(11)
    study = draw_related_study(rng)
    study.Y[0] += 2 * study.X[7]
    study.Y[:, 1, ::4] = np.nan
    study, design = prepare_design(study, PRIOR)
    null = permute_genotypes(Problem(study, design, None), rng)
    assert np.array_equal(np.isnan(null.Y), np.isnan(study.Y))
    assert abs(np.corrcoef(null.X[7], null.Y[0, 0])[0, 1]) < 0.4
    unadjusted = PRIOR.model_copy(update={"kinship": "none"})
    assert compute_inflation(null, unadjusted) == pytest.approx(
        compute_inflation(study, unadjusted), rel=0.2
    )
    assert 0.85 < compute_inflation(null) < 1.1


def test_only_the_responses_that_follow_ancestry_are_whitened():
    rng = np.random.default_rng(2)
    X, groups = draw_groups(rng, 500, 150)
    Y = rng.standard_normal((100, 1, 150))
    Y[:5, 0] += groups
    term = prepare_design(build_study(X, Y), PRIOR)[1].polygenic
    assert len(term.loadings) == 2
    assert term.variance_ratios[:5].min() > 0.5
    assert np.median(term.variance_ratios[5:]) < 0.1


def test_ancestry_covariates_leave_no_term():
    X, groups = draw_groups(np.random.default_rng(3), 500, 150)
    covariates = Covariates(np.array(["a", "b"]), np.eye(3)[:2, groups])
    study = replace(build_study(X, np.zeros((1, 1, 150))), covariates=covariates)
    assert not len(estimate_relatedness(study, build_shared_basis(study)))


@pytest.mark.parametrize(
    ("chromosome_count", "has_map"), [(10, True), (10, False), (2, True), (1, True)]
)
def test_a_cross_has_no_term(chromosome_count, has_map):
    for seed in range(5):
        X = draw_intercross(np.random.default_rng(seed), chromosome_count, 50, 150)
        chrom = np.arange(len(X)) // 50 if has_map else np.full(len(X), "")
        assert not len(estimate_loadings(X, chrom))


def test_the_ld_of_one_region_is_not_relatedness(shared_data):
    directory = shared_data / "formats_fastqtl"
    study = assemble_study(
        Data(
            predictors=directory / "genotypes.excerpt.vcf.gz",
            responses=directory / "phenotypes.bed.gz",
        )
    )
    assert not len(estimate_relatedness(study, build_shared_basis(study)))


def test_unequal_heterozygosity_is_not_relatedness():
    rng = np.random.default_rng(12)
    X = rng.binomial(2, 0.5, (2000, 150))
    X[:, :50] = 2 * rng.binomial(1, 0.5, (2000, 50))
    assert not len(estimate_loadings(X))


def test_relatives_are_found_without_a_map():
    X = draw_sibships(np.random.default_rng(4), 900)
    assert len(estimate_loadings(X, np.full(len(X), ""))) >= 14


def test_a_strong_hotspot_does_not_count_as_heritability():
    rng = np.random.default_rng(5)
    study = draw_related_study(rng, heritability=0.2, condition_count=1)
    with_hotspot = replace(study, Y=study.Y + 1.5 * study.X[7])
    before, after = (
        prepare_design(case, PRIOR)[1].polygenic.compute_variance_fractions().mean()
        for case in (study, with_hotspot)
    )
    assert after == pytest.approx(before, abs=0.03)


@pytest.mark.parametrize("max_dense_samples", [10, 1000])
def test_subspace_iteration_agrees_with_the_eigendecomposition(monkeypatch, max_dense_samples):
    X = draw_sibships(np.random.default_rng(6), 1000)
    monkeypatch.setattr(structure, "MAX_RANK", 30)
    dense = estimate_loadings(X)
    given = structure.factor_kinship(np.cov(X.T))
    monkeypatch.setattr(structure, "MAX_EXACT_SAMPLES", 10)
    monkeypatch.setattr(structure, "MAX_DENSE_SAMPLES", max_dense_samples)
    for expected, actual in (
        (dense, estimate_loadings(X)),
        (given, structure.factor_kinship(np.cov(X.T))),
    ):
        kinship = expected.T @ expected
        assert np.linalg.norm(actual.T @ actual - kinship) < 0.1 * np.linalg.norm(kinship)


def test_whitening_and_likelihood_match_dense_algebra():
    rng = np.random.default_rng(7)
    loadings, basis = rng.standard_normal((4, 30)), build_intercept_basis(30)
    y, x = project_out(rng.standard_normal((2, 1, 30)), basis)
    spectrum = Spectrum.from_loadings(loadings, basis)
    fixed, expected = np.vstack([basis, x]), []
    for ratio in VARIANCE_RATIOS:
        precision = np.linalg.inv(np.eye(30) + ratio * loadings.T @ loadings)
        information, scores = fixed @ precision @ fixed.T, fixed @ precision @ y[0]
        total = y[0] @ precision @ y[0]
        squares = total - scores @ np.linalg.solve(information, scores)
        log_determinant = np.linalg.slogdet(precision)[1] - np.linalg.slogdet(information)[1]
        expected.append((log_determinant - 28 * np.log(squares)) / 2)
        whitened = spectrum.transform_rows(y, np.array([ratio]), -0.5)
        assert (whitened**2).sum() == pytest.approx(total - scores[0] ** 2 / information[0, 0])
    assert np.allclose(spectrum.compute_log_likelihoods(y, x)[0], expected)


def test_the_term_does_not_depend_on_the_order_of_the_samples():
    rng = np.random.default_rng(8)
    study = draw_related_study(rng)
    shuffled = take_samples(study, rng.permutation(len(study.samples)))
    first, second = (prepare_design(case, PRIOR)[1].polygenic for case in (study, shuffled))
    assert np.array_equal(first.variance_ratios, second.variance_ratios)


@pytest.mark.parametrize("prior", [Prior(preset="paper"), Prior(effects="g_prior")])
def test_the_g_prior_has_no_term(prior):
    study = draw_related_study(np.random.default_rng(9), response_count=5)
    assert prepare_design(study, prior)[1].polygenic is None


def test_candidates_include_the_cis_predictors_between_the_tags(monkeypatch):
    rng = np.random.default_rng(10)
    X, causal = rng.binomial(2, 0.4, (300, 80)), np.array([13, 151, 299, 0])
    study = build_study(X, X[causal, None] + 0.3 * rng.standard_normal((4, 1, 80)))
    nearby = study.predictors.select_features(np.array([14, 150, 297, 100]))
    responses = Features.from_names(study.responses.names, chrom=nearby.chrom, pos=nearby.pos)
    monkeypatch.setattr(candidates, "MAX_TAG_PREDICTORS", 6)  # the last effect is at a tag
    basis = build_shared_basis(study)
    scanner = candidates.CandidateScanner(
        replace(study, responses=responses), basis, np.ones(80, bool), 1
    )
    assert np.array_equal(scanner.find_best_predictors(project_out(study.Y[:, 0], basis)), causal)
