"""The residual covariance, the cis ranges and the choice of likelihood."""

from dataclasses import replace

import numpy as np
import pytest

from hess.core.errors import InputError
from hess.core.features import Features
from hess.hotspot.mixture.covariance import estimate_covariance
from hess.hotspot.mixture.genome import CIS_BIN_EDGES, find_cis_ranges, sort_by_position
from hess.spec.load import parse_spec
from hess.study.cis_window import is_within_cis_window
from tests.hotspot.mixture import problems


def simulate_residuals(rng, loadings, sample_count, absent_fraction):
    """Return residuals with unit variance and the given loadings."""
    response_count, _, condition_count = loadings.shape
    covariances = loadings.mT @ loadings
    covariances[:, range(condition_count), range(condition_count)] = 1
    residuals = np.linalg.cholesky(covariances) @ rng.normal(
        size=(response_count, condition_count, sample_count)
    )
    residuals[:, rng.random(residuals.shape[1:]) < absent_fraction] = np.nan
    return residuals


def estimate_dense_covariances(residuals):
    estimate = estimate_covariance(residuals, (~np.isnan(residuals)).sum(axis=2).astype(float))
    sd = estimate.sd * estimate.specific_sd
    inner = np.eye(sd.shape[1]) + estimate.loadings.mT @ estimate.loadings
    return sd[:, :, None] * inner * sd[:, None]


@pytest.mark.parametrize("design", ["independent", "equal", "varying", "two groups"])
@pytest.mark.parametrize(("condition_count", "absent_fraction"), [(3, 0), (20, 0.3)])
def test_estimated_covariance_gives_calibrated_scores(design, condition_count, absent_fraction):
    """Over null predictors, the z-score of an effect in direction v must have a variance of 1.

    That is sum (v' P_i e_i)^2 / sum v' P_i v, with the precision P_i of sample i's conditions.
    """
    rng = np.random.default_rng(0)
    loadings = np.zeros((100, 2, condition_count))
    if design == "varying":
        loadings[:, 0] = np.sqrt(rng.uniform(0, 0.7, (100, 1)))
    elif design != "independent":
        loadings[:, 0] = np.sqrt(0.3)
        loadings[:, 1, ::2] = np.sqrt(0.4) * (design == "two groups")
    residuals = simulate_residuals(rng, loadings, 100, absent_fraction)
    covariances = estimate_dense_covariances(residuals)
    directions = np.column_stack([np.ones(condition_count), np.eye(condition_count)[0]])
    squares, information = np.zeros((2, len(residuals), 2))
    for sample in residuals.transpose(2, 0, 1):
        observed = np.flatnonzero(~np.isnan(sample[0]))
        weights = np.linalg.solve(covariances[:, *np.ix_(observed, observed)], directions[observed])
        squares += np.einsum("kc,kcv->kv", sample[:, observed], weights) ** 2
        information += (directions[observed] * weights).sum(axis=1)
    variances = squares / information
    assert (abs(variances.mean(axis=0) - 1) < 0.05).all()
    # The true covariance would give this SD, which 100 responses estimate within 7%.
    expected_sd = np.sqrt(2 / (100 * (1 - absent_fraction)))
    assert (variances.std(axis=0) < expected_sd * (1 + 3 * 0.07)).all()


def test_response_with_an_atypical_correlation_keeps_it():
    loadings = np.zeros((200, 1, 2))
    loadings[0] = np.sqrt(0.9)
    residuals = simulate_residuals(np.random.default_rng(1), loadings, 150, 0)
    covariance = estimate_dense_covariances(residuals)[0]
    assert covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1]) > 0.8


def draw_features(rng, count):
    positions = np.where(rng.random(count) < 0.1, np.nan, rng.integers(1, 400, count))
    return Features.from_names(
        problems.build_names("feature", count),
        chrom=rng.choice(["1", "10", "2", "X", ""], count),
        pos=positions,
        end=np.where(rng.random(count) < 0.5, np.nan, rng.integers(1, 400, count)),
    )


@pytest.mark.parametrize("window", [0, 27, 243])
def test_cis_ranges_hold_the_pairs_within_the_cis_window(window):
    rng = np.random.default_rng(window)
    predictors, responses = draw_features(rng, 300), draw_features(rng, 80)
    study = problems.build_study(np.zeros((300, 2)), np.zeros((80, 1, 2)))
    study = replace(study, predictors=predictors, responses=responses)
    order, indices = sort_by_position(predictors), np.arange(300)
    starts, stops = find_cis_ranges(study, order, window)
    for edge, start, stop in zip(CIS_BIN_EDGES, starts.T, stops.T, strict=True):
        expected = is_within_cis_window(
            responses, np.arange(80)[:, None], predictors, order, edge * window
        )
        assert expected.any()
        np.testing.assert_array_equal(
            (start[:, None] <= indices) & (indices < stop[:, None]), expected
        )


def parse_sections(data=None, **sections):
    files = {"predictors": "X.tsv", "responses": {"liver": "Y.tsv"}}
    return parse_spec({"data": files | (data or {}), **sections})


G_PRIOR_SECTIONS = [
    {"prior": {"preset": "paper"}},
    {"prior": {"g": {"shape": 1, "scale": 50}}},
    {"prior": {"residual": {"scale": 1}}},
    {"sampler": {"temperatures": 2}},
]


@pytest.mark.parametrize("sections", [*G_PRIOR_SECTIONS, {"prior": {"effects": "g_prior"}}])
def test_keys_of_the_g_prior_select_it(sections):
    assert not parse_sections(**sections).resolve_prior().uses_mixture
    with pytest.raises(InputError, match="needs the mixture likelihood"):
        parse_sections(data={"pairs": "cis"}, **sections)


@pytest.mark.parametrize("sections", G_PRIOR_SECTIONS)
def test_mixture_conflicts_with_keys_of_the_g_prior(sections):
    assert parse_sections(prior={"effects": "mixture"}).resolve_prior().uses_mixture
    prior = sections.get("prior", {}) | {"effects": "mixture"}
    with pytest.raises(InputError, match="needs the mixture likelihood"):
        parse_sections(**sections | {"prior": prior})
