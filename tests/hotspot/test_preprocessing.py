from dataclasses import replace

import numpy as np
import pytest

from hess.core.errors import InputError
from hess.core.features import Features
from hess.hotspot.preprocessing import prepare_design
from hess.preprocessing.adjustment import build_condition_adjustments
from hess.preprocessing.hidden_factors.driver import drop_factor_covariates
from hess.simulate.hotspot import draw_study
from hess.simulate.scenarios import SCENARIOS
from hess.spec.hotspot import Prior
from hess.stats import scan
from hess.study.study import Covariates
from hess.study.subset import take_samples

PAPER = Prior(preset="paper")


def simulate_study(name, **changes):
    return draw_study(replace(SCENARIOS[name], predictors=200, **changes), 1)[0]


def format_processing_log(study):
    return "\n".join(map(str, study.processing_log.entries))


def test_the_paper_preset_only_centres():
    input_study = simulate_study("outlier", common_factors=1)
    study, design = prepare_design(input_study, PAPER)
    assert np.allclose(design.Y, input_study.Y - input_study.Y.mean(axis=2, keepdims=True))
    assert np.array_equal(study.X, input_study.X)
    assert len(design.basis) == 1
    assert not design.is_rank_normalized.any()
    assert not study.processing_log.entries


def test_h_is_the_median_variance_where_no_predictor_enters():
    study = simulate_study("null", noise=(0.1, 0.2, 0.4))
    expected = np.median(study.Y.var(axis=2, ddof=1), axis=1)
    assert np.isclose(prepare_design(study, PAPER)[1].residual_scale, expected).mean() > 0.95


def test_a_given_scale_turns_scaling_off():
    study = simulate_study("null")
    _, design = prepare_design(study, Prior(residual={"scale": 2.5}, rank_normalise=False))
    assert (design.residual_scale == 2.5).all()
    assert np.allclose(design.Y.std(axis=2), study.Y.std(axis=2))


def test_each_condition_is_adjusted_for_its_covariates_and_factors():
    input_study = simulate_study("cohort", ancestry_covariates=True, condition_factors=2)
    input_study.Y[3, 0, :20] = np.nan
    study, design = prepare_design(input_study, Prior())
    assert np.array_equal(np.isnan(design.Y), np.isnan(input_study.Y))
    assert [len(covariates.names) for covariates in study.condition_covariates] == [32, 32, 32]
    for adjustment in build_condition_adjustments(study, design.basis):
        rows, df = adjustment.compute_residuals(design.Y)
        assert np.allclose(
            rows, design.Y[:, adjustment.condition, adjustment.samples], equal_nan=True
        )
        assert np.allclose(np.nansum(rows**2, axis=1), df)
    restored = drop_factor_covariates(study, design.hidden_factors)
    assert [len(covariates.names) for covariates in restored.condition_covariates] == [30, 30, 30]


def test_an_outlier_and_rare_alleles_are_dropped_by_name():
    input_study = simulate_study("outlier")
    input_study.X[0] = np.arange(29) < 3
    input_study = replace(
        input_study, aliases=Features.from_names(["a", "b"]), alias_of=np.array([0, 100])
    )
    study, _ = prepare_design(input_study, Prior())
    noisiest = input_study.samples[np.median(abs(input_study.Y), axis=(0, 1)).argmax()]
    assert set(input_study.samples) - set(study.samples) == {noisiest}
    assert noisiest in format_processing_log(study)
    assert "below 5: snp001" in format_processing_log(study)
    assert "a" not in study.aliases.names
    assert study.predictors.names[study.alias_of[study.aliases.names == "b"]] == "snp101"


def test_columns_explained_by_covariates_are_dropped():
    input_study = simulate_study("rat")
    input_study.Y[0] = input_study.Y[1, 2] = 3 * input_study.X[5] + 1
    input_study.Y[2, 1, 6:] = np.nan
    input_study = replace(
        input_study, covariates=Covariates(np.array(["c"]), 1e6 + input_study.X[[5]])
    )
    study, design = prepare_design(input_study, PAPER)
    assert set(input_study.predictors.names) - set(study.predictors.names) == {"snp006"}
    assert study.responses.names[0] == "gene002"
    assert np.argwhere(np.isnan(design.Y).all(axis=2)).tolist() == [[0, 2], [1, 1]]


def test_threads_and_sample_order_do_not_matter(monkeypatch):
    monkeypatch.setattr(scan, "ROWS_PER_TILE", 32)
    monkeypatch.setattr(scan, "PREDICTORS_PER_TILE", 64)
    study, order = simulate_study("factors", samples=50), np.random.default_rng(0).permutation(50)
    _, design = prepare_design(study, Prior())
    _, threaded = prepare_design(study, Prior(), threads=3)
    _, shuffled = prepare_design(take_samples(study, order), Prior())
    assert len(design.factors) == len(design.hidden_factors) == 4
    assert np.array_equal(threaded.Y, design.Y)
    assert np.array_equal(threaded.residual_scale, design.residual_scale)
    assert np.allclose(shuffled.Y, design.Y[..., order], atol=1e-4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"hidden_factors": 20}, "at most 14"), ({"min_allele_count": 20}, "min_allele_count")],
)
def test_infeasible_settings_raise_input_error(settings, message):
    with pytest.raises(InputError, match=message):
        prepare_design(simulate_study("rat"), Prior(**settings))
