"""Effects by condition in the input's units, given that the predictor is selected.

Each is averaged over draws that select it, and so over the other predictors of the response.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import stdtr

from hess.core.arrays import BoolArray, FloatArray, IntArray
from hess.hotspot.results.posterior import Posterior
from hess.hotspot.results.regression import Regressions
from hess.summaries.associations import AssociationResults
from hess.summaries.draws import Models
from hess.summaries.threads import limit_blas_threads

DRAWS_PER_PAIR = 32
MAX_WRONG_SIGN_PROBABILITY = (
    0.025  # a smaller wrong-sign probability puts zero outside the central 95%
)
GOLDEN_RATIO = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Effects:
    """Arrays are (pairs, conditions), and NaN where the response is absent."""

    pairs: IntArray  # ascending indices into `samples.inclusion`
    mean: FloatArray
    sd: FloatArray
    wrong_sign: FloatArray
    n_samples: FloatArray

    def find_rows(self, pairs: IntArray) -> IntArray:
        return np.searchsorted(self.pairs, pairs)

    def is_credible(self, pairs: IntArray) -> BoolArray:
        return self.wrong_sign[self.find_rows(pairs)] < MAX_WRONG_SIGN_PROBABILITY

    def build_table(self, associations: AssociationResults, pairs: IntArray) -> pl.DataFrame:
        rows = self.find_rows(pairs)
        index, condition = np.nonzero(~np.isnan(self.n_samples[rows]))
        cell, pairs = (rows[index], condition), pairs[index]
        predictor_table = associations.labels.predictors[associations.predictor[pairs]]
        return associations.labels.build_pair_table(
            associations.response[pairs],
            associations.predictor[pairs],
            condition=pl.Series(associations.study.conditions.tolist()).gather(condition),
            effect=self.mean[cell],
            sd=self.sd[cell],
            wrong_sign_probability=self.wrong_sign[cell],
            counted_allele=predictor_table["counted_allele"],
            other_allele=predictor_table["other_allele"],
            mppi=associations.mppi[pairs],
            n_samples=self.n_samples[cell].astype(int),
        )


@limit_blas_threads()
def estimate_effects(posterior: Posterior, pairs: IntArray) -> Effects:
    """`build_pair_table` index the arrays of `samples.inclusion`."""
    pairs = np.unique(pairs)
    inclusion = posterior.samples.inclusion
    regressions = Regressions(posterior.problem)
    values = np.full((4, len(pairs), len(posterior.problem.study.conditions)), np.nan)
    # Any leading part of this order is spread evenly over the chains.
    order = np.argsort(np.arange(len(posterior.g)) * GOLDEN_RATIO % 1)
    responses, starts = np.unique(inclusion.response[pairs], return_index=True)
    for k, rows in zip(responses, np.split(np.arange(len(pairs)), starts[1:]), strict=False):
        requested = inclusion.predictor[pairs[rows]]
        models, draws, weights = _choose_draws(posterior.draws[k], requested, order)
        values[:, rows] = _average_effects(
            regressions, k, models, posterior.g[draws, k], requested, weights
        )
    return Effects(pairs, *values)


def _choose_draws(
    sampled_models: Models, requested: IntArray, order: IntArray
) -> tuple[Models, IntArray, FloatArray]:
    """Return a subsample of models, the draw of each, and (requested, models) weights."""
    membership = np.zeros((len(requested), len(sampled_models)), dtype=bool)
    requested_index, member = np.nonzero(sampled_models.members == requested[:, None])
    membership[requested_index, sampled_models.model_index[member]] = True
    membership = membership[:, order]
    membership &= membership.cumsum(axis=1) <= DRAWS_PER_PAIR
    used = membership.any(axis=0)
    unsampled = ~membership.any(axis=1)  # selected only between the stored draws
    models = Models.concatenate(
        sampled_models.take(order[used]), Models.from_singletons(requested[unsampled])
    )
    weights = np.hstack([membership[:, used], np.eye(len(requested))[:, unsampled]])
    draws = np.concatenate([order[used], np.zeros(unsampled.sum(), int)])
    return models, draws, weights / weights.sum(axis=1, keepdims=True)


def _average_effects(
    regressions: Regressions,
    k: int,
    models: Models,
    g: FloatArray,
    requested: IntArray,
    weights: FloatArray,
) -> FloatArray:
    """(4, requested, conditions): the fields of `Effects`."""
    predictors, local = np.unique(models.members, return_inverse=True)
    X = regressions.project_predictors(predictors)
    # Models are padded to one size with a row of zeros, and ones on the diagonal.
    X = np.vstack([X, np.zeros(X.shape[1])])
    width = models.sizes.max()
    filled = np.arange(width) < models.sizes[:, None]
    slots = np.full(filled.shape, len(predictors))
    slots[filled] = local
    square = slots[:, :, None], slots[:, None, :]
    prior = (X @ X.T)[square] / g[:, None, None] + np.eye(width) * ~filled[:, None]
    pair, model = np.nonzero(weights)
    slot = (slots[model] == np.searchsorted(predictors, requested)[pair, None]).argmax(axis=1)

    def average_over_models(values: FloatArray) -> FloatArray:
        return np.bincount(pair, weights[pair, model] * values).astype(float)

    result = np.full((4, len(requested), len(regressions.problem.study.conditions)), np.nan)
    for condition, column in regressions.build_columns(k, input_scale=True).items():
        adjusted = column.adjust_predictors(X)
        inverse = np.linalg.inv((adjusted @ adjusted.T)[square] + prior)
        Xy = (adjusted @ column.y)[slots]
        beta = np.einsum("mab,mb->ma", inverse, Xy)
        squares = (column.scale + column.y @ column.y - np.vecdot(beta, Xy)).clip(1e-300)
        beta, squared_scale = beta[model, slot], inverse[model, slot, slot] * squares[model]
        mean = average_over_models(beta)
        within = squared_scale / (column.df - 2) if column.df > 2 else np.nan
        tail = stdtr(
            column.df, -np.where(mean[pair] < 0, -beta, beta) / np.sqrt(squared_scale / column.df)
        )
        result[0, :, condition] = mean
        result[1, :, condition] = np.sqrt(average_over_models(within + (beta - mean[pair]) ** 2))
        result[2, :, condition] = average_over_models(tail)
        result[3, :, condition] = len(column.y)
    return result
