"""Drop the samples, predictors and responses that are unusable or would bias the model."""

from dataclasses import replace

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, split_blocks
from hess.core.errors import InputError
from hess.preprocessing.adjustment import adjust_responses, build_shared_basis
from hess.preprocessing.alleles import flag_rare_alleles
from hess.preprocessing.outliers import flag_outlying_samples
from hess.stats.linear import RELATIVE_TOLERANCE, compute_sum_of_squares, project_out
from hess.stats.scan import PREDICTORS_PER_TILE
from hess.study.assemble import clean_study
from hess.study.study import Study
from hess.study.subset import drop_predictors, drop_responses, take_conditions, take_samples

MIN_VARIANCE_FRACTION = 1e-10  # a predictor with no more residual variance is dropped
DEFAULT_MIN_ALLELE_COUNT = 5


def apply_quality_control(
    study: Study, *, drop_outliers: bool | None = None, min_allele_count: int | None = None
) -> tuple[Study, FloatArray]:
    """Return the filtered study and the orthonormal basis of its intercept and shared covariates.

    Drops outlying samples, rare alleles, unusable response columns and predictors that the
    covariates explain, in that order. None selects the default: outliers are dropped, and
    `min_allele_count` is `DEFAULT_MIN_ALLELE_COUNT`.
    """
    if drop_outliers is None or drop_outliers:
        study = drop_outlying_samples(study)
    if min_allele_count is None:
        min_allele_count = DEFAULT_MIN_ALLELE_COUNT
    if min_allele_count:
        study = drop_rare_alleles(study, min_allele_count)
    basis = build_shared_basis(study)
    study = drop_unusable_columns(study, basis)
    return drop_explained_predictors(study, basis), basis


def _drop_flagged_predictors(study: Study, is_dropped: BoolArray, reason: str, hint: str) -> Study:
    if is_dropped.all():
        raise InputError(f"No predictor is left after dropping those {reason}. {hint}")
    return drop_predictors(study, is_dropped, f"Dropped {{n}} predictor{{s}} {reason}")


def drop_rare_alleles(study: Study, min_count: int) -> Study:
    return _drop_flagged_predictors(
        study,
        flag_rare_alleles(study.X, min_count),
        f"with a minor-allele count below {min_count}",
        f"With {len(study.samples)} samples, lower prior.min_allele_count.",
    )


def drop_explained_predictors(study: Study, basis: FloatArray) -> Study:
    explained = np.empty(len(study.X), bool)
    for block in split_blocks(len(study.X), PREDICTORS_PER_TILE):
        X = study.X[block] - study.X[block, :1]
        explained[block] = compute_sum_of_squares(
            project_out(X, basis)
        ) <= MIN_VARIANCE_FRACTION * compute_sum_of_squares(X)
    reason = "with no variation once the covariates are accounted for"
    return _drop_flagged_predictors(study, explained, reason, "Use fewer covariates.")


def drop_outlying_samples(study: Study) -> Study:
    is_outlier = flag_outlying_samples(
        adjust_responses(study, study.Y, build_shared_basis(study))[0]
    )
    if not is_outlier.any():
        return study
    is_dropped = np.asarray((is_outlier | np.isnan(study.Y).all(axis=0)).all(axis=0))
    reason = "with at least twice the typical noise"
    study.processing_log.add_counted_entry(
        f"Left out {{n}} outlying sample{{s}}, {reason}", study.samples[is_dropped], warning=True
    )
    for name, mask in zip(study.conditions, is_outlier & ~is_dropped, strict=True):
        message = f"Left {{n}} outlying sample{{s}} out of {name}, {reason} there"
        study.processing_log.add_counted_entry(message, study.samples[mask], warning=True)
    study = replace(study, Y=np.where(is_outlier, np.nan, study.Y))
    return clean_study(take_samples(study, ~is_dropped)) if is_dropped.any() else study


def drop_unusable_columns(study: Study, basis: FloatArray) -> Study:
    """Set a response to NaN in each condition where it is constant or has too few values."""
    n_conditions, n_samples = study.Y.shape[1:]
    if n_samples - len(basis) < 2:
        raise InputError(f"{n_samples} samples are too few for {len(basis) - 1} covariates.")
    residual_values, df = adjust_responses(study, study.Y, basis)
    missing = np.isnan(study.Y)
    present = ~missing.all(axis=2)
    # Integrating out missing cells needs more residual degrees of freedom than conditions.
    too_few = present & (df < np.where(missing.any(axis=2), n_conditions + 2, 2))
    largest = np.fmax.reduce(np.abs(residual_values, out=residual_values), axis=2)
    is_constant = ~too_few & (
        largest <= 1e-3 * RELATIVE_TOLERANCE * np.fmax.reduce(np.abs(study.Y), axis=2)
    )
    for flagged, reason in (
        (too_few, "too few values for the covariates and conditions"),
        (is_constant, "no variation once the covariates are accounted for"),
    ):
        for name, mask in zip(study.conditions, flagged.T, strict=True):
            message = f"Analysed {{n}} response{{s}} without {name}, for having {reason} there"
            study.processing_log.add_counted_entry(
                message, study.responses.names[mask], warning=mask.all()
            )
    usable = present & ~too_few & ~is_constant
    keep = usable.any(axis=1)
    if not keep.any():
        raise InputError(
            "No response can be analysed: each is constant, or has too few values for the "
            "covariates and conditions."
        )
    if (usable != present).any():
        study = replace(study, Y=np.where(usable[..., None], study.Y, np.nan))
    study = drop_responses(study, ~keep, "Dropped {n} response{s} with no usable condition")
    empty = ~usable.any(axis=0)
    return take_conditions(study, ~empty) if empty.any() else study
