"""The signal tables of small fits with known effects."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from hess.core.features import Features
from hess.hotspot.model import sample_posterior
from hess.hotspot.preprocessing import build_problem, rebuild_problem
from hess.hotspot.results.signal_analysis import SignalAnalysis, analyze_samples
from hess.report.by_signal import build_headline
from hess.spec.hotspot import Prior, TemperedSampler
from hess.study.study import Covariates
from hess.summaries.options import SummaryOptions
from tests.summaries.builders import make_study

SAMPLE_COUNT, PREDICTOR_COUNT, RESPONSE_COUNT = 240, 30, 24
HOTSPOT, TARGETS = 29, range(10, 20)
UNITS = np.array([1, 10, 0.1])  # of the three conditions
PRIOR = Prior(hidden_factors=0, drop_outliers=False, cis_window=1e5)
SAMPLER = TemperedSampler(sweeps=300, burn_in=50, chains=2)


def simulate_study():
    """Responses 0 to 2 have a cis effect of 1; the hotspot acts in the first condition alone."""
    rng = np.random.default_rng(3)
    X = rng.binomial(2, 0.4, (PREDICTOR_COUNT, SAMPLE_COUNT)).astype(np.float32)
    X[2, 120:] = 0
    covariate = rng.normal(size=(1, SAMPLE_COUNT))
    Y = rng.normal(size=(RESPONSE_COUNT, 3, SAMPLE_COUNT)) + 4 * covariate
    Y[:3] += X[:3, None]
    Y[TARGETS, 0] -= X[HOTSPOT]
    Y[1, 1] = Y[:, 2, :120] = np.nan
    study = make_study(
        X, Y * UNITS[:, None] + 100, covariates=Covariates(np.array(["age"]), covariate)
    )
    predictors, responses = (
        Features.from_names(names, chrom=["1"] * len(names), pos=1e6 * (1 + np.arange(len(names))))
        for names in (study.predictors.names, study.responses.names)
    )
    return replace(study, predictors=predictors, responses=responses)


@pytest.fixture(scope="module", name="analysis")
def fit_study():
    problem = build_problem(simulate_study(), PRIOR)
    return analyze_samples(problem, sample_posterior(problem, SAMPLER))


def get_effects(analysis, response):
    table = analysis.signal_tables.build_effect_table()
    return table.filter(response=response, signal=1)["effect", "sd", "lfsr"].to_numpy().T


def test_the_planted_signals_are_called_and_counted_alike(analysis):
    tables, facts = analysis.build_tables(), analysis.collect_facts()
    expected = {(f"gene{index}", "cis", f"snp{index}") for index in range(3)}
    expected |= {(f"gene{index}", "trans", f"snp{HOTSPOT}") for index in TARGETS}
    certain = tables["signals"].filter(tables["signals"]["probability"] > 0.95, called=True)
    assert set(certain["response", "link", "credible_set"].rows()) == expected
    assert tables["responses"]["cis_called"].arg_true().to_list() == [0, 1, 2]
    assert tables["responses"]["n_signals"].sum() == facts["n_signals"]
    assert facts["cis_window"] == PRIOR.cis_window
    assert facts["n_hotspots"] == facts["n_hotspot_loci"] == 1
    assert f"{facts['n_trans_signals']} trans signals and 1 hotspot" in build_headline(
        analysis.signal_tables
    )
    assert tables["best_models"].filter(response="gene0", rank=1)["predictors"].item() == "snp0"


def test_effects_are_in_the_units_of_the_input(analysis):
    effect, sd, lfsr = get_effects(analysis, "gene0")
    assert (abs(effect - UNITS) < 3 * sd).all() and (lfsr < 0.01).all()
    assert (sd < 0.15 * UNITS).all()  # least squares has 0.09 to 0.13


def test_effects_do_not_depend_on_the_thread_count(analysis, monkeypatch):
    monkeypatch.setattr("hess.hotspot.results.effect_sampler.MIN_SIGNALS_PER_THREAD", 1)
    first, second = (
        SignalAnalysis(analysis.posterior, SummaryOptions(threads=count)).signal_tables.effects
        for count in (1, 3)
    )
    np.testing.assert_array_equal(first.mean, second.mean)


def test_a_subset_of_responses_gets_the_same_effects(analysis):
    subset = SignalAnalysis(analysis.posterior, SummaryOptions())
    subset.effect_responses = np.array([TARGETS[3]])
    name = f"gene{TARGETS[3]}"
    np.testing.assert_allclose(get_effects(subset, name), get_effects(analysis, name), rtol=1e-9)
    assert np.isnan(get_effects(subset, "gene0")).all()


def test_a_hotspot_is_active_in_its_own_condition(analysis):
    hotspot = analysis.build_tables()["locus_hotspots"].row(0, named=True)
    assert [hotspot[f"n_trans_in_tissue{index}"] for index in range(3)] == [len(TARGETS), 0, 0]


@pytest.mark.parametrize(("response", "condition"), [("gene1", 1), ("gene2", 2)])
def test_an_absent_response_or_a_monomorphic_lead_has_no_effect(analysis, response, condition):
    is_missing = np.isnan(get_effects(analysis, response))
    assert (is_missing == (np.arange(3) == condition)).all()


def test_the_lfsr_includes_the_probability_of_the_signal(analysis):
    problem, samples = analysis.posterior.problem, analysis.posterior.samples
    inclusion = replace(samples.inclusion, mppi=0.96 * samples.inclusion.mppi)
    uncertain = analyze_samples(problem, replace(samples, inclusion=inclusion))
    assert get_effects(uncertain, "gene0")[2] == pytest.approx(0.04, abs=0.005)


def test_unresolved_responses_are_named(analysis):
    samples = analysis.posterior.samples
    convergence = replace(samples.convergence, unresolved_responses=np.array([4]))
    result = analyze_samples(analysis.posterior.problem, replace(samples, convergence=convergence))
    assert result.build_tables()["responses"].filter(converged=False)["response"].item() == "gene4"
    assert "1 response (gene4)" in result.collect_warnings()[-1]


def test_without_positions_nothing_is_labelled_trans():
    study = simulate_study()
    study = replace(study, responses=Features.from_names(study.responses.names))
    problem = build_problem(study, PRIOR)
    analysis = analyze_samples(problem, sample_posterior(problem, SAMPLER))
    tables = analysis.build_tables()
    assert tables["signals"]["link"].is_null().all()
    assert tables["responses"]["trans_probability"].is_null().all()
    assert tables["locus_hotspots"]["is_hotspot", "n_trans_in_tissue0"].row(0) == (True, None)
    assert "trans" not in build_headline(analysis.signal_tables)


def test_a_cis_only_run_is_summarised_permuted_and_validated(project, hess, tmp_path):
    project.run_fit(tmp_path, "--set=data.pairs=cis", "--set=sampler.sweeps=130")
    assert "trans" not in hess("summarize", tmp_path, "--no-figures").splitlines()[-1]
    assert "declared in 0 of 1" in hess("permute", tmp_path, "-n", 1, "--sweeps", 40)
    hess("adequacy", tmp_path, "--held-out", 0.2, "--threads", 1)
    table = pl.read_csv(tmp_path / "adequacy_held_out.tsv", separator="\t", null_values="NA")
    assert table.drop_nulls("predictors")["predicted_r2"].median() > 0


def test_a_refit_keeps_the_stored_likelihood_and_pairs(analysis):
    g_prior_problem = replace(analysis.posterior.problem, mixture=None)
    assert rebuild_problem(g_prior_problem, simulate_study(), PRIOR).mixture is None
    cis_problem = build_problem(simulate_study(), PRIOR, cis_only=True)
    priors = rebuild_problem(cis_problem, simulate_study(), Prior()).mixture.priors
    assert (priors.has_trans_pairs, priors.cis_window) == (False, PRIOR.cis_window)
