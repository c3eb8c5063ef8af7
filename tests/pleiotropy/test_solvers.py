from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm

from hess.pleiotropy import reference
from hess.pleiotropy.bootstrap import draw_resample
from hess.pleiotropy.design import build_design, build_unpenalised_terms
from hess.pleiotropy.fit import PleiotropyFit, fit_studies
from hess.pleiotropy.marginal import estimate_marginal_effects
from hess.pleiotropy.preprocessing import assemble_studies
from hess.pleiotropy.priors import compute_default_weights
from hess.pleiotropy.solver import fit_null, follow_path
from hess.spec.load import parse_spec
from hess.spec.pleiotropy import AnalysisSettings, Solver
from hess.study.study import Covariates

both_solvers = pytest.mark.parametrize("method", ["fista", "admm"])


def build_analysis(alpha, lambda_, method="fista", tolerance=1e-9, **penalty):
    return AnalysisSettings.model_validate(
        {
            "penalty": {"alpha": alpha, "lambda": lambda_, **penalty},
            "bootstrap": {"resamples": 0},
            "solver": {"method": method, "tolerance": tolerance},
        }
    )


def fit_estimate(studies, *arguments, **penalty):
    return fit_studies(studies, build_analysis(*arguments, **penalty)).estimate


@both_solvers
@pytest.mark.parametrize(
    ("alpha", "lambda_", "minimum", "largest"),
    [
        (1, 0.08, 1.33114672, 0.171796),
        (0, 0.055, 1.31102647, 0.119606),
        (0.5, 0.06, 1.31586469, 0.124293),
    ],
)
def test_fits_match_the_authors_package(shared_data, method, alpha, lambda_, minimum, largest):
    directory = shared_data / "sgmt_reference"
    files = {k: {"predictors": f"study{k}.tsv", "outcome": f"study{k}.tsv"} for k in "12"}
    given = {"model": "pleiotropy", "data": {"studies": files, "groups": "groups.tsv"}}
    studies = assemble_studies(parse_spec(given, directory).data)
    table = pl.read_csv(directory / "coefficients.tsv", separator="\t", infer_schema_length=None)
    expected = table.filter(pl.col("alpha") == alpha)["beta1", "beta2"].to_numpy().T

    fit = fit_estimate(studies, alpha, lambda_, method, intercept=False)
    assert fit.kkt <= 1e-9
    assert np.abs(fit.coefficients - expected).max() < 1e-6
    assert np.array_equal(fit.coefficients != 0, expected != 0)
    assert fit.objective == pytest.approx(minimum, abs=1e-8)
    assert fit.lambda_max == pytest.approx(largest, abs=1e-6)
    for factor, any_selected in ((1.001, False), (0.999, True)):
        near = fit_estimate(studies, alpha, factor * largest, method, intercept=False)
        assert near.coefficients.any() == any_selected


@both_solvers
@pytest.mark.parametrize("weights", ["default", "adaptive"])
@pytest.mark.parametrize("alpha", [0, 0.3, 1])
def test_fits_are_optimal_in_the_users_units(irregular_studies, method, weights, alpha):
    lambda_ = 0.2 * fit_estimate(irregular_studies, alpha, 1e3, weights=weights).lambda_max
    spec = build_analysis(alpha, lambda_, method, weights=weights)
    fit, actual = (
        PleiotropyFit(irregular_studies, spec, 1),
        fit_studies(irregular_studies, spec).estimate,
    )
    terms = [build_unpenalised_terms(cohort, True) for cohort in irregular_studies.cohorts]
    offsets = [c @ U for c, U in zip(actual.unpenalised, terms, strict=True)]
    v, w = fit.weights.columns[fit.design.column_index], fit.weights.groups[1:]
    problem = (irregular_studies, actual.coefficients, alpha, lambda_, v, w, offsets)

    assert 0 < actual.coefficients.any(axis=0).sum() < 24 or alpha == 0
    assert reference.compute_kkt_residual(*problem) < 1e-6  # X is held in single precision
    assert reference.compute_objective(*problem) == pytest.approx(actual.objective, abs=1e-6)
    etas = reference.compute_linear_predictors(irregular_studies, actual.coefficients, offsets)
    for cohort, U, eta in zip(irregular_studies.cohorts, terms, etas, strict=True):
        score = U @ (1 / (1 + np.exp(-eta)) - cohort.is_case)
        assert np.abs(score / np.abs(U).sum(axis=1)).max() < 1e-6


def test_the_reported_residual_is_the_true_one_and_flags_a_poor_fit(small_studies):
    spec = build_analysis(0.5, 0.02, intercept=False).model_copy(
        update={"solver": Solver(max_iterations=1)}
    )
    results = fit_studies(small_studies, spec)
    actual = results.estimate
    true = reference.compute_kkt_residual(
        small_studies, actual.coefficients, 0.5, 0.02, np.ones(24), np.full(6, 2)
    )
    assert actual.kkt == pytest.approx(true / 0.02, rel=1e-6)
    assert "Not every fit converged" in results.warnings[0]


@both_solvers
def test_one_study_is_l1_logistic_regression(small_studies, method):
    cohort = small_studies.cohorts[0]
    actual = fit_estimate(replace(small_studies, cohorts=[cohort]), 1, 0.02, method)
    model = sm.Logit(cohort.is_case.astype(float), sm.add_constant(cohort.X.T))
    expected = model.fit_regularized(alpha=[0] + [0.02 * 150] * 24, disp=0, acc=1e-12).params
    assert np.append(actual.unpenalised[0], actual.coefficients) == pytest.approx(
        expected, abs=1e-4
    )


def test_counts_equal_repeating_samples(irregular_studies):
    design = build_design(irregular_studies, intercept=True)
    counts, cohorts = draw_resample(design, 1, 0), []
    for cohort, sample_slice in zip(irregular_studies.cohorts, design.sample_slices, strict=True):
        drawn = np.repeat(np.arange(len(cohort.samples)), counts[sample_slice].astype(int))
        covariates = Covariates(cohort.covariates.names, cohort.covariates.values[:, drawn])
        cohorts.append(
            replace(
                cohort, X=cohort.X[:, drawn], is_case=cohort.is_case[drawn], covariates=covariates
            )
        )
    penalty, solver = compute_default_weights(design).apply_alpha(0.5), Solver(tolerance=1e-9)
    fits = follow_path(design, counts, penalty, [0.05], fit_null(design), solver)
    expected = fit_estimate(replace(irregular_studies, cohorts=cohorts), 0.5, 0.05).coefficients
    assert design.to_input_units(fits.coefs[0]) == pytest.approx(expected, abs=1e-5)


def test_scaling_makes_the_fit_invariant_to_units(small_studies):
    units = np.geomspace(1e-3, 1e3, 24)
    rescaled = replace(
        small_studies, cohorts=[replace(c, X=c.X * units[:, None]) for c in small_studies.cohorts]
    )
    expected = fit_estimate(small_studies, 0.5, 0.05, scale=True).coefficients
    assert expected.any()
    actual = fit_estimate(rescaled, 0.5, 0.05, scale=True).coefficients
    assert actual * units == pytest.approx(expected, abs=1e-5)


def test_marginal_effects_are_maximum_likelihood(irregular_studies):
    design = build_design(irregular_studies, intercept=True)
    effects = estimate_marginal_effects(design, design.build_full_counts())[:, design.column_index]
    for cohort, actual in zip(irregular_studies.cohorts, effects, strict=True):
        U, y = build_unpenalised_terms(cohort, True), cohort.is_case.astype(float)
        expected = [sm.Logit(y, np.vstack([x, U]).T).fit(disp=0).params[0] for x in cohort.X]
        assert actual == pytest.approx(expected, abs=1e-4)


def test_marginal_effects_are_modest_for_a_singleton_and_zero_for_a_constant(small_studies):
    X = small_studies.cohorts[0].X
    X[0], X[1], X[0, small_studies.cohorts[0].is_case.argmax()] = 0, 2, 1
    design = build_design(small_studies, intercept=True)
    singleton, constant = estimate_marginal_effects(design, design.build_full_counts())[
        0, design.column_index[:2]
    ]
    assert 1 < singleton < 3
    assert constant == 0


@both_solvers
@pytest.mark.parametrize("weights", ["default", "adaptive"])
def test_perfect_separation_has_a_finite_certified_fit(small_studies, method, weights):
    for cohort in small_studies.cohorts:
        cohort.X[7] = 2 * cohort.is_case
    actual = fit_estimate(small_studies, 0.5, 1e-4, method, 1e-4, weights=weights)
    assert actual.kkt <= 1e-4
    assert np.all((actual.coefficients[:, 7] > 3) & (actual.coefficients[:, 7] < 30))


@both_solvers
def test_packing_x_does_not_limit_the_accuracy(small_studies, method):
    """A near copy and an outlier are where 16 bits say least about a column."""
    rng = np.random.default_rng(4)
    for cohort in small_studies.cohorts:
        cohort.X[1] = cohort.X[0] + 1e-5 * rng.normal(size=150)
        cohort.X[4, 0] = 40
        cohort.X[:] = cohort.X.astype(np.float32)
    actual = fit_estimate(small_studies, 0.5, 0.02, method, intercept=False).coefficients
    assert (
        reference.compute_kkt_residual(small_studies, actual, 0.5, 0.02, np.ones(24), np.full(6, 2))
        < 1e-10
    )
