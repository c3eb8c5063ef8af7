"""Decorrelate related samples, whose families would otherwise pass for hidden factors."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from hess.core.arrays import FloatArray
from hess.preprocessing.relatedness import ANCESTRY_RANK
from hess.stats.heritability import VARIANCE_RATIOS, Spectrum
from hess.stats.linear import fill_nan_with_zero

MAX_ROWS = 2000  # that estimate the common heritability
# Of the variance between families, the most that the untyped genome puts in one component.
MAX_UNTYPED_FRACTION = 0.05


class Whitener(Protocol):
    """A symmetric linear map of the last axis."""

    def __call__(self, rows: FloatArray) -> FloatArray: ...

    def invert(self, rows: FloatArray) -> FloatArray: ...


@dataclass(frozen=True)
class KinshipWhitener:
    """Applies (I + s K)^(-1/2), with one variance ratio s for all responses."""

    spectrum: Spectrum
    ratio: FloatArray

    @classmethod
    def estimate(cls, loadings: FloatArray, basis: FloatArray, rows: FloatArray) -> Self | None:
        """`rows` are residuals, NaN where missing. Returns None if they are not heritable."""
        if not len(loadings):
            return None
        spectrum = Spectrum.from_loadings(loadings, basis)
        rows = fill_nan_with_zero(rows[:: -(-len(rows) // MAX_ROWS)])
        index = spectrum.compute_log_likelihoods(rows, np.zeros_like(rows)).sum(axis=0).argmax()
        return cls(spectrum, VARIANCE_RATIOS[index]) if index else None

    @property
    def eigenvalue_margin(self) -> float:
        """How far the polygenic variance that whitening misses can raise a component's eigenvalue.

        Relatives share each locus more or less than their kinship says. Those components lie among
        the predictors' own, so removing them as factors costs power and makes false loci.
        """
        family_values = np.sort(self.spectrum.values)[:-ANCESTRY_RANK]
        return float(MAX_UNTYPED_FRACTION * self.ratio * family_values.sum())

    def _transform(self, rows: FloatArray, power: float) -> FloatArray:
        vectors = self.spectrum.vectors.astype(rows.dtype)
        shrinkage = self.spectrum.compute_shrinkage(self.ratio, power).astype(rows.dtype)
        flat = rows.reshape(-1, rows.shape[-1])
        return (flat - (flat @ vectors.T * shrinkage) @ vectors).reshape(rows.shape)

    def __call__(self, rows: FloatArray) -> FloatArray:
        return self._transform(rows, -0.5)

    def invert(self, rows: FloatArray) -> FloatArray:
        return self._transform(rows, 0.5)
