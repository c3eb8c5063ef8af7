"""The hotspot move against quadrature, given the signals and the other parameters.

This detects smaller errors in a hotspot's odds than the joint-distribution test can.
"""

import itertools
from dataclasses import replace

import numpy as np
from scipy import special

from hess.hotspot.mixture import reference
from hess.hotspot.mixture.likelihood import SCALE_COUNT
from tests.hotspot.mixture import problems

RESPONSE_COUNT, PREDICTOR_COUNT = 6, 4
# Predictor 0 is cis to response 0 and has no trans link; the others have one, two and three.
RESPONSES, PREDICTORS, SCALES = np.array(
    [(0, 0, 0), (0, 3, 1), (1, 3, 1), (2, 2, 1), (3, 2, 2), (4, 1, 3), (5, 3, 1)]
).T
BATCH_COUNT, BATCH_SIZE = 40, 1000


def compute_hotspot_probabilities(priors, hierarchy):
    prior = priors.hyperprior
    quantiles = (np.arange(2000) + 0.5) / 2000
    low, high = prior.max_excess**-0.5, prior.min_excess**-0.5
    excess = np.append(0, (low + quantiles * (high - low)) ** -2)
    background_weights, means = hierarchy["class_weights"][1:, -SCALE_COUNT:]
    rates = np.outer(hierarchy["background"] + excess, hierarchy["omega"])
    bayes_factors = []
    for predictor in range(PREDICTOR_COUNT):
        is_trans = (predictor < priors.cis_starts[:, -1]) | (predictor >= priors.cis_stops[:, -1])
        links = (predictor == PREDICTORS) & is_trans[RESPONSES]
        likelihoods = np.expm1(rates[:, RESPONSES[links]]).prod(axis=1)
        likelihoods *= np.exp(-rates[:, is_trans].sum(axis=1) - excess * prior.extra_exposure)
        counts = np.bincount(SCALES[links], minlength=SCALE_COUNT)
        scale_ratio = special.poch(prior.concentration * means, counts).prod() / (
            special.poch(prior.concentration, counts.sum()) * (background_weights**counts).prod()
        )
        bayes_factors.append(scale_ratio * likelihoods[1:].mean() / likelihoods[0])
    states = np.array(list(itertools.product([0, 1], repeat=PREDICTOR_COUNT)))
    sizes = states.sum(axis=1)
    masses = special.beta(prior.hotspot_a + sizes, prior.hotspot_b + PREDICTOR_COUNT - sizes)
    masses *= (np.array(bayes_factors) ** states).prod(axis=1)
    return masses @ states / masses.sum()


def test_hotspot_probabilities_match_quadrature():
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(PREDICTOR_COUNT, 20)), rng.normal(size=(RESPONSE_COUNT, 1, 20))
    study = problems.build_study(X, Y, 10 * np.arange(RESPONSE_COUNT))
    setup = problems.build_setup(study, cis_window=0.5 * problems.SPACING_BP)
    hyperprior = replace(
        setup.priors.hyperprior, hotspot_a=2.0, hotspot_b=3.0, min_excess=0.05, extra_exposure=2.0
    )
    priors = replace(setup.priors, hyperprior=hyperprior)
    hierarchy = reference.draw_hierarchy(rng, priors, PREDICTOR_COUNT)
    hierarchy |= {"background": 0.2, "class_weights": priors.mean_weights}
    engine = problems.create_engine(setup, moves={"hotspot"}, priors=priors, hierarchy=hierarchy)
    components = reference.list_components(setup.likelihood, 0)
    engine.signals.restore(
        problems.build_signal_state(
            RESPONSES,
            PREDICTORS,
            [components[scale] for scale in SCALES],
            np.ones(len(SCALES)),
            np.ones((RESPONSE_COUNT, 1)),
        )
    )
    means = np.zeros((BATCH_COUNT, PREDICTOR_COUNT))
    for sweep in range(BATCH_COUNT * BATCH_SIZE):
        engine.run_sweep(sweep)
        means[sweep // BATCH_SIZE, engine.hierarchy.save()["hotspot_predictors"]] += 1 / BATCH_SIZE
    errors = means.mean(axis=0) - compute_hotspot_probabilities(priors, hierarchy)
    assert (abs(errors) < 4.5 * means.std(axis=0, ddof=1) / np.sqrt(BATCH_COUNT)).all(), errors
