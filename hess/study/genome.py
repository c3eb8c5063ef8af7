"""Chromosome names and positions."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from hess.core.arrays import BoolArray
from hess.core.errors import InputError
from hess.core.features import Features
from hess.readers.chromosomes import PLINK_CODES, normalize_chromosome, normalize_chromosomes
from hess.readers.maps import read_map
from hess.readers.matrix import find_indices
from hess.readers.names import match_names
from hess.spec.data import REGION, Source
from hess.study.naming import MAX_LOST_FRACTION
from hess.study.processing_log import ProcessingLog

MAX_GENE_SPAN_BP = 3e6
ROMAN_NUMERALS = [
    tens + units
    for tens in ("", "X", "XX")
    for units in ("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX")
]


def sort_chromosomes(names: Iterable[str]) -> list[str]:
    """The distinct names as 1, 2, 10, X, Y, MT or I, II, IX, X; the unknown one comes last."""
    distinct = set(map(str, names))
    ranks = [*(ROMAN_NUMERALS[1:] if "II" in distinct else ["X"]), "Y", "XY", "MT"]

    def get_sort_key(name: str) -> tuple[int, list[str]]:
        digits_padded = [part.zfill(12) for part in re.split(r"(\d+)", name)]
        if name in ranks:
            return 1 + ranks.index(name), digits_padded
        return (0 if name[:1].isdecimal() else 100 if name else 101), digits_padded

    return sorted(distinct, key=get_sort_key)


def flag_sex_chromosomes(features: Features, names: tuple[str, ...] = ("X", "Y")) -> BoolArray:
    has_roman_numerals = (features.chrom == "IX").any()  # in yeast, X is the tenth
    return np.isin(features.chrom, () if has_roman_numerals else names)


def assign_positions(
    features: Features, source: Source | None, feature_kind: str, processing_log: ProcessingLog
) -> Features:
    """Add a map's positions, which override those of the data file."""
    if source is not None:
        features = _apply_map(features, source, feature_kind, processing_log)
    return replace(features, chrom=normalize_chromosomes(features.chrom))


def _merge_repeated_entries(entries: Features) -> tuple[Features, BoolArray]:
    """Return one entry for each name, and whether the positions of that name conflict.

    Nearby intervals of one name, such as a gene's transcripts or exons, become their span.
    """
    rows = find_indices(entries.names, entries.names)
    is_last = rows == np.arange(len(rows))
    if is_last.all():
        return entries, ~is_last
    start, stop = entries.pos.copy(), np.fmax(entries.pos, entries.end)
    np.fmin.at(start, rows, entries.pos)
    np.fmax.at(stop, rows, stop.copy())
    is_span = ~np.isnan(entries.end) & (stop - start <= MAX_GENE_SPAN_BP)
    chrom = normalize_chromosomes(entries.chrom)
    has_other_position = (np.abs(entries.pos[rows] - entries.pos) > 0) & ~is_span[rows]
    is_conflicting = np.zeros(len(rows), dtype=bool)
    is_conflicting[rows[(chrom[rows] != chrom) | has_other_position]] = True
    is_span &= np.bincount(rows) > 1
    merged = replace(
        entries, pos=np.where(is_span, start, entries.pos), end=np.where(is_span, stop, entries.end)
    )
    return merged.select_features(is_last), is_conflicting[is_last]


def _apply_map(
    features: Features, source: Source, feature_kind: str, processing_log: ProcessingLog
) -> Features:
    map_features, is_conflicting = _merge_repeated_entries(read_map(source, features.names))
    index = match_names(features.names, map_features.names)
    if index.max() < 0:
        raise InputError(
            f"{source.path} lists none of the {feature_kind}s. It starts with"
            f" {', '.join(map_features.names[:3])}; the {feature_kind}s with"
            f" {', '.join(features.names[:3])}."
        )
    is_listed, mapped = index >= 0, map_features.select_features(index)
    is_mapped, is_unplaced = is_listed & ~is_conflicting[index], ~is_listed & (features.chrom == "")
    for message, selected, warning in (
        (
            "Matched {n} NOUN despite the spelling",
            is_listed & (mapped.names != features.names),
            False,
        ),
        ("Ignored the conflicting positions of {n} NOUN", is_listed & ~is_mapped, True),
        ("Found no position for {n} NOUN", is_unplaced, is_unplaced.mean() > MAX_LOST_FRACTION),
    ):
        processing_log.add_counted_entry(
            f"{message.replace('NOUN', feature_kind + '{s}')} in {source.path.name}",
            features.names[selected],
            warning=bool(warning),
        )
    coordinates = {
        field_name: np.where(
            is_mapped & ~np.isnan(map_values := getattr(mapped, field_name)),
            map_values,
            getattr(features, field_name),
        )
        for field_name in ("pos", "end", "cm")
    }
    return replace(
        features,
        chrom=np.where(is_mapped, mapped.chrom, features.chrom),
        symbol=np.where(is_listed & (mapped.symbol != ""), mapped.symbol, features.symbol),
        **coordinates,
    )


def is_in_regions(features: Features, regions: list[str], *, any_code: bool = False) -> BoolArray:
    """With `any_code`, X also selects PLINK's 23, which may turn out to be an autosome."""
    inside, chromosomes = np.zeros(len(features), dtype=bool), normalize_chromosomes(features.chrom)
    for region in regions:
        chrom, start, end = parse_region(region)
        names = [chrom]
        if any_code:
            name = PLINK_CODES.get(chrom, chrom)
            names += [name, *(code for code in PLINK_CODES if PLINK_CODES[code] == name)]
        elif chrom in PLINK_CODES and not np.isin(chromosomes, list(PLINK_CODES)).any():
            names.append(PLINK_CODES[chrom])
        in_interval = (features.pos >= start) & (features.pos <= end) if end < np.inf else True
        inside |= np.isin(chromosomes, names) & in_interval
    return inside


def parse_region(region: str) -> tuple[str, float, float]:
    chrom, start, end = REGION.findall(region)[0]
    bounds = float(start.replace(",", "") or 0), float(end.replace(",", "") or "inf")
    return normalize_chromosome(chrom), *bounds


def check_chromosomes(
    predictors: Features, responses: Features, processing_log: ProcessingLog
) -> None:
    predictor_chroms, response_chroms = (
        sort_chromosomes(set(f.chrom.tolist()) - {""}) for f in (predictors, responses)
    )
    if predictor_chroms and response_chroms and not set(predictor_chroms) & set(response_chroms):
        processing_log.add_entry(
            f"No response is on a predictor's chromosome, so no link can be cis: predictors are on"
            f" {', '.join(predictor_chroms[:5])} and responses on {', '.join(response_chroms[:5])}",
            warning=True,
        )
