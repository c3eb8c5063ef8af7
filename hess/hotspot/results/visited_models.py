"""The best models under the mixture likelihood, ranked by how often the draws visit them."""

import numpy as np

from hess.hotspot.results.best_models import BestModels, find_best_models
from hess.hotspot.results.posterior import Posterior
from hess.summaries.draws import Models


def select_best_models(
    posterior: Posterior, max_models: int = 5, min_probability: float = 0.01
) -> BestModels:
    """Rank the models in the way that the run's likelihood allows."""
    rank_models = find_best_models if posterior.problem.mixture is None else rank_visited_models
    return rank_models(posterior, max_models, min_probability)


def rank_visited_models(
    posterior: Posterior, max_models: int, min_probability: float
) -> BestModels:
    """Among equally frequent models, the one whose members' MPPIs agree best comes first."""
    study, inclusion = posterior.problem.study, posterior.samples.inclusion
    keys = np.random.default_rng(0).integers(2**64, size=len(study.predictors), dtype=np.uint64)
    offsets = np.searchsorted(inclusion.response, np.arange(len(study.responses) + 1))
    mppi = inclusion.mppi.clip(1e-6, 1 - 1e-6)
    log_odds, predictor_scores = np.log(mppi / (1 - mppi)), np.zeros(len(keys))
    best, best_visits = [], []
    for response in range(len(study.responses)):
        models, pairs = posterior.draws[response], slice(*offsets[response : response + 2])
        _, first, visits = np.unique(
            models.compute_hashes(keys), return_index=True, return_counts=True
        )
        predictor_scores[inclusion.predictor[pairs]] = log_odds[pairs]
        scores = np.bincount(models.model_index, predictor_scores[models.members], len(models))
        order = np.lexsort((-scores[first], -visits))[:max_models]
        order = order[: max(1, (visits[order] >= min_probability * len(models)).sum())]
        best.append(models.take(first[order]))
        best_visits.append(visits[order])
    counts, visits = [len(models) for models in best], np.concatenate(best_visits)
    frequency = visits / (len(posterior.samples.gamma.offsets) - 1)
    return BestModels(
        response=np.repeat(np.arange(len(counts)), counts),
        rank=np.concatenate([np.arange(1, count + 1) for count in counts]),
        models=Models.concatenate(*best),
        probability=frequency,
        visits=visits,
        visit_frequency=frequency,
        log_bayes_factor=np.full(len(visits), np.nan),
        log_prior_odds=np.full(len(visits), np.nan),
    )
