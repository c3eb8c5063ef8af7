"""Pairs of cross-mapping genes: two genes a line, and optionally a strength."""

from array import array
from collections import defaultdict
from itertools import count

import numpy as np

from hess.core.arrays import IntArray, StringArray
from hess.core.errors import InputError
from hess.readers.limits import build_name_array
from hess.readers.text.dialect import open_table
from hess.spec.data import Source


def read_gene_pairs(source: Source) -> tuple[StringArray, IntArray]:
    """Return the distinct genes, and (pairs, 2) indices into them. A strength of 0 is no pair.

    A header is read as one more pair, whose labels match no gene. Published files have tens of
    millions of lines, so no line is kept as text.
    """
    dialect = open_table(source.path, source.sheet, has_header=False)
    if dialect.width < 2 or source.columns:
        raise InputError(
            f"{source.path}: a cross-mappability file has the columns gene, gene and optionally "
            "strength, in that order."
        )
    index: defaultdict[str, int] = defaultdict(count().__next__)
    pairs = array("i")
    for line in dialect.rows:
        first, second, *strength = dialect.split_row(line)
        if not strength or not strength[0] or strength[0].strip("0.,"):
            pairs.extend((index[first], index[second]))
    return build_name_array(list(index), source.path), np.array(pairs, np.intc).reshape(-1, 2)
