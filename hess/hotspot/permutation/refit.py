"""Refit a study after permuting the genotypes' sample labels, which breaks every true link."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hess.core.arrays import FloatArray
from hess.hotspot.mixture.backend import MixtureBackend
from hess.hotspot.mixture.genome import sort_by_position
from hess.hotspot.mixture.sampler.chain import SIGNAL_MOVES
from hess.hotspot.model import run_in_memory, sample_posterior
from hess.hotspot.preprocessing import rebuild_problem
from hess.hotspot.problem import Problem
from hess.mcmc.samples import Samples
from hess.preprocessing.hidden_factors.driver import drop_factor_covariates
from hess.preprocessing.polygenic import transfer_polygenic_effects
from hess.spec.hotspot import InitialValuesSpec, ParameterValues, Prior, TemperedSampler
from hess.study.processing_log import ProcessingLog
from hess.study.study import Study

MAX_PRIOR_INCLUSION = 0.99  # cap on omega x rho, since their posterior means may exceed 1


@dataclass(frozen=True)
class NullFits:
    problem: Problem
    refitted: Samples  # all parameters estimated again: the null distribution
    conditional: Samples  # the hyperparameters fixed at the real run's: for the empirical FDR


def permute_genotypes(problem: Problem, rng: np.random.Generator) -> Study:
    """Permute the genotypes only, which preserves the response-covariate correlations."""
    study = drop_factor_covariates(problem.study, problem.design.hidden_factors)
    permutation = rng.permutation(len(study.samples))
    if (term := problem.design.polygenic) is not None:
        study = replace(study, Y=transfer_polygenic_effects(study, term, permutation))
    if study.kinship_loadings is not None:
        study = replace(study, kinship_loadings=study.kinship_loadings[:, permutation])
    return replace(study, X=study.X.take(permutation, axis=1), processing_log=ProcessingLog())


def _build_fixed_values(
    real_study: Study, means: dict[str, FloatArray], null: Study
) -> ParameterValues:
    omega = means["omega"][np.isin(real_study.responses.names, null.responses.names)]
    rho = means["rho"][np.isin(real_study.predictors.names, null.predictors.names)]
    return ParameterValues(
        omega=omega.tolist(), rho=rho.clip(max=MAX_PRIOR_INCLUSION / omega.max()).tolist()
    )


def _restrict_hierarchy(hierarchy: dict[str, Any], real: Study, null: Study) -> dict[str, Any]:
    """Reindex a chain's saved hierarchy for `null`, which may lack responses and predictors."""
    responses = np.isin(real.responses.names, null.responses.names)
    is_kept = np.isin(real.predictors.names, null.predictors.names)
    is_kept = is_kept[sort_by_position(real.predictors)]
    hotspots = is_kept[hierarchy["hotspot_predictors"]]
    return hierarchy | {
        **{name: hierarchy[name][responses] for name in ("omega", "kappa")},
        **{name: hierarchy[name][hotspots] for name in ("excess", "hotspot_weights")},
        "hotspot_predictors": (is_kept.cumsum() - 1)[hierarchy["hotspot_predictors"][hotspots]],
    }


def fit_permutation(
    problem: Problem,
    means: dict[str, FloatArray],
    hierarchies: list[dict[str, Any]],
    prior: Prior,
    sampler: TemperedSampler,
    number: int,
    threads: int = 1,
) -> NullFits:
    """Fit one permutation; the result depends only on the sampler's seed and `number`.

    Rank normalisation and hidden factors depend on the genotypes, so both are recomputed.
    `hierarchies` are the last states of the real run's chains under the mixture likelihood.
    """
    rng = np.random.default_rng([sampler.seed, number])
    prior = prior.model_copy(update={"drop_outliers": False})
    null = rebuild_problem(problem, permute_genotypes(problem, rng), prior, threads)
    overrides = {"seed": int(rng.integers(2**63)), "history": False, "start": InitialValuesSpec()}
    sampler = sampler.model_copy(update=overrides)
    refitted = sample_posterior(null, sampler, threads, prior.fixed)

    if null.mixture is not None:
        hierarchy = _restrict_hierarchy(
            hierarchies[number % len(hierarchies)], problem.study, null.study
        )
        backend = MixtureBackend(
            null.study, null.design, null.mixture, sampler, SIGNAL_MOVES, hierarchy
        )
        return NullFits(null, refitted, run_in_memory(backend, sampler, threads).collect_samples())

    if not prior.g_per_response:
        g = float(means["g"].mean())
        null = replace(null, priors=replace(null.priors, g_shape=0.0, g_scale=g))
    conditional = sample_posterior(
        null, sampler, threads, _build_fixed_values(problem.study, means, null.study)
    )
    return NullFits(null, refitted, conditional)
