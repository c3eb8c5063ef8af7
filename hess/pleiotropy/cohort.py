"""Read one study's files and match their samples."""

from dataclasses import dataclass

import numpy as np

from hess.core.arrays import FloatArray, StringArray
from hess.core.errors import InputError
from hess.core.features import Features
from hess.pleiotropy.outcome import decode_outcome, read_outcome, select_outcome_column
from hess.pleiotropy.studies import Cohort
from hess.readers.formats import read_matrix, read_text_matrix
from hess.readers.matrix import Matrix, find_indices
from hess.readers.variants import VariantSelector
from hess.spec.pleiotropy import StudyFiles
from hess.study.covariates import (
    encode_covariates,
    make_empty_covariates,
    select_independent_covariates,
)
from hess.study.naming import name_features
from hess.study.orientation import align_samples
from hess.study.processing_log import ProcessingLog

MIN_CLASS_SIZE = 2  # so that every training fold has both classes
MAX_ABSOLUTE_VALUE = 1e12


@dataclass(frozen=True)
class StudyMatrices:
    """One study's files, oriented and named, each with its own samples."""

    genotypes: Matrix
    outcome: Matrix  # 1 for a case, 0 for a control
    case: str  # as the file writes it
    covariates: Matrix | None

    @property
    def samples(self) -> StringArray:
        return np.union1d(self.genotypes.samples, self.outcome.samples)


def read_study_matrices(
    files: StudyFiles, select: VariantSelector, processing_log: ProcessingLog
) -> StudyMatrices:
    matrices = [read_matrix(files.predictors, select), read_outcome(files.outcome)]
    matrices += [read_text_matrix(files.covariates)] if files.covariates else []
    genotypes, outcome, *extras = align_samples(matrices, processing_log)
    outcome = select_outcome_column(
        name_features(outcome, files.outcome, "outcome", processing_log)
    )
    outcome, case = decode_outcome(outcome, files.coding)
    genotypes = _drop_shared_columns(
        name_features(genotypes, files.predictors, "predictor", processing_log), outcome
    )
    table = None
    if files.covariates:
        table = _drop_shared_columns(
            name_features(extras[0], files.covariates, "covariate", processing_log), outcome
        )
        genotypes = _drop_shared_columns(genotypes, table)
    return StudyMatrices(genotypes, outcome, case, table)


def match_cohort(
    name: str,
    files: StudyFiles,
    tables: StudyMatrices,
    excluded: StringArray,
    processing_log: ProcessingLog,
) -> tuple[Cohort, Features]:
    """The cohort's X has all of its file's predictors, with NaN where missing."""
    genotypes, outcome, table = tables.genotypes, tables.outcome, tables.covariates
    known = {
        f"genotypes in {genotypes.path.name}": _list_observed_samples(genotypes),
        f"an outcome in {outcome.path.name}": _list_observed_samples(outcome),
    }
    if table:
        known[f"covariates in {table.path.name}"] = table.samples

    samples = tables.samples
    reasons = {"in exclude_samples": np.setdiff1d(samples, excluded)}
    for reason, usable in (reasons | {f"without {k}": v for k, v in known.items()}).items():
        passes = find_indices(samples, usable) >= 0
        processing_log.add_counted_entry(
            f"Dropped {{n}} sample{{s}} of {name} {reason}", samples[~passes]
        )
        samples = samples[passes]
    is_case = outcome.get_sample_values(samples)[0] == 1
    classes = f"{is_case.sum():,} cases ({outcome.features.names[0]} = {tables.case})"
    classes += f" and {(~is_case).sum():,} controls"
    if min(is_case.sum(), (~is_case).sum()) < MIN_CLASS_SIZE:
        raise InputError(
            f"{outcome.path}: study {name} is left with {classes}, but needs at least"
            f" {MIN_CLASS_SIZE} in each class."
        )
    processing_log.add_entry(f"Study {name} has {classes}")

    covariates, all_present = make_empty_covariates(len(samples)), np.ones(len(samples), bool)
    if files.covariates and table:
        encoded = encode_covariates(table, files.covariates, samples, all_present, processing_log)
        covariates = select_independent_covariates(
            covariates, encoded, all_present, processing_log, f" in {name}"
        )
    cohort = Cohort(
        name, samples, _extract_float32_genotypes(genotypes, samples), is_case, covariates
    )
    return cohort, genotypes.features


def _extract_float32_genotypes(genotypes: Matrix, samples: StringArray) -> FloatArray:
    """Return float32 values: the solvers use no more precision, and it halves the memory."""
    X = genotypes.values.take(find_indices(samples, genotypes.samples), axis=1)
    magnitudes = np.fmax(np.fmax.reduce(X, axis=1), -np.fmin.reduce(X, axis=1))
    if (too_large := magnitudes > MAX_ABSOLUTE_VALUE).any():
        raise InputError(
            f"{genotypes.path}: {genotypes.features.names[too_large][0]} has a value of size"
            f" {magnitudes[too_large][0]:g}, and the limit is {MAX_ABSOLUTE_VALUE:g}."
        )
    return X.astype(np.float32, copy=False)


def _list_observed_samples(matrix: Matrix) -> StringArray:
    return matrix.samples[~np.isnan(matrix.values).all(axis=0)]


def _drop_shared_columns(matrix: Matrix, other: Matrix) -> Matrix:
    """Drop the columns of `other` if both come from one file: a column has only one role."""
    if matrix.path != other.path:
        return matrix
    return matrix.take_features(~np.isin(matrix.features.names, other.features.names))
