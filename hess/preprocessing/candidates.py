"""Look for each response's strongest effect without a scan of the whole genome."""

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, IntArray, split_blocks
from hess.stats.linear import normalize_rows
from hess.stats.scan import PREDICTORS_PER_TILE, Scanner
from hess.study.study import Study

MAX_TAG_PREDICTORS = 3000  # enough to tag every locus of a cross
MAX_TAG_GENOTYPES = 10_000_000
CIS_WINDOW = 250_000  # where LD is too short for tags, a strong effect is this near its gene


class CandidateScanner(Scanner):
    """Tries evenly spaced predictors, and those near the response. Rows are all the responses."""

    def __init__(self, study: Study, basis: FloatArray, samples: BoolArray, threads: int) -> None:
        super().__init__(study.X, basis, samples, threads)
        self._study = study
        self._order = np.lexsort((study.predictors.pos, study.predictors.chrom))
        tag_count = min(MAX_TAG_PREDICTORS, MAX_TAG_GENOTYPES // len(samples))
        self.tags = self._order[:: -(-len(self) // tag_count)]

    def find_best_predictors(self, rows: FloatArray, models: FloatArray | None = None) -> IntArray:
        tag_scanner = Scanner(self._X[self.tags], self.basis, self._samples, self.threads)
        best = self.tags[tag_scanner.find_best_predictors(rows, models)]
        if len(self.tags) < len(self):
            self._scan_cis_windows(rows, best)
        return best

    def _center_predictors(self, indices: IntArray) -> FloatArray:
        """The rows are residuals already, so the covariates would change only the norms."""
        X = self.get_predictors(indices).astype(np.float32)
        return normalize_rows(X - X.mean(axis=1, keepdims=True))

    def _scan_cis_windows(self, rows: FloatArray, best: IntArray) -> None:
        responses, predictors = self._study.responses, self._study.predictors
        best_scores = np.empty(len(rows))
        for block in split_blocks(len(rows), PREDICTORS_PER_TILE):
            best_scores[block] = abs(np.vecdot(rows[block], self._center_predictors(best[block])))
        starts = np.fmin(responses.pos, responses.end) - CIS_WINDOW
        ends = np.fmax(responses.pos, responses.end) + CIS_WINDOW
        sorted_chrom = predictors.chrom[self._order]
        for name in set(responses.chrom.tolist()) - {""}:
            on_chromosome = np.flatnonzero(responses.chrom == name)
            first, last = (np.searchsorted(sorted_chrom, name, side) for side in ("left", "right"))
            for block in split_blocks(int(last - first), PREDICTORS_PER_TILE):
                tile = self._order[first:last][block]
                pos = predictors.pos[tile]
                near = on_chromosome[
                    (starts[on_chromosome] <= np.fmax.reduce(pos)) & (ends[on_chromosome] >= pos[0])
                ]
                if len(near):
                    scores = np.abs(rows[near].astype(np.float32) @ self._center_predictors(tile).T)
                    is_better = scores.max(axis=1) > best_scores[near]
                    best[near[is_better]] = tile[scores.argmax(axis=1)[is_better]]
                    best_scores[near] = np.maximum(best_scores[near], scores.max(axis=1))
