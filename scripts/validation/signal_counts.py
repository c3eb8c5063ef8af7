"""Count what is true and false in the signal tables of a study with planted effects.

Counts are keyed by a group, such as the link `cis` or `trans`, and a name. They add over studies.
"""

from collections import Counter

import numpy as np
import polars as pl

from hess.core.arrays import BoolArray, IntArray, StringArray
from hess.summaries.signals.tables import MAX_ACTIVE_LFSR
from scripts.validation import scans
from scripts.validation.planted import MIN_TRUE_R2, PlantedStudy

Counts = Counter[tuple[str, str]]
LINKS = ("cis", "trans")
CIS_METHODS = ("default", "permutations, Benjamini-Hochberg", "permutations, q-values")
IDENTICAL_R2 = 1 - 1e-6


def _find_indices(names: StringArray, column: pl.Series) -> IntArray:
    indices = column.replace_strict(names.tolist(), range(len(names)), return_dtype=pl.Int64)
    return indices.to_numpy().astype(int)


def _find_pairs(
    planted: PlantedStudy, table: pl.DataFrame, predictor_column: str
) -> tuple[IntArray, IntArray]:
    return (
        _find_indices(planted.study.responses.names, table["response"]),
        _find_indices(planted.study.predictors.names, table[predictor_column]),
    )


def _name_counts(group: str, **values: int | np.integer) -> Counts:
    return Counter({(group, name): int(value) for name, value in values.items()})


def count_signals(planted: PlantedStudy, signals: pl.DataFrame, window: float) -> Counts:
    called, counts = signals.filter("called"), Counts()
    matches = planted.match_pairs(*_find_pairs(planted, called, "lead_predictor"))
    is_cis = planted.flag_cis_effects(window)
    for link, is_planted in zip(LINKS, (is_cis, ~is_cis), strict=True):
        is_false = ~matches[(called["link"] == link).to_numpy()].any(axis=1)
        counts += _name_counts(
            link,
            called=len(is_false),
            false=is_false.sum(),
            studies_with_false=int(is_false.any()),
            planted=is_planted.sum(),
            found=matches[:, is_planted].any(axis=0).sum(),
        )
    return counts


def count_credible_sets(planted: PlantedStudy, signals: pl.DataFrame) -> Counts:
    """A set covers if it holds a causal variant of its response, or a copy of one."""
    members = (
        signals.filter("called", pl.col("credible_set").is_not_null())
        .with_columns(pl.col("credible_set").str.split(","))
        .explode("credible_set")
    )
    r2 = planted.correlate_pairs(*_find_pairs(planted, members, "credible_set")) ** 2
    is_true = planted.match_pairs(*_find_pairs(planted, members, "lead_predictor")).any(axis=1)
    sets = (
        members.with_columns(covers=(r2 > IDENTICAL_R2).any(axis=1), is_true=is_true)
        .group_by("response", "signal", "link", "is_true")
        .agg(pl.len(), pl.col("covers").any())
    )
    counts = Counts()
    for link in LINKS:
        rows, true_rows = sets.filter(link=link), sets.filter("is_true", link=link)
        counts += _name_counts(
            link,
            sets=len(rows),
            members=int(rows["len"].sum()),
            covering=len(rows.filter("covers")),
            true_sets=len(true_rows),
            true_covering=len(true_rows.filter("covers")),
        )
    return counts


def count_active_conditions(planted: PlantedStudy, effects: pl.DataFrame) -> Counts:
    """An effect is wrong if its signal is false, or it is truly zero or of the other sign."""
    active = effects.filter(pl.col("lfsr") <= MAX_ACTIVE_LFSR)
    if not len(planted.response):
        return _name_counts("conditions", active=len(active), wrong=len(active))
    correlations = planted.correlate_pairs(*_find_pairs(planted, active, "lead_predictor"))
    nearest = abs(correlations).argmax(axis=1)
    correlation = correlations[np.arange(len(active)), nearest]
    truth = planted.effects[nearest, _find_indices(planted.study.conditions, active["condition"])]
    is_right = (correlation**2 >= MIN_TRUE_R2) & (
        correlation * truth * active["effect"].to_numpy() > 0
    )
    return _name_counts("conditions", active=len(active), wrong=(~is_right).sum())


def count_scan_findings(planted: PlantedStudy, responses: pl.DataFrame, window: float) -> Counts:
    """Count the cis responses of each of CIS_METHODS, and the trans effects that a scan finds."""
    study, is_cis = planted.study, planted.flag_cis_effects(window)
    is_true = np.isin(np.arange(len(study.responses)), planted.response[is_cis])
    p_values = scans.compute_cis_p_values(study, window)
    calls: list[BoolArray] = [
        np.isin(study.responses.names, responses.filter("cis_called")["response"].to_list()),
        *(scans.call_cis_responses(p_values, estimate_nulls) for estimate_nulls in (False, True)),
    ]
    matches = planted.match_pairs(*scans.call_trans_pairs(study, window))
    counts = _name_counts("trans", found_by_scan=matches[:, ~is_cis].any(axis=0).sum())
    counts += _name_counts("cis", responses=is_true.sum())
    for method, is_called in zip(CIS_METHODS, calls, strict=True):
        counts += _name_counts(
            method, true=is_called[is_true].sum(), false=is_called[~is_true].sum()
        )
    return counts
