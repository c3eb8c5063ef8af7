"""Studies and posteriors constructed directly, so that the expected summary is known."""

from dataclasses import replace

import numpy as np

from hess.core.features import Features
from hess.core.protocols import Snapshot, Trace
from hess.hotspot.design import Design
from hess.hotspot.priors import resolve_priors
from hess.hotspot.problem import Problem
from hess.mcmc.samples import Convergence, GammaDraws, Inclusion, Samples
from hess.spec.load import parse_spec
from hess.store.write import write_run
from hess.study.processing_log import ProcessingLog
from hess.study.study import Covariates, Study


def make_study(X, Y, **overrides):
    (p, n), (q, r, _) = X.shape, Y.shape
    no_covariates = Covariates(np.array([], dtype=str), np.empty((0, n)))
    study = Study(
        samples=np.array([f"s{i:03}" for i in range(n)]),
        predictors=Features.from_names([f"snp{j}" for j in range(p)]),
        X=X,
        aliases=Features.from_names([]),
        alias_of=np.array([], dtype=int),
        responses=Features.from_names([f"gene{k}" for k in range(q)]),
        conditions=np.array([f"tissue{c}" for c in range(r)]),
        Y=Y,
        covariates=no_covariates,
        condition_covariates=[no_covariates] * r,
        processing_log=ProcessingLog(),
    )
    return replace(study, **overrides)


def make_noise_study(p, q, r=2, n=30, **overrides):
    rng = np.random.default_rng(0)
    return make_study(rng.normal(size=(p, n)), rng.normal(size=(q, r, n)), **overrides)


def make_spec(**prior):
    return parse_spec({"data": {"predictors": "X.tsv", "responses": "Y.tsv"}, "prior": prior})


def make_problem(study, factors=None, **prior):
    """Each column of Y is adjusted and scaled on its observed cells."""
    n = len(study.samples)
    factors = np.empty((0, n)) if factors is None else factors
    basis = np.linalg.qr(np.vstack([np.ones(n), study.covariates.values, factors]).T)[0].T
    Y = study.Y.astype(float)
    for k, c in np.ndindex(Y.shape[:2]):
        observed = ~np.isnan(Y[k, c])
        if observed.any():
            W = np.vstack([basis, study.condition_covariates[c].values])[:, observed].T
            y = Y[k, c, observed] - W @ np.linalg.lstsq(W, Y[k, c, observed])[0]
            Y[k, c, observed] = y / y.std()
    design = Design(basis, Y, np.full(len(Y), 0.7), np.zeros(Y.shape[:2], bool), factors)
    return Problem(study, design, resolve_priors(make_spec(**prior).prior, design, len(study.X)))


def make_samples(gamma, chains=2, converged=True):
    """`gamma` is a boolean (draws, responses, predictors)."""
    n_draws, q, p = gamma.shape
    by_chain = gamma.reshape(chains, -1, q, p).mean(axis=1)
    response, predictor = np.nonzero(gamma.any(axis=0))
    by_chain = by_chain[:, response, predictor]
    draws = [np.flatnonzero(draw).astype(np.uint32) for draw in gamma]
    return Samples(
        sweeps=100 + n_draws // chains,
        burn_in=100,
        stride=1,
        chains=np.arange(1, chains + 1),
        inclusion=Inclusion(response, predictor, by_chain.mean(0), by_chain.std(0), by_chain),
        gamma=GammaDraws(np.concatenate(draws), np.cumsum([0, *map(len, draws)])),
        means={"g": np.array([50.0]), "rho": np.ones(p), "rho_above_one": np.full(p, 0.5)},
        moves={"flip": np.array([1000, 250])},
        convergence=Convergence(converged, 0.01, 0.02, {"g": 1.0}, "" if converged else "R-hat"),
        history={},
    )


def draw_gamma(mppi, n_draws=200):
    return np.random.default_rng(1).random((n_draws, *mppi.shape)) < mppi


def save_run(output_directory, problem, gamma, finished=True, converged=True, **posterior):
    samples = make_samples(gamma, converged=converged)
    n_draws, q, p = gamma.shape
    rng, shape = np.random.default_rng(2), (2, n_draws // 2)
    study = problem.study
    values = {
        "g": rng.gamma(100, 0.5, shape),
        "omega": rng.uniform(0.5, 1, (*shape, q)) / p,
        "rho": rng.uniform(0.5, 1.5, (*shape, p)),
        "n_pairs": gamma.sum(axis=(1, 2)).reshape(shape).astype(float),
    } | posterior
    axes = {
        "omega": {"response": study.responses.names},
        "rho": {"predictor": study.predictors.names},
    }
    traces = {name: Trace(draws, axes.get(name, {})) for name, draws in values.items()}
    output_directory.mkdir(exist_ok=True)
    spec = make_spec().model_dump(mode="json")
    write_run(
        output_directory / "run.h5",
        spec,
        {},
        problem,
        Snapshot(samples, None, traces),
        finished=finished,
    )
    return output_directory
