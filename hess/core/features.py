"""A labelled axis: predictors or responses, with their genomic positions and alleles."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from hess.core.arrays import BoolArray, FloatArray, IntArray, StringArray
from hess.core.records import OptionalName, stored_as


@stored_as(
    names="names",
    chrom="chrom",
    pos="pos",
    end="end",
    cm="cm",
    counted_allele="counted_allele",
    other_allele="other_allele",
    symbol=OptionalName("symbol"),
    is_swapped=OptionalName("swapped"),
)
@dataclass(frozen=True)
class Features:
    """Unknown text is empty and unknown numbers are NaN."""

    names: StringArray
    chrom: StringArray
    pos: FloatArray  # bp
    end: FloatArray  # bp
    cm: FloatArray
    counted_allele: StringArray
    other_allele: StringArray
    symbol: StringArray = field(default_factory=lambda: np.array([], dtype=str))  # gene symbol
    # True for an alias whose two alleles have changed roles, so that it agrees with its predictor.
    is_swapped: BoolArray = field(default_factory=lambda: np.array([], dtype=bool))

    def __post_init__(self) -> None:
        if not len(self.symbol):  # files of format 1 have no symbols
            object.__setattr__(self, "symbol", np.full(len(self.names), ""))
        if not len(self.is_swapped):
            object.__setattr__(self, "is_swapped", np.zeros(len(self.names), bool))

    @classmethod
    def from_names(cls, names: ArrayLike, **annotations: ArrayLike) -> Self:
        labels = np.asarray(names, dtype=str)
        columns: dict[str, Any] = {"names": labels}
        for key in ("chrom", "counted_allele", "other_allele", "symbol"):
            columns[key] = np.asarray(annotations.pop(key, np.full(len(labels), "")), dtype=str)
        for key in ("pos", "end", "cm"):
            columns[key] = np.asarray(
                annotations.pop(key, np.full(len(labels), np.nan)), dtype=float
            )
        columns.update(annotations)
        return cls(**columns)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(
            *(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(cls))
        )

    def __len__(self) -> int:
        return len(self.names)

    def select_features(self, selection: IntArray | BoolArray | slice) -> Self:
        return type(self)(*(getattr(self, f.name)[selection] for f in fields(self)))
