"""Small studies, and the mixture sampler's inputs for them."""

from dataclasses import replace

import numpy as np

from hess.core.features import Features
from hess.hotspot.model import select_backend
from hess.hotspot.preprocessing import build_problem
from hess.spec.hotspot import Prior, TemperedSampler
from hess.study.processing_log import ProcessingLog
from hess.study.study import Covariates, Study

SPACING_BP = 1000
NO_PREPROCESSING = {
    "hidden_factors": 0,
    "rank_normalise": False,
    "drop_outliers": False,
    "min_allele_count": 0,
}


def simulate_predictors(rng, predictor_count, sample_count, correlation=0.8):
    X = rng.normal(size=(predictor_count, sample_count))
    for j in range(1, predictor_count):
        X[j] = correlation * X[j - 1] + np.sqrt(1 - correlation**2) * X[j]
    return X


def simulate_noise(rng, response_count, condition_count, sample_count, correlation=0.4):
    shared = np.sqrt(correlation) * rng.normal(size=(response_count, 1, sample_count))
    own = rng.normal(size=(response_count, condition_count, sample_count))
    return shared + np.sqrt(1 - correlation) * own


def build_names(prefix, count):
    return np.array([f"{prefix}{index:03}" for index in range(count)])


def build_features(prefix, count, indices):
    """`indices` are positions in units of SPACING_BP, or None if the positions are unknown."""
    if indices is None:
        return Features.from_names(build_names(prefix, count))
    positions = SPACING_BP * (1 + np.broadcast_to(indices, count))
    return Features.from_names(build_names(prefix, count), chrom=["1"] * count, pos=positions)


def build_study(X, Y, response_indices=None, covariates=None):
    """Response k lies at the position of predictor `response_indices[k]`."""
    response_count, condition_count, sample_count = Y.shape
    no_covariates = Covariates(build_names("covariate", 0), np.empty((0, sample_count)))
    return Study(
        samples=build_names("sample", sample_count),
        predictors=build_features(
            "snp", len(X), None if response_indices is None else np.arange(len(X))
        ),
        X=X.astype(np.float32),
        aliases=build_features("alias", 0, None),
        alias_of=np.empty(0, int),
        responses=build_features("gene", response_count, response_indices),
        conditions=build_names("tissue", condition_count),
        Y=Y,
        covariates=no_covariates
        if covariates is None
        else Covariates(build_names("covariate", len(covariates)), covariates),
        condition_covariates=[no_covariates] * condition_count,
        processing_log=ProcessingLog(),
    )


def build_mixture_problem(study, threads=1, cis_only=False, **prior):
    prior = Prior(effects="mixture", **NO_PREPROCESSING | prior)
    return build_problem(study, prior, threads, cis_only=cis_only)


def build_setup(study, **prior):
    problem = build_mixture_problem(study, **prior)
    return next(select_backend(problem, TemperedSampler()).iterate_setups())


def create_engine(setup, **changes):
    if "moves" in changes:
        changes["moves"] = frozenset(changes["moves"])
    return replace(setup, **changes).build_chain_factory()(1, 1).engine


def build_signal_state(responses, predictors, components, effects, precisions):
    """Return what `SignalTable.restore` takes, from `reference.Component`s."""
    return {
        "response": np.asarray(responses, np.int32),
        "predictor": np.asarray(predictors, np.int32),
        "pattern": np.array([component.pattern for component in components], np.int16),
        "lane": np.array([component.lane for component in components], np.int16),
        "subset": np.array([component.subset for component in components], np.uint64),
        "effects": np.reshape(effects, (len(components), precisions.shape[1])),
        "precisions": precisions,
    }
