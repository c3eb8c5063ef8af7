"""Arrange expression files as responses x conditions x samples, and choose among the responses."""

import re
from dataclasses import replace

import numpy as np

from hess.core.arrays import FloatArray, StringArray
from hess.core.errors import InputError
from hess.core.features import Features
from hess.readers.formats import get_requested_columns
from hess.readers.matrix import Matrix, find_indices
from hess.readers.names import respell_names
from hess.spec.data import Data, Source
from hess.study.naming import match_name_list, name_features
from hess.study.processing_log import ProcessingLog
from hess.study.redundancy import is_constant
from hess.study.study import Study
from hess.study.subset import drop_responses, take_conditions

MIN_EXTRA_OBSERVATIONS = 3  # a column needs this many more values than there are covariates
MIN_SHARED_FRACTION = 0.75  # of a condition's responses; tissues express different genes
ANNOTATION_PATTERN = re.compile(
    r"(?i)sex|gender|age([\W_]*(in[\W_]*)?(years?|yrs?|months?|weeks?|wks?|days?))?|batch|pgm"
    r"|__(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"  # HTSeq's totals
)


def get_file_stem(source: Source) -> str:
    return source.path.with_name(source.path.name.removesuffix(".gz")).stem


def split_conditions(
    matrix: Matrix, source: Source, processing_log: ProcessingLog
) -> dict[str, Matrix]:
    """The conditions of a study's only response file."""
    counts = matrix.condition_counts
    if counts is not None and source.columns_are == "responses":
        counts = None
    if counts is not None:
        for note in matrix.notes:
            processing_log.add_counted_entry(*note)
        starts = np.cumsum(counts) - counts
        names = np.array([f"response{k + 1}" for k in range(len(counts))])
        return {
            f"condition{c + 1}": replace(
                matrix,
                values=matrix.values[starts[counts > c] + c],
                features=Features.from_names(names[counts > c]),
            )
            for c in range(counts.max())
        }
    if source.columns_are != "conditions":
        return {get_file_stem(source): _name_responses(matrix, source, processing_log)}
    matrix = _name_responses(matrix, source, processing_log, "condition")
    response = Features.from_names([get_file_stem(source)])
    return {
        condition: replace(matrix, values=matrix.values[[c]], features=response)
        for c, condition in enumerate(matrix.features.names.tolist())
    }


def name_conditions(
    matrices: dict[str, Matrix], sources: dict[str, Source], processing_log: ProcessingLog
) -> dict[str, Matrix]:
    """The conditions of a study with a file for each."""
    first = next(iter(matrices.values()))
    for condition, matrix in matrices.items():
        counts, names = matrix.condition_counts, matrix.features.names
        if sources[condition].columns_are == "conditions" or (
            counts is not None and len(counts) > 1 and counts.max() > 1
        ):
            raise InputError(
                f"{matrix.path} holds several conditions, so give it as data.responses itself."
            )
        match_by_order = len(set(names.tolist())) < len(names) or "" in names
        for other in matrices.values() if match_by_order else ():
            if not np.array_equal(names, other.features.names):
                raise InputError(
                    f"{matrix.path} has repeated or missing response names, and does not list the"
                    f" same responses as {other.path}, so they cannot be matched. Name each once."
                )
    if len(matrices) > 1 and "" in first.features.names:
        processing_log.add_entry(
            "Matched responses across conditions by their order, since they have no names"
        )
    named = {
        condition: _name_responses(matrix, sources[condition], processing_log)
        for condition, matrix in matrices.items()
    }
    return _unify_spellings(named, processing_log)


def _name_responses(
    matrix: Matrix, source: Source, processing_log: ProcessingLog, feature_kind: str = "response"
) -> Matrix:
    """Name the features, and leave out sample annotations unless `columns` asks for them."""
    matrix = name_features(matrix, source, feature_kind, processing_log)
    names = matrix.features.names.tolist()
    is_annotation = np.array([bool(ANNOTATION_PATTERN.fullmatch(name)) for name in names])
    if get_requested_columns(source) or is_annotation.all() or not is_annotation.any():
        return matrix
    processing_log.add_counted_entry(
        f"Took {{n}} variable{{s}} of {matrix.path.name} for annotation of the samples, not"
        " responses; data.covariates adjusts for such variables",
        matrix.features.names[is_annotation],
    )
    return matrix.take_features(~is_annotation)


def _unify_spellings(
    matrices: dict[str, Matrix], processing_log: ProcessingLog
) -> dict[str, Matrix]:
    """Give each response the name that it has in the first condition that lists it."""
    unified, known_names = {}, np.array([], dtype=str)
    for condition, matrix in matrices.items():
        typed_names = matrix.features.names
        names = respell_names(typed_names, known_names)
        processing_log.add_counted_entry(
            f"Matched {{n}} response{{s}} of {matrix.path.name} despite the spelling",
            typed_names[names != typed_names],
        )
        new_names = names[find_indices(names, known_names) < 0]
        shared_count = len(names) - len(new_names)
        if 0 < shared_count < MIN_SHARED_FRACTION * min(len(names), len(known_names)):
            absent = known_names[find_indices(known_names, names) < 0]
            processing_log.add_entry(
                f"Only {shared_count:,} of the {len(names):,} responses of {matrix.path.name} are"
                " in an earlier condition, whose unmatched names include"
                f" {', '.join(absent[:3])}. Its own are",
                new_names,
                warning=True,
            )
        known_names = np.concatenate([known_names, new_names])
        unified[condition] = replace(matrix, features=replace(matrix.features, names=names))
    return unified


def stack_responses(
    matrices: dict[str, Matrix], samples: StringArray, processing_log: ProcessingLog
) -> tuple[Features, FloatArray]:
    """Responses come in the order in which they first appear."""
    parts = [matrix.features for matrix in matrices.values()]
    all_features = Features.concatenate(parts)
    responses = all_features.select_features(
        np.sort(np.unique(all_features.names, return_index=True)[1])
    )
    if len(parts) > 1 and len(responses) == len(all_features):
        starts = "; ".join(f"{m.path} has {m.features.names[0]}" for m in matrices.values())
        raise InputError(f"The conditions have no response name in common: {starts}.")
    Y = np.full((len(responses), len(parts), len(samples)), np.nan)
    for c, (condition, matrix) in enumerate(matrices.items()):
        Y[find_indices(matrix.features.names, responses.names), c] = matrix.get_sample_values(
            samples
        )
        processing_log.add_counted_entry(
            f"Analysed {{n}} response{{s}} without {condition}, which lacks them",
            responses.names[find_indices(responses.names, matrix.features.names) < 0],
        )
    return responses, Y


def drop_unusable_responses(study: Study) -> Study:
    """A response that is constant or barely observed in a condition is absent from it."""
    observed = (~np.isnan(study.Y)).sum(axis=-1)
    condition_covariate_counts = np.array([len(part.names) for part in study.condition_covariates])
    too_few_values = (
        observed < len(study.covariates.names) + condition_covariate_counts + MIN_EXTRA_OBSERVATIONS
    )
    unusable = too_few_values | is_constant(study.Y)
    if not unusable.any():
        return study
    if unusable.all():
        raise InputError("Every response is constant, or has too few values for its covariates.")
    dropped = unusable.all(axis=1)
    for c, condition in enumerate(study.conditions):
        study.processing_log.add_counted_entry(
            f"Analysed {{n}} response{{s}} without {condition}, for being constant or having too"
            " few values there",
            study.responses.names[unusable[:, c] & ~dropped & (observed[:, c] > 0)],
        )
    study = replace(study, Y=np.where(unusable[..., None], np.nan, study.Y))
    study = drop_responses(
        study, dropped, "Dropped {n} response{s} with constant or too few values"
    )
    empty = unusable.all(axis=0)
    study.processing_log.add_counted_entry(
        "Dropped {n} condition{s} without a usable response", study.conditions[empty], warning=True
    )
    return take_conditions(study, ~empty) if empty.any() else study


def select_responses(study: Study, data: Data) -> Study:
    if data.keep_responses is not None:
        selected = match_name_list(
            study.responses.names, data.keep_responses, "keep_responses", study.processing_log
        )
        study = drop_responses(
            study, ~selected, "Dropped {n} response{s} not in data.keep_responses"
        )
    study = drop_unusable_responses(study)
    if data.most_variable:
        variance = np.ma.masked_invalid(study.Y).var(axis=-1, ddof=1).mean(axis=1).filled(0)
        rank = np.argsort(np.argsort(-variance, kind="stable"))
        message = f"Dropped {{n}} response{{s}} outside the {data.most_variable:,} most variable"
        study = drop_responses(study, rank >= data.most_variable, message)
    return study


def log_missing_cells(study: Study) -> None:
    missing = np.isnan(study.Y)
    for c, condition in enumerate(study.conditions):
        absent = missing[:, c].all(axis=0)
        study.processing_log.add_counted_entry(
            f"Kept {{n}} sample{{s}} without data in {condition}", study.samples[absent]
        )
        missing_counts = np.where(
            missing[:, c].all(axis=1), 0, missing[:, c][:, ~absent].sum(axis=1)
        )
        study.processing_log.add_counted_entry(
            f"Found {missing_counts.sum():,} missing value{'s' * int(missing_counts.sum() != 1)} in"
            f" {condition}, in {{n}} response{{s}}",
            study.responses.names[missing_counts > 0],
        )
