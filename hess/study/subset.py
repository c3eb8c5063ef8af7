"""Subsets of a study. `selector` is a mask or distinct indices; the processing log is shared."""

from dataclasses import replace

import numpy as np

from hess.core.arrays import BoolArray, IntArray
from hess.study.study import Covariates, Study


def take_samples(study: Study, selector: IntArray | BoolArray) -> Study:
    """Fewer samples can leave predictors, responses or covariates constant: see `clean_study`."""
    index, loadings = np.arange(len(study.samples))[selector], study.kinship_loadings

    def subset_covariates(covariates: Covariates) -> Covariates:
        return Covariates(covariates.names, covariates.values.take(index, axis=-1))

    return replace(
        study,
        samples=study.samples[index],
        X=study.X.take(index, axis=-1),
        Y=study.Y.take(index, axis=-1),
        sex=None if study.sex is None else study.sex[index],
        kinship_loadings=None if loadings is None else loadings.take(index, axis=-1),
        covariates=subset_covariates(study.covariates),
        condition_covariates=[subset_covariates(part) for part in study.condition_covariates],
    )


def take_predictors(study: Study, selector: IntArray | BoolArray) -> Study:
    """Aliases stay or go with their predictor."""
    index = np.arange(len(study.predictors))[selector]
    new_index = np.full(len(study.predictors), -1)
    new_index[index] = np.arange(len(index))
    alias_of = new_index[study.alias_of]
    return replace(
        study,
        predictors=study.predictors.select_features(index),
        X=study.X[index],
        aliases=study.aliases.select_features(alias_of >= 0),
        alias_of=alias_of[alias_of >= 0],
    )


def take_responses(study: Study, selector: IntArray | BoolArray) -> Study:
    return replace(study, responses=study.responses.select_features(selector), Y=study.Y[selector])


def take_conditions(study: Study, selector: IntArray | BoolArray) -> Study:
    index = np.arange(len(study.conditions))[selector]
    return replace(
        study,
        conditions=study.conditions[index],
        Y=study.Y.take(index, axis=1),
        condition_covariates=[study.condition_covariates[c] for c in index],
    )


def drop_samples(study: Study, dropped: BoolArray, message: str) -> Study:
    """Drop, and record why; `message` is a template for `ProcessingLog.add_counted_entry`."""
    study.processing_log.add_counted_entry(message, study.samples[dropped])
    return take_samples(study, ~dropped) if dropped.any() else study


def drop_predictors(study: Study, dropped: BoolArray, message: str) -> Study:
    study.processing_log.add_counted_entry(message, study.predictors.names[dropped])
    return take_predictors(study, ~dropped) if dropped.any() else study


def drop_responses(study: Study, dropped: BoolArray, message: str) -> Study:
    study.processing_log.add_counted_entry(message, study.responses.names[dropped])
    return take_responses(study, ~dropped) if dropped.any() else study
