"""Impute the genotypes of a cross from the flanking markers.

Each gamete is a two-state Markov chain along the chromosome, whose correlation over a distance d
is exp(-rate d). With states s = -1 or 1, and correlations a and b to the nearest observed markers,
E[s] = (a s_left + b s_right) / (1 + a b s_left s_right). The rate is fitted to the correlations of
adjacent markers, so it allows for the map's unit and for the map expansion of inbred lines.
"""

from dataclasses import dataclass

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, IntArray, split_blocks
from hess.core.features import Features
from hess.study.processing_log import ProcessingLog

MAX_MARKERS_CHECKED = 500
MAX_FREQUENCY_DEVIATION = 0.15  # from 1/2, for the median marker
MIN_MEDIAN_CORRELATION = 0.3
MIN_POSITIVE_FRACTION = (
    0.9  # of adjacent pairs; in an outbred population allele labels are arbitrary
)
MAX_CORRELATION = 0.9999  # markers at one position can disagree
CELLS_PER_BLOCK = 2**20


@dataclass(frozen=True)
class CrossMap:
    chromosomes: list[IntArray]  # the rows of each chromosome, in map order
    positions: FloatArray  # of all rows, in units of the correlation length


def _scale_calls(X: FloatArray) -> tuple[FloatArray, float, float] | None:
    """Return X on the scale -1 to 1, its midpoint and half range; None unless it holds calls."""
    low, high = np.fmin.reduce(X, axis=None), np.fmax.reduce(X, axis=None)
    if high - low not in (1, 2) or np.any(np.floor(X) < X):
        return None
    midpoint, half_range = (low + high) / 2, (high - low) / 2
    return (X - midpoint) / half_range, midpoint, half_range


def _correlate_rows(left: FloatArray, right: FloatArray) -> FloatArray:
    """Return each pair's correlation where both are observed, and NaN if that is undefined."""
    is_observed = ~np.isnan(left + right)
    counts = np.maximum(is_observed.sum(axis=1, keepdims=True), 1)
    a, b = (
        np.where(is_observed, rows - rows.sum(axis=1, where=is_observed, keepdims=True) / counts, 0)
        for rows in (left, right)
    )
    with np.errstate(invalid="ignore"):
        return (a * b).sum(axis=1) / np.sqrt((a * a).sum(axis=1) * (b * b).sum(axis=1))


def fit_cross_map(X: FloatArray, markers: Features) -> CrossMap | None:
    """Return None unless the genotypes are those of a cross of two parents, with a map."""
    has_cm = np.count_nonzero(markers.cm > 0) > np.count_nonzero(markers.pos > 0) / 2
    positions = markers.cm if has_cm else markers.pos
    mapped = np.flatnonzero(~np.isnan(positions) & (markers.chrom != ""))
    sampled = X[mapped[:: 1 + len(mapped) // MAX_MARKERS_CHECKED]]
    if len(mapped) < 2 or (scaled := _scale_calls(sampled)) is None:
        return None
    means = np.nansum(scaled[0], axis=1) / np.maximum((~np.isnan(sampled)).sum(axis=1), 1)
    if np.median(np.abs(means)) > 2 * MAX_FREQUENCY_DEVIATION:
        return None
    order = mapped[np.lexsort((positions[mapped], markers.chrom[mapped]))]
    is_linked = markers.chrom[order[1:]] == markers.chrom[order[:-1]]
    pairs = np.flatnonzero(is_linked)[:: 1 + len(order) // MAX_MARKERS_CHECKED]
    correlations = _correlate_rows(X[order[pairs]], X[order[pairs + 1]])
    distances = np.diff(positions[order])[pairs][~np.isnan(correlations)]
    correlations = correlations[~np.isnan(correlations)]
    if not (
        distances.any()
        and np.median(correlations) > MIN_MEDIAN_CORRELATION
        and np.mean(correlations > 0) >= MIN_POSITIVE_FRACTION
    ):
        return None
    rates = np.geomspace(1e-4, 10, 200) / distances.mean()
    errors = ((np.exp(-np.outer(rates, distances)) - correlations) ** 2).sum(axis=1)
    return CrossMap(
        np.split(order, np.flatnonzero(~is_linked) + 1), positions * rates[errors.argmin()]
    )


def _compute_expected_states(states: FloatArray, positions: FloatArray) -> FloatArray:
    """Return the expectation of each NaN of `states`, (markers, samples) of -1, 0 and 1."""
    is_missing, marker_count = np.isnan(states), len(states)
    rows, columns = np.divmod(np.flatnonzero(is_missing), states.shape[1])
    markers = np.arange(marker_count, dtype=np.int32)[:, None]
    previous = np.maximum.accumulate(np.where(is_missing, -1, markers))
    following = np.minimum.accumulate(np.where(is_missing, marker_count, markers)[::-1])[::-1]
    flanks = []
    for nearest in (previous[rows, columns], following[rows, columns]):
        index = nearest.clip(0, marker_count - 1)
        decay = np.exp(-np.abs(positions[rows] - positions[index]))
        flanks.append(
            (np.where(index == nearest, MAX_CORRELATION * decay, 0), states[index, columns])
        )
    expected = np.zeros(len(rows))
    for threshold in (-0.5, 0.5):  # a heterozygote has one gamete of each kind
        left, right = (np.where(state > threshold, weight, -weight) for weight, state in flanks)
        expected += (left + right) / (1 + left * right) / 2
    return expected


def flag_imputable_markers(X: FloatArray, markers: Features) -> BoolArray:
    is_imputable = np.zeros(len(X), dtype=bool)
    if (cross_map := fit_cross_map(X, markers)) is not None:
        for rows in cross_map.chromosomes:
            is_imputable[rows] = len(rows) > 1
    return is_imputable


def impute_from_flanks(X: FloatArray, markers: Features, processing_log: ProcessingLog) -> None:
    """Fill NaN in place, if the genotypes are those of a cross with a map."""
    if (cross_map := fit_cross_map(X, markers)) is None:
        return
    filled_counts = np.zeros(len(X), dtype=int)
    for rows in cross_map.chromosomes:
        if len(rows) < 2 or (scaled := _scale_calls(values := X[rows])) is None:
            continue
        states, midpoint, half_range = scaled
        filled_counts[rows] = np.isnan(values).sum(axis=1)
        for block in split_blocks(X.shape[1], 1 + CELLS_PER_BLOCK // len(rows)):
            expected = _compute_expected_states(states[:, block], cross_map.positions[rows])
            values[:, block][np.isnan(states[:, block])] = (midpoint + half_range * expected).round(
                3
            )
        X[rows] = values
    total = int(filled_counts.sum())
    processing_log.add_counted_entry(
        f"Imputed {total:,} missing genotype{'s' * (total != 1)} from the flanking markers of a"
        " cross, in {n} predictor{s}",
        markers.names[filled_counts > 0],
    )
