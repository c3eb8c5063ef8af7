"""Fit the HESS model again on some of a run's samples."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from hess.core.arrays import BoolArray
from hess.core.errors import InputError
from hess.core.registry import load_model
from hess.hotspot.preprocessing import rebuild_problem
from hess.hotspot.problem import Problem
from hess.hotspot.results.posterior import Posterior
from hess.runtime.progress import open_progress_display
from hess.spec.hotspot import HotspotSpec
from hess.spec.load import parse_spec
from hess.study.assemble import clean_study
from hess.study.processing_log import ProcessingLog
from hess.study.study import Covariates
from hess.study.subset import take_samples
from hess.summaries.formatting import format_count
from hess.summaries.warnings import get_convergence_warnings

log = logging.getLogger(__name__)
MIN_TRAINING_SAMPLES = 10


def split_samples(n_samples: int, held_out_fraction: float, seed: int) -> BoolArray:
    """Return a mask of the samples to hold out."""
    n_test = round(held_out_fraction * n_samples)
    if n_test < 1 or n_samples - n_test < MIN_TRAINING_SAMPLES:
        raise InputError(
            f"--held-out {held_out_fraction:g} holds out {n_test} of {n_samples} samples. "
            f"It must hold out at least one, and leave {MIN_TRAINING_SAMPLES} to fit."
        )
    return np.random.default_rng(seed).permutation(n_samples) < n_test


def fit_training_samples(
    problem: Problem, stored_spec: dict[str, Any], is_training: BoolArray, threads: int
) -> Posterior:
    """Refit on the training samples, reusing the run's outlier exclusions and hidden factors."""
    log.info("Fitting again without %s.", format_count((~is_training).sum(), "held-out sample"))
    study, factors = problem.study, problem.design.factors
    covariates = Covariates(
        np.append(study.covariates.names, [f"factor {index + 1}" for index in range(len(factors))]),
        np.vstack([study.covariates.values, factors]),
    )
    study = take_samples(
        replace(study, covariates=covariates, processing_log=ProcessingLog()), is_training
    )
    prior = stored_spec["prior"] | {
        "hidden_factors": 0,
        "drop_outliers": False,
        "min_allele_count": 0,
    }
    sampler = stored_spec["sampler"] | {"chain": None, "start": {}, "history": False}
    spec = parse_spec(stored_spec | {"prior": prior, "sampler": sampler})
    assert isinstance(spec, HotspotSpec)
    training_problem = rebuild_problem(problem, clean_study(study), spec.prior, threads)
    fit = load_model("hess").start_fit(training_problem, spec, threads, None)
    with threadpool_limits(1, "blas"), open_progress_display() as show:
        while not fit.finished:
            show(fit.run_step())
    snapshot = fit.create_snapshot()
    for warning in get_convergence_warnings(snapshot.results):
        log.warning("Warning, for the fit without the held-out samples: %s", warning)
    if training_problem.mixture is not None:
        return Posterior.from_samples(training_problem, snapshot.results)
    traces = {name: snapshot.posterior[name].values for name in ("g", "omega", "rho")}
    return Posterior.from_traces(training_problem, snapshot.results, **traces)
