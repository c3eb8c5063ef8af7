"""Build random matchings of predictors in LD, for the split-merge move."""

import numpy as np

from hess.core.arrays import FloatArray, IntArray
from hess.hotspot.sampler.matching import draw_matchings

N_NEIGHBOURS = 8
N_MATCHINGS = 64
WINDOW_SIZE = 128  # without the Gram matrix, the search radius in predictors along the genome


def build_ld_matchings(X: FloatArray, genome_order: IntArray, gram: FloatArray | None) -> IntArray:
    """(matchings, predictors): each predictor's partner, or itself if it has none."""
    p = len(X)
    count = min(N_NEIGHBOURS, p)
    neighbours, edge_weights = np.zeros((p, count), np.intc), np.zeros((p, count), np.float32)
    for start in range(0, p, WINDOW_SIZE):
        block_ids = genome_order[start : start + WINDOW_SIZE]
        r2: FloatArray
        if gram is None:
            candidate_ids = genome_order[max(start - WINDOW_SIZE, 0) : start + 2 * WINDOW_SIZE]
            r2 = (X[block_ids] @ X[candidate_ids].T) ** 2
        else:
            candidate_ids, r2 = np.arange(p), gram[block_ids, :p] ** 2
        r2[block_ids[:, None] == candidate_ids] = 0
        top_indices = np.argpartition(r2, -count)[:, -count:]
        neighbours[block_ids], edge_weights[block_ids] = (
            candidate_ids[top_indices],
            np.take_along_axis(r2, top_indices, 1) ** 2,
        )
    return draw_matchings(neighbours, edge_weights, N_MATCHINGS)
