"""The predictors in genome order: the extent of their LD, and each response's cis ranges."""

import numpy as np

from hess.core.arrays import FloatArray, IntArray, select_evenly, split_blocks
from hess.core.features import Features
from hess.stats.linear import normalize_rows
from hess.study.study import Study

HUMAN_CIS_WINDOW = 1_000_000
MIN_WINDOWS_PER_CHROMOSOME = 20  # in a small genome, such as yeast's, 1 Mb is a chromosome
LINKED_R2 = 0.5
MIN_LINKAGE_REACH, MAX_LINKAGE_REACH = 16, 128
SAMPLED_PREDICTORS = 512
SEGMENTS_PER_BLOCK = 8
# The outer edges of the distance bins, as fractions of the window.
CIS_BIN_EDGES = (1 / 243, 1 / 81, 1 / 27, 1 / 9, 1 / 3, 1)


def sort_by_position(predictors: Features) -> IntArray:
    """Return the study's index of each predictor in genome order. Ties keep the file's order."""
    return np.lexsort((predictors.pos, predictors.chrom)).astype(np.intc)


def _standardize_rows(study: Study, indices: IntArray) -> FloatArray:
    rows = np.asarray(study.X[indices], np.float32)
    return normalize_rows(rows - rows.mean(axis=-1, keepdims=True))


def _sample_linkage(study: Study, order: IntArray) -> tuple[IntArray, FloatArray, FloatArray]:
    """Return lags, and the r^2 and distance from evenly spaced predictors to those a lag later."""
    lags = np.unique(np.geomspace(1, max(len(order) // 2, 1), 40).astype(int))
    firsts = select_evenly(len(order), SAMPLED_PREDICTORS)

    chrom, pos, first = study.predictors.chrom, study.predictors.pos, order[firsts]
    first_rows = _standardize_rows(study, first)
    r2, distance = np.zeros((2, len(lags), len(firsts)))
    for index, lag in enumerate(lags):
        second = order[(firsts + lag) % len(order)]
        is_pair = (firsts + lag < len(order)) & (chrom[first] == chrom[second])
        r2[index] = np.vecdot(first_rows, _standardize_rows(study, second)) ** 2 * is_pair
        distance[index] = np.where(is_pair, pos[second] - pos[first], np.nan)
    return lags, r2, distance


def measure_linkage(study: Study, order: IntArray) -> tuple[int, float]:
    """Return how many predictors strong LD spans, and the cis window that suits the study.

    The window is 1 Mb, or the distance at which the mean r^2 falls to 0.5 if that is longer.
    """
    lags, r2, distance = _sample_linkage(study, order)
    linked_lags = lags[np.quantile(r2, 0.95, axis=1) >= LINKED_R2]
    reach = int(np.clip(linked_lags.max(initial=0), MIN_LINKAGE_REACH, MAX_LINKAGE_REACH))

    is_known = ~np.isnan(distance)
    by_distance = np.argsort(distance[is_known], kind="stable")
    # The distance that best separates pairs above LINKED_R2 from those below it.
    surplus = np.cumsum(r2[is_known][by_distance] - LINKED_R2)
    extent = distance[is_known][by_distance[surplus.argmax()]] if surplus.max(initial=0) else 0
    positions = np.concatenate([study.predictors.pos, study.responses.pos])
    chromosome_length = np.fmax.reduce(positions, initial=0)
    window = max(extent, min(HUMAN_CIS_WINDOW, chromosome_length / MIN_WINDOWS_PER_CHROMOSOME))
    return reach, float(f"{window:.2g}")


def group_linked_predictors(study: Study, order: IntArray, segment_size: int) -> IntArray:
    """Return, in the study's order, the first predictor of its segment that each is in LD with."""
    groups = np.empty(len(order), np.intc)
    for block in split_blocks(len(order), segment_size * SEGMENTS_PER_BLOCK):
        indices = np.resize(order[block], (-(-len(order[block]) // segment_size), segment_size))
        rows = _standardize_rows(study, indices)
        firsts = np.take_along_axis(indices, ((rows @ rows.mT) ** 2 >= LINKED_R2).argmax(axis=2), 1)
        groups[order[block]] = firsts.ravel()[: len(order[block])]
    return groups


def find_cis_ranges(study: Study, order: IntArray, window: float) -> tuple[IntArray, IntArray]:
    """Return the starts and stops, (responses, bins), of nested ranges of `order`.

    The widest holds the pairs of `hess.study.cis_window.is_within_cis_window`.
    """
    responses, chrom, pos = (
        study.responses,
        study.predictors.chrom[order],
        study.predictors.pos[order],
    )
    low, high = np.fmin(responses.pos, responses.end), np.fmax(responses.pos, responses.end)
    margins = window * np.array(CIS_BIN_EDGES)
    starts, stops = np.zeros((2, len(responses), len(margins)), np.intc)
    for name in set(responses.chrom.tolist()) - {""}:
        selected = (responses.chrom == name) & ~np.isnan(low)
        first, last = (np.searchsorted(chrom, name, side) for side in ("left", "right"))
        starts[selected] = first + np.searchsorted(pos[first:last], low[selected, None] - margins)
        stops[selected] = first + np.searchsorted(
            pos[first:last], high[selected, None] + margins, "right"
        )
    return starts, stops
