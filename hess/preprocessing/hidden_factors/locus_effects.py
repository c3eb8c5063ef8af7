"""Split the effects of a locus into a part along the loadings and sparse direct effects."""

from dataclasses import dataclass

import numpy as np

from hess.core.arrays import FloatArray

Z_VARIANCES = np.array([0, 8, 40, 400], np.float32)  # of a direct effect's z-score; 0 is no effect
PRIOR_COUNTS = np.array([1, 0.01, 0.01, 0.01], np.float32)
INITIAL_WEIGHTS = np.array([[0.85], [0.1], [0.04], [0.01]], np.float32)
EM_STEPS = 15
DAMPING = 0.7  # all rows are updated at once
MAX_LEVERAGE = 0.7
MIN_ROW_WEIGHT = 0.05
CERTAIN_Z = 4.0  # a larger effect is not shrunk further, which keeps its estimate nearly unbiased


def _run_em_step(
    squares: FloatArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Fit a mixture over `Z_VARIANCES` to each locus's squared z-scores, (loci, rows).

    Returns the posterior, (classes, loci, rows), the new weights and the likelihoods' scaled terms.
    """
    exponents = 0.5 * (1 / (1 + Z_VARIANCES[-1]) - 1 / (1 + Z_VARIANCES))
    terms = np.exp(exponents[:, None, None] * squares.clip(max=150))
    terms *= (weights / np.sqrt(1 + Z_VARIANCES)[:, None])[..., None]
    totals = terms.sum(axis=0)
    terms /= totals
    counts = terms.sum(axis=2) + PRIOR_COUNTS[:, None]
    return terms, counts / counts.sum(axis=0), totals


def estimate_effect_probabilities(squares: FloatArray) -> FloatArray:
    """Return the probability of an effect, from one locus's squared z-score on each response."""
    class_weights = INITIAL_WEIGHTS
    for _ in range(EM_STEPS):
        probabilities, class_weights, _ = _run_em_step(squares[None], class_weights)
    return 1 - probabilities[0, 0]


@dataclass(frozen=True)
class _Fit:
    """Arrays are (loci, rows), apart from `log_likelihoods`."""

    effects: FloatArray
    scores: FloatArray  # each row's z-score given the other rows' effects
    shrinkage: FloatArray  # the posterior mean over the estimate
    log_likelihoods: FloatArray


class LocusDecomposition:
    """z = (a locus's correlation with the factors) x `loadings` + direct effects + noise."""

    def __init__(self, loadings: FloatArray) -> None:
        self.loadings = np.linalg.qr(loadings)[0]
        self.leverages = np.vecdot(self.loadings, self.loadings)
        # The fraction of a row's own effect that the factors leave in its residual.
        self.retained = 1 - self.leverages.clip(max=MAX_LEVERAGE)

    def _run_em(self, z: FloatArray, effects: FloatArray, variances: FloatArray | float) -> _Fit:
        class_weights = np.tile(INITIAL_WEIGHTS, len(z))
        for _ in range(EM_STEPS):
            residuals = z - effects
            scores = residuals - residuals @ self.loadings @ self.loadings.T
            scores += self.retained * effects
            squares = scores**2 / variances
            probabilities, class_weights, totals = _run_em_step(squares, class_weights)
            shrinkage = np.tensordot(Z_VARIANCES / (1 + Z_VARIANCES), probabilities, 1)
            effects = effects + DAMPING * (shrinkage * scores / self.retained - effects)
        log_likelihoods = np.log(totals) - 0.5 * squares / (1 + Z_VARIANCES[-1])
        return _Fit(effects, scores, shrinkage, log_likelihoods.sum(axis=1))

    def _compute_variances(self, shrinkage: FloatArray) -> FloatArray:
        """Return the null variances of the scores. A row with a direct effect tells nothing about
        the factors at that locus, so the rows that it would have adjusted keep more noise.
        """
        variances = np.empty_like(shrinkage)
        for out, weights in zip(variances, (1 - shrinkage).clip(MIN_ROW_WEIGHT), strict=True):
            covariance = np.linalg.inv(self.loadings.T * weights @ self.loadings)
            errors = np.vecdot(self.loadings @ covariance, self.loadings)
            out[:] = (1 + errors / (1 - (weights * errors).clip(max=MAX_LEVERAGE))) * self.retained
        return variances.clip(1)

    def estimate_effects(self, z: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the posterior mean direct effects, and the part of each estimate whose removal
        restores a null variance of 1. All are z-scores, (loci, rows).

        EM starts from no direct effects and from only direct effects; the likelier fit is kept.
        """
        fits = [self._run_em(z, start, 1.0) for start in (np.zeros_like(z), z)]
        is_first = (fits[0].log_likelihoods >= fits[1].log_likelihoods)[:, None]
        variances = self._compute_variances(np.where(is_first, *(fit.shrinkage for fit in fits)))
        fit = self._run_em(z, np.where(is_first, *(fit.effects for fit in fits)), variances)
        sd = np.sqrt(self._compute_variances(fit.shrinkage))
        return fit.effects, (sd - 1) * (fit.scores / sd).clip(-CERTAIN_Z, CERTAIN_Z) / self.retained
