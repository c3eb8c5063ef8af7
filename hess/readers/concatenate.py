"""Join genotype files that hold different variants of the same samples."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from hess.core.arrays import IntArray
from hess.core.errors import InputError
from hess.core.features import Features
from hess.readers.limits import require_genotype_capacity
from hess.readers.matrix import Matrix, find_indices
from hess.readers.names import count_matches, match_samples


def _orient_parts(parts: list[Matrix]) -> list[Matrix]:
    """Put the samples of text tables on the axis whose names the files share."""

    def count_shared(pair: tuple[Matrix, Matrix]) -> int:
        first, second = pair
        if first.has_sample_names or second.has_sample_names:
            return count_matches(match_samples(second.samples, first.samples))
        return int(len(first.samples) == len(second.samples))

    def orient_pair(first: Matrix, second: Matrix) -> tuple[Matrix, Matrix]:
        pairs = [(a, b) for a in first.list_orientations() for b in second.list_orientations()]
        a, b = max(pairs, key=count_shared)
        if not count_shared((a, b)):
            raise InputError(f"{b.path} has no sample in common with {a.path}.")
        return replace(a, oriented=True), replace(b, oriented=True)

    first = orient_pair(*parts[:2])[0]
    return [first, *(orient_pair(first, part)[1] for part in parts[1:])]


def _require_distinct_variants(parts: list[Matrix]) -> None:
    owners: dict[tuple[str, str], Matrix] = {}
    for part in parts:
        keys = list(zip(part.features.names.tolist(), part.features.chrom.tolist(), strict=True))
        repeated = [key for key in keys if key[0] and key in owners]
        if 2 * len(repeated) > len(keys):
            raise InputError(
                f"{part.path} repeats the variants of {owners[repeated[0]].path}, such as"
                f" {repeated[0][0]}. Give files with different variants of the same samples."
            )
        owners.update(dict.fromkeys(keys, part))


def concatenate_matrices(parts: list[Matrix]) -> Matrix:
    """Empty `parts` while copying, so that memory holds little more than one matrix.

    A sample that a file lacks, such as a female in the file of Y, is missing for its variants.
    """
    if len(parts) == 1:
        return parts.pop()
    parts[:] = _orient_parts(parts)
    _require_distinct_variants(parts)
    samples, columns = parts[0].samples, []
    for part in parts:
        index: IntArray = np.arange(len(samples))
        if not np.array_equal(part.samples, samples):
            index = match_samples(part.samples, samples)
            index[index < 0] = len(samples) + np.arange(np.count_nonzero(index < 0))
            samples = np.concatenate([samples, part.samples[index >= len(samples)]])
            if (find_indices(part.samples, part.samples) != np.arange(len(index))).any():
                raise InputError(f"{part.path} has duplicate samples. Give each sample once.")
        columns.append(index)
    features = Features.concatenate([part.features for part in parts])
    require_genotype_capacity(parts[0].path, len(features), len(samples))
    values = np.empty((len(features), len(samples)), np.result_type(*(p.values for p in parts)))
    sex, notes = np.zeros(len(samples), dtype=np.int8), defaultdict[str, list[str]](list)
    has_first_samples = len(samples) == len(parts[0].samples)
    matrix = Matrix(
        parts[0].path,
        values,
        features,
        samples,
        alternative_sample_ids=parts[0].alternative_sample_ids if has_first_samples else None,
        sex=sex,
    )
    start = 0
    for index in columns:
        part = parts.pop(0)
        block = values[start : start + len(part.features)]
        if len(index) < len(samples):
            block[:] = np.nan
        block[:, index] = part.values
        start += len(block)
        if part.sex is not None:
            sex[index] = np.where(sex[index] > 0, sex[index], part.sex)
        for message, names in part.notes:
            notes[message] += names
    return replace(matrix, notes=tuple(notes.items()))
