"""Apply `data.sample_map`: correct mix-ups, and turn specimen IDs into donor IDs."""

import numpy as np

from hess.core.arrays import StringArray
from hess.core.errors import InputError
from hess.readers.matrix import Matrix, find_indices
from hess.readers.names import count_matches, match_samples
from hess.readers.sample_map import SampleMap, read_sample_map
from hess.spec.data import Data
from hess.study.id_columns import list_id_variants
from hess.study.naming import require_indices
from hess.study.processing_log import ProcessingLog


def apply_sample_map(
    data: Data,
    genotypes: Matrix,
    responses: dict[str, Matrix],
    covariates: dict[str, Matrix],
    processing_log: ProcessingLog,
) -> None:
    """Replace the matrices, which are by condition or under the empty key, with renamed ones.

    A covariate file of one condition describes specimens, so it follows the expression. One that
    conditions share describes donors, so only its IDs that have no genotypes are renamed.
    """
    if data.sample_map is None:
        return
    options = genotypes.list_orientations()
    genotyped = np.concatenate([v.samples for option in options for v in list_id_variants(option)])
    sample_map = read_sample_map(data.sample_map, genotyped)
    named_conditions = sorted(set(sample_map.conditions.tolist()) - {""})
    if named_conditions and isinstance(data.responses, dict):
        location = f"{sample_map.path}: the study"
        require_indices(named_conditions, np.array(list(data.responses)), location, "condition")
    elif named_conditions and getattr(data.responses, "columns_are", None) == "conditions":
        raise InputError(
            f"{sample_map.path} names conditions, so data.responses needs a file for each."
        )
    is_used = np.zeros(len(sample_map.samples), dtype=bool)
    for condition, matrix in responses.items():
        rows = np.flatnonzero(np.isin(sample_map.conditions, (condition, "")) | (not condition))
        responses[condition], used = _rename_samples(
            matrix, sample_map, rows, genotyped, processing_log
        )
        is_used[used] = True
    if not is_used.any() and data.conditions is None:
        raise InputError(
            f"{sample_map.path} lists none of the samples of data.responses. It starts with"
            f" {', '.join(sample_map.samples[:3])}. Name its columns in the run spec: {{path: ...,"
            " columns: {sample: NAME, donor: NAME}}."
        )
    processing_log.add_counted_entry(
        f"Found no expression for {{n}} sample{{s}} of {sample_map.path.name}",
        sample_map.samples[~is_used],
    )
    paths = [matrix.path for matrix in covariates.values()]
    for condition, matrix in covariates.items():
        applies = np.isin(sample_map.conditions, (condition, "")) | (not condition)
        if not condition or paths.count(matrix.path) > 1:
            applies &= match_samples(sample_map.samples, genotyped) < 0
        rows = np.flatnonzero(applies)
        covariates[condition] = _rename_samples(
            matrix, sample_map, rows, genotyped, processing_log
        )[0]


def _rename_samples(
    matrix: Matrix,
    sample_map: SampleMap,
    rows: np.ndarray,
    genotyped: StringArray,
    processing_log: ProcessingLog,
) -> tuple[Matrix, np.ndarray]:
    """Apply `rows` of the map. Return the renamed matrix and the rows that matched a sample."""
    samples, donors = sample_map.samples[rows], sample_map.donors[rows]
    known_names = np.union1d(samples, genotyped)
    oriented = max(
        matrix.list_orientations(),
        key=lambda option: count_matches(match_samples(option.samples, known_names)),
    )
    columns = match_samples(samples, oriented.samples)
    is_found = columns >= 0
    if not is_found.any():
        return matrix, rows[is_found]
    new_names: dict[int, str] = {}
    for column, donor in zip(columns[is_found].tolist(), donors[is_found].tolist(), strict=True):
        if new_names.setdefault(column, donor) != donor:
            raise InputError(
                f"{sample_map.path} maps {oriented.samples[column]} to both {new_names[column]} and"
                f" {donor}. Give each sample one donor, or add a column named condition."
            )
    # Donors take this file's spelling where it has them, so that a repeated donor is noticed.
    names = np.array([new_names.get(j, name) for j, name in enumerate(oriented.samples.tolist())])
    own_columns = match_samples(names, oriented.samples)
    names = np.where(own_columns >= 0, oriented.samples[own_columns], names)
    is_renamed = names != oriented.samples
    # Of several samples of one donor, prefer the one that already had its name, then the first.
    order = np.argsort(is_renamed, kind="stable")[::-1]
    is_repeat = is_renamed & (order[find_indices(names, names[order])] != np.arange(len(names)))
    is_unassigned = is_renamed & (names == "")
    location = f"of {matrix.path.name}"
    for message, selected, warning in (
        (f"Renamed {{n}} sample{{s}} {location}", is_renamed & ~is_repeat & ~is_unassigned, False),
        (f"Dropped {{n}} sample{{s}} {location} without a donor", is_unassigned, False),
        (
            f"Dropped {{n}} sample{{s}} {location} repeating a donor",
            is_repeat & ~is_unassigned,
            True,
        ),
    ):
        processing_log.add_counted_entry(
            f"{message} in {sample_map.path.name}", oriented.samples[selected], warning=warning
        )
    kept = ~(is_repeat | is_unassigned)
    renamed = Matrix(
        matrix.path,
        oriented.values if kept.all() else oriented.values[:, kept],
        oriented.features,
        names[kept],
        corner_label=oriented.corner_label,
        label_columns=dict.fromkeys(oriented.label_columns, names[:0]),
        notes=oriented.notes,
    )
    return renamed, rows[is_found]
