"""Find each response's strongest regions of the genome, in one blocked matrix product.

Its results only guide proposals, so low precision cannot bias a posterior.
"""

import numpy as np

from hess.core.arrays import FloatArray, IntArray

TILE_SIZE = 2**20  # products, which stay in cache
ROWS_PER_BLOCK = 1024


class PeakScanner:
    """Predictors are `(genotypes[order] - means) * multipliers`, in segments of `segment_size`."""

    def __init__(
        self,
        genotypes: FloatArray,
        order: IntArray,
        means: FloatArray,
        multipliers: FloatArray,
        segment_size: int,
    ) -> None:
        self.genotypes, self.order, self.segment_size = genotypes, order, segment_size
        self.means, self.multipliers = means.astype(np.float32), multipliers.astype(np.float32)
        self.segment_count = -(-len(order) // segment_size)

    def get_block_size(self, condition_count: int) -> int:
        """Return how many responses one call of `find_peaks` should get."""
        return max(ROWS_PER_BLOCK // condition_count, 1)

    def find_peaks(self, rows: FloatArray, peak_count: int) -> tuple[IntArray, FloatArray]:
        """Return each response's best segments and their squared z-scores, best first.

        `rows` (responses, conditions, samples) are weighted residuals, with zero where missing.
        A segment counts only if it exceeds its neighbours; unused entries have a score of 0.
        """
        rows = np.asarray(rows, np.float32)
        response_count, condition_count, sample_count = rows.shape
        typical_count = max(float((rows != 0).sum()) / max(int(rows.any(axis=2).sum()), 1), 1.0)
        norms = np.maximum(np.linalg.norm(rows, axis=2), 1e-30)
        # These turn the conditions' z-scores into that of an effect that all of them share.
        sum_weights = norms / np.maximum(np.linalg.norm(rows.sum(axis=1), axis=1), 1e-30)[:, None]
        # A predictor's squared norm is 1 over `typical_count` samples.
        rows = rows * (typical_count**0.5 / norms)[..., None]
        flat = rows.transpose(1, 0, 2).reshape(-1, sample_count).astype(np.float32)
        sum_weights = np.ascontiguousarray(sum_weights.T, np.float32)

        scores = np.zeros((self.segment_count + 2, response_count), np.float32)
        step = max(TILE_SIZE // (len(flat) * self.segment_size), 1)
        for first in range(0, self.segment_count, step):
            count = min(step, self.segment_count - first)
            z = self._load_segments(first, count) @ flat.T
            z = z.reshape(count, self.segment_size, condition_count, response_count)
            scores[1 + first : 1 + first + count] = self._score_segments(z, sum_weights)

        is_peak = (scores[1:-1] > scores[:-2]) & (scores[1:-1] >= scores[2:])
        scores = np.ascontiguousarray((scores[1:-1] * is_peak).T)
        segments, best = [], []
        for _ in range(min(peak_count, self.segment_count)):
            segments.append(scores.argmax(axis=1))
            best.append(scores[np.arange(response_count), segments[-1]])
            scores[np.arange(response_count), segments[-1]] = 0
        return np.stack(segments, axis=1), np.stack(best, axis=1)

    def _load_segments(self, first: int, count: int) -> FloatArray:
        """The last segment is filled by repeating its last predictor."""
        positions = np.arange(first * self.segment_size, (first + count) * self.segment_size)
        indices = self.order[np.minimum(positions, len(self.order) - 1)]
        tile = self.genotypes[indices] - self.means[indices, None]
        tile *= self.multipliers[indices, None]
        return tile.astype(np.float32, copy=False)

    def _score_segments(self, z: FloatArray, sum_weights: FloatArray) -> FloatArray:
        """Return the best of three tests: one condition, a shared effect, and any effects."""
        condition_count = z.shape[2]
        if condition_count == 1:
            return np.abs(z, out=z).max(axis=(1, 2)) ** 2
        shared = z[:, :, 0] * sum_weights[0]
        for condition in range(1, condition_count):
            shared += z[:, :, condition] * sum_weights[condition]
        shared = np.abs(shared, out=shared).max(axis=1) ** 2
        squares = np.square(z, out=z)
        single = squares.max(axis=(1, 2)) - 2 * np.log(condition_count)
        # Twice the log-likelihood ratio of a chi-square statistic, at the best common variance.
        ratio = squares.sum(axis=2).max(axis=1) / condition_count
        ratio = np.maximum(ratio, 1)
        omnibus = condition_count * (ratio - 1 - np.log(ratio))
        return np.maximum(np.maximum(shared, single), omnibus)
