"""Prediction weights for `plink2 --score`, and the predictions that they give in the study."""

from pathlib import Path

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from hess.core.arrays import FloatArray, IntArray, split_blocks
from hess.hotspot.mixture.genome import sort_by_position
from hess.hotspot.results.analysis import Analysis
from hess.hotspot.results.signal_analysis import SignalAnalysis
from hess.report.tsv import write_matrix

RESPONSES_PER_FILE = 500  # PLINK needs a dense matrix, whose size grows as the square of this
PAIRS_PER_BLOCK = 20_000


def _select_pairs(analysis: Analysis) -> tuple[IntArray, FloatArray]:
    """Return the pairs of the called links, ascending, and the probability of each.

    The pairs below `min_mppi` pass their part of a signal's probability to the others.
    """
    associations, loci = analysis.associations, analysis.loci
    is_probable = associations.mppi >= associations.options.min_mppi
    if not isinstance(analysis, SignalAnalysis):
        locus_count = len(loci.leads) + 1
        keys = associations.response * np.int64(locus_count) + loci.locus_of[associations.predictor]
        pairs = np.flatnonzero(is_probable & np.isin(keys, keys[loci.top_pair[loci.called]]))
        return pairs, associations.mppi[pairs]
    signals = analysis.loci.signals
    is_probable[signals.lead_pair] = True
    is_called = np.append(analysis.loci.signal_calls.called, False)[signals.signal_of_pair]
    pairs = np.flatnonzero(is_probable & is_called)
    signal, mppi = signals.signal_of_pair[pairs], associations.mppi[pairs]
    return pairs, signals.probability[signal] * mppi / np.bincount(signal, mppi)[signal]


class WeightWriter:
    """A weight is a posterior mean effect per counted allele, in the input's units."""

    def __init__(self, analysis: Analysis) -> None:
        self.study, self.associations = analysis.study, analysis.associations
        self.pairs, probabilities = _select_pairs(analysis)
        self.weights = np.zeros((len(self.pairs), len(self.study.conditions)))
        for block in split_blocks(len(self.pairs), PAIRS_PER_BLOCK):
            effects = analysis.estimate_effects(self.pairs[block])
            self.weights[block] = np.nan_to_num(effects.mean) * probabilities[block, None]

    def write_condition(self, condition: int, prefix: str) -> None:
        """Write the files whose paths start with `prefix`."""
        study, labels = self.study, self.associations.labels
        cells = self.associations.response[self.pairs], self.associations.predictor[self.pairs]
        matrix = csr_array((self.weights[:, condition], cells), (len(study.Y), len(study.X)))
        matrix.eliminate_zeros()
        responses = sort_by_position(study.responses)
        responses = responses[np.diff(matrix.indptr)[responses] > 0]
        blocks = split_blocks(len(responses), RESPONSES_PER_FILE)
        for number, block in enumerate(blocks, 1):
            rows = matrix[responses[block]]
            predictors = np.unique(rows.indices)
            weights = rows[:, predictors].toarray()
            # PLINK splits the header at any white space.
            names = ["_".join(name.split()) for name in study.responses.names[responses[block]]]
            stem = f"{prefix}.{number}" if len(blocks) > 1 else prefix
            keys = labels.predictors[predictors]["predictor", "counted_allele"]
            write_matrix(keys, names, weights, Path(f"{stem}.weights.tsv"))
            samples, predictions = (
                pl.DataFrame({"sample": study.samples}),
                weights @ study.X[predictors],
            )
            write_matrix(samples, names, predictions, Path(f"{stem}.predictions.tsv"))
