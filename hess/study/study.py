"""Matched genotypes, expression and covariates, in the input's units."""

from dataclasses import dataclass

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, IntArray, StringArray
from hess.core.features import Features
from hess.core.records import OptionalName, stored_as
from hess.study.mixups import MixUps
from hess.study.processing_log import ProcessingLog


@stored_as(names="names", values="values")
@dataclass(frozen=True)
class Covariates:
    """Numeric columns without the intercept; text levels are already indicators."""

    names: StringArray
    values: FloatArray  # (covariates, samples), complete


@stored_as(genes="genes", pairs="pairs")
@dataclass(frozen=True)
class CrossMapping:
    genes: Features
    pairs: IntArray  # (pairs, 2): indices into `genes`; a pair holds in both directions


@stored_as(
    samples="samples",
    predictors="predictors",
    X="X",
    aliases="aliases",
    alias_of="alias_of",
    responses="responses",
    conditions="conditions",
    Y="Y",
    covariates="covariates",
    condition_covariates="condition_covariates",
    processing_log="ledger",
    keeps_redundant="keeps_redundant",
    sex=OptionalName("sex"),
    kinship_loadings=OptionalName("kinship_loadings"),
    mixups=OptionalName("mixups"),
    cross_mapping=OptionalName("cross_mapping"),
)
@dataclass(frozen=True)
class Study:
    """Samples are on the last axis of every array, sorted by name where the files name them."""

    samples: StringArray
    predictors: Features
    X: FloatArray  # (predictors, samples), complete
    aliases: Features  # predictors that repeat an analysed one
    alias_of: IntArray  # for each alias, its index in `predictors`
    responses: Features
    conditions: StringArray
    Y: FloatArray  # (responses, conditions, samples); NaN where missing or absent
    covariates: Covariates  # shared by all conditions
    condition_covariates: list[Covariates]  # each condition's own
    processing_log: ProcessingLog
    keeps_redundant: bool = False  # predictors that repeat another stay in `predictors`
    sex: IntArray | None = None  # 1 male, 2 female, 0 unknown; None if the genotypes give none
    kinship_loadings: FloatArray | None = None  # (rank, samples): `data.kinship` in low rank
    mixups: list[MixUps] | None = None  # of each condition as it was read; None if not searched
    cross_mapping: CrossMapping | None = None  # `data.cross_mappability`


def find_present_samples(Y: FloatArray) -> BoolArray:
    """(conditions, samples): whether any response has a value."""
    return np.asarray(~np.isnan(Y).all(axis=0))
