from dataclasses import replace

import numpy as np
import pytest

from hess.pleiotropy.bootstrap import draw_resample, select_stable
from hess.pleiotropy.design import build_design
from hess.pleiotropy.fit import fit_studies
from hess.pleiotropy.tuning import Curve, draw_folds, select_lambda
from hess.simulate.pleiotropy import DESIGNS, Scenario, draw_studies
from hess.spec.pleiotropy import AnalysisSettings
from hess.study.study import Covariates


def run_analysis(studies, seed=1, **sections):
    return fit_studies(studies, AnalysisSettings.model_validate(sections), seed)


def subset_cohort(cohort, keep):
    covariates = Covariates(cohort.covariates.names, cohort.covariates.values[:, keep])
    parts = {"samples": cohort.samples[keep], "X": cohort.X[:, keep]}
    return replace(cohort, **parts, is_case=cohort.is_case[keep], covariates=covariates)


def test_folds_are_balanced_within_each_study_and_class(irregular_studies):
    design = build_design(irregular_studies, intercept=True)
    fold_index = draw_folds(design, 5, 2, seed=1)
    assert not np.array_equal(*fold_index)
    for sample_slice in design.sample_slices:
        for outcome in (0, 1):
            sizes = np.bincount(
                fold_index[1, sample_slice][design.y[sample_slice] == outcome], minlength=5
            )
            assert np.ptp(sizes) <= 1


@pytest.mark.parametrize("weights", ["default", "adaptive"])
def test_the_curve_equals_separate_fits_to_each_fold(small_studies, weights):
    """With adaptive weights, this shows that no held-out outcome reaches a fit."""
    penalty, lambdas = {"alpha": 0.4, "weights": weights}, [0.05, 0.02]
    exact = {"bootstrap": {"resamples": 0}, "solver": {"tolerance": 1e-8}}
    folds = {"folds": 3, "repeats": 2}
    results = run_analysis(
        small_studies, penalty=penalty | {"lambda": lambdas}, cross_validation=folds, **exact
    )
    design = build_design(small_studies, intercept=True)
    deviances = []
    for fold_index in draw_folds(design, 3, 2, seed=1):
        deviances.append([])
        for fold in range(3):
            held = [fold_index[sample_slice] == fold for sample_slice in design.sample_slices]
            training = [
                subset_cohort(c, ~out) for c, out in zip(small_studies.cohorts, held, strict=True)
            ]
            training_studies = replace(small_studies, cohorts=training)
            fit = run_analysis(
                training_studies, penalty=penalty | {"lambda": lambdas[1]}, **exact
            ).estimate
            for k, (cohort, out) in enumerate(zip(small_studies.cohorts, held, strict=True)):
                mu = 1 / (1 + np.exp(-fit.unpenalised[k] - fit.coefficients[k] @ cohort.X[:, out]))
                deviances[-1].extend(-2 * np.log(np.where(cohort.is_case[out], mu, 1 - mu)))
    (curve,) = results.curves
    assert curve.deviance[1] == pytest.approx(np.mean(deviances), abs=1e-5)
    assert curve.se[1] == pytest.approx(np.std(deviances, 1, ddof=1).mean() / 300**0.5, abs=1e-6)


def test_the_rules_for_lambda():
    lambdas, se = np.array([4.0, 3, 2, 1]), np.array([0.5, 0.5, 0.15, 0.5])
    worse = Curve(0.1, lambdas, np.array([1.1, 1.1, 1.1, 1.0]), se)
    better = Curve(0.9, lambdas, np.array([1.3, 1.1, 1.0, 1.0]), se)
    assert select_lambda([worse, better], "minimum") == (better, 2)
    assert select_lambda([worse, better], "one_se") == (better, 1)


def test_stopping_early_changes_no_choice():
    studies = draw_studies(DESIGNS["sim2"], 3)[0]
    common = {"penalty": {"alpha": [0.2, 0.9]}, "bootstrap": {"resamples": 0}}
    early, exhaustive = (
        run_analysis(studies, cross_validation={"stop_early": stop}, **common)
        for stop in (True, False)
    )
    assert early.convergence.fit_count < exhaustive.convergence.fit_count
    assert np.array_equal(early.estimate.coefficients, exhaustive.estimate.coefficients)


def test_resamples_keep_each_studys_size_and_both_classes(small_studies):
    small_studies.cohorts[0].is_case[:] = np.arange(150) < 1
    design = build_design(small_studies, intercept=True)
    for number in range(30):
        counts = draw_resample(design, 1, number)
        assert [counts[sample_slice].sum() for sample_slice in design.sample_slices] == [150, 150]
        assert counts[0] > 0


def test_the_rules_for_selection():
    in_fit, rates = np.array([1, 1, 1, 0, 0], bool), np.array([1, 0.8, 0.6, 0.6, 0.1])
    assert select_stable(in_fit, rates, "strict").tolist() == [1, 0, 0, 0, 0]
    assert select_stable(in_fit, rates, "relative").tolist() == [1, 1, 0, 0, 0]
    assert select_stable(in_fit[:3], rates[:3], "relative").tolist() == [1, 0, 0]


def test_the_defaults_find_the_true_predictors_and_their_directions():
    results = run_analysis(draw_studies(Scenario("", 300, 24, 6, 2, 1, effect=1.0), 1)[0])
    assert np.flatnonzero(results.selection.selected).tolist() == [0, 4]
    assert np.sign(results.estimate.coefficients[:, [0, 4]]).tolist() == [[1, 1], [1, -1]]
    assert results.selection.group_selected.tolist() == [1, 1, 0, 0, 0, 0]
    assert not results.warnings


def test_gmt_selects_whole_groups(small_studies):
    selection = run_analysis(
        small_studies, penalty={"alpha": 0}, bootstrap={"rule": "relative"}
    ).selection
    assert selection.group_selected[:2].all()
    assert np.array_equal(selection.selected, np.repeat(selection.group_selected, 4))


def test_weights_from_all_the_data_leak_and_the_default_ones_do_not():
    def count_non_empty_fits(**cross_validation):
        sections = {"penalty": {"alpha": 0.5, "weights": "adaptive"}, "bootstrap": {"resamples": 1}}
        noise = (draw_studies(DESIGNS["null"], seed)[0] for seed in range(10))
        fits = (
            run_analysis(studies, cross_validation=cross_validation, **sections)
            for studies in noise
        )
        return sum(results.estimate.coefficients.any() for results in fits)

    assert count_non_empty_fits() <= 3
    assert count_non_empty_fits(refit_weights=False) >= 7
