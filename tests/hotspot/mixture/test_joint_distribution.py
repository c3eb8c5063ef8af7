"""Draw parameters and data from their joint distribution, then apply moves given the data.

Exact moves leave that distribution as it is, so no statistic may change on average (Geweke 2004,
with independent replicates). The study has cis pairs, three correlated conditions, absent donors,
missing cells, a response absent from one condition, and predictors in strong LD.
"""

from dataclasses import replace

import numpy as np
import pytest

from hess.hotspot.mixture import reference
from hess.hotspot.mixture.likelihood import SCALE_COUNT
from hess.hotspot.mixture.sampler.chain import MOVES
from tests.hotspot.mixture import problems

SAMPLE_COUNT, PREDICTOR_COUNT, RESPONSE_COUNT, CONDITION_COUNT = 14, 10, 5, 3
REPLICATE_COUNT = 1500
MAX_DRIFT = 4.5


def build_joint_setup():
    """The proposals come from other data, which cannot affect the posterior."""
    rng = np.random.default_rng(0)
    X = problems.simulate_predictors(rng, PREDICTOR_COUNT, SAMPLE_COUNT, correlation=0.95)
    Y = problems.simulate_noise(rng, RESPONSE_COUNT, CONDITION_COUNT, SAMPLE_COUNT) + X[4]
    Y[:, 1, :3] = Y[0, 2] = Y[1, 0, 5] = Y[2, 2, 2] = np.nan
    study = problems.build_study(X, Y, response_indices=np.array([0, 2, 5, 9, 50]))
    setup = problems.build_setup(study, cis_window=1.5 * problems.SPACING_BP, max_model_size=8)
    hyperprior = replace(
        setup.priors.hyperprior,
        omega_shape=3.0, cis_shape=1.5, cis_rate=4.0, background_shape=2.0, background_rate=25.0,
        hotspot_a=3.0, hotspot_b=7.0, min_excess=0.15,
    )  # fmt: skip
    likelihood = replace(
        setup.likelihood,
        scales=np.array([1.0, 3.0, 8.0, 20.0]),
        # The simulated residuals are not projected, so every cell is a degree of freedom.
        residual_df=(~np.isnan(Y)).sum(axis=2).astype(float),
    )
    return replace(
        setup, likelihood=likelihood, priors=replace(setup.priors, hyperprior=hyperprior)
    )


class JointModel:
    def __init__(self):
        self.setup = build_joint_setup()
        likelihood, responses = self.setup.likelihood, range(RESPONSE_COUNT)
        self.X = np.array([reference.project_predictors(likelihood, k) for k in responses])
        self.is_missing = np.isnan(likelihood.Y[..., :SAMPLE_COUNT])
        self.components = [reference.list_components(likelihood, k) for k in responses]
        ones = np.ones(CONDITION_COUNT)
        self.residual_factors = np.linalg.cholesky(
            [reference.build_sample_covariance(likelihood, k, ones) for k in responses]
        )
        values, vectors = np.linalg.eigh([[c.covariance for c in row] for row in self.components])
        self.effect_factors = vectors * np.sqrt(values.clip(0))[..., None, :]

    def draw_signals(self, rng):
        """The prior's restrictions apply to the joint distribution, so a draw is rejected whole."""
        priors = self.setup.priors
        while True:
            hierarchy = reference.draw_hierarchy(rng, priors, PREDICTOR_COUNT)
            rates, weights = reference.compute_pair_priors(priors, hierarchy, PREDICTOR_COUNT)
            is_signal = rng.poisson(rates) > 0
            cumulative = np.concatenate(
                [
                    reference.compute_component_priors(*arguments)[selected].cumsum(axis=1)
                    for *arguments, selected in zip(
                        self.components, weights, is_signal, strict=True
                    )
                ]
            )
            indices = (cumulative < rng.random((len(cumulative), 1))).sum(axis=1)
            is_allowed = is_signal.sum(axis=1).max() <= self.setup.likelihood.max_size
            if is_allowed and (indices < cumulative.shape[1]).all():
                return hierarchy, *np.nonzero(is_signal), indices

    def draw_replicate(self, rng):
        hierarchy, responses, predictors, indices = self.draw_signals(rng)
        components = [self.components[k][i] for k, i in zip(responses, indices, strict=True)]
        deviations = rng.normal(size=(len(indices), CONDITION_COUNT, 1))
        effects = (self.effect_factors[responses, indices] @ deviations)[..., 0]
        effects += np.reshape([component.mean for component in components], effects.shape)
        precisions = abs(rng.normal(size=(RESPONSE_COUNT, CONDITION_COUNT)))
        signals = problems.build_signal_state(
            responses, predictors, components, effects, precisions
        )
        noise = self.residual_factors @ rng.normal(size=self.is_missing.shape)
        Y = self.compute_fitted_values(signals) + noise / precisions[..., None]
        Y[self.is_missing] = np.nan
        return hierarchy, signals, Y, self.compute_statistics(hierarchy, signals, Y)

    def compute_fitted_values(self, signals):
        effects = np.zeros(self.X.shape[:3])
        effects[signals["response"], signals["predictor"]] = signals["effects"]
        return np.einsum("kjc,kjci->kci", effects, self.X)

    def compute_statistics(self, hierarchy, signals, Y):
        priors, pairs = self.setup.priors, (signals["response"], signals["predictor"])
        rates, weights = reference.compute_pair_priors(priors, hierarchy, PREDICTOR_COUNT)
        starts, stops = priors.cis_starts[pairs[0], -1], priors.cis_stops[pairs[0], -1]
        is_cis = (starts <= pairs[1]) & (pairs[1] < stops)
        links = np.bincount(pairs[1][~is_cis], minlength=PREDICTOR_COUNT)
        hotspots, excess = hierarchy["hotspot_predictors"], hierarchy["excess"]
        scales = signals["lane"] % SCALE_COUNT
        residuals = (Y - self.compute_fitted_values(signals)) * signals["precisions"][..., None]
        squares = (signals["effects"] ** 2).sum(axis=1)
        totals = {
            **{name: np.log(hierarchy[name]) for name in ("omega", "kappa", "cis_rates")},
            "background": np.log(hierarchy["background"]),
            "hotspot fraction": hierarchy["hotspot_fraction"],
            "hotspots": len(hotspots),
            "hotspots by fraction": len(hotspots) * hierarchy["hotspot_fraction"],
            "unlinked hotspots": links[hotspots] == 0,
            "linked hotspots": links[hotspots] > 0,
            "adjacent hotspots": np.diff(hotspots) == 1,
            "excess": np.log(excess / priors.hyperprior.min_excess),
            "rates": rates,
            "cis signals": is_cis,
            "trans signals": links,
            "shared columns": links**2,
            "links of hotspots": links[hotspots],
            "rates of the signals": np.log(rates[pairs]),
            "weights of the patterns": weights[*pairs, signals["pattern"]],
            "weights of the scales": weights[*pairs, scales - SCALE_COUNT],
            **{f"class {i} weights": row**2 for i, row in enumerate(hierarchy["class_weights"])},
            "hotspot weights": hierarchy["hotspot_weights"] ** 2,
            "hotspot weights by means": hierarchy["hotspot_weights"]
            @ hierarchy["class_weights"][2],
            **{f"pattern {i}": signals["pattern"] == i for i in range(6)},
            "scales": scales,
            "effects": np.log1p(squares),
            "effects by scale": squares / self.setup.likelihood.scales[scales],
            "precisions": np.log(signals["precisions"]),
            "residuals": np.log1p(residuals[~self.is_missing] ** 2),
        }
        return {name: np.add.reduce(values, None, float) for name, values in totals.items()}

    def measure_drifts(self, replicates, moves, sweep_count=8, **prior_changes):
        """Return each statistic's mean change, in standard errors."""
        priors = self.setup.priors
        priors = replace(priors, hyperprior=replace(priors.hyperprior, **prior_changes))
        engine = problems.create_engine(self.setup, moves=moves, priors=priors)
        changes = []
        for index, (hierarchy, signals, Y, before) in enumerate(replicates):
            self.setup.likelihood.Y[..., :SAMPLE_COUNT] = Y  # the engine shares this array
            engine.hierarchy.restore(hierarchy)
            engine.signals.restore(signals)
            for sweep in range(sweep_count):
                engine.run_sweep(index * sweep_count + sweep)
            after = self.compute_statistics(engine.hierarchy.save(), engine.signals.save(), Y)
            changes.append([after[name] - before[name] for name in before])
        changes = np.array(changes)
        assert abs(changes).max() > 0.1, "no statistic changed by more than 0.1"
        # The constant is for statistics that only rounding to single precision changes.
        standard_errors = changes.std(axis=0) / np.sqrt(len(changes)) + 1e-5
        return dict(zip(before, abs(changes.mean(axis=0)) / standard_errors, strict=True))


@pytest.fixture(scope="module", name="model")
def create_model():
    return JointModel()


@pytest.fixture(scope="module", name="replicates")
def draw_replicates(model):
    rng = np.random.default_rng(1)
    return [model.draw_replicate(rng) for _ in range(REPLICATE_COUNT)]


@pytest.mark.parametrize("move", [*MOVES, None], ids=lambda move: move or "all")
def test_moves_preserve_the_joint_distribution(model, replicates, move):
    drifts = model.measure_drifts(replicates, {move} if move else MOVES)
    assert max(drifts.values()) < MAX_DRIFT, {name: z for name, z in drifts.items() if z > 3}


def test_wrong_prior_is_detected(model, replicates):
    drifts = model.measure_drifts(replicates[:500], {"rates", "hotspot"}, hotspot_b=9.0)
    assert drifts["hotspot fraction"] > MAX_DRIFT
