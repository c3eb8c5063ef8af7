from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

from hess.core.features import Features
from hess.family import reference
from hess.family.priors import Priors
from hess.family.problem import Sibships, list_sib_pairs
from hess.family.sampler.chain import MOVES, FamilyChain
from hess.family.sampler.layout import SamplerLayout
from hess.family.sampler.state import UNLINKED, State

PRIORS = Priors(
    coefficient_variance=0.5,
    residual_variance=np.array([3.0, 2.0]),
    sib_correlation=np.array([2.0, 3.0]),
    locus_fraction=np.array([2.0, 1.2]),
    linked_rate=np.array([3.0, 2.0]),
    gamma_mean=np.array([[0.1, -0.2], [-1.5, 0.5]]),
    gamma_variance=np.array([[0.25, 0.3], [1.0, 0.8]]),
    wishart_df=6.0,
    wishart_scale=np.array([0.6, 3.0]),
    slab_variance=np.array([3.0, 1.0]),
    min_slab_sd=0.5,
    related=True,
)
DRAW_COUNT = 6000


class ToyProblem:
    """Sibships with missing values, SNPs in LD, and loci on two chromosomes."""

    def __init__(self, sizes=(4, 3, 1, 2, 4), traits=3, snps=4, seed=0):
        rng = np.random.default_rng(seed)
        sibship_index = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
        n = len(sibship_index)
        first, second = list_sib_pairs(sibship_index)
        origin = rng.integers(2, size=(2, 5, n))
        sharing = (origin[..., first] == origin[..., second]).sum(axis=0).astype(np.float32)
        loci = Features.from_names(list("abcde"), chrom=list("11122"), cm=[0, 2, 12, 5, 9])
        self.sibships = Sibships(np.array(sizes, str), sibship_index, loci, sharing)
        self.X = rng.binomial(2, 0.4, n) * rng.random((snps, 1)) + rng.normal(0, 0.3, (snps, n))
        self.X = (self.X - self.X.mean(axis=1, keepdims=True)).astype(np.float32).astype(float)
        self.basis = np.linalg.qr(np.c_[np.ones(n), rng.normal(size=n)])[0].T
        self.covariates = self.basis * np.sqrt(n)
        self.cis = rng.random((traits, snps)) < 0.4
        self.Y = rng.normal(size=(traits, n)) + self.X[1]
        self.Y[1:][rng.random((traits - 1, n)) < 0.2] = np.nan
        self.layout = SamplerLayout(self.Y, self.X, self.basis, self.cis, self.sibships)

    def draw_parameters(self, rng, count):
        """Independent draws from the prior, stacked on a first axis."""
        p, (traits, snps) = PRIORS, self.cis.shape
        per_trait_shape = (count, traits)
        wishart = stats.invwishart(p.wishart_df, np.diag(p.wishart_scale))
        T, W = wishart.rvs(count, random_state=rng), wishart.rvs(count, random_state=rng)
        e = np.linalg.cholesky(T) @ rng.normal(size=(count, 2, snps))
        h = np.linalg.cholesky(W) @ rng.normal(size=(count, 2, traits))
        gamma = rng.normal(p.gamma_mean, np.sqrt(p.gamma_variance), (count, 2, 2))
        slab = p.slab_variance[1] / rng.gamma(p.slab_variance[0], size=3 * count + 50)
        slab = slab[slab > p.min_slab_sd**2][:count, None]
        alpha, eta = self.compute_pair_terms(gamma, e, h)
        included = rng.random(eta.shape) < special.expit(eta)
        rate = rng.beta(*p.linked_rate, (count, 1))
        linked = rng.random(per_trait_shape) < rate
        locus = rng.choice(5, per_trait_shape, p=self.layout.locus_mass)
        return {
            "effect": included * rng.normal(alpha, np.sqrt(slab[..., None])),
            "coefficients": rng.normal(0, np.sqrt(p.coefficient_variance), (*per_trait_shape, 2)),
            "variance": p.residual_variance[1]
            / rng.gamma(p.residual_variance[0], size=per_trait_shape),
            "correlation": rng.beta(*p.sib_correlation, per_trait_shape),
            "locus_fraction": linked * rng.beta(*p.locus_fraction, per_trait_shape),
            "locus": np.where(linked, locus, UNLINKED),
            "snp_effects": e,
            "trait_effects": h,
            "snp_covariance": T,
            "trait_covariance": W,
            "gamma": gamma,
            "slab_variance": slab,
            "linked_rate": rate,
        }

    def compute_pair_terms(self, gamma, e, h):
        terms = (
            gamma[..., :1, None] + gamma[..., 1:, None] * self.cis + e[:, :, None] + h[..., None]
        )
        return terms[:, 0], terms[:, 1]

    def compute_moments(self, draws):
        state = State(**draws)
        first, second = list_sib_pairs(self.sibships.sibship_index)
        R = np.tile(np.eye(self.Y.shape[1]), (*state.locus.shape, 1, 1))
        R[..., first, second] = R[..., second, first] = state.correlation[..., None] + state.slope[
            ..., None
        ] * (self.sibships.sharing[state.locus] - 1)
        is_observed = ~np.isnan(self.Y)
        R = np.where(is_observed[:, None] & is_observed[..., None], R, np.eye(is_observed.shape[1]))
        mean = state.effect @ self.X + state.coefficients @ self.covariates
        return mean, np.linalg.cholesky(state.variance[..., None, None] * R)

    def draw_data(self, rng, draws):
        mean, root = self.compute_moments(draws)
        return mean + (root @ rng.normal(size=(*mean.shape, 1)))[..., 0]

    def compute_statistics(self, draws, Y):
        """Functions of parameters and data, a column each, that probe every part of the joint."""
        s = State(**draws)
        mean, root = self.compute_moments(draws)
        whitened = np.linalg.solve(root, (Y - mean)[..., None])[..., 0] * ~np.isnan(self.Y)
        alpha, eta = self.compute_pair_terms(s.gamma, s.snp_effects, s.trait_effects)
        z = s.effect != 0
        offsets = z * (s.effect - alpha) / np.sqrt(s.slab_variance[..., None])
        inclusion_residuals = z - special.expit(eta)
        parts = [
            *(z, z.sum(axis=(1, 2)), np.tanh(s.effect), s.coefficients, s.coefficients**2),
            *(np.log(s.variance), s.correlation, s.locus_fraction.sum(axis=1), s.gamma, s.gamma**2),
            *((s.locus[..., None] == np.arange(-1, 5)).sum(axis=1), s.linked_rate),
            *(np.log(s.slab_variance), s.linked_rate * (s.locus >= 0).sum(axis=1, keepdims=True)),
            *(np.log((whitened**2).sum(axis=2)), (offsets**2).sum(axis=(1, 2))),
            *(offsets.sum(axis=(1, 2)), (offsets * self.cis).sum(axis=(1, 2))),
            *(inclusion_residuals.sum(axis=(1, 2)), (inclusion_residuals * eta).sum(axis=(1, 2))),
        ]
        for effects, T in (
            (s.snp_effects, s.snp_covariance),
            (s.trait_effects, s.trait_covariance),
        ):
            sd = np.sqrt(T[:, [0, 1], [0, 1]])
            correlation = T[:, 0, 1] / sd.prod(axis=1)
            standard = np.linalg.solve(np.linalg.cholesky(T), effects)
            parts += [np.log(sd), correlation, correlation**2, standard.sum(axis=2)]
            parts += [(standard**2).sum(axis=2), standard.prod(axis=1).sum(axis=1)]
        return np.hstack([np.reshape(part, (len(Y), -1)) for part in parts]).astype(float)

    def apply_chain(self, chain, draws, Y, first_sweep, sweeps):
        """Return the state after `sweeps` sweeps from each draw, given that draw's data."""
        moved = {name: np.empty_like(values) for name, values in draws.items()}
        slotted = np.zeros((*Y.shape[:2], self.layout.slots))
        slotted[..., self.layout.slot] = np.where(np.isnan(self.Y), 0, Y)
        arrays = vars(chain.state).items()
        for i, data in enumerate(slotted):
            self.layout.Y[...] = data
            for name, array in arrays:
                array[...] = draws[name][i]
            chain.run_sweeps(first_sweep + i * sweeps, sweeps)
            for name, array in arrays:
                moved[name][i] = array
        return moved


def compute_z_scores(change):
    change = change[:, (abs(change) > 1e-9).sum(axis=0) > 30]
    assert change.size, "the move changed nothing"
    return abs(change.mean(axis=0)) / change.std(axis=0) * np.sqrt(len(change))


@pytest.fixture(scope="module")
def joint_sample():
    toy, rng = ToyProblem(), np.random.default_rng(1)
    draws = toy.draw_parameters(rng, DRAW_COUNT)
    Y = toy.draw_data(rng, draws)
    return toy, draws, Y, toy.compute_statistics(draws, Y)


def measure_drift(joint_sample, moves, priors=PRIORS):
    """A valid move takes exact draws of the joint distribution to exact draws."""
    toy, draws, Y, before = joint_sample
    chain = FamilyChain(toy.layout, priors, seed=2, moves=moves)
    return compute_z_scores(
        toy.compute_statistics(toy.apply_chain(chain, draws, Y, 0, 6), Y) - before
    ).max()


@pytest.mark.parametrize("move", MOVES)
def test_each_move_keeps_the_joint_distribution(joint_sample, move):
    # The covariance moves integrate chi out, so they are valid only with its draw after them.
    collapsed = MOVES.index(move) < MOVES.index("residual_variance")
    assert measure_drift(joint_sample, [move, "residual_variance"] if collapsed else [move]) < 4.5


@pytest.mark.parametrize(
    ("move", "wrong_prior"),
    [("stretch", {"wishart_df": 7.0}), ("slab_variance", {"min_slab_sd": 0.45})],
)
def test_a_slightly_biased_move_is_detected(joint_sample, move, wrong_prior):
    assert measure_drift(joint_sample, [move], replace(PRIORS, **wrong_prior)) > 4.5


def test_whole_sweeps_alternating_with_new_data_keep_the_prior():
    """Geweke's test, with many short chains so that their ends are independent."""
    toy, rng = ToyProblem(), np.random.default_rng(3)
    chain = FamilyChain(toy.layout, PRIORS, seed=4)
    draws = toy.draw_parameters(rng, 2500)
    Y = toy.draw_data(rng, draws)
    before = toy.compute_statistics(draws, Y)
    for step in range(12):
        Y = toy.draw_data(rng, draws)
        draws = toy.apply_chain(chain, draws, Y, step * 10**6, 2)
    assert compute_z_scores(toy.compute_statistics(draws, Y) - before).max() < 4.5


def build_chain_at_prior_draw(toy, moves=MOVES):
    chain = FamilyChain(toy.layout, PRIORS, seed=5, moves=moves)
    for name, values in toy.draw_parameters(np.random.default_rng(6), 2).items():
        getattr(chain.state, name)[...] = values[0]
    return chain


@pytest.mark.parametrize("log_odds", [-1.5, -6])
def test_inclusion_matches_enumeration(log_odds):
    """At the lower odds most SNPs take the Metropolis-Hastings step with approximate odds."""
    toy = ToyProblem(sizes=(8, 8, 7, 5, 3, 2, 2, 1, 6, 4), snps=8)
    chain = build_chain_at_prior_draw(toy, ["inclusion", "neighbour"])
    state = chain.state
    state.gamma[1, 0], state.coefficients[...], state.locus[0], state.locus_fraction[0] = (
        log_odds,
        0,
        1,
        0.9,
    )
    exact = [
        reference.enumerate_inclusion(state, n, y, toy.X, toy.cis, toy.sibships)
        for n, y in enumerate(toy.Y)
    ]
    batches, length = np.zeros((30, state.effect.size)), 2000
    for index, batch in enumerate(batches):
        chain.run_sweeps(index * length, length)
        totals = chain.take_totals()
        batch[totals.pairs] = totals.inclusion / length
    error = abs(batches.mean(axis=0) - np.ravel(exact))
    assert error.max() < 0.01
    assert np.all(error < 5 * batches.std(axis=0) / np.sqrt(len(batches)) + 2e-5)


def test_likelihood_and_fit_match_the_reference():
    toy = ToyProblem(sizes=(20, 8, 7, 5, 3, 2, 2, 1, 6, 4, 1), traits=8, snps=37)
    chain = build_chain_at_prior_draw(toy, set(MOVES) - {"linkage"})
    chain.state.locus[...] = [0, 1, 2, 3, 4, UNLINKED, UNLINKED, UNLINKED]
    chain.state.locus_fraction[...] = 0.7 * (chain.state.locus != UNLINKED)
    chain.run_sweeps(0, 3)
    state, (first, second) = chain.state, list_sib_pairs(toy.sibships.sibship_index)
    residuals = toy.Y - state.effect @ toy.X - state.coefficients @ toy.covariates
    for n, residual in enumerate(residuals):
        variance = reference.build_covariance(state, n, toy.sibships)
        expected = reference.compute_log_density(residual, variance)
        assert chain.traits.log_likelihood[n] == pytest.approx(expected, rel=1e-5)
        r2 = 1 - np.nansum(residual**2) / np.nansum(toy.Y[n] ** 2)
        assert chain.traits.r2[n] == pytest.approx(r2, abs=1e-6)
        if state.locus[n] != UNLINKED:
            products = residual[first] * residual[second]
            r2 = 1 - np.nanmean((products - variance[first, second]) ** 2) / np.nanvar(products)
            assert chain.traits.pair_r2[n] == pytest.approx(r2, abs=1e-5)


def test_threads_chunks_and_resuming_change_nothing():
    layout = ToyProblem(traits=9, snps=21).layout
    uninterrupted = FamilyChain(layout, PRIORS, seed=7)
    uninterrupted.run_sweeps(0, 30)
    first, second = (FamilyChain(layout, PRIORS, seed=7, threads=threads) for threads in (2, 3))
    first.run_sweeps(0, 11)
    second.restore_state(first.save_state())
    second.run_sweeps(11, 19)
    np.testing.assert_equal(second.save_state(), uninterrupted.save_state())
    np.testing.assert_equal(second.get_draw(), uninterrupted.get_draw())
