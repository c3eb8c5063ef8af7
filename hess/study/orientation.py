"""Decide which axis of each file holds the samples, from the names it shares with another file."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hess.core.errors import InputError
from hess.readers.matrix import Matrix
from hess.readers.names import count_matches, match_samples, respell_names
from hess.readers.text.cells import is_sample_header
from hess.study.id_columns import (
    adopt_id_column,
    list_id_variants,
    require_unambiguous_first_column,
    require_unshifted_row_numbers,
    restore_first_row,
)
from hess.study.processing_log import ProcessingLog

MIN_RELATIVE_OVERLAP = 0.1  # fraction of the largest; numeric IDs can overlap by accident
Pair = tuple[Matrix, Matrix]
OverlapCounter = Callable[[Matrix, Matrix], int]


def orient_matrices(first: Matrix, second: Matrix) -> Pair:
    """Return both matrices, transposed and with IDs matched so that their samples correspond."""
    second = adopt_id_column(second, first)
    first = adopt_id_column(first, second)
    second = restore_first_row(second, first)
    first = restore_first_row(first, second)
    pairs = [(a, b) for a in first.list_orientations() for b in second.list_orientations()]
    by_order = [
        (a, b)
        for a, b in pairs
        if not (a.has_sample_names and b.has_sample_names) and len(a.samples) == len(b.samples)
    ]
    candidates = _list_overlapping_pairs(pairs, can_match_by_order=bool(by_order))
    if not candidates and not by_order:
        raise _make_no_overlap_error(first, second)
    # Two bare matrices that fit either way have their samples in rows.
    if candidates or (first.oriented and all(b.has_sample_names for _, b in by_order)):
        a, b = _select_orientation(candidates or by_order, first, second)
    else:
        a, b = by_order[0]
    for matrix, other in ((a, b), (b, a)):
        if a.has_sample_names and b.has_sample_names:
            require_unshifted_row_numbers(matrix, other)
        else:
            require_unambiguous_first_column(matrix, other)
    return _validate_sample_names(a), _match_sample_ids(_validate_sample_names(b), a)


def align_samples(matrices: list[Matrix], processing_log: ProcessingLog) -> list[Matrix]:
    """Orient every matrix against the first, and name the samples of those without names."""
    first, second = orient_matrices(*matrices[:2])
    reference = first if first.has_sample_names else second
    matrices = [first, second, *(orient_matrices(reference, other)[1] for other in matrices[2:])]
    unnamed = [matrix for matrix in matrices if not matrix.has_sample_names]
    if not unnamed:
        return matrices
    n = len(unnamed[0].samples)
    named = [matrix for matrix in matrices if matrix.has_sample_names]
    samples = named[0].samples if named else np.array([f"sample{i + 1}" for i in range(n)])
    for other in named[1:]:
        if not np.array_equal(other.samples, samples):
            raise InputError(
                f"{unnamed[0].path} has no sample names, and {named[0].path} and {other.path}"
                " list their samples differently, so its order is unknown. Add the names."
            )
    processing_log.add_entry(
        "Matched samples by their order, since these files do not name them",
        dict.fromkeys(matrix.path.name for matrix in unnamed),
        warning=bool(named),
    )
    return [replace(matrix, samples=samples) for matrix in matrices]


def _list_overlapping_pairs(pairs: list[Pair], *, can_match_by_order: bool) -> list[Pair]:
    """Compare other spellings only if exact names match few samples: X1 may be a predictor."""
    scored = [_select_id_variants(*pair, _count_shared_samples) for pair in pairs]
    (a, b), overlap = max(scored, key=lambda entry: entry[1])
    if 2 * overlap < min(len(a.samples), len(b.samples)):
        respelt = [_select_id_variants(*pair, _count_respelt_samples) for pair in pairs]
        (a, b), respelt_overlap = max(respelt, key=lambda entry: entry[1])
        is_complete = respelt_overlap == max(len(a.samples), len(b.samples))
        if overlap or is_complete or not can_match_by_order:
            scored, overlap = respelt, respelt_overlap
    return [pair for pair, count in scored if count > MIN_RELATIVE_OVERLAP * overlap]


def _select_orientation(candidates: list[Pair], first: Matrix, second: Matrix) -> Pair:
    if len(candidates) > 1:
        candidates = [
            pair
            for pair in candidates
            if all(
                not (oriented.is_transposed and is_sample_header(oriented.corner_label))
                for oriented in pair
            )
        ]
    if len(candidates) != 1:
        ambiguous_paths = " and ".join(str(m.path) for m in (first, second) if not m.oriented)
        raise InputError(
            f"{ambiguous_paths}: both the row names and the column names could be the samples."
            " Say which in the run spec: {path: ..., samples_in: rows} or columns."
        )
    return candidates[0]


def _select_id_variants(
    first: Matrix, second: Matrix, count_overlap: OverlapCounter
) -> tuple[Pair, int]:
    """Return the first pair of ID columns whose overlap is near the largest, and that overlap."""
    pairs = [(a, b) for a in list_id_variants(first) for b in list_id_variants(second)]
    overlaps = [count_overlap(*pair) for pair in pairs]
    return next(
        entry for entry in zip(pairs, overlaps, strict=True) if 2 * entry[1] >= max(overlaps)
    )


def _count_shared_samples(first: Matrix, second: Matrix) -> int:
    shared = set(first.samples.tolist()).intersection(second.samples.tolist()) - {""}
    is_corner_only = len(shared) == 1 and "" in first.features.names[:1]
    return 0 if is_corner_only else len(shared)


def _count_respelt_samples(first: Matrix, second: Matrix) -> int:
    if not (first.has_sample_names and second.has_sample_names):
        return 0
    count = count_matches(match_samples(second.samples, first.samples))
    return count if count > 1 else _count_shared_samples(first, second)


def _match_sample_ids(matrix: Matrix, reference: Matrix) -> Matrix:
    if not (matrix.has_sample_names and reference.has_sample_names):
        return matrix
    samples = respell_names(matrix.samples, reference.samples, match_samples)
    changed = matrix.samples[samples != matrix.samples].tolist()
    note = f"Matched {{n}} sample{{s}} of {matrix.path.name} despite the spelling", changed
    return replace(matrix, samples=samples, notes=(*matrix.notes, note))


def _validate_sample_names(matrix: Matrix) -> Matrix:
    if matrix.has_sample_names:
        counts = Counter(matrix.samples.tolist())
        if "" in counts:
            position = matrix.samples.tolist().index("") + 1
            raise InputError(f"{matrix.path}: sample number {position} has no name.")
        repeated = [name for name, count in counts.items() if count > 1]
        if repeated:
            raise InputError(
                f"{matrix.path} has duplicate samples: {', '.join(repeated[:5])}"
                f"{', ...' * (len(repeated) > 5)}. Give each sample once."
            )
    # The IDs are settled. The labels of the other ID columns remain, since `columns` may list them.
    return replace(
        matrix,
        oriented=True,
        alternative_sample_ids=None,
        label_columns=dict.fromkeys(matrix.label_columns, matrix.samples[:0]),
    )


def _make_no_overlap_error(first: Matrix, second: Matrix) -> InputError:
    def describe_axes(matrix: Matrix) -> str:
        axes = ["samples"] if matrix.oriented else ["rows", "columns"]
        parts = [
            f"{len(orientation.samples):,} {axis} ("
            + (
                ", ".join(orientation.samples[:3]) + ", ...)"
                if orientation.has_sample_names
                else "without names)"
            )
            for axis, orientation in zip(axes, matrix.list_orientations(), strict=True)
        ]
        return f"{matrix.path.name} has {' and '.join(parts)}"

    has_names = first.has_sample_names and second.has_sample_names
    hint = " If the files name the same samples differently, give data.sample_map." * has_names
    return InputError(
        f"{second.path} has no sample in common with {first.path}."
        f" {describe_axes(second)}; {describe_axes(first)}.{hint}"
    )
