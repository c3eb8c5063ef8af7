"""Compare runs, such as a joint fit with single-tissue fits, or two priors."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
import polars as pl

from hess.core.arrays import IntArray, StringArray
from hess.core.errors import InputError
from hess.core.features import Features
from hess.mcmc.convergence import RELEVANT_MPPI
from hess.store.run import Run, require_model
from hess.study.study import Study
from hess.summaries.associations import AssociationResults
from hess.summaries.fdr import Calls, make_calls, make_calls_by_class
from hess.summaries.hotspot_rule import is_hotspot
from hess.summaries.labels import SEPARATOR, build_feature_table, build_predictor_index
from hess.summaries.loci import load_loci
from hess.summaries.options import SummaryOptions

INTERSECTION = "iST-HESS"
MIN_LISTED_MPPI = 0.01


@dataclass(frozen=True)
class Comparison:
    runs: pl.DataFrame  # a row per run, and one for the intersection
    hotspots: pl.DataFrame  # a row per predictor, with columns for each run
    pairs: pl.DataFrame  # a row per pair, with columns for each run
    predictors: Features  # the rows of `hotspots`


def compare_runs(
    runs: Sequence[Run], labels: Sequence[str] = (), options: SummaryOptions | None = None
) -> Comparison:
    """Runs are matched by name and compared with run 0. Single-condition runs of different
    conditions also give iST-HESS: each pair's smallest MPPI among them."""
    options = options or SummaryOptions()
    labels = _resolve_labels(runs, labels)
    for run in runs:
        require_model(run, "compare", "hess", "family")
    results = dict(zip(labels, (load_loci(run, options).associations for run in runs), strict=True))
    _require_overlap(results)
    predictors = _merge_predictors([associations.study for associations in results.values()])
    study_indices = {
        label: _find_study_indices(result.study, predictors.names)
        for label, result in results.items()
    }
    run_pairs = {
        label: _build_run_pairs(result, study_indices[label]) for label, result in results.items()
    }
    pairs = pl.concat([table.filter("is_listed") for table in run_pairs.values()])
    pairs = pairs.select("response", "row", "link", "aliases")
    pairs = pairs.unique(["response", "row"], keep="first", maintain_order=True)
    row = pairs["row"].to_numpy()

    hotspots = build_feature_table(predictors, "predictor").select("predictor", "chrom", "pos")
    overview = []
    for label, result in results.items():
        values = pairs.join(run_pairs[label], ["response", "row"], "left", maintain_order="left")
        analysed = pl.Series(study_indices[label][row] >= 0)
        analysed &= pairs["response"].is_in(result.labels.responses["response"].implode())
        pairs = pairs.with_columns(
            pl.when(analysed).then(values["mppi"].fill_null(0)).alias(f"mppi_{label}"),
            values["called"].fill_null(False).alias(f"called_{label}"),
        )
        index = pl.Series(study_indices[label]).replace(-1, None)
        hotspots = hotspots.with_columns(
            pl.Series(f"{name}_{label}", getattr(result, name)).gather(index)
            for name in ("n_responses", "expected_responses", "is_hotspot")
        )
        conditions, converged = (
            result.study.conditions.tolist(),
            result.samples.convergence.converged,
        )
        overview.append(
            _build_overview_row(
                label, conditions, converged, result.calls, int(result.is_hotspot.sum())
            )
        )

    single_condition_labels = [
        label for label, result in results.items() if len(result.study.conditions) == 1
    ]
    sources = {
        _identify_condition(runs[labels.index(label)], results[label].study)
        for label in single_condition_labels
    }
    if 1 < len(single_condition_labels) == len(sources):
        mppi = pairs.select(
            pl.min_horizontal(pairs[f"mppi_{label}"] for label in single_condition_labels)
        )
        min_mppi = mppi.to_series().fill_null(0).to_numpy()
        is_cis = pairs["link"].eq_missing("cis").to_numpy()
        if all(results[label].calls.class_thresholds for label in single_condition_labels):
            calls = make_calls_by_class(min_mppi, is_cis, options.bfdr, options.threshold)
        else:
            calls = make_calls(min_mppi, options.bfdr, options.threshold)
        trans = calls.called & ~is_cis
        flagged = is_hotspot(np.bincount(row[trans], minlength=len(predictors)))
        pairs = pairs.with_columns(
            pl.Series(f"mppi_{INTERSECTION}", min_mppi),
            pl.Series(f"called_{INTERSECTION}", calls.called),
        )
        hotspots = hotspots.with_columns(
            pl.Series(f"{name}_{INTERSECTION}", values)
            for name, values in (
                ("n_responses", np.bincount(row[calls.called], minlength=len(predictors))),
                ("expected_responses", np.bincount(row, min_mppi, len(predictors))),
                ("is_hotspot", flagged),
            )
        )
        conditions = [str(results[label].study.conditions[0]) for label in single_condition_labels]
        converged = all(
            results[label].samples.convergence.converged for label in single_condition_labels
        )
        overview.append(
            _build_overview_row(INTERSECTION, conditions, converged, calls, int(flagged.sum()))
        )

    table = pl.DataFrame(
        [result | _compare_with_first(pairs, labels[0], str(result["run"])) for result in overview]
    )
    aliases = pl.DataFrame(
        {
            label: result.labels.predictors["aliases"].gather(
                pl.Series(study_indices[label]).replace(-1, None)
            )
            for label, result in results.items()
        }
    )
    hotspots = hotspots.with_columns(aliases.select(aliases=pl.coalesce(pl.all())))
    pairs = pairs.select(
        "response",
        hotspots["predictor"].gather(row),
        pl.exclude("response", "row", "link", "aliases"),
        "link",
        "aliases",
    )
    max_mppi = pairs.select(pl.max_horizontal(pl.col("^mppi_.*$"))).to_series()
    pairs = pairs[np.argsort(-max_mppi.to_numpy(), kind="stable")]
    return Comparison(table, hotspots, pairs, predictors)


def _resolve_labels(runs: Sequence[Run], requested_labels: Sequence[str]) -> list[str]:
    if len(runs) < 2:
        raise InputError("`hess compare` needs at least two runs.")
    if requested_labels:
        if (
            len(set(requested_labels)) != len(runs)
            or len(requested_labels) != len(runs)
            or INTERSECTION in requested_labels
        ):
            raise InputError(f"Give a different --label for each of the {len(runs)} runs, or none.")
        return list(requested_labels)
    return derive_run_labels(runs)


def derive_run_labels(runs: Sequence[Run]) -> list[str]:
    """Return, per run, a path component that is unique among `runs`, or else the full path."""
    paths = [run.path.resolve() for run in runs]
    if len(set(paths)) < len(paths):
        raise InputError("The same run is given twice.")
    for part in (-2, -1, -3):
        names = [path.parts[part] if len(path.parts) >= -part else "" for path in paths]
        if len(set(names)) == len(names):
            return names
    return [str(path) for path in paths]


def _require_overlap(results: dict[str, AssociationResults]) -> None:
    (first, first_study), *others = (
        (label, associations.study) for label, associations in results.items()
    )
    for label, other_study in others:
        for noun, shared, attribute in (
            (
                "predictor",
                _find_study_indices(other_study, first_study.predictors.names) >= 0,
                "predictors",
            ),
            (
                "response",
                np.isin(first_study.responses.names, other_study.responses.names),
                "responses",
            ),
        ):
            if not shared.any():
                first_example, other_example = (
                    getattr(study, attribute).names[0] for study in (first_study, other_study)
                )
                raise InputError(
                    f"{first} and {label} have no {noun} in common: "
                    f"{first} starts with {first_example}, and {label} with {other_example}."
                )


def _merge_predictors(studies: list[Study]) -> Features:
    columns = {
        field.name: np.concatenate([getattr(study.predictors, field.name) for study in studies])
        for field in fields(Features)
    }
    first = np.unique(columns["names"], return_index=True)[1]
    return Features(**columns).select_features(np.sort(first))


def _find_study_indices(study: Study, names: StringArray) -> IntArray:
    index = build_predictor_index(study, names.tolist())
    return np.array([index.get(name, -1) for name in names.tolist()])


def _build_run_pairs(associations: AssociationResults, study_indices: IntArray) -> pl.DataFrame:
    """A run's pairs by `row` of the common predictors, of which several may be its aliases."""
    called = associations.calls.called
    kept = np.flatnonzero(associations.mppi > 0)
    is_listed = called | (associations.mppi >= MIN_LISTED_MPPI)
    study_index = associations.predictor[kept].astype(np.int64)
    table = associations.build_pair_table(
        kept, called=called[kept], is_listed=is_listed[kept], study_index=study_index
    )
    rows = pl.DataFrame({"study_index": study_indices}).with_row_index("row")
    return table.join(rows, "study_index", maintain_order="left")


def _identify_condition(run: Run, study: Study) -> tuple[str, ...]:
    """Return the identity of a run's condition: its name and its response files' checksums."""
    checksums = json.loads(run.attrs["checksums"])
    files = [digest for key, digest in checksums.items() if key.startswith("data.responses")]
    return str(study.conditions[0]), *files


def _build_overview_row(
    label: str, conditions: list[str], converged: bool, calls: Calls, n_hotspots: int
) -> dict[str, object]:
    return {
        "run": label,
        "conditions": SEPARATOR.join(conditions),
        "converged": bool(converged),
        "threshold": calls.threshold,
        "n_associations": int(calls.called.sum()),
        "n_hotspots": n_hotspots,
    }


def _compare_with_first(pairs: pl.DataFrame, first: str, label: str) -> dict[str, object]:
    first_mppi, other_mppi = pairs[f"mppi_{first}"], pairs[f"mppi_{label}"]
    differences = (
        (first_mppi - other_mppi)
        .filter((first_mppi > RELEVANT_MPPI) | (other_mppi > RELEVANT_MPPI))
        .drop_nulls()
    )
    return {
        "shared_with_first": int((pairs[f"called_{first}"] & pairs[f"called_{label}"]).sum()),
        "rms_difference": float(np.sqrt(np.mean(differences.to_numpy() ** 2)))
        if len(differences)
        else 0.0,
    }
