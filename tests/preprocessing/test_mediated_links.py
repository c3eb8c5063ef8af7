import numpy as np
import polars as pl
import pytest

from hess.core.features import Features
from hess.hotspot.model import sample_posterior
from hess.hotspot.preprocessing import build_problem
from hess.hotspot.results.signal_analysis import analyze_samples
from hess.mcmc.reweighting import reweight_pairs
from hess.mcmc.samples import GammaDraws, Inclusion, Samples
from hess.spec.hotspot import Prior, TemperedSampler
from hess.stats.linear import build_intercept_basis, extend_basis
from hess.study.processing_log import ProcessingLog
from hess.study.study import Covariates, Study

N, LOCUS, DIRECT_RESPONSE = 150, 7, 0


def fit_mediated_hotspot(correlation):
    """Every response loads on one factor, and the first has a direct effect at its locus too."""
    rng = np.random.default_rng(0)
    X = rng.binomial(2, 0.4, (100, N)).astype(float)
    basis = extend_basis(build_intercept_basis(N), X[[LOCUS]])
    x, noise = extend_basis(basis, rng.standard_normal((1, N)))[1:] * N**0.5
    Y = rng.standard_normal((60, 1, N))
    Y += rng.choice([-1.5, 1.5], (60, 1, 1)) * (
        correlation * x + (1 - correlation**2) ** 0.5 * noise
    )
    Y[DIRECT_RESPONSE] += 1.5 * x
    predictors = Features.from_names([f"snp{j:02}" for j in range(len(X))])
    covariates = Covariates(np.array([], str), np.zeros((0, N)))
    study = Study(
        np.array([f"s{i:03}" for i in range(N)]),
        predictors,
        X,
        predictors.select_features(np.arange(0)),
        np.arange(0),
        Features.from_names([f"gene{k:02}" for k in range(len(Y))]),
        np.array(["tissue"]),
        Y,
        covariates,
        [covariates],
        ProcessingLog(),
    )
    problem = build_problem(study, Prior(rank_normalise=False))
    samples = sample_posterior(problem, TemperedSampler(sweeps=250, burn_in=50, chains=1))
    tables = analyze_samples(problem, samples).build_tables()
    signals = tables["signals"].filter(lead_predictor=f"snp{LOCUS:02}")
    is_direct = pl.col("response") == f"gene{DIRECT_RESPONSE:02}"
    direct = signals.filter(is_direct).row(0, named=True)
    return problem.design.hidden_factors[0], direct, signals.filter(~is_direct)


def test_links_through_a_certain_locus_are_called_and_marked():
    factor, direct, mediated = fit_mediated_hotspot(0.55)
    assert mediated["called"].sum() == 59
    assert mediated["through_factor"].to_list() == [factor.name] * 59
    assert direct["called"]


def test_links_through_a_doubtful_locus_get_its_probability():
    factor, direct, mediated = fit_mediated_hotspot(0.31)
    (probability,) = factor.kept_probabilities
    assert 0.2 < probability < 0.8
    assert mediated["probability"].median() == pytest.approx(probability, abs=0.05)
    assert not mediated["called"].any()
    assert direct["probability"] > 0.99
    assert direct["through_factor"] is None


def test_reweighting_thins_the_draws_as_it_scales_the_mppis():
    draw_count, ones, weights = 200, np.ones(3), np.array([1, 0.3, 0])
    inclusion = Inclusion(np.array([0, 0, 1]), np.array([1, 4, 2]), ones, ones, ones[None])
    gamma = GammaDraws(np.tile([1, 4, 7], draw_count), 3 * np.arange(draw_count + 1))
    samples = Samples(draw_count, 0, 1, np.array([1]), inclusion, gamma, {}, {}, None)
    result = reweight_pairs(samples, weights, predictor_count=5)
    assert result.inclusion.mppi.tolist() == weights.tolist()
    frequencies = np.bincount(result.gamma.pairs, minlength=8)[[1, 4, 7]] / draw_count
    assert frequencies == pytest.approx(weights, abs=0.01)
    assert set(np.diff(result.gamma.offsets)) == {1, 2}
