"""The test of whether a predictor or locus is cis to a response."""

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, IntArray
from hess.core.features import Features


def is_within_cis_window(
    responses: Features,
    response_index: IntArray,
    predictors: Features,
    predictor_index: IntArray,
    window: float,
    *,
    interval: tuple[FloatArray, FloatArray] | None = None,
) -> BoolArray:
    """Return, per pair, whether the predictor is at most `window` bp from the response's span.

    The index arrays broadcast, so a column and a row give a matrix. `interval` holds a start and
    an end for each element of `predictor_index`, such as the bounds of the locus that it leads,
    and replaces the predictor's position. An unknown chromosome or position is never cis.
    """
    if interval is None:
        position = predictors.pos[predictor_index]
        interval = position, position
    start, end = interval
    is_cis = end >= (np.fmin(responses.pos, responses.end) - window)[response_index]
    is_cis &= start <= (np.fmax(responses.pos, responses.end) + window)[response_index]
    # Strings are slow to gather and compare, so only the pairs that overlap are checked.
    chrom = predictors.chrom[np.broadcast_to(predictor_index, is_cis.shape)[is_cis]]
    response_chrom = responses.chrom[np.broadcast_to(response_index, is_cis.shape)[is_cis]]
    is_cis[is_cis.copy()] = (chrom == response_chrom) & (chrom != "")
    return is_cis
