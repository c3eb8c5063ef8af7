"""One response's moves against its exact posterior, at a fixed hierarchy.

The study repeats the response, so its copies are independent chains and give a standard error.
"""

from dataclasses import replace

import numpy as np
import pytest

from hess.hotspot.mixture import reference
from tests.hotspot.mixture import problems

COPY_COUNT = 400
SAMPLE_COUNT = 22
MAX_ERROR = 0.005
SCALES = np.array([5.0, 20.0, 80.0, 320.0])  # small enough to leave several predictors uncertain


def build_repeated_setup(condition_count, predictor_count, max_size):
    """Predictors 0 and 1 are cis, in different bins. All are in LD, and some donors are absent."""
    rng = np.random.default_rng(condition_count)
    X = problems.simulate_predictors(rng, predictor_count, SAMPLE_COUNT)
    Y = problems.simulate_noise(rng, 1, condition_count, SAMPLE_COUNT)
    Y[0, :2] += 0.3 * X[1] + 0.3 * X[-1]
    Y[0, 1:2, :4] = Y[0, 2:, 3:6] = np.nan
    study = problems.build_study(X, Y.repeat(COPY_COUNT, axis=0), response_indices=0)
    setup = problems.build_setup(study, cis_window=1.5 * problems.SPACING_BP)
    proposals = setup.proposals
    no_signals = {
        name: values if name == "precisions" else values[:0]
        for name, values in proposals.reference.items()
    }
    return replace(
        setup,
        likelihood=replace(setup.likelihood, max_size=max_size, scales=SCALES),
        proposals=replace(proposals, reference=no_signals),
    )


def build_hierarchy(setup):
    """The last two predictors are hotspots. So is predictor 1, which must not matter in cis."""
    rng, predictor_count = np.random.default_rng(0), len(setup.likelihood.study_indices)
    priors = replace(setup.priors, weight_shapes=3 * setup.priors.weight_shapes)
    hierarchy = reference.draw_hierarchy(rng, priors, predictor_count)
    hotspot_weights = [
        reference.draw_hierarchy(rng, priors, predictor_count)["class_weights"][0] for _ in range(3)
    ]
    return hierarchy | {
        "omega": np.full(COPY_COUNT, 1.3),
        "kappa": np.full(COPY_COUNT, 0.8),
        "cis_rates": np.linspace(0.9, 0.4, len(hierarchy["cis_rates"])),
        "background": 0.25,
        "hotspot_predictors": np.array([1, predictor_count - 2, predictor_count - 1]),
        "excess": np.array([2.0, 0.6, 0.15]),
        "hotspot_weights": np.array(hotspot_weights),
    }


def sample_states(engine, sweep_count):
    for sweep in range(-50, sweep_count):
        engine.run_sweep(sweep + 50)
        if sweep >= 0:
            yield engine.signals.save()


def compare_with_enumeration(setup, moves, sweep_count, sampled_changes=None):
    """Return the errors and standard errors of the probabilities of each predictor's signal.

    Column 0 is that of any signal; the others are those of each pattern and of each lane.
    """
    likelihood, hierarchy = setup.likelihood, build_hierarchy(setup)
    predictor_count, pattern_count = len(likelihood.study_indices), likelihood.pattern_count
    engine = problems.create_engine(
        setup, moves=moves, hierarchy=hierarchy | (sampled_changes or {})
    )
    model = reference.ResponseModel(likelihood, 0, engine.signals.save()["precisions"][0])
    engine.signals.restore(
        (state := engine.signals.save()) | {"precisions": state["precisions"][[0] * COPY_COUNT]}
    )
    rates, weights = reference.compute_pair_priors(setup.priors, hierarchy, predictor_count)
    if moves == {"hotspot_link"}:  # it reaches only the hotspots in trans
        rates[:, :-2] = 0
    exact = reference.enumerate_signals(model, rates[0], weights[0], likelihood.max_size)

    lane_count = 1 + max(component.lane for component in model.components)
    expected = np.zeros((predictor_count, pattern_count, lane_count))
    for component, probabilities in zip(model.components, exact.T, strict=True):
        expected[:, component.pattern, component.lane] += probabilities
    counts = np.zeros((COPY_COUNT, *expected.shape))
    for state in sample_states(engine, sweep_count):
        counts[state["response"], state["predictor"], state["pattern"], state["lane"]] += 1
    errors = counts / sweep_count - expected
    errors = np.concatenate([errors.sum((2, 3))[..., None], errors.sum(3), errors.sum(2)], axis=2)
    assert ((exact.sum(axis=1) > 0.05) & (exact.sum(axis=1) < 0.95)).sum() >= 2
    return abs(errors.mean(axis=0)), errors.std(axis=0, ddof=1) / np.sqrt(COPY_COUNT)


@pytest.mark.parametrize(
    ("condition_count", "predictor_count", "max_size", "moves", "sweep_count"),
    [
        (1, 6, 3, {"interval"}, 1500),
        (1, 6, 1, {"interval", "hotspot_link"}, 1000),
        (3, 5, 2, {"interval", "hotspot_link"}, 1200),
        (3, 5, 2, {"hotspot_link"}, 1500),
    ],
    ids=["one condition", "one signal", "three conditions", "hotspot links"],
)
def test_signal_moves_match_enumeration(
    condition_count, predictor_count, max_size, moves, sweep_count
):
    setup = build_repeated_setup(condition_count, predictor_count, max_size)
    errors, standard_errors = compare_with_enumeration(setup, moves, sweep_count)
    assert errors[:, 0].max() < MAX_ERROR
    # The constant allows for states too rare to have a normal error.
    assert (errors < 4.5 * standard_errors + 1e-4).all()


def test_wrong_rate_is_detected():
    setup = build_repeated_setup(1, 6, 2)
    errors, standard_errors = compare_with_enumeration(
        setup, {"interval"}, 200, {"background": 0.3}
    )
    assert (errors > np.maximum(4.5 * standard_errors, MAX_ERROR)).any()


def test_precision_move_matches_quadrature():
    setup = build_repeated_setup(2, 4, 2)
    likelihood, effects = setup.likelihood, np.array([1.5, -0.5])
    assert likelihood.covariance.ranks[0] == 1
    model = reference.ResponseModel(likelihood, 0, np.ones(2))
    by_condition = (model.y - model.X[1] @ effects)[:, None] * np.eye(2)[model.conditions]
    form = by_condition.T @ np.linalg.solve(model.covariance, by_condition)
    grid = np.stack(np.meshgrid(*[np.linspace(0.01, 3, 200)] * 2), axis=-1).reshape(-1, 2)
    # The likelihood has one factor of the precision per residual df, and its prior is half-normal.
    log_density = np.log(grid) @ likelihood.residual_df[0]
    log_density -= np.vecdot(grid @ (form + np.eye(2)), grid) / 2
    density = np.exp(log_density - log_density.max())

    def compute_moments(values):
        return np.column_stack([values, values**2, values.prod(axis=1)])

    engine = problems.create_engine(setup, moves={"precision"})
    engine.signals.restore(
        problems.build_signal_state(
            np.arange(COPY_COUNT),
            [1] * COPY_COUNT,
            model.components[:1] * COPY_COUNT,
            np.tile(effects, (COPY_COUNT, 1)),
            np.ones((COPY_COUNT, 2)),
        )
    )
    draws = [compute_moments(state["precisions"]) for state in sample_states(engine, 300)]
    means = np.mean(draws, axis=0)
    errors = means.mean(axis=0) - density @ compute_moments(grid) / density.sum()
    assert (abs(errors) < 4.5 * means.std(axis=0, ddof=1) / np.sqrt(COPY_COUNT)).all()
