import numpy as np
import pytest

from hess.core.features import Features
from hess.study.flanking import _compute_expected_states, impute_from_flanks
from hess.study.processing_log import ProcessingLog
from tests.study.files import ToyStudy, get_logged_names


def draw_gametes(rng, marker_count, sample_count, recombination=0.1):
    switches = rng.random((marker_count, sample_count)) < recombination
    switches[0] = rng.random(sample_count) < 0.5
    return np.logical_xor.accumulate(switches).astype(float)


def build_transition(distance):
    r = -np.expm1(-distance) / 2
    s = 1 - r
    return np.array(
        [[s * s, 2 * r * s, r * r], [r * s, s * s + r * r, r * s], [r * r, 2 * r * s, s * s]]
    )


@pytest.mark.parametrize("left", range(3))
@pytest.mark.parametrize("right", range(3))
def test_expectations_equal_those_of_the_intercross_chain(left, right):
    between = build_transition(0.2)[left] * build_transition(0.5)[:, right]
    beyond = build_transition(0.3)[right]
    expected = [weights @ [-1, 0, 1] / weights.sum() for weights in (between, beyond)]
    states = np.array([[left - 1], [np.nan], [right - 1], [np.nan]])
    actual = _compute_expected_states(states, np.array([0, 0.2, 0.7, 1]))
    np.testing.assert_allclose(actual, expected, atol=1e-3)


@pytest.mark.parametrize(
    "weights", [(1, 1), (1, 0), (2, 0)], ids=["intercross", "backcross", "inbred"]
)
def test_flanking_markers_beat_the_mean(tmp_path, weights):
    rng, toy = np.random.default_rng(1), ToyStudy(tmp_path, n=99, p=20)
    truth = sum(weight * draw_gametes(rng, 20, 99) for weight in weights)
    is_missing = rng.random(truth.shape) < 0.3  # above the default of max_missing
    toy.X = np.where(is_missing, np.nan, truth).T
    study = toy.assemble(predictor_map=toy.write_map(), keep_redundant=True)
    assert get_logged_names(study, "flanking") == toy.snps
    np.testing.assert_array_equal(study.X[~is_missing], truth[~is_missing])
    assert np.mean((study.X - truth)[is_missing] ** 2) < 0.45 * truth.var()


def test_an_outbred_population_is_left_to_the_mean():
    rng = np.random.default_rng(1)
    X = draw_gametes(rng, 40, 100) + draw_gametes(rng, 40, 100)
    X = np.where(rng.random((40, 1)) < 0.3, 2 - X, X)
    X[5, 5] = np.nan
    impute_from_flanks(
        X,
        Features.from_names(np.arange(40), chrom=["1"] * 40, pos=np.arange(1, 41)),
        ProcessingLog(),
    )
    assert np.isnan(X[5, 5])
