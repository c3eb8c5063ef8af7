"""From a pedigree to sibships of full sibs."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from hess.core.arrays import IntArray, StringArray
from hess.core.errors import InputError
from hess.readers.matrix import find_indices
from hess.readers.pedigree import Pedigree
from hess.study.assemble import clean_study
from hess.study.matching import MIN_SAMPLES
from hess.study.processing_log import ProcessingLog
from hess.study.study import Study
from hess.study.subset import drop_samples, take_samples


@dataclass(frozen=True)
class SibshipAssignment:
    """Sibships, numbered in the order of their first samples."""

    names: StringArray
    sibship_index: IntArray
    father: StringArray
    mother: StringArray


def group_sibs(pedigree: Pedigree, samples: StringArray) -> SibshipAssignment:
    """Group samples by family and parents; a family with no listed parent is one sibship."""
    with_parents = set(pedigree.family[(pedigree.father != "") | (pedigree.mother != "")].tolist())
    index: dict[tuple[str, ...], int] = {}
    sibship_index, rows = [], []
    for row in find_indices(samples, pedigree.samples):
        family, father, mother = pedigree.family[row], pedigree.father[row], pedigree.mother[row]
        is_founder = not (father or mother) and (not family or family in with_parents)
        key: tuple[str, ...] = (pedigree.samples[row],) if is_founder else (family, father, mother)
        if father and mother:
            key = (min(father, mother), max(father, mother))
        if key not in index:
            index[key] = len(index)
            rows.append(row)
        sibship_index.append(index[key])
    names = np.where(pedigree.family == "", pedigree.samples, pedigree.family)
    return SibshipAssignment(
        names[rows], np.array(sibship_index), pedigree.father[rows], pedigree.mother[rows]
    )


def keep_full_sibs(study: Study, pedigree: Pedigree) -> Study:
    """Drop samples that are closely related to another sample other than as a full sib."""
    n_samples, file_name = len(study.samples), pedigree.path.name
    unknown = find_indices(study.samples, pedigree.samples) < 0
    if unknown.all():
        raise InputError(
            f"{pedigree.path} lists none of the samples. It starts with "
            f"{', '.join(pedigree.samples[:3])}; the samples with {', '.join(study.samples[:3])}."
        )
    study = drop_samples(study, unknown, f"Dropped {{n}} sample{{s}} absent from {file_name}")
    study = drop_samples(
        study,
        np.isin(study.samples, list(_find_ancestors(pedigree, study.samples))),
        "Left out the responses of {n} parent{s} or other ancestor{s} of analysed sibs",
    )
    assignment = group_sibs(pedigree, study.samples) if len(study.samples) else None
    if assignment is None or np.bincount(assignment.sibship_index).max() < 2:
        raise InputError(
            f"{pedigree.path}: no two analysed samples are full sibs. Sibs need the same father "
            "and mother, or the same family if no parent is listed. For unrelated samples use "
            "model: hess."
        )
    half_sibs = np.isin(assignment.sibship_index, _find_half_sibships(assignment))
    study.processing_log.add_counted_entry(
        "Left out {n} half-sib{s}: the model takes only the largest full sibship of each parent",
        study.samples[half_sibs],
        warning=True,
    )
    study = take_samples(study, ~half_sibs)
    if len(study.samples) < MIN_SAMPLES:
        raise InputError(
            f"{pedigree.path} leaves {len(study.samples)} samples, and {MIN_SAMPLES} are needed."
        )
    return clean_study(study) if len(study.samples) < n_samples else study


def log_sibships(assignment: SibshipAssignment, processing_log: ProcessingLog) -> None:
    sizes = np.bincount(assignment.sibship_index)
    processing_log.add_entry(
        f"Found {len(sizes):,} sibships of {sizes.min()} to {sizes.max()} sibs, with "
        f"{(sizes * (sizes - 1) // 2).sum():,} pairs"
    )
    processing_log.add_counted_entry(
        "Took the members of {n} family group{s} without listed parents to be full sibs",
        assignment.names[(assignment.father == "") & (assignment.mother == "") & (sizes > 1)],
    )
    processing_log.add_counted_entry(
        "Treated the separate sibships within {n} family group{s} as unrelated",
        [name for name, count in Counter(assignment.names.tolist()).items() if count > 1],
    )


def _find_ancestors(pedigree: Pedigree, samples: StringArray) -> set[str]:
    parents = dict(
        zip(pedigree.samples, zip(pedigree.father, pedigree.mother, strict=True), strict=True)
    )
    ancestors: set[str] = set()
    generation = set(samples.tolist())
    while generation:
        generation = (
            {parent for child in generation for parent in parents.get(child, ())} - ancestors - {""}
        )
        ancestors |= generation
    return ancestors


def _find_half_sibships(assignment: SibshipAssignment) -> list[int]:
    """Return the sibships that have a parent in common with a larger, retained sibship."""
    used_parents: set[str] = set()
    dropped = []
    for sibship in np.argsort(-np.bincount(assignment.sibship_index), kind="stable").tolist():
        parents = {assignment.father[sibship], assignment.mother[sibship]} - {""}
        if parents & used_parents:
            dropped.append(sibship)
        else:
            used_parents |= parents
    return dropped
