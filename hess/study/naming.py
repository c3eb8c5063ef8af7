"""Names of predictors, responses and covariates, and lists of names in the run spec."""

from collections import Counter
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from hess.core.arrays import BoolArray, IntArray, StringArray
from hess.core.errors import InputError
from hess.readers.formats import get_requested_columns
from hess.readers.limits import build_name_array
from hess.readers.matrix import Matrix
from hess.readers.name_lists import drop_header_name, read_name_candidates
from hess.readers.names import count_matches, match_names, match_samples
from hess.spec.data import Source
from hess.study.processing_log import ProcessingLog

MAX_LOST_FRACTION = 0.1  # losing more samples or genes to matching is a warning


def name_features(
    matrix: Matrix, source: Source, feature_kind: str, processing_log: ProcessingLog
) -> Matrix:
    """Give every feature of an oriented matrix a unique name, and apply `source.columns`."""
    for message, names in matrix.notes:
        processing_log.add_counted_entry(message, names)
    labels = [
        name or f"{feature_kind}{j + 1}" for j, name in enumerate(matrix.features.names.tolist())
    ]
    used_names = set(labels)
    if len(used_names) < len(labels):
        occurrence_counts = Counter[str]()
        renamed = []
        for j, name in enumerate(labels):
            occurrence_counts[name] += 1
            if occurrence_counts[name] > 1:
                while f"{name}.{occurrence_counts[name] - 1}" in used_names:
                    occurrence_counts[name] += 1
                labels[j] = f"{name}.{occurrence_counts[name] - 1}"
                renamed.append(labels[j])
        processing_log.add_counted_entry(
            f"Numbered {{n}} repeated {feature_kind} name{{s}} in {matrix.path.name}", renamed
        )
    matrix = replace(matrix, features=replace(matrix.features, names=np.array(labels)), notes=())
    id_labels = {matrix.corner_label, *matrix.label_columns} - used_names
    if columns := [name for name in get_requested_columns(source) if name not in id_labels]:
        return matrix.take_features(
            require_indices(columns, matrix.features.names, str(matrix.path), feature_kind)
        )
    return matrix


def require_indices(
    requested: list[str], names: StringArray, location: str, feature_kind: str
) -> IntArray:
    """The index of each requested name; one that is absent is an error."""
    requested = list(dict.fromkeys(requested))
    index = match_names(np.array(requested), names)
    if index.min() < 0:
        absent = requested[index.argmin()]
        close_matches = get_close_matches(absent, names[:5000].tolist(), n=1)
        hint = (
            f"Did you mean {close_matches[0]!r}?"
            if close_matches
            else f"It has {', '.join(names[:8])}."
        )
        raise InputError(f"{location} has no {feature_kind} named {absent!r}. {hint}")
    return index


def list_name_candidates(names_or_path: list[str] | Path) -> list[StringArray]:
    """Return the readings of a list in the run spec, or of the file that it points to."""
    if isinstance(names_or_path, Path):
        return read_name_candidates(names_or_path)
    return [build_name_array(names_or_path, Path("the run spec"))]


def match_name_list(
    names: StringArray, names_or_path: list[str] | Path, key: str, processing_log: ProcessingLog
) -> BoolArray:
    """Which of `names` are in a list of the run spec, or in the file that it points to."""
    match = match_samples if key.endswith("samples") else match_names
    requested, index = max(
        ((listed, match(listed, names)) for listed in list_name_candidates(names_or_path)),
        key=lambda reading: count_matches(reading[1]),
    )
    unknown = requested[index < 0]
    if isinstance(names_or_path, Path) and len(index) and index[0] < 0:
        unknown = drop_header_name(unknown)
    if len(unknown) and index.max() < 0:
        raise InputError(
            f"data.{key}: none of its names ({', '.join(unknown[:3])}) is in the data, whose"
            f" names start with {', '.join(names[:3])}."
        )
    processing_log.add_counted_entry(
        f"Found no match for {{n}} name{{s}} in data.{key}", unknown, warning=True
    )
    is_listed = np.zeros(len(names), dtype=bool)
    is_listed[index[index >= 0]] = True
    return is_listed
