"""From the `data` section to studies of the same predictors."""

from dataclasses import replace

import numpy as np

from hess.core.arrays import BoolArray, StringArray
from hess.core.errors import InputError
from hess.core.features import Features
from hess.pleiotropy.alleles import align_alleles, fill_missing_annotation
from hess.pleiotropy.cohort import match_cohort, read_study_matrices
from hess.pleiotropy.studies import Cohort, Studies
from hess.pleiotropy.validation import log_mirrored_frequencies, log_overlapping_samples
from hess.readers.groups import Grouping, read_groups
from hess.readers.matrix import find_indices
from hess.spec.pleiotropy import StudiesData
from hess.study.filters import build_variant_selector, compute_filter_mask
from hess.study.genome import assign_positions
from hess.study.naming import match_name_list
from hess.study.processing_log import ProcessingLog
from hess.study.redundancy import impute_means


def assemble_studies(data: StudiesData) -> Studies:
    """Match samples and predictors, align alleles, filter, group and impute."""
    processing_log = ProcessingLog()
    cohorts, predictors = _intersect_predictors(_read_cohorts(data, processing_log), processing_log)
    predictors = assign_positions(predictors, data.predictor_map, "predictor", processing_log)
    keep = compute_filter_mask(
        np.hstack([cohort.X for cohort in cohorts]), predictors, data, processing_log
    )
    cohorts, predictors = _take_predictors(cohorts, keep), predictors.select_features(keep)

    grouping = _resolve_grouping(data, predictors.names, processing_log)
    keep = grouping.groups != ""
    cohorts, predictors = _take_predictors(cohorts, keep), predictors.select_features(keep)
    log_overlapping_samples(cohorts, processing_log)
    for cohort in cohorts:
        impute_means(cohort.X, predictors, processing_log)
        processing_log.add_counted_entry(
            f"Found {{n}} predictor{{s}} constant in {cohort.name}",
            predictors.names[np.ptp(cohort.X, axis=1) == 0],
        )
    log_mirrored_frequencies(cohorts, predictors, processing_log)
    labels = {role: names[keep] for role, names in grouping.labels.items()}
    return Studies(predictors, grouping.groups[keep], labels, cohorts, processing_log)


def _read_cohorts(
    data: StudiesData, processing_log: ProcessingLog
) -> list[tuple[Cohort, Features]]:
    tables = {
        name: read_study_matrices(
            files,
            build_variant_selector(data, files.predictors, data.predictor_map),
            processing_log,
        )
        for name, files in data.studies.items()
    }
    all_samples = np.concatenate([matrices.samples for matrices in tables.values()])
    excluded = all_samples[
        match_name_list(all_samples, data.exclude_samples or [], "exclude_samples", processing_log)
    ]
    return [
        match_cohort(name, files, tables.pop(name), excluded, processing_log)
        for name, files in data.studies.items()
    ]


def _take_predictors(cohorts: list[Cohort], keep: BoolArray) -> list[Cohort]:
    return cohorts if keep.all() else [replace(cohort, X=cohort.X[keep]) for cohort in cohorts]


def _intersect_predictors(
    loaded: list[tuple[Cohort, Features]], processing_log: ProcessingLog
) -> tuple[list[Cohort], Features]:
    """The predictors that every study has, in the first one's order and counting its alleles."""
    genotyped = [features.names[~np.isnan(cohort.X).all(axis=1)] for cohort, features in loaded]
    names = np.array(
        list(
            dict.fromkeys(
                n for _, cohort_features in loaded for n in cohort_features.names.tolist()
            )
        ),
        str,
    )
    for (cohort, _), available in zip(loaded, genotyped, strict=True):
        present = find_indices(names, available) >= 0
        if not present.any():
            raise InputError(
                f"The studies have no predictor in common: {cohort.name} starts with"
                f" {', '.join(available[:3])}, and the others with {', '.join(names[:3])}."
            )
        processing_log.add_counted_entry(
            f"Dropped {{n}} predictor{{s}} without values in {cohort.name}", names[~present]
        )
        names = names[present]
    cohorts, usable = [], np.ones(len(names), bool)
    for cohort, features in loaded:
        rows = find_indices(names, features.names)
        cohorts.append(replace(cohort, X=cohort.X[rows]))
        cohort_features, X = features.select_features(rows), cohorts[-1].X
        if len(cohorts) == 1:
            predictors, means = cohort_features, np.nanmean(X, axis=1)
        else:
            usable &= align_alleles(
                predictors, means, cohort_features, X, cohort.name, processing_log
            )
            predictors = fill_missing_annotation(predictors, cohort_features)
    if not usable.any():
        raise InputError("No predictor has the same alleles in every study.")
    unnamed = [
        cohort.name
        for cohort, cohort_features in loaded
        if (cohort_features.counted_allele == "").all()
    ]
    if len(loaded) > 1 and unnamed:
        processing_log.add_entry(
            "Assumed that these studies, which name no alleles, count the same ones", unnamed
        )
    return _take_predictors(cohorts, usable), predictors.select_features(usable)


def _resolve_grouping(
    data: StudiesData, predictors: StringArray, processing_log: ProcessingLog
) -> Grouping:
    if data.groups is None:
        return Grouping(predictors, {})
    grouping = read_groups(data.groups, predictors)
    ungrouped = predictors[grouping.groups == ""]
    if len(ungrouped) and (len(ungrouped) == len(predictors) or not data.drop_ungrouped):
        raise InputError(
            f"{data.groups.path} gives no group for {len(ungrouped):,} of the predictors:"
            f" {', '.join(ungrouped[:5])}{', ...' * (len(ungrouped) > 5)}. Add them, or leave them"
            " out with data.drop_ungrouped: true."
        )
    processing_log.add_counted_entry("Dropped {n} predictor{s} without a group", ungrouped)
    return grouping
