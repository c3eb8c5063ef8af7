"""The spellings of chromosome names."""

import re
from functools import lru_cache

import numpy as np

from hess.core.arrays import StringArray
from hess.readers.matrix import find_indices

# The pseudoautosomal regions have the coordinates of X, and their genes are annotated there.
CANONICAL_NAMES = {"x": "X", "xy": "X", "par1": "X", "par2": "X", "y": "Y", "m": "MT", "mt": "MT"}
PLINK_CODES = {"23": "X", "24": "Y", "25": "X", "26": "MT"}  # for humans, its default species


@lru_cache(maxsize=1024)
def normalize_chromosome(name: str) -> str:
    """`chr01`, `Chr1`, `1.0` and `1` are all `1`."""
    name = re.sub(r"(?i)^chr(om(osome)?)?[_ ]?", "", name)
    if re.fullmatch(r"\d{1,9}([.,]0+)?|\d[.,]?\d*[eE]\+?0?[01]", name):  # as spreadsheets write it
        return str(round(float(name.replace(",", "."))))
    return CANONICAL_NAMES.get(name.lower(), name)


def normalize_chromosomes(chrom: StringArray) -> StringArray:
    distinct = np.array(list(set(chrom.tolist())), dtype=str)
    normalized = np.array([normalize_chromosome(name) for name in distinct.tolist()], dtype=str)
    return normalized[find_indices(chrom, distinct)]
