"""Bring expression that is far from Gaussian to a scale on which the model's null holds."""

import zlib
from dataclasses import replace

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, split_blocks
from hess.stats.linear import ROWS_PER_BATCH
from hess.stats.ranks import compute_normal_scores
from hess.study.study import Study

LOG_TRANSFORM_MESSAGE = "Replaced x by log2(x + 1)"
MAX_LOG_VALUE = 30  # no expression on a log scale exceeds this
MIN_SKEWNESS = 0.1
MIN_SKEWNESS_REDUCTION = 0.2
MEDIAN_SKEWNESS_SE = 3.07  # times the square root of the number of Gaussian values
MAX_TESTED_RESPONSES = 2000
MIN_TIED_FRACTION = 0.1
MIN_TIED_SAMPLES = 5


def _compute_median_skewness(rows: FloatArray) -> float:
    deviations = rows - np.nanmean(rows, axis=1, keepdims=True)
    squares = deviations**2
    return float(
        np.median(np.nanmean(squares * deviations, axis=1) / np.nanmean(squares, axis=1) ** 1.5)
    )


def _is_unlogged(rows: FloatArray) -> bool:
    lowest, highest = np.fmin.reduce(rows, axis=1), np.fmax.reduce(rows, axis=1)
    varying = np.flatnonzero(highest > lowest)
    if (lowest < 0).any() or not (highest[varying] > MAX_LOG_VALUE).any():
        return False
    rows = rows[varying[:: -(-len(varying) // MAX_TESTED_RESPONSES)]]
    skewness = _compute_median_skewness(rows)
    return bool(
        skewness > MIN_SKEWNESS + 3 * MEDIAN_SKEWNESS_SE / np.sqrt((~np.isnan(rows)).sum())
        and skewness > MIN_SKEWNESS_REDUCTION + _compute_median_skewness(np.log1p(rows))
    )


def apply_log_transform(study: Study) -> Study:
    """Replace x by log2(x + 1) in each condition that holds counts, TPM or the like."""
    is_unlogged = np.array([_is_unlogged(rows) for rows in study.Y.transpose(1, 0, 2)])
    if not is_unlogged.any():
        return study
    study.processing_log.add_counted_entry(
        LOG_TRANSFORM_MESSAGE + ", which is then the scale of the effects, in {n} condition{s} "
        "whose values look like counts or unlogged expression",
        study.conditions[is_unlogged],
    )
    Y = study.Y.copy()
    Y[:, is_unlogged] = np.log2(Y[:, is_unlogged] + 1)
    return replace(study, Y=Y)


def has_log_transform(study: Study) -> bool:
    entries = study.processing_log.entries
    return any(entry.message.startswith(LOG_TRANSFORM_MESSAGE) for entry in entries)


def _flag_tied_rows(rows: FloatArray) -> BoolArray:
    min_counts = np.ceil(MIN_TIED_FRACTION * (~np.isnan(rows)).sum(axis=1, keepdims=True))
    lasts = np.arange(rows.shape[1]) + min_counts.clip(MIN_TIED_SAMPLES).astype(int) - 1
    ordered = np.sort(rows, axis=1)
    is_run = ordered == np.take_along_axis(ordered, lasts.clip(max=rows.shape[1] - 1), axis=1)
    return np.asarray((is_run & (lasts < rows.shape[1])).any(axis=1))


def break_ties(study: Study) -> tuple[FloatArray, BoolArray]:
    """Return Y with randomised normal scores in its tied columns, and the mask of those.

    Mean ranks would leave a column that is mostly zero with a few extreme values, which a rare
    allele matches by chance far more often than a Gaussian null allows. Randomised scores are
    exactly Gaussian. The names seed them, so they never vary between runs.
    """
    rows = study.Y.reshape(-1, len(study.samples))
    flags = [_flag_tied_rows(rows[block]) for block in split_blocks(len(rows), ROWS_PER_BATCH)]
    is_tied = np.concatenate(flags).reshape(study.Y.shape[:2])
    if not is_tied.any():
        return study.Y, is_tied
    Y, sample_ranks = study.Y.copy(), np.argsort(np.argsort(study.samples))
    for response, condition in np.argwhere(is_tied):
        names = study.responses.names[response], study.conditions[condition]
        rng = np.random.default_rng([zlib.crc32(name.encode()) for name in names])
        row = Y[response, condition]
        order = np.lexsort((rng.random(len(row))[sample_ranks], row))
        row[order] = np.where(np.isnan(row[order]), np.nan, np.arange(len(row)))
    Y[is_tied] = compute_normal_scores(Y[is_tied])
    return Y, is_tied
