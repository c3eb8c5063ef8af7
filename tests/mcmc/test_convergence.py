import numpy as np
import pytest
from arviz_stats.base import array_stats

from hess.mcmc.chain import Totals
from hess.mcmc.convergence import compute_split_rhat, pool_inclusion
from hess.mcmc.record import ChainAccumulator

N_PREDICTORS = 3
N_PAIRS = 60


@pytest.mark.parametrize(("n_chains", "n_draws"), [(2, 20), (4, 101), (3, 256)])
def test_split_rhat_equals_the_arviz_maximum_over_elements(n_chains, n_draws):
    rng = np.random.default_rng(n_draws)
    draws = rng.normal(size=(n_chains, n_draws, 3))
    draws[0, :, 1] += 1  # one displaced chain
    draws[:, :, 2] += np.linspace(0, 3, n_draws)  # a trend, which only splitting detects
    expected = [float(array_stats.rhat(draws[..., i], method="split")) for i in range(3)]
    assert [compute_split_rhat(draws[..., i]) for i in range(3)] == pytest.approx(
        expected, rel=1e-12
    )
    assert compute_split_rhat(draws) == pytest.approx(max(expected), rel=1e-12)


def test_split_rhat_of_constant_chains_is_one_if_equal_and_otherwise_infinite():
    assert compute_split_rhat(np.full((2, 20), 0.1)) == 1
    assert compute_split_rhat(np.repeat([[0.0], [1.0]], 20, axis=1)) == np.inf


def accumulate_chunks(indicators):
    """Accumulate (chunks, sweeps, pairs) indicators, listing only each chunk's selected pairs."""
    accumulator = ChainAccumulator()
    for chunk in indicators:
        pairs = np.flatnonzero(chunk.any(axis=0))
        accumulator.add_totals(
            Totals(pairs, chunk.sum(axis=0)[pairs].astype(float), {}, {}), len(chunk)
        )
    return accumulator


def draw_indicators(n_chains, n_chunks):
    probabilities = np.resize([0.5, 0, 0.02, 0.9, 1, 0.002], N_PAIRS)
    return np.random.default_rng(0).random((n_chains, n_chunks, 25, N_PAIRS)) < probabilities


@pytest.mark.parametrize("n_chunks", [1, 3, 5, 11])
def test_pooled_mppi_is_the_mean_over_all_sweeps(n_chunks):
    indicators = draw_indicators(3, n_chunks)
    pooled = pool_inclusion([accumulate_chunks(chain) for chain in indicators], N_PREDICTORS)
    chain_means = indicators.mean(axis=(1, 2))
    pairs = np.flatnonzero(chain_means.any(axis=0))
    assert np.array_equal(pooled.response * N_PREDICTORS + pooled.predictor, pairs)
    np.testing.assert_allclose(pooled.by_chain, chain_means[:, pairs], rtol=1e-6)
    np.testing.assert_allclose(pooled.mppi, chain_means.mean(axis=0)[pairs])


@pytest.mark.parametrize("n_chains", [1, 3])
def test_pooled_mcse_is_the_larger_of_the_batch_and_chain_standard_errors(n_chains):
    indicators = draw_indicators(n_chains, 8)
    pooled = pool_inclusion([accumulate_chunks(chain) for chain in indicators], N_PREDICTORS)
    batch_means = indicators.reshape(n_chains * 4, -1, N_PAIRS).mean(axis=1)
    expected = batch_means.std(axis=0, ddof=1) / np.sqrt(len(batch_means))
    if n_chains > 1:
        chain_error = indicators.mean(axis=(1, 2)).std(axis=0, ddof=1) / np.sqrt(n_chains)
        assert (chain_error > expected).any() and (chain_error < expected).any()
        expected = np.maximum(expected, chain_error)
    np.testing.assert_allclose(pooled.mcse, expected[batch_means.any(axis=0)], atol=1e-7)


def test_chains_trapped_in_different_modes_have_a_large_mcse():
    chains = [accumulate_chunks(np.tile(mode, (4, 25, 1))) for mode in np.eye(2, dtype=bool)]
    pooled = pool_inclusion(chains, N_PREDICTORS)
    assert pooled.mppi.tolist() == pooled.mcse.tolist() == [0.5, 0.5]
