"""Match names that another program has respelt."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from unicodedata import normalize

import numpy as np

from hess.core.arrays import IntArray, StringArray
from hess.readers.matrix import find_indices

# Applied in order to case-folded text that has a newline before and after every name.
KEY_SUBSTITUTIONS = (
    (re.compile(r"[^\w\n.]"), "."),  # R's make.names
    (re.compile(r"\nx(?=[\d._])"), "\n"),  # R's prefix
    (re.compile(r"(\nens[a-z]*\d+)\.\d+(?=\n|_par_y)"), r"\1"),  # Ensembl version
    (re.compile(r"\.(?<=\d\.)0(?=\n)"), ""),  # an integer written as a float
    (re.compile(r"\n0+(?=\d+\n)"), "\n"),  # leading zeros
)


def compute_name_keys(names: Sequence[str]) -> list[str]:
    """Return a key for each name that is equal for all spellings of that name."""
    text = "\n".join(["", *names, ""])
    if text.count("\n") > len(names) + 1:
        return compute_name_keys([name.replace("\n", " ") for name in names])
    text = normalize("NFKC", text).casefold()
    for pattern, replacement in KEY_SUBSTITUTIONS:
        text = pattern.sub(replacement, text)
    return text.split("\n")[1:-1]


def _index_unique_keys(names: list[str]) -> dict[str, str]:
    """Map each key that only one distinct name has to that name."""
    distinct = list(dict.fromkeys(names))
    keys = compute_name_keys(distinct)
    counts = Counter(keys)
    return {key: name for key, name in zip(keys, distinct, strict=True) if key and counts[key] == 1}


def _pair_by_key(names: list[str], reference_names: list[str]) -> dict[str, str]:
    reference_by_key = _index_unique_keys(reference_names)
    return {
        name: reference_by_key[key]
        for key, name in _index_unique_keys(names).items()
        if key in reference_by_key
    }


def _fill_matches(index: IntArray, names: list[str], indices_by_name: dict[str, int]) -> None:
    for row in np.flatnonzero(index < 0).tolist():
        index[row] = indices_by_name.get(names[row], -1)


def match_names(names: StringArray, reference_names: StringArray) -> IntArray:
    """Return the index of each name in `reference_names`, or -1.

    A name without an exact match is matched by its key, if no other name on either side has it.
    """
    index = find_indices(names, reference_names)
    if np.count_nonzero(index < 0) == 0 or len(np.unique(index)) > len(reference_names):
        return index  # one side is fully matched
    name_list, reference_list = names.tolist(), reference_names.tolist()
    reference_index = {name: row for row, name in enumerate(reference_list)}
    pairs = _pair_by_key(name_list, reference_list)
    _fill_matches(index, name_list, {name: reference_index[to] for name, to in pairs.items()})
    return index


def _pair_qualified_ids(qualified_ids: list[str], individual_ids: list[str]) -> dict[str, str]:
    """Map each FID_IID to its IID, where that is one-to-one. Both may contain underscores."""
    individual_by_key = _index_unique_keys(individual_ids)
    splits = [
        (name, name[: underscore.start()], name[underscore.end() :])
        for name in qualified_ids
        for underscore in re.finditer("_", name)
    ]
    keys = compute_name_keys([suffix for _, _, suffix in splits])
    found = [
        (name, family, individual_by_key[key])
        for (name, family, _), key in zip(splits, keys, strict=True)
        if key in individual_by_key
    ]
    families = {family for _, family, _ in found}
    name_counts, individual_counts = (Counter(entry[j] for entry in found) for j in (0, 2))
    return {
        name: individual
        for name, family, individual in found
        if name_counts[name] == individual_counts[individual] == 1
        # gene_1, gene_2 and so on are not samples 1, 2 of a family.
        and (not individual.isdecimal() or len(families) > 1 or family in ("0", individual))
    }


def match_samples(names: StringArray, reference_names: StringArray) -> IntArray:
    """Like `match_names`, and also match FID_IID to IID if few names match otherwise."""
    index = match_names(names, reference_names)
    if 2 * np.count_nonzero(index >= 0) >= min(len(names), len(reference_names)):
        return index
    name_list = names.tolist()
    unmatched, matched_rows = names[index < 0].tolist(), set(index.tolist())
    reference_index = {
        name: row for row, name in enumerate(reference_names.tolist()) if row not in matched_rows
    }
    pairs = max(
        _pair_qualified_ids(unmatched, list(reference_index)),
        {iid: name for name, iid in _pair_qualified_ids(list(reference_index), unmatched).items()},
        key=len,
    )
    if len(pairs) > np.count_nonzero(index >= 0):
        _fill_matches(index, name_list, {name: reference_index[to] for name, to in pairs.items()})
    return index


def respell_names(
    names: StringArray,
    reference_names: StringArray,
    match: Callable[[StringArray, StringArray], IntArray] = match_names,
) -> StringArray:
    """Return `names`, with the reference's spelling where there is a match."""
    if not len(reference_names):
        return names
    index = match(names, reference_names)
    return np.where(index >= 0, reference_names[index], names)


def count_matches(index: IntArray) -> int:
    """Return the number of distinct reference names that `index` matches."""
    return len(np.unique(index[index >= 0]))
