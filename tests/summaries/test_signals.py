from dataclasses import replace

import numpy as np
import pytest

from hess.core.features import Features
from hess.mcmc.samples import GammaDraws
from hess.summaries.associations import AssociationResults
from hess.summaries.fdr import make_calls_by_class
from hess.summaries.options import SummaryOptions
from hess.summaries.signals import partition
from hess.summaries.signals.loci import SignalLoci
from tests.summaries.builders import draw_gamma, make_samples, make_study

SAMPLE_COUNT, DRAW_COUNT = 400, 1000


def draw_predictors(correlation):
    """Return rows with exactly this correlation matrix."""
    noise = np.random.default_rng(0).normal(size=(SAMPLE_COUNT, len(correlation)))
    basis = np.linalg.qr(noise - noise.mean(axis=0))[0].T
    return np.linalg.cholesky(correlation) @ basis * np.sqrt(SAMPLE_COUNT)


def build_block_correlation(sizes, within_r2, between_r2):
    block = np.repeat(np.arange(len(sizes)), sizes)
    r2 = np.where(block == block[:, None], within_r2, between_r2)
    np.fill_diagonal(r2, 1)
    return np.sqrt(r2)


def select_predictors(predictor_count, *signals):
    """Return draws of one response. Each signal maps its predictors to their probabilities."""
    gamma = np.zeros((DRAW_COUNT, 1, predictor_count), bool)
    rng = np.random.default_rng(1)
    for signal in signals:
        draws, start = rng.permutation(DRAW_COUNT), 0
        for predictor, probability in signal.items():
            gamma[
                draws[start : (start := start + round(probability * DRAW_COUNT))], 0, predictor
            ] = 1
    return gamma


def build_associations(X, samples, Y=None, **overrides):
    Y = np.zeros((samples.inclusion.response.max() + 1, 1, SAMPLE_COUNT)) if Y is None else Y
    study = make_study(X, Y, **overrides)
    return AssociationResults(study, samples, SummaryOptions(), calls_by_class=True)


def find_signals(correlation, *signals):
    samples = make_samples(select_predictors(len(correlation), *signals))
    return partition.find_signals(build_associations(draw_predictors(correlation), samples))


def list_sets(signals):
    return [sorted(signals.credible_sets[index]) for index in range(len(signals))]


def test_two_signals_in_strong_ld_stay_two():
    correlation = build_block_correlation([2, 2], 0.95, 0.7)
    signals = find_signals(correlation, {0: 0.6, 1: 0.4}, {2: 0.45, 3: 0.35})
    assert signals.probability == pytest.approx([1, 0.8])
    assert list_sets(signals) == [[0, 1], [2, 3]]
    assert signals.purity == pytest.approx(np.sqrt(0.95), abs=1e-4)
    assert signals.response_probabilities[0] == pytest.approx([0, 1, 1])


def test_a_signal_over_several_clumps_is_one_and_counts_only_what_its_lead_tags():
    correlation = build_block_correlation([2, 1, 1], 0.9, 0.3)
    signals = find_signals(correlation, {0: 0.4, 1: 0.3, 2: 0.2, 3: 0.1})
    assert signals.probability == pytest.approx([0.7])
    assert list_sets(signals) == [[0, 1, 2, 3]]


def test_the_lead_is_the_predictor_that_tags_most():
    correlation = np.sqrt([[1, 0.7, 0.4], [0.7, 1, 0.7], [0.4, 0.7, 1]])
    signals = find_signals(correlation, {0: 0.4, 1: 0.25, 2: 0.35})
    assert (signals.lead.tolist(), signals.probability.tolist()) == ([1], [1])


def test_an_independent_neighbour_is_not_in_the_credible_set():
    signals = find_signals(build_block_correlation([1, 1], 1, 0.3), {0: 0.7}, {1: 0.4})
    assert signals.probability == pytest.approx([0.7, 0.4])
    assert list_sets(signals) == [[0], [1]]


def test_probabilities_come_from_every_sweep_and_not_from_the_stored_draws():
    samples = make_samples(select_predictors(2, {0: 0.5, 1: 0.3}))
    gamma = samples.gamma
    few_draws = GammaDraws(gamma.pairs[: gamma.offsets[7]], gamma.offsets[:8])
    X = draw_predictors(build_block_correlation([2], 0.9, 0))
    signals = partition.find_signals(build_associations(X, replace(samples, gamma=few_draws)))
    assert signals.probability == pytest.approx([0.8])


def test_signals_do_not_depend_on_the_genotype_block_size(monkeypatch):
    X = draw_predictors(build_block_correlation([3] * 4, 0.8, 0.2))
    samples = make_samples(draw_gamma(np.random.default_rng(0).random((9, 12)) ** 6))
    predictors = Features.from_names(np.arange(12), chrom=np.arange(12) % 2)
    associations = build_associations(X, samples, predictors=predictors)
    expected = partition.find_signals(associations)
    monkeypatch.setattr(partition, "GENOTYPE_BLOCK_CELLS", 5 * SAMPLE_COUNT)
    signals = partition.find_signals(associations)
    assert len(signals) > 9
    assert signals.probability.tolist() == expected.probability.tolist()
    assert list_sets(signals) == list_sets(expected)


def test_certain_calls_pay_neither_for_the_other_class_nor_for_improbable_ones():
    probability = np.r_[np.ones(100), 0.6, 0.45, 0.99, 0.8]
    calls = make_calls_by_class(probability, np.arange(104) < 102, 0.05, None)
    assert calls.called[100:].tolist() == [True, False, True, False]


@pytest.mark.parametrize(("is_untyped", "expected_sizes"), [(True, [20]), (False, [12, 8])])
def test_linked_loci_merge_only_if_they_share_responses(is_untyped, expected_sizes):
    X = draw_predictors(np.sqrt([[1, 0.35, 0.65], [0.35, 1, 0.65], [0.65, 0.65, 1]]))
    rng, selected = np.random.default_rng(2), np.repeat([0, 1], [12, 8])
    causal = X[np.full(20, 2) if is_untyped else selected]
    Y = (rng.choice([-0.5, 0.5], (20, 1)) * causal + rng.normal(size=causal.shape))[:, None]
    samples = make_samples(np.tile(np.eye(2, dtype=bool)[selected], (10, 1, 1)))
    loci = SignalLoci(build_associations(X[:2] * [[1], [-1]], samples, Y), Y)
    assert loci.n_responses.tolist() == expected_sizes
