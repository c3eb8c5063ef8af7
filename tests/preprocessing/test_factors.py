from functools import partial

import numpy as np
import pytest

from hess.core.features import Features
from hess.preprocessing.hidden_factors import scanner as scanner_module
from hess.preprocessing.hidden_factors.model import fit_factor_model
from hess.preprocessing.hidden_factors.scanner import FactorScanner
from hess.preprocessing.hidden_factors.whitening import KinshipWhitener
from hess.simulate.genotypes import draw_inbred_strains, draw_outbred_cohort
from hess.spec.data import Data
from hess.stats import components
from hess.stats.linear import (
    build_intercept_basis,
    compute_sum_of_squares,
    extend_basis,
    fill_nan_with_zero,
    normalize_rows,
    project_and_normalize,
    project_out,
)
from hess.study.assemble import assemble_study

N = 80
BASIS = build_intercept_basis(N)


def simulate_cross(seed):
    rng = np.random.default_rng(seed)
    return rng, draw_inbred_strains(rng, N, 300).X, rng.standard_normal((200, 2, N))


def fit_model(Y, X, count=None, estimate_whitener=lambda rows: None):
    """Return the model, and the (responses, conditions, predictors) z-scores that it leaves."""
    basis = build_intercept_basis(Y.shape[2])
    Y, features = project_out(Y, basis), Features.from_names([f"snp{j}" for j in range(len(X))])
    model = fit_factor_model(Y, X, features, basis, count, estimate_whitener)
    basis = extend_basis(basis, model.covariates)
    r = project_and_normalize(Y, basis) @ project_and_normalize(X, basis).T
    return model, r * np.sqrt((Y.shape[2] - len(basis) - 1) / (1 - r**2))


def list_probable_loci(model):
    return model.loci.predictors[model.loci.probabilities > 0.5].tolist()


def compute_removed_fraction(vector, model):
    residuals = project_out(vector, extend_basis(BASIS, model.covariates))
    return 1 - compute_sum_of_squares(residuals) / compute_sum_of_squares(
        project_out(vector, BASIS)
    )


def test_correlated_conditions_yield_no_factor():
    factor_count = 0
    for seed in range(20):
        rng, X, Y = simulate_cross(seed)
        factor_count += len(fit_model(Y + 2 * rng.standard_normal((200, 1, N)), X)[0].factors)
    assert factor_count <= 1  # a test at the 1% level


def test_a_factor_is_removed_and_a_stronger_hotspot_is_not():
    rng, X, Y = simulate_cross(0)
    factor = rng.standard_normal(N)
    Y += 0.5 * rng.standard_normal((200, 2, 1)) * factor
    Y[:80] += 3 * X[7]
    model, _ = fit_model(Y, X)
    assert len(model.factors) == 1
    assert compute_removed_fraction(factor, model) > 0.95
    assert compute_removed_fraction(X[7], model) < 0.1


def test_random_correlation_with_a_hotspot_stays_in_the_factor():
    rng, X, Y = simulate_cross(1)
    factor = project_out(rng.standard_normal(N), extend_basis(BASIS, X[[7]])) + 0.6 * X[7]
    Y += rng.standard_normal((200, 2, 1)) * factor
    Y[:40] += 3 * X[7]
    model, z = fit_model(Y, X)
    assert not list_probable_loci(model)
    assert compute_removed_fraction(factor, model) > 0.98
    assert (z[40:, :, 7] ** 2).mean() < 1.25  # 1 is expected, with a standard error of 0.08


def test_a_hotspot_that_acts_through_a_noisy_factor_is_kept():
    rng, X, Y = simulate_cross(2)
    Y += rng.standard_normal((200, 1, 1)) * (2.4 * X[7] + rng.standard_normal(N))
    model, _ = fit_model(Y, X)
    assert list_probable_loci(model) == [7]
    assert compute_removed_fraction(X[7], model) < 0.01


def test_the_probability_of_a_locus_rises_smoothly_with_its_evidence():
    rng, X, Y = simulate_cross(2)
    x = project_and_normalize(X[[7]], BASIS)[0]
    noise = project_and_normalize(rng.standard_normal((1, N)), extend_basis(BASIS, x[None]))[0]
    loadings, probabilities = rng.standard_normal((200, 1, 1)), []
    for r in np.linspace(0.42, 0.62, 9):
        loci = fit_model(Y + loadings * N**0.5 * (r * x + (1 - r**2) ** 0.5 * noise), X)[0].loci
        probabilities.append(loci.probabilities[:1].sum())
    assert (np.diff(probabilities) >= 0).all()
    assert probabilities[0] < 0.5 < 0.99 < probabilities[-1]
    assert sum(0.1 < probability < 0.9 for probability in probabilities) >= 2


def simulate_modules(seed, sample_count=200):
    rng = np.random.default_rng(seed)
    X = rng.binomial(2, 0.4, (500, sample_count)).astype(float)
    Y = rng.standard_normal((240, 1, sample_count))
    return X, Y + rng.standard_normal((24, 1, sample_count)).repeat(10, axis=0)


def test_small_modules_leave_the_tails_of_null_tests_calibrated():
    model, z = fit_model(*simulate_modules(0)[::-1])
    assert len(model.factors) == 24
    # 120,000 tests give 61 expected; factors that hold a response's own noise give twice that.
    assert (abs(z) > 3.55).sum() < 85


def test_a_strong_effect_does_not_spread_to_the_rest_of_its_module():
    X, Y = simulate_modules(1)
    Y[::10, 0] += 2 * X[:24]
    z = fit_model(Y, X)[1][:, 0, :24].reshape(24, 10, 24)[np.arange(24), :, np.arange(24)]
    assert abs(z[:, 1:].mean()) < 0.2  # plain components give about -1
    assert z[:, 0].min() > 12


def test_ancestry_is_removed_although_many_predictors_tag_it():
    rng = np.random.default_rng(3)
    cohort = draw_outbred_cohort(rng, N, 3000, (0.15, 0.5), fst=0.2)
    Y = rng.standard_normal((200, 2, N)) + rng.normal(0, 2, (200, 1, 3)) @ cohort.ancestry
    model, _ = fit_model(Y, cohort.X)
    assert not list_probable_loci(model)
    assert (compute_removed_fraction(cohort.ancestry, model) > 0.95).all()


def test_a_polygenic_term_keeps_families_from_passing_for_factors():
    rng, X, Y = simulate_cross(6)
    loadings = np.eye(10).repeat(8, axis=1)
    Y += 0.7 * rng.standard_normal((200, 2, 10)) @ loadings
    assert len(fit_model(Y, X)[0].factors) == 9
    estimate_whitener = partial(KinshipWhitener.estimate, loadings, BASIS)
    assert len(fit_model(Y, X, None, estimate_whitener)[0].factors) <= 1


def test_a_given_number_of_factors_is_honoured():
    _, X, Y = simulate_cross(4)
    assert len(fit_model(Y, X, count=3)[0].factors) == 3


def test_the_blocked_scan_finds_the_most_correlated_predictors(monkeypatch):
    monkeypatch.setattr(scanner_module, "CELLS_PER_BLOCK", 37 * N)
    rng = np.random.default_rng(0)
    X, basis = 1e6 + rng.standard_normal((300, N)), extend_basis(BASIS, rng.random((2, N)))
    rows = project_out(rng.standard_normal((5, N)), basis)
    expected = np.argsort(-abs(rows @ project_and_normalize(X, basis).T))[:, :4]
    best = FactorScanner(X, basis, np.arange(300)).find_best(rows, 4)
    assert np.array_equal(np.sort(best), np.sort(expected))


def test_a_locus_is_found_among_more_predictors_than_are_held_in_memory(monkeypatch):
    rng, X, Y = simulate_cross(2)
    Y += rng.standard_normal((200, 1, 1)) * (2.4 * X[7] + rng.standard_normal(N))
    monkeypatch.setattr(scanner_module, "MAX_CANDIDATES", 40)
    assert list_probable_loci(fit_model(Y, X)[0]) == [7]


def test_the_linear_time_spectrum_matches_the_exact_one(monkeypatch):
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((300, 400)) + rng.normal(size=(300, 3)) @ rng.normal(size=(3, 400))
    values, vectors = components.compute_spectrum(rows, 3)
    monkeypatch.setattr(components, "MAX_EXACT_DIMENSION", 10)
    approximate_values, approximate_vectors = components.compute_spectrum(rows, 3)
    assert approximate_values == pytest.approx(values, rel=1e-6)
    assert abs(np.vecdot(vectors, approximate_vectors)) == pytest.approx(1, abs=1e-6)


def test_factors_do_not_induce_trans_effects_from_real_cis_effects(shared_data):
    """Each probe keeps its best marker's effect, and gets its residuals from other mice."""
    data_directory = shared_data / "mouse_b6btbr_2tissue"
    tissues = {name: data_directory / f"Y_{name}.tsv" for name in ("gastroc", "islet")}
    study = assemble_study(Data(predictors=data_directory / "X.tsv.gz", responses=tissues))
    X = normalize_rows(study.X - study.X.mean(axis=1, keepdims=True))
    Y = fill_nan_with_zero(study.Y - np.nanmean(study.Y, axis=2, keepdims=True))
    best = abs(Y.sum(axis=1) @ X.T).argmax(axis=1)
    genetic = np.vecdot(Y, X[best, None])[..., None] * X[best, None]
    model, z = fit_model(genetic + np.random.default_rng(0).permutation(Y - genetic, axis=2), X)
    is_unlinked = (X[best] @ X.T) ** 2 < 0.02
    assert len(model.factors) >= 20
    # The null expectation is 1, except at a doubtful locus, whose links get its probability.
    doubtful = X[model.loci.predictors[model.loci.probabilities < 0.9]]
    is_tested = ((X @ doubtful.T) ** 2 < 0.25).all(axis=1)
    assert is_tested.mean() > 0.5
    assert (z**2).mean(axis=1).mean(axis=0, where=is_unlinked)[is_tested].max() < 2


def test_a_mediated_effect_too_weak_for_a_plain_test_is_left_out():
    rng, X, Y = simulate_cross(2)
    loadings = np.repeat([1.5, 0.1], 100)[:, None, None]
    Y += loadings * (2.4 * X[7] + rng.standard_normal(N))
    model, z = fit_model(Y, X)
    assert list_probable_loci(model) == [7]
    assert z[:100, :, 7].min() > 5
    assert np.median(z[100:, :, 7]) < 0.7  # the mediated part alone would give 1.07
