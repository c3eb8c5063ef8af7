"""Hotspot p-values and an empirical FDR from fits to permuted samples."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from hess.core.arrays import FloatArray
from hess.summaries.associations import AssociationResults
from hess.summaries.fdr import Calls, compute_bayesian_fdr
from hess.summaries.loci import Loci
from hess.summaries.signals.loci import SignalLoci

THRESHOLDS = np.arange(10, 100) / 100


@dataclass(frozen=True)
class NullResult:
    """The statistics of one permutation. Field names are the keys of its JSON record."""

    largest: float  # the most trans responses that any predictor is expected to have
    n_hotspots: int
    false_calls: list[int]  # findings above each of THRESHOLDS, then by the real run's rule


def _get_findings(loci: Loci) -> tuple[FloatArray, Calls]:
    """Return the probabilities and calls of the signals, or without signals those of the pairs."""
    if isinstance(loci, SignalLoci):
        return loci.signals.probability, loci.signal_calls
    return loci.associations.mppi, loci.associations.calls


def compute_expected_trans(associations: AssociationResults) -> FloatArray:
    """Per predictor, the posterior mean number of responses that are not cis to it."""
    trans = ~associations.labels.is_cis(associations.response, associations.predictor)
    n_predictors = len(associations.study.predictors)
    return np.bincount(associations.predictor, associations.mppi * trans, n_predictors).astype(
        float
    )


def _count_calls_above(mppi: FloatArray, thresholds: FloatArray) -> list[int]:
    return (len(mppi) - np.searchsorted(np.sort(mppi), thresholds, side="right")).tolist()


def compute_null_result(real: Loci, relearned: Loci, conditional: Loci) -> NullResult:
    probability, calls = _get_findings(conditional)[0], _get_findings(real)[1]
    thresholds = np.full(len(probability), calls.threshold)
    if isinstance(conditional, SignalLoci):
        thresholds = np.where(conditional.signal_is_cis, *calls.class_thresholds)
    return NullResult(
        float(compute_expected_trans(relearned.associations).max()),
        int(relearned.associations.is_hotspot.sum()),
        [*_count_calls_above(probability, THRESHOLDS), int((probability > thresholds).sum())],
    )


def compute_hotspot_p_values(real: AssociationResults, nulls: list[NullResult]) -> pl.DataFrame:
    """Each predictor against the largest of each permutation, so adjusted for the whole genome."""
    observed, null_maxima = compute_expected_trans(real), np.sort([null.largest for null in nulls])
    n_exceedances = len(nulls) - np.searchsorted(null_maxima, observed)
    return (
        real.labels.predictors.select("predictor", "chrom", "pos")
        .with_columns(
            n_responses=real.n_responses,
            is_hotspot=real.is_hotspot,
            expected_trans=observed,
            p_value=(1 + n_exceedances) / (1 + len(nulls)),
        )
        .sort("expected_trans", descending=True, maintain_order=True)
    )


def compute_empirical_fdr(real: Loci, nulls: list[NullResult]) -> pl.DataFrame:
    """By threshold: the permutations' mean number of calls over the real number."""
    probability, calls = _get_findings(real)
    thresholds = np.append(THRESHOLDS, calls.threshold)
    called = np.append(_count_calls_above(probability, THRESHOLDS), calls.called.sum())
    bfdr = np.append(np.nan, np.sort(compute_bayesian_fdr(probability)))[called]
    bfdr[-1] = calls.achieved if called[-1] else np.nan
    null_mean = np.mean([null.false_calls for null in nulls], axis=0)
    return pl.DataFrame(
        {
            "threshold": thresholds,
            "n_called": called,
            "bfdr": bfdr,
            "null_called": null_mean,
            "empirical_fdr": np.where(called, null_mean / called.clip(1), np.nan).clip(max=1),
            "is_run_threshold": np.arange(len(thresholds)) == len(THRESHOLDS),
        }
    ).sort("threshold", maintain_order=True)
