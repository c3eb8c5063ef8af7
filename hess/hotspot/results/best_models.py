"""The most probable sets of predictors of each response.

The candidates are the visited models, the empty one and every one-predictor model. Within each
draw of (g, omega, rho) they are weighted by p(Y | gamma, g) p(gamma | omega, rho), and the
normalised weights are averaged. With Z = A^(-1/2) Y' for A = h I + Y'Y, and e the eigenvalues of
Z P Z', the log Bayes factor against the empty model is

    -(r s / 2) log(1 + g) - (nu / 2) sum log(1 - e g / (1 + g)).

Missing cells leave no such formula. There the probability is the visit frequency, for which the
sampler integrated them out. Only where no model recurs often enough for that to rank them, and few
cells are missing, is the formula used, with those cells at their most likely values.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from hess.core.arrays import FloatArray, IntArray
from hess.hotspot.design import Design
from hess.hotspot.results._explained import compute_explained_scatter
from hess.hotspot.results.posterior import Posterior
from hess.stats.linear import compute_orthonormal_basis
from hess.summaries.draws import Models
from hess.summaries.labels import Labels
from hess.summaries.threads import limit_blas_threads

MAX_SINGLETONS = 32  # unvisited one-predictor models scored separately; the others are pooled
MAX_RESCORED_MODELS = 256  # models scored per draw; the others use the mean parameters
MAX_LOG_ODDS_GAP = 14.0  # log odds against the best model
MIN_RANKING_FREQUENCY = 0.05  # the visit frequency above which frequencies can rank models
MAX_MISSING_FRACTION = 0.05  # of a response's cells
SCAN_CELLS = 8_000_000
MIN_SCAN_BATCH_SIZE = 96  # responses in one product, for it to run near full speed
TINY = 1e-300


@dataclass(frozen=True)
class BestModels:
    """One entry per model: response after response, most probable first."""

    response: IntArray
    rank: IntArray  # from 1
    models: Models
    probability: FloatArray
    visits: IntArray  # among the stored draws
    visit_frequency: FloatArray
    log_bayes_factor: FloatArray  # against the empty model, at the mean g; NaN without the formula
    log_prior_odds: FloatArray  # against the empty model, at the mean omega and rho

    @property
    def best(self) -> Models:
        """The best model of each response."""
        return self.models.take(np.flatnonzero(self.rank == 1))

    def build_table(self, labels: Labels) -> pl.DataFrame:
        return pl.DataFrame(
            {
                "response": labels.responses["response"].gather(self.response),
                "rank": self.rank,
                "predictors": labels.format_model_names(self.models),
                "size": self.models.sizes,
                "probability": self.probability,
                "visit_frequency": self.visit_frequency,
                "log10_bayes_factor": np.where(
                    self.models.sizes, self.log_bayes_factor / np.log(10), 0
                ),
                "aliases": labels.format_model_aliases(self.models),
            }
        )


def find_best_models(
    posterior: Posterior, max_models: int = 5, min_probability: float = 0.01
) -> BestModels:
    """Return each response's best model, and up to `max_models` with at least `min_probability`."""
    parts = list(iterate_best_models(posterior, max_models, min_probability, MAX_SINGLETONS))
    arrays = {
        name: np.concatenate([getattr(part, name) for part in parts])
        for name in vars(parts[0])
        if name != "models"
    }
    return BestModels(models=Models.concatenate(*(part.models for part in parts)), **arrays)


def iterate_best_models(
    posterior: Posterior, max_models: int, min_probability: float, n_singletons: int
) -> Iterator[BestModels]:
    """As `find_best_models`, for lists too long to hold for every response at once.

    Of the unvisited one-predictor models, the best `singletons` can be listed.
    """
    ranker = _Ranker(posterior, max_models, min_probability)
    for responses, products in ranker.iterate_products():
        for k, product in zip(responses, products, strict=True):
            with limit_blas_threads():
                ranked = ranker.rank_models(k, ranker.score_singletons(k, product), n_singletons)
            yield ranked


def _compute_log_odds(inclusion: FloatArray) -> FloatArray:
    return np.log(inclusion / (1 - inclusion).clip(1e-7) + TINY)


def _sum_by_model(values: FloatArray, models: Models) -> FloatArray:
    """Sum the first axis, which has an entry per member."""
    cumulative = np.zeros((len(values) + 1, *values.shape[1:]))
    np.cumsum(values, axis=0, out=cumulative[1:])
    return np.diff(cumulative[models.offsets], axis=0)


def _whiten_responses(Y: FloatArray, h: FloatArray) -> FloatArray:
    A = Y @ Y.mT + np.multiply.outer(h, np.eye(Y.shape[-2]))
    return np.linalg.inv(np.linalg.cholesky(A)) @ Y


def _impute_missing(design: Design, k: int, X: FloatArray, g: float) -> FloatArray:
    """Response k with its missing cells where they best fit the model with predictors `X`."""
    missing = np.isnan(design.Y[k])
    condition, sample = np.nonzero(missing & ~missing.all(axis=1, keepdims=True))
    Y = np.nan_to_num(design.Y[k])
    # Rows F such that I - F'F is the precision between samples.
    F = np.vstack([design.basis, np.sqrt(g / (1 + g)) * compute_orthonormal_basis(X)])
    residual = Y - Y @ F.T @ F
    between = np.linalg.inv(residual @ Y.T + design.residual_scale[k] * np.eye(len(Y)))
    within = np.equal.outer(sample, sample) - F[:, sample].T @ F[:, sample]
    system = between[np.ix_(condition, condition)] * within
    Y[condition, sample] = -np.linalg.lstsq(system, (between @ residual)[condition, sample])[0]
    return design.project_out_basis(Y)


class _Ranker:
    def __init__(self, posterior: Posterior, max_models: int, min_probability: float) -> None:
        self.posterior, self.max_models, self.min_probability = (
            posterior,
            max_models,
            min_probability,
        )
        design = posterior.problem.design
        self.X = np.ascontiguousarray(
            design.normalize_predictors(posterior.problem.study), dtype=float
        )
        self.nu = posterior.problem.priors.nu
        n_missing = np.isnan(design.Y).sum(axis=2)
        present = n_missing < design.Y.shape[2]
        self.r = present.sum(axis=1)
        self.missing_fraction = (n_missing * present).sum(axis=1) / (self.r * design.Y.shape[2])
        self.Z = _whiten_responses(
            design.project_out_basis(np.nan_to_num(design.Y)), design.residual_scale
        )
        self.g = posterior.g[posterior.prior_draws].astype(float)
        self.rho = np.ascontiguousarray(posterior.rho.T)
        self.mean_g = self.g.mean(axis=0)
        self.mean_omega = posterior.omega.mean(axis=0)
        self.mean_rho = posterior.rho.mean(axis=0)
        self.mean_rho_float32 = self.mean_rho.astype(np.float32)
        self.log_rho = np.log(self.mean_rho + TINY).astype(np.float32)
        self.keys = np.random.default_rng(0).integers(2**64, size=len(self.X), dtype=np.uint64)

    def iterate_products(self) -> Iterator[tuple[range, FloatArray]]:
        """Blocks of responses, and Z X' as (responses, conditions, predictors)."""
        (q, r, n), p = self.Z.shape, len(self.X)
        X = self.X.astype(np.float32)
        step = max(SCAN_CELLS // (p * r), MIN_SCAN_BATCH_SIZE)
        for start in range(0, q, step):
            Z = self.Z[start : start + step].reshape(-1, n).astype(np.float32)
            yield range(start, min(start + step, q)), (Z @ X.T).reshape(-1, r, p)

    def score_singletons(self, k: int, product: FloatArray) -> FloatArray:
        """The approximate log odds of every one-predictor model against the empty one."""
        g, omega = float(self.mean_g[k]), float(self.mean_omega[k])
        residual = 1 - g / (1 + g) * np.einsum("cj,cj->j", product, product)
        score = np.log(residual.clip(1e-7)) * np.float32(-self.nu[k] / 2) + self.log_rho
        score += np.float32(np.log(omega + TINY) - self.r[k] / 2 * np.log1p(g))
        score += self.mean_rho_float32 * omega  # for -log(1 - omega rho)
        return score

    def rank_models(self, k: int, singleton_scores: FloatArray, n_singletons: int) -> BestModels:
        singletons = np.argpartition(singleton_scores, max(len(self.X) - n_singletons, 0))[
            -n_singletons:
        ]
        sampled_models = self.posterior.draws[k]
        empty = Models(np.zeros(1, int), np.empty(0, int))
        models = Models.concatenate(sampled_models, empty, Models.from_singletons(singletons))
        _, first, inverse = np.unique(
            models.compute_hashes(self.keys), return_index=True, return_inverse=True
        )
        visits = np.bincount(inverse[: len(sampled_models)], minlength=len(first))
        models = models.take(first)

        g, Z, has_formula = self.mean_g[k], self.Z[k], self.missing_fraction[k] == 0
        if 0 < self.missing_fraction[
            k
        ] <= MAX_MISSING_FRACTION and visits.max() < MIN_RANKING_FREQUENCY * len(sampled_models):
            design, has_formula = self.posterior.problem.design, True
            Y = _impute_missing(design, k, self.X[models[int(visits.argmax())]], g)
            Z = _whiten_responses(Y, design.residual_scale[k])
        fit = compute_explained_scatter(self.X, Z, models.offsets, models.members)
        possible = np.isfinite(fit[:, 0, 0])
        fit[~possible] = 0
        log_det = np.linalg.slogdet(np.eye(fit.shape[1]) - g / (1 + g) * fit).logabsdet
        evidence = -self.r[k] / 2 * np.log1p(g) * models.sizes - self.nu[k] / 2 * log_det
        evidence[~possible] = -np.inf
        prior = _sum_by_model(
            _compute_log_odds(self.mean_omega[k] * self.mean_rho[models.members]), models
        )
        score = evidence + prior

        probability: FloatArray = visits / len(sampled_models)
        if has_formula:
            singleton_scores[models.members[models.sizes[models.model_index] == 1]] = -np.inf
            probability = self._normalize_probabilities(k, models, fit, score, singleton_scores)
        order = np.lexsort((-score, -probability))[: self.max_models]
        order = order[: max(1, (probability[order] >= self.min_probability).sum())]
        return BestModels(
            response=np.full(len(order), k),
            rank=np.arange(1, len(order) + 1),
            models=models.take(order),
            probability=probability[order],
            visits=visits[order],
            visit_frequency=visits[order] / len(sampled_models),
            log_bayes_factor=evidence[order] if has_formula else np.full(len(order), np.nan),
            log_prior_odds=prior[order],
        )

    def _normalize_probabilities(
        self, k: int, models: Models, fit: FloatArray, score: FloatArray, pooled_scores: FloatArray
    ) -> FloatArray:
        max_score = max(score.max(), pooled_scores.max())
        pooled_weight = float(np.exp((pooled_scores - np.float32(max_score)).clip(-80)).sum())
        weight = np.exp(score - max_score)
        probability = weight / (weight.sum() + pooled_weight)

        kept = np.argsort(-score)[:MAX_RESCORED_MODELS]
        kept = kept[score[kept] >= score.max() - MAX_LOG_ODDS_GAP]
        rescored = models.take(kept)
        g, omega = self.g[:, k], self.posterior.omega[:, k]
        eigenvalues = np.linalg.eigvalsh(fit[kept]).T
        residual = (1 - eigenvalues[:, :, None] * (g / (1 + g))).prod(axis=0)
        predictors, inverse = np.unique(rescored.members, return_inverse=True)
        membership = np.zeros((len(kept), len(predictors)))
        membership[rescored.model_index, inverse] = 1
        member_scores = _compute_log_odds(self.rho[predictors] * omega) - self.r[k] / 2 * np.log1p(
            g
        )
        scores = membership @ member_scores - self.nu[k] / 2 * np.log(residual + TINY)
        pooled_log_weights = max_score + np.log(pooled_weight * omega / self.mean_omega[k] + TINY)
        pooled_log_weights -= self.r[k] / 2 * (np.log1p(g) - np.log1p(self.mean_g[k]))
        max_scores = np.maximum(scores.max(axis=0), pooled_log_weights)
        weights = np.exp((scores - max_scores).clip(-200))
        fractions = (
            weights @ (1 / (weights.sum(axis=0) + np.exp(pooled_log_weights - max_scores))) / len(g)
        )
        probability[kept] = fractions * (1 - probability.sum() + probability[kept].sum())
        return probability
