from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from hess.hotspot.preprocessing import prepare_design
from hess.preprocessing.distributions import apply_log_transform, break_ties
from hess.spec.hotspot import Prior
from hess.study.subset import take_responses, take_samples
from tests.preprocessing.structured import build_study, draw_related_study, format_log
from tests.study.files import write_table

PRIOR = Prior(effects="mixture")


def draw_study(rng, Y):
    frequencies = rng.uniform(0.03, 0.15, (500, 1))
    return build_study(rng.binomial(2, frequencies, (500, Y.shape[2])), Y)


def compute_z_scores(study):
    study, design = prepare_design(study, PRIOR)
    return design.normalize_predictors(study) @ design.Y[:, 0].T


def draw_counts(rng):
    depths = rng.lognormal(0, 0.5, 100)
    means = rng.lognormal(5, 1.5, (200, 1, 1)) * depths
    return rng.poisson(means * rng.gamma(10, 0.1, (200, 1, 100))).astype(float)


@pytest.mark.parametrize("zero_fraction", [0.5, 0.8, 0.95])
def test_mostly_zero_responses_have_gaussian_scores(zero_fraction):
    rng = np.random.default_rng(1)
    latent = rng.standard_normal((100, 1, 100))
    study = draw_study(rng, (latent - np.quantile(latent, zero_fraction)).clip(0))
    assert np.abs(compute_z_scores(study)).max() < 4.8  # 50,000 Gaussian scores: p = 0.08 at most
    assert "Broke ties at random in" in format_log(study)


def test_an_effect_on_a_mostly_zero_response_remains():
    rng = np.random.default_rng(2)
    study = draw_study(rng, np.zeros((1, 1, 200)))
    study = replace(study, Y=study.X[3] * rng.lognormal(size=(1, 1, 200)))
    assert (study.Y == 0).mean() > 0.7
    assert compute_z_scores(study)[3, 0] > 7


def test_broken_ties_keep_the_order_and_depend_on_the_names_alone():
    rng = np.random.default_rng(3)
    study = draw_study(rng, rng.standard_normal((3, 2, 60)))
    study.Y[1:] = study.Y[1:].clip(0)
    study.Y[2, 0, :20] = np.nan
    Y, is_tied = break_ties(study)
    assert is_tied.tolist() == [[False, False], [True, True], [True, True]]
    assert np.array_equal(Y[0], study.Y[0])
    assert np.array_equal(np.isnan(Y), np.isnan(study.Y))
    assert (np.diff(study.Y[1, 0, np.argsort(Y[1, 0])]) >= 0).all()
    order = rng.permutation(60)
    reordered = take_samples(take_responses(study, np.array([2, 1])), order)
    assert np.array_equal(break_ties(reordered)[0], Y[[2, 1]][..., order], equal_nan=True)


@pytest.mark.parametrize("units", ["counts", "per million"])
def test_unlogged_expression_gives_the_design_of_its_logarithm(units):
    rng = np.random.default_rng(4)
    Y = draw_counts(rng)
    study = draw_study(rng, Y if units == "counts" else 1e6 * Y / Y.sum(axis=0))
    analysed, design = prepare_design(study, PRIOR)
    assert len(analysed.samples) == 100
    assert format_log(study).count("log2(x + 1)") == 1
    assert np.allclose(design.Y, prepare_design(replace(study, Y=np.log2(study.Y + 1)), PRIOR)[1].Y)


def test_only_unlogged_conditions_are_transformed():
    rng = np.random.default_rng(5)
    counts, noise = draw_counts(rng), rng.standard_normal((200, 1, 100))
    others = [np.log2(counts + 1), 100 + 15 * noise, np.exp(noise + 3) - 20, np.zeros_like(noise)]
    study = draw_study(rng, np.concatenate([counts, *others], axis=1))
    is_changed = (apply_log_transform(study).Y != study.Y).any(axis=(0, 2))
    assert is_changed.tolist() == [True, False, False, False, False]


@pytest.mark.parametrize(
    "prior", [Prior(preset="paper"), Prior(effects="mixture", log_transform=False)]
)
def test_the_log_transform_can_be_off(prior):
    rng = np.random.default_rng(6)
    study = draw_study(rng, draw_counts(rng)[:10])
    assert np.array_equal(prepare_design(study, prior)[0].Y, study.Y)


def test_a_run_on_counts_of_relatives_states_its_guards(hess, tmp_path):
    study = draw_related_study(np.random.default_rng(7), response_count=10, condition_count=1)
    counts = np.rint(200 * np.exp(0.5 * study.Y[:, 0]))
    counts[0] *= 2 ** study.X[3]
    write_table(tmp_path / "X.tsv", study.X.T, study.samples, study.predictors.names)
    write_table(tmp_path / "Y.tsv", counts.T, study.samples, study.responses.names)
    (tmp_path / "config.yaml").write_text(
        "data: {predictors: X.tsv, responses: Y.tsv}\n"
        "sampler: {sweeps: 100, chains: 2, seed: 1}\noutput: results\n"
    )
    hess("run", tmp_path / "config.yaml", "--threads", 1)
    hess("summarize", tmp_path / "results")
    report = (tmp_path / "results" / "report.html").read_text(encoding="utf-8")
    assert "were replaced by log2(x + 1)" in report
    assert "A polygenic term with a kinship of rank" in report
    effects = pl.read_csv(tmp_path / "results" / "signal_effects.tsv", separator="\t")
    effect, sd = effects.filter(response="gene0", lead_predictor="snp3")["effect", "sd"].row(0)
    assert effect == pytest.approx(1, abs=3 * sd)
    assert sd < 0.15
