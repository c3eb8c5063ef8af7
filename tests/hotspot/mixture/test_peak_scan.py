"""The blocked peak scan against a direct calculation."""

import numpy as np
import pytest

from hess.stats import peak_scan

PREDICTOR_COUNT, SAMPLE_COUNT, SEGMENT_SIZE, PEAK_COUNT = 203, 60, 8, 5


def compute_scores(X, rows):
    """Return each predictor's best test: of one condition, a shared effect, or any effects."""
    condition_count = len(rows)
    squares = SAMPLE_COUNT * (X @ rows.T / np.linalg.norm(rows, axis=1)) ** 2
    if condition_count == 1:
        return squares[:, 0]
    shared = SAMPLE_COUNT * (X @ rows.sum(axis=0) / np.linalg.norm(rows.sum(axis=0))) ** 2
    variance = squares.mean(axis=1).clip(1)
    omnibus = condition_count * (variance - 1 - np.log(variance))
    return np.max([squares.max(axis=1) - 2 * np.log(condition_count), shared, omnibus], axis=0)


@pytest.mark.parametrize("condition_count", [1, 4])
@pytest.mark.parametrize("tile_size", [1, 1000, 2**20])
def test_peaks_match_a_direct_calculation(monkeypatch, condition_count, tile_size):
    monkeypatch.setattr(peak_scan, "TILE_SIZE", tile_size)
    rng = np.random.default_rng(0)
    genotypes = rng.binomial(2, 0.3, (PREDICTOR_COUNT, SAMPLE_COUNT)).astype(np.float32)
    order, means = rng.permutation(PREDICTOR_COUNT), genotypes.mean(axis=1)
    multipliers = 1 / np.linalg.norm(genotypes - means[:, None], axis=1)
    X = ((genotypes - means[:, None]) * multipliers[:, None])[order]
    residuals = rng.normal(size=(12, condition_count, SAMPLE_COUNT))
    residuals += 3 * rng.normal(size=(12, condition_count, 1)) * X[-1]

    scanner = peak_scan.PeakScanner(genotypes, order, means, multipliers, SEGMENT_SIZE)
    for rows, segments, scores in zip(
        residuals, *scanner.find_peaks(residuals, PEAK_COUNT), strict=True
    ):
        best = np.maximum.reduceat(compute_scores(X, rows), range(0, len(X), SEGMENT_SIZE))
        padded = np.pad(best, 1)
        peaks = np.flatnonzero((best > padded[:-2]) & (best > padded[2:]))
        expected = peaks[np.argsort(-best[peaks])][:PEAK_COUNT]
        np.testing.assert_array_equal(segments, expected)
        np.testing.assert_allclose(scores, best[expected], rtol=1e-4)
