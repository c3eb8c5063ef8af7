"""Whiten sib data for the preprocessing steps that assume independent samples."""

from typing import Self

import numpy as np

from hess.core.arrays import FloatArray, IntArray
from hess.stats.linear import compute_sum_of_squares, extend_basis, fill_nan_with_zero
from hess.stats.scan import Scanner

MAX_CORRELATION = 0.98


class SibWhitener:
    """Applies R^(-1/2), up to a scale factor, for an exchangeable correlation within sibships."""

    def __init__(self, sibship_index: IntArray, correlation: float) -> None:
        self.of_sample = sibship_index
        sizes = np.bincount(sibship_index)[sibship_index]
        self.within_sd = np.sqrt(1 - correlation)
        self.between_sd = np.sqrt(1 + (sizes - 1) * correlation)

    @classmethod
    def estimate(cls, sibship_index: IntArray, rows: FloatArray) -> Self:
        return cls(sibship_index, estimate_sib_correlation(rows, sibship_index))

    def __call__(self, rows: FloatArray) -> FloatArray:
        means = _compute_sibship_means(rows, self.of_sample)
        return (rows - means) / self.within_sd + means / self.between_sd

    def invert(self, rows: FloatArray) -> FloatArray:
        means = _compute_sibship_means(rows, self.of_sample)
        return (rows - means) * self.within_sd + means * self.between_sd

    def build_scanner(self, X: FloatArray, basis: FloatArray, threads: int) -> Scanner:
        return Scanner(self(X), extend_basis(basis[:0], self(basis)), threads=threads)


def _sum_by_sibship(rows: FloatArray, sibship_index: IntArray) -> FloatArray:
    sizes = np.bincount(sibship_index)
    grouped = rows.take(np.argsort(sibship_index, kind="stable"), axis=-1)
    return np.add.reduceat(grouped, sizes.cumsum() - sizes, axis=-1)


def _compute_sibship_means(rows: FloatArray, sibship_index: IntArray) -> FloatArray:
    return (_sum_by_sibship(rows, sibship_index) / np.bincount(sibship_index))[..., sibship_index]


def estimate_sib_correlation(rows: FloatArray, sibship_index: IntArray) -> float:
    """The median over centred rows of 1 - (variance within families) / (total variance)."""
    counts = _sum_by_sibship((~np.isnan(rows)).astype(float), sibship_index)
    filled = fill_nan_with_zero(rows)
    total = compute_sum_of_squares(filled)
    within = total - (_sum_by_sibship(filled, sibship_index) ** 2 / counts.clip(1)).sum(axis=-1)
    df = (counts - 1).clip(0).sum(axis=-1)
    within_fractions = within / df.clip(1) / (total / counts.sum(axis=-1))
    return float(np.clip(1 - np.median(np.where(df > 0, within_fractions, 1)), 0, MAX_CORRELATION))
