"""IBD for a whole study, from the user's file."""

import numpy as np

from hess.core.arrays import FloatArray, IntArray, StringArray
from hess.core.errors import InputError
from hess.core.features import Features
from hess.family.ibd.genetic_map import order_loci
from hess.family.ibd.multipoint import make_positive_semidefinite
from hess.family.pedigree import SibshipAssignment
from hess.family.problem import Sibships, list_sib_pairs
from hess.readers.ibd import read_ibd
from hess.readers.matrix import find_indices
from hess.readers.pedigree import Pedigree
from hess.spec.data import Source
from hess.spec.family import FamilySpec
from hess.study.genome import assign_positions
from hess.study.study import Study

MIN_MEAN_SHARING = 0.7  # sibs share 1 allele on average, which is a proportion of 0.5


def read_ibd_sharing(
    study: Study,
    assignment: SibshipAssignment,
    pedigree: Pedigree,
    source: Source,
    spec: FamilySpec,
) -> Sibships:
    """Read data.ibd. A pair missing at a marker gets the prior mean of 1 shared allele."""
    rows, processing_log = read_ibd(source), study.processing_log
    sample_indices = [
        find_indices(names, study.samples) for names in (rows.first_sample, rows.second_sample)
    ]
    if rows.family is not None:
        row = find_indices(study.samples, pedigree.samples)
        qualified_ids = _join_family_and_member(pedigree.family[row], pedigree.member[row])
        local_indices = [
            find_indices(_join_family_and_member(rows.family, member_ids), qualified_ids)
            for member_ids in (rows.first_sample, rows.second_sample)
        ]
        sample_indices = [
            np.where(local_index >= 0, local_index, global_index)
            for local_index, global_index in zip(local_indices, sample_indices, strict=True)
        ]
    first, second = list_sib_pairs(assignment.sibship_index)
    n = len(study.samples)
    pair = find_indices(
        np.minimum(*sample_indices) * n + np.maximum(*sample_indices), first * n + second
    )
    is_usable = (pair >= 0) & ~np.isnan(rows.ibd_count)
    if not is_usable.any():
        raise InputError(
            f"{source.path} has no pair of analysed sibs. It starts with {rows.first_sample[0]} "
            f"and {rows.second_sample[0]}; the samples with {', '.join(study.samples[:3])}."
        )
    pair, count = pair[is_usable], rows.ibd_count[is_usable]
    if count.max() <= 1 and count.mean() < MIN_MEAN_SHARING:
        raise InputError(
            f"{source.path}: sibs share {count.mean():.2f} alleles on average and never more than "
            "1. If these are proportions, double them: ibd runs from 0 to 2."
        )
    names, marker = np.unique(rows.marker[is_usable], return_inverse=True)
    sharing = np.full((len(names), len(first)), np.nan)
    sharing[marker, pair] = count
    if (has_conflict := abs(sharing[marker, pair] - count) > 0.01).any():
        conflict_index = int(has_conflict.argmax())
        raise InputError(
            f"{source.path} gives two values for {study.samples[first[pair[conflict_index]]]} and "
            f"{study.samples[second[pair[conflict_index]]]} at {names[marker[conflict_index]]}."
        )
    index, loci = order_loci(
        _locate_markers(names, study, spec), spec.ibd.skip_chromosomes, processing_log
    )
    sharing = sharing[index]
    processing_log.add_entry(f"Read IBD at {len(loci):,} markers from {source.path.name}")
    processing_log.add_counted_entry(
        f"Assumed 1 shared allele where {source.path.name} lacks a pair, in {{n}} sibship{{s}}",
        np.unique(assignment.names[assignment.sibship_index[first[np.isnan(sharing).any(axis=0)]]]),
        warning=True,
    )
    sharing = _repair_sharing(np.nan_to_num(sharing, nan=1), np.bincount(assignment.sibship_index))
    return Sibships(assignment.names, assignment.sibship_index, loci, sharing)


def _join_family_and_member(family: StringArray, member: StringArray) -> StringArray:
    return np.char.add(np.char.add(family, "\t"), member)


def _locate_markers(names: StringArray, study: Study, spec: FamilySpec) -> Features:
    """IBD may be given at markers that are not predictors, if the map has them."""
    index = find_indices(names, study.predictors.names)
    known = study.predictors.select_features(index)
    if index.min() >= 0:
        return known
    markers = Features.from_names(
        names,
        chrom=np.where(index < 0, "", known.chrom),
        pos=np.where(index < 0, np.nan, known.pos),
        cm=np.where(index < 0, np.nan, known.cm),
    )
    return assign_positions(markers, spec.data.predictor_map, "IBD marker", study.processing_log)


def _repair_sharing(sharing: FloatArray, sizes: IntArray) -> FloatArray:
    repaired = []
    pair_offsets = np.cumsum(sizes * (sizes - 1) // 2)
    for size, sibship_sharing in zip(sizes, np.hsplit(sharing, pair_offsets[:-1]), strict=True):
        first, second = np.triu_indices(size, 1)
        matrices = np.full((len(sibship_sharing), size, size), 2.0)
        matrices[:, first, second] = matrices[:, second, first] = sibship_sharing
        repaired.append(make_positive_semidefinite(matrices)[:, first, second])
    return np.hstack(repaired).astype(np.float32)
