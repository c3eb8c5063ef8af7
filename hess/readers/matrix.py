"""What every reader of genotypes, expression or covariates returns."""

import re
from dataclasses import dataclass, field, replace
from itertools import count, repeat
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hess.core.arrays import BoolArray, IntArray, StringArray, split_blocks
from hess.core.features import Features

Note = tuple[str, list[str]]  # a processing-log entry: a message template and names
ROWS_PER_BLOCK = 512  # bounds the size of temporary arrays
SYMBOL_PATTERN = re.compile(r"(?i)((external_)?gene[._ ]?)?name|((gene|hgnc|mgi)[._ ]?)?symbol")


@dataclass(frozen=True)
class Matrix:
    """Names are empty where the file has none."""

    path: Path
    values: NDArray[Any]  # (features, samples): NaN where missing; text for covariates
    features: Features
    samples: StringArray
    oriented: bool = True  # False while the samples are only presumed to be the file's rows
    is_transposed: bool = False  # the samples are the columns of a text table
    corner_label: str = ""  # the header cell above the row names
    first_column_unlabelled: bool = False  # inferred to hold IDs from its cells, not a header
    alternative_sample_ids: StringArray | None = None  # alternative IDs, such as PLINK's FID_IID
    label_columns: dict[str, StringArray] = field(default_factory=dict)  # other IDs of the rows
    condition_counts: IntArray | None = None  # of each response, in the original program's layout
    sex: IntArray | None = None  # of each sample: 1 male, 2 female, 0 unknown
    notes: tuple[Note, ...] = ()

    @property
    def has_sample_names(self) -> bool:
        return bool((self.samples != "").any())

    def transpose(self) -> Self:
        symbols = [
            cells for label, cells in self.label_columns.items() if SYMBOL_PATTERN.fullmatch(label)
        ]
        return replace(
            self,
            values=self.values.T,
            features=Features.from_names(self.samples, symbol=symbols[0] if symbols else []),
            label_columns={},
            is_transposed=not self.is_transposed,
            samples=self.features.names,
            alternative_sample_ids=None,
        )

    def list_orientations(self) -> list[Self]:
        return [self] if self.oriented else [self, self.transpose()]

    def take_features(self, selector: IntArray | BoolArray | slice) -> Self:
        return replace(
            self, values=self.values[selector], features=self.features.select_features(selector)
        )

    def get_sample_values(self, samples: StringArray) -> NDArray[Any]:
        """A C-ordered copy with these samples as columns, missing where the file lacks one."""
        index = find_indices(samples, self.samples)
        is_text = self.values.dtype.kind == "U"
        values = np.empty(
            (len(self.features), len(samples)), self.values.dtype if is_text else float
        )
        for block in split_blocks(len(values), ROWS_PER_BLOCK):  # this is often a transpose
            rows = self.values[block]
            values[block] = rows.take(index, axis=1) if rows.flags.c_contiguous else rows[:, index]
        values[:, index < 0] = "" if is_text else np.nan
        return values

    def get_sample_sex(self, samples: StringArray) -> IntArray | None:
        """The sex codes of `samples`, or None if the file gives none of them."""
        if self.sex is None:
            return None
        sex = np.append(self.sex, 0)[find_indices(samples, self.samples)].astype(np.int8)
        return sex if sex.any() else None


def make_empty_names(size: int) -> StringArray:
    return np.full(size, "")


def find_indices(names: StringArray, reference_names: StringArray) -> IntArray:
    """The index of each name in `reference_names`, or -1."""
    index = dict(zip(reference_names.tolist(), count()))
    return np.fromiter(map(index.get, names.tolist(), repeat(-1)), np.intp, len(names))
