"""Read a study's files and match their samples."""

from dataclasses import replace

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, StringArray
from hess.core.errors import InputError
from hess.core.features import Features
from hess.readers.formats import (
    get_requested_columns,
    read_matrix,
    read_response_matrix,
    read_text_matrix,
)
from hess.readers.matrix import Matrix, find_indices
from hess.readers.variants import VariantSelector, select_all
from hess.spec.data import Data, Source
from hess.spec.hotspot import HotspotData
from hess.study.chromosome_codes import translate_chromosome_codes
from hess.study.covariates import (
    encode_covariates,
    find_missing_cells,
    make_empty_covariates,
    merge_common_covariates,
)
from hess.study.cross_mapping import attach_cross_mapping
from hess.study.filters import build_variant_selector
from hess.study.genome import assign_positions
from hess.study.kinship import read_kinship_loadings
from hess.study.naming import MAX_LOST_FRACTION, match_name_list, name_features, require_indices
from hess.study.orientation import align_samples, orient_matrices
from hess.study.processing_log import ProcessingLog, SilentProcessingLog
from hess.study.responses import name_conditions, split_conditions, stack_responses
from hess.study.sample_map import apply_sample_map
from hess.study.study import Study

MIN_SAMPLES = 5


def read_predictors(
    source: Source,
    predictor_map: Source | None,
    samples: StringArray,
    processing_log: ProcessingLog,
    select: VariantSelector = select_all,
) -> Matrix:
    """Every sample and predictor of a genotype file, NaN where missing.

    `samples` are expected sample names, used only to detect the sample axis.
    """
    reference = Matrix(
        source.path.with_name("the study"), np.empty((0, 0)), Features.from_names([]), samples
    )
    matrix = orient_matrices(reference, read_matrix(source, select))[1]
    return _annotate_predictors(matrix, source, predictor_map, processing_log)


def read_unanalyzed_genotypes(
    data: Data, predictors: StringArray, analyzed_samples: StringArray
) -> tuple[StringArray, FloatArray]:
    """Return the genotype file's other samples and their `predictors`, NaN where missing."""
    names = {*predictors.tolist(), *(name.rpartition(".")[0] for name in predictors.tolist())}

    def select_named(features: Features) -> BoolArray:
        """A repeated name has the suffix .1, .2, ... in `predictors`, and none in the file."""
        return np.array([name in names for name in features.names.tolist()], bool)

    source = data.predictors
    select = select_all if get_requested_columns(source) else select_named
    matrix = read_predictors(source, None, analyzed_samples, SilentProcessingLog(), select)
    others = np.setdiff1d(matrix.samples, [*analyzed_samples, ""])
    rows = find_indices(predictors, matrix.features.names)
    values = matrix.take_features(rows).get_sample_values(others)
    values[rows < 0] = np.nan
    return others, values


def match_study(data: Data, processing_log: ProcessingLog | None = None) -> Study:
    """The study before any predictor or response is filtered; X still has NaN where missing."""
    processing_log = ProcessingLog() if processing_log is None else processing_log
    genotypes, expression, covariates = _read_study_files(data, processing_log)
    samples, present = _match_samples(genotypes, expression, covariates, data, processing_log)
    responses, Y = stack_responses(expression, samples, processing_log)
    Y[:, ~present] = np.nan
    conditions = list(expression)
    del expression  # frees its memory before the genotypes are copied

    shared = make_empty_covariates(len(samples))
    per_condition = [shared] * len(conditions)
    if isinstance(data.covariates, Source):
        all_samples = np.ones(len(samples), dtype=bool)
        shared = encode_covariates(
            covariates[""], data.covariates, samples, all_samples, processing_log
        )
    elif data.covariates:
        for c, name in enumerate(conditions):
            if name in covariates:
                per_condition[c] = encode_covariates(
                    covariates[name], data.covariates[name], samples, present[c], processing_log
                )
    study = Study(
        samples=samples,
        predictors=genotypes.features,
        X=genotypes.get_sample_values(samples),
        aliases=Features.from_names([]),
        alias_of=np.array([], dtype=np.intp),
        responses=assign_positions(responses, data.response_map, "response", processing_log),
        conditions=np.array(conditions),
        Y=Y,
        covariates=shared,
        condition_covariates=per_condition,
        processing_log=processing_log,
        keeps_redundant=data.keep_redundant,
        sex=genotypes.get_sample_sex(samples),
    )
    if isinstance(data, HotspotData) and data.kinship is not None:
        loadings = read_kinship_loadings(data.kinship, genotypes, samples, processing_log)
        study = replace(study, kinship_loadings=loadings)
    if isinstance(data, HotspotData) and data.cross_mappability is not None:
        study = attach_cross_mapping(study, data.cross_mappability, data.response_map)
    return translate_chromosome_codes(merge_common_covariates(study))


def _annotate_predictors(
    matrix: Matrix, source: Source, predictor_map: Source | None, processing_log: ProcessingLog
) -> Matrix:
    matrix = name_features(matrix, source, "predictor", processing_log)
    return replace(
        matrix,
        features=assign_positions(matrix.features, predictor_map, "predictor", processing_log),
    )


def _index_by_condition(sources: Source | dict[str, Source] | None) -> dict[str, Source]:
    """A single file for all conditions gets the empty key."""
    return {"": sources} if isinstance(sources, Source) else sources or {}


def _select_conditions(conditions: list[str], data: Data) -> list[str]:
    """The conditions to analyse, after checking every name that the spec gives for one."""
    names = np.array(conditions)
    if isinstance(data.covariates, dict):
        require_indices(list(data.covariates), names, "data.covariates: the study", "condition")
    if data.conditions is None:
        return conditions
    return names[
        require_indices(data.conditions, names, "data.conditions: the study", "condition")
    ].tolist()


def _read_study_files(
    data: Data, processing_log: ProcessingLog
) -> tuple[Matrix, dict[str, Matrix], dict[str, Matrix]]:
    """Oriented and named genotypes, and expression and covariates by condition."""
    response_files, covariate_files = (
        _index_by_condition(data.responses),
        _index_by_condition(data.covariates),
    )
    if isinstance(data.responses, dict):
        selected = _select_conditions(list(data.responses), data)
        response_files = {name: response_files[name] for name in selected}
        covariate_files = {k: v for k, v in covariate_files.items() if k in ("", *selected)}
    select = build_variant_selector(data, data.predictors, data.predictor_map)
    genotypes = read_matrix(data.predictors, select_all if data.leading_covariates else select)
    expression = {name: read_response_matrix(source) for name, source in response_files.items()}
    covariates = {name: read_text_matrix(source) for name, source in covariate_files.items()}
    apply_sample_map(data, genotypes, expression, covariates, processing_log)
    genotypes, *other_matrices = align_samples(
        [genotypes, *expression.values(), *covariates.values()], processing_log
    )
    expression = dict(zip(response_files, other_matrices, strict=False))
    if isinstance(data.responses, Source):
        expression = split_conditions(other_matrices[0], data.responses, processing_log)
        expression = {name: expression[name] for name in _select_conditions(list(expression), data)}
    else:
        expression = name_conditions(expression, response_files, processing_log)
    covariates = {
        name: name_features(matrix, covariate_files[name], "covariate", processing_log)
        for name, matrix in zip(covariate_files, other_matrices[len(response_files) :], strict=True)
    }
    genotypes = _annotate_predictors(genotypes, data.predictors, data.predictor_map, processing_log)
    return genotypes, expression, covariates


def _match_samples(
    genotypes: Matrix,
    expression: dict[str, Matrix],
    covariates: dict[str, Matrix],
    data: Data,
    processing_log: ProcessingLog,
) -> tuple[StringArray, BoolArray]:
    """The samples to analyse, and which of them each condition has."""
    all_samples = np.concatenate([matrix.samples for matrix in (genotypes, *expression.values())])
    samples = np.array(sorted(set(all_samples.tolist())))
    if samples.tolist() == sorted(
        positional_names := [f"sample{i + 1}" for i in range(len(samples))]
    ):
        samples = np.array(positional_names)

    def has_values(matrix: Matrix) -> BoolArray:
        return find_indices(samples, matrix.samples[~np.isnan(matrix.values).all(axis=0)]) >= 0

    present = np.array([has_values(matrix) for matrix in expression.values()])
    keep = np.ones(len(samples), dtype=bool)

    def apply_filter(passes: BoolArray, reason: str) -> None:
        processing_log.add_counted_entry(
            f"Dropped {{n}} sample{{s}} {reason}", samples[keep & ~passes]
        )
        keep[~passes] = False

    def warn_of_lost_samples(expected: BoolArray, matrix: Matrix, condition: str = "") -> None:
        lost = samples[keep & expected & (find_indices(samples, matrix.samples) < 0)]
        if len(lost) > max(MAX_LOST_FRACTION * np.count_nonzero(keep & expected), 1):
            unmatched = np.setdiff1d(matrix.samples, samples[expected])[:3]
            examples = f", whose unmatched names include {', '.join(unmatched)}" * bool(
                len(unmatched)
            )
            processing_log.add_entry(
                f"{len(lost):,} of the {np.count_nonzero(keep & expected):,} samples with"
                f" {condition or 'responses'} are not in {matrix.path.name}{examples}. The lost"
                " samples are",
                lost,
                warning=True,
            )

    if data.keep_samples is not None:
        apply_filter(
            match_name_list(samples, data.keep_samples, "keep_samples", processing_log),
            "not in keep_samples",
        )
    if data.exclude_samples is not None:
        excluded = match_name_list(samples, data.exclude_samples, "exclude_samples", processing_log)
        apply_filter(~excluded, "in exclude_samples")
    for name, is_present in zip(expression, present, strict=True):
        warn_of_lost_samples(is_present, genotypes, name if len(expression) > 1 else "")
    apply_filter(has_values(genotypes), f"without genotypes in {genotypes.path.name}")
    apply_filter(present.sum(axis=0) > 0, "without responses")
    for name, matrix in covariates.items():
        usable = matrix.samples
        if data.missing_covariates == "drop":
            usable = usable[~find_missing_cells(matrix.values).any(axis=0)]
        covered = find_indices(samples, usable) >= 0
        if not name:
            warn_of_lost_samples(present.sum(axis=0) > 0, matrix)
            apply_filter(covered, f"without covariates in {matrix.path.name}")
        elif name in expression:
            c = list(expression).index(name)
            warn_of_lost_samples(present[c], matrix, name)
            processing_log.add_counted_entry(
                f"Left {{n}} sample{{s}} out of {name}, without covariates in {matrix.path.name}",
                samples[keep & present[c] & ~covered],
            )
            present[c] &= covered
    apply_filter(present.sum(axis=0) > 0, "without covariates in any condition")
    if keep.sum() < MIN_SAMPLES:
        paths = dict.fromkeys(
            str(m.path) for m in (genotypes, *expression.values(), *covariates.values())
        )
        raise InputError(
            f"Too few samples: {keep.sum()} can be analysed from {', '.join(paths)}, and at least"
            f" {MIN_SAMPLES} are needed."
        )
    return samples[keep], present[:, keep]
