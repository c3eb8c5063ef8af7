"""From cells of text to independent numeric covariates."""

import re
from collections import Counter
from dataclasses import replace
from unicodedata import normalize

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, StringArray
from hess.core.errors import InputError
from hess.readers.matrix import Matrix
from hess.readers.text.cells import is_missing, is_number
from hess.readers.text.numbers import NumberReader
from hess.readers.text.placeholders import detect_missing_code
from hess.spec.data import Source
from hess.study.genome import flag_sex_chromosomes
from hess.study.naming import require_indices
from hess.study.processing_log import ProcessingLog
from hess.study.study import Covariates, Study, find_present_samples

COLLINEARITY_TOLERANCE = 1e-6  # residual norm of a unit-norm covariate given the earlier ones
BATCH_NAME_PATTERN = re.compile(
    r"(batch|plate|lane|chip|cage|site|cent(re|er)|cohort)[\W_]?(id|no|number)?$"
)


def make_empty_covariates(n_samples: int) -> Covariates:
    return Covariates(np.array([], dtype=str), np.empty((0, n_samples)))


def concatenate_covariates(*parts: Covariates) -> Covariates:
    return Covariates(
        np.concatenate([part.names for part in parts]), np.vstack([part.values for part in parts])
    )


def take_covariates(covariates: Covariates, selector: BoolArray) -> Covariates:
    return Covariates(covariates.names[selector], covariates.values[selector])


def find_missing_cells(cells: StringArray) -> BoolArray:
    return np.vectorize(is_missing, otypes=[bool])(cells)


def encode_covariates(
    matrix: Matrix,
    source: Source,
    samples: StringArray,
    used: BoolArray,
    processing_log: ProcessingLog,
) -> Covariates:
    """Numbers stay, with the mean where missing. Text becomes an indicator for each level but the
    first, and missing text is a level of its own. Samples that are not `used` get 0."""
    categorical = source.categorical or []
    if categorical:
        require_indices(categorical, matrix.features.names, str(matrix.path), "covariate")
    reader = NumberReader(matrix.path, "")
    names, rows = [], []
    table = matrix.get_sample_values(samples[used])
    for name, cells, missing in zip(
        matrix.features.names.tolist(), table, find_missing_cells(table), strict=True
    ):
        observed = cells[~missing].tolist()
        numeric = name not in categorical and 2 * sum(map(is_number, observed)) > len(observed)
        if numeric and _is_batch_number(name, observed):
            processing_log.add_entry(f"Took the numbers of covariate {name} as labels")
            numeric = False
        if numeric:
            values = _parse_numeric_cells(reader, name, cells, samples[used])
            if (code := detect_missing_code(values, genotypes=False)) is not None:
                values[values == code] = np.nan
            missing = np.isnan(values)
            names.append(name)
            rows.append(np.where(missing, np.nanmean(values), values))
            action = "Used the mean of"
        else:
            levels = _resolve_levels(matrix, name, cells, missing)
            for level in sorted(set(levels.tolist()), key=_normalize_level)[1:]:
                names.append(f"{name}={level}")
                rows.append(levels == level)
            if len(set(levels)) == 1:
                processing_log.add_entry(f"Dropped the constant covariate {name}")
            action = "Added a level to"
        processing_log.add_counted_entry(
            f"{action} covariate {name} for {{n}} sample{{s}} without a value",
            samples[used][missing],
        )
    reader.check_decimal_mark()
    encoded = np.zeros((len(rows), len(samples)))
    encoded[:, used] = np.reshape(rows, (len(rows), used.sum()))
    return Covariates(np.array(names, dtype=str), encoded)


def _is_batch_number(name: str, cells: list[str]) -> bool:
    """Whether a numeric covariate is a batch identifier, and so categorical."""
    all_integers = all(cell.isdecimal() for cell in cells)
    return (
        bool(BATCH_NAME_PATTERN.search(name.lower()))
        and all_integers
        and 2 < len(set(cells)) <= len(cells) / 2
    )


def _normalize_level(cell: str) -> str:
    return normalize("NFKC", cell).casefold().rstrip(".")


def _parse_numeric_cells(
    reader: NumberReader, name: str, cells: StringArray, samples: StringArray
) -> FloatArray:
    try:
        pairs = zip(cells.tolist(), samples.tolist(), strict=True)
        return np.array(
            [reader.parse_cell(cell, f"{name} of sample {sample}") for cell, sample in pairs]
        )
    except InputError as error:
        raise InputError(f"{error} If they are labels, add `categorical: [{name}]`.") from None


def _resolve_levels(
    matrix: Matrix, name: str, cells: StringArray, missing: BoolArray
) -> StringArray:
    """Levels that differ only in case are one level, under its commonest spelling."""
    spelling = {
        _normalize_level(cell): cell for cell, _ in Counter(cells.tolist()).most_common()[::-1]
    }
    levels = np.where(missing, "NA", [spelling[_normalize_level(cell)] for cell in cells.tolist()])
    counts = Counter(levels.tolist())
    if len(counts) > max(0.8 * len(levels), 2):
        raise InputError(
            f"{matrix.path}: covariate {name} is text with {len(counts)} different values in"
            f" {len(levels)} samples ({', '.join(levels[:3])}, ...), which would fit"
            " every response. Make it a number, or choose others: {path: ..., columns: [...]}."
        )
    return levels


def merge_common_covariates(study: Study) -> Study:
    """Move covariates that are equal in all conditions to `study.covariates`.

    Adjustment for shared covariates is exact; for per-condition covariates it is not.
    """
    present = find_present_samples(study.Y)
    per_condition = study.condition_covariates
    names, rows = [], []
    for name in per_condition[0].names:
        if all(name in part.names for part in per_condition):
            values = np.array([part.values[part.names == name][0] for part in per_condition])
            merged = values[present.argmax(axis=0), np.arange(values.shape[1])]
            if np.all((values == merged) | ~present):
                names.append(name)
                rows.append(merged)
    if not names:
        return study
    return replace(
        study,
        covariates=concatenate_covariates(
            study.covariates, Covariates(np.array(names), np.array(rows))
        ),
        condition_covariates=[
            take_covariates(part, ~np.isin(part.names, names)) for part in per_condition
        ],
    )


def drop_collinear(study: Study) -> Study:
    """Drop and log each covariate in the span of the intercept and the earlier covariates."""
    all_samples = np.ones(len(study.samples), dtype=bool)
    shared = select_independent_covariates(
        make_empty_covariates(len(all_samples)), study.covariates, all_samples, study.processing_log
    )
    per_condition = [
        select_independent_covariates(
            shared, part, present, study.processing_log, f" in {condition}"
        )
        for condition, part, present in zip(
            study.conditions,
            study.condition_covariates,
            find_present_samples(study.Y),
            strict=True,
        )
    ]
    return replace(study, covariates=shared, condition_covariates=per_condition)


def select_independent_covariates(
    existing: Covariates,
    candidates: Covariates,
    used: BoolArray,
    processing_log: ProcessingLog,
    message_suffix: str = "",
) -> Covariates:
    if not len(candidates.names) or not used.any():
        return candidates
    combined = concatenate_covariates(existing, candidates)
    raw = combined.values[:, used]
    centred = raw - raw.mean(axis=1, keepdims=True)
    norms = np.linalg.norm(centred, axis=1)
    constant = norms <= 1e-12 * np.linalg.norm(raw, axis=1)
    normalized = centred / np.where(constant, np.inf, norms)[:, None]
    keep = np.zeros(len(normalized), dtype=bool)
    basis = np.empty((0, used.sum()))
    for j, row in enumerate(normalized):
        residual = row - (basis @ row) @ basis
        residual -= (basis @ residual) @ basis  # twice, to stay orthogonal
        keep[j] = np.linalg.norm(residual) > COLLINEARITY_TOLERANCE
        if keep[j]:
            basis = np.vstack([basis, residual / np.linalg.norm(residual)])
        elif j < len(existing.names):
            continue
        elif constant[j]:
            processing_log.add_entry(
                f"Dropped the constant covariate {combined.names[j]}{message_suffix}"
            )
        else:
            weights = np.linalg.lstsq(normalized[keep].T, row)[0]
            processing_log.add_entry(
                f"Dropped the covariate {combined.names[j]}{message_suffix}, which is collinear"
                " with",
                combined.names[keep][np.abs(weights) > 1e-4],
                warning=True,
            )
    return take_covariates(candidates, keep[len(existing.names) :])


def has_sex_covariate(study: Study) -> bool:
    """Whether every condition has one, going by the covariates' names."""
    return all(
        re.search("sex|gender|male", " ".join([*study.covariates.names, *own.names]).lower())
        for own in study.condition_covariates
    )


def check_sex(study: Study) -> None:
    if flag_sex_chromosomes(study.predictors, ("X",)).any() and not has_sex_covariate(study):
        study.processing_log.add_entry(
            "Chromosome X is analysed without a covariate named sex, and sex was not obtained from"
            " the genotypes. If both sexes are present, differences between them will look like"
            " hotspots on X",
            warning=True,
        )
