"""IBD for a whole study, computed from its genotypes."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from hess.core.arrays import FloatArray, IntArray, StringArray
from hess.core.errors import InputError
from hess.family.ibd.genetic_map import order_loci, prune_loci, split_by_chromosome
from hess.family.ibd.multipoint import (
    MISSING,
    call_genotypes,
    compute_sibship_ibd,
    find_mendelian_errors,
)
from hess.family.pedigree import SibshipAssignment
from hess.family.problem import MendelianErrors, Sibships, list_sibship_members
from hess.readers.ibd import read_frequencies
from hess.readers.matrix import Matrix, find_indices
from hess.spec.family import FamilySpec
from hess.study.matching import read_predictors
from hess.study.naming import match_name_list
from hess.study.processing_log import ProcessingLog, SilentProcessingLog
from hess.study.study import Study

PSEUDO_COUNT = 0.5
MIN_GENOTYPED_PARENTS = 20  # with fewer, frequencies are estimated from all samples
MAX_MENDELIAN_ERROR_FRACTION = 0.02  # per sibship; above it, the parents are flagged


def compute_ibd_sharing(
    study: Study, assignment: SibshipAssignment, spec: FamilySpec, threads: int
) -> tuple[Study, Sibships]:
    """Compute IBD, and replace mean-imputed genotypes by their expectations given relatives."""
    processing_log, settings = study.processing_log, spec.ibd
    index, loci = order_loci(study.predictors, settings.skip_chromosomes, processing_log)
    genotypes = _read_raw_genotypes(study, loci.names, spec)
    observed = genotypes.get_sample_values(study.samples)
    calls = call_genotypes(observed)
    father, mother = (
        call_genotypes(genotypes.get_sample_values(name))
        for name in (assignment.father, assignment.mother)
    )
    groups = list_sibship_members(assignment.sibship_index)
    errors = _check_inheritance(assignment, loci.names, calls, father, mother, spec, processing_log)

    is_retained = prune_loci(loci, study.X[index], settings.max_r2)
    processing_log.add_counted_entry(
        "Left {n} marker{s} out of IBD, too close to or in LD with another",
        loci.names[~is_retained],
    )
    index, loci, observed = (
        index[is_retained],
        loci.select_features(is_retained),
        observed[is_retained],
    )
    calls, father, mother = calls[is_retained], father[is_retained], mother[is_retained]
    frequency = _resolve_allele_frequencies(
        loci.names, calls, np.hstack([father, mother]), spec, processing_log
    )
    dosages = np.empty(calls.shape)

    def compute_pair_sharing(sibship: int) -> FloatArray:
        sibs = groups[sibship]
        first, second = np.triu_indices(len(sibs), 1)
        sharing = np.empty((len(loci), len(first)), np.float32)
        for segment in chromosome_slices:
            matrices, dosages[segment, sibs] = compute_sibship_ibd(
                *(calls[segment, sibs], father[segment, sibship], mother[segment, sibship]),
                *(cm[segment], frequency[segment]),
                error_rate=settings.error_rate,
                max_exact=settings.max_exact,
            )
            sharing[segment] = matrices[:, first, second]
        return sharing

    chromosome_slices, cm = split_by_chromosome(loci), loci.cm
    if len(loci) and not loci.chrom[0]:  # unmapped: one pass, with free recombination
        chromosome_slices, cm = [slice(None)], 1e4 * np.arange(len(loci))
    with ThreadPoolExecutor(threads) as pool:
        sharing = np.hstack(list(pool.map(compute_pair_sharing, range(len(groups)))))
    processing_log.add_entry(f"Computed multipoint IBD at {len(loci):,} markers")
    processing_log.add_counted_entry(
        f"Analysed {{n}} sibship{{s}} of more than {settings.max_exact} in overlapping subsets",
        assignment.names[np.bincount(assignment.sibship_index) > settings.max_exact],
    )
    if (missing := np.isnan(observed)).any():
        X = study.X.copy()
        X[index] = np.where(missing, dosages, observed)
        study = replace(study, X=X)
        processing_log.add_entry(
            f"Replaced {missing.sum():,} imputed genotypes by those expected from relatives"
        )
    return study, Sibships(assignment.names, assignment.sibship_index, loci, sharing, errors)


def _read_raw_genotypes(study: Study, markers: StringArray, spec: FamilySpec) -> Matrix:
    """Read the genotypes of `markers`, including the parents and without imputation."""
    data, processing_log = spec.data, SilentProcessingLog()
    genotypes = read_predictors(data.predictors, None, study.samples, processing_log)
    if not genotypes.has_sample_names:
        raise InputError(f"{genotypes.path} must name its samples, as the pedigree does.")
    if data.exclude_samples is not None:
        is_excluded = match_name_list(
            genotypes.samples, data.exclude_samples, "exclude_samples", processing_log
        )
        genotypes = replace(genotypes, samples=np.where(is_excluded, "\t", genotypes.samples))
    genotypes = genotypes.take_features(find_indices(markers, genotypes.features.names))
    if len(markers):
        low, high = np.nanmin(genotypes.values), np.nanmax(genotypes.values)
        if low < -0.01 or not 1.5 < high < 2.01:
            raise InputError(
                f"{genotypes.path}: IBD needs allele counts from 0 to 2, but these run from "
                f"{low:g} to {high:g}. Recode them, or give IBD yourself as data.ibd."
            )
    return genotypes


def _check_inheritance(
    assignment: SibshipAssignment,
    markers: StringArray,
    calls: IntArray,
    father: IntArray,
    mother: IntArray,
    spec: FamilySpec,
    processing_log: ProcessingLog,
) -> MendelianErrors:
    has_error = np.zeros((len(assignment.names), len(markers)), bool)
    for k, sibs in enumerate(list_sibship_members(assignment.sibship_index)):
        if (np.minimum(father[:, k], mother[:, k]) < MISSING).any():
            has_error[k] = find_mendelian_errors(calls[:, sibs], father[:, k], mother[:, k])
    sibship, marker = np.nonzero(has_error)
    errors = MendelianErrors(assignment.names[sibship], markers[marker])
    descriptions = [
        f"{name} at {snp}" for name, snp in zip(errors.family, errors.marker, strict=True)
    ]
    if descriptions and spec.ibd.error_rate == 0:
        raise InputError(
            f"{spec.data.predictors.path} has {len(descriptions):,} Mendelian error(s), which "
            f"ibd.error_rate: 0 does not allow. The first: family {'; '.join(descriptions[:5])}."
        )
    processing_log.add_counted_entry(
        "Found {n} Mendelian error{s}, by family and marker", descriptions, warning=True
    )
    processing_log.add_counted_entry(
        f"Check the parents of {{n}} sibship{{s}} with Mendelian errors at over "
        f"{MAX_MENDELIAN_ERROR_FRACTION:.0%} of markers",
        assignment.names[
            has_error.sum(axis=1) > max(MAX_MENDELIAN_ERROR_FRACTION * len(markers), 2)
        ],
        warning=True,
    )
    return errors


def _resolve_allele_frequencies(
    markers: StringArray,
    sibs: IntArray,
    parents: IntArray,
    spec: FamilySpec,
    processing_log: ProcessingLog,
) -> FloatArray:
    """Use data.allele_frequencies, else the genotyped parents, else all samples."""

    def estimate_frequency(calls: IntArray) -> FloatArray:
        is_genotyped = calls != MISSING
        return ((calls * is_genotyped).sum(1) + PSEUDO_COUNT) / (
            2 * is_genotyped.sum(1) + 2 * PSEUDO_COUNT
        )

    has_enough_parents = (parents != MISSING).sum(axis=1) >= MIN_GENOTYPED_PARENTS
    frequency = np.where(
        has_enough_parents,
        estimate_frequency(parents),
        estimate_frequency(np.hstack([sibs, parents])),
    )
    if source := spec.data.allele_frequencies:
        names, values = read_frequencies(source)
        provided = np.append(values, np.nan)[find_indices(markers, names)]
        usable = (provided > 0) & (provided < 1)
        if len(markers) and not usable.any():
            raise InputError(f"{source.path} gives a frequency for none of the markers.")
        processing_log.add_counted_entry(
            f"Estimated the frequency of {{n}} marker{{s}} without one in {source.path.name}",
            markers[~usable],
        )
        frequency = np.where(usable, provided, frequency)
    return frequency
