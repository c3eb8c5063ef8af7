"""Tell PLINK's numbers for X, Y and MT from the autosomes of species that have so many."""

from dataclasses import replace

import numpy as np

from hess.core.arrays import FloatArray
from hess.core.features import Features
from hess.readers.chromosomes import PLINK_CODES
from hess.readers.variants import FEMALE, MALE
from hess.study.study import Study

HUMAN_AUTOSOME_COUNT = 22
OTHER_AUTOSOME_COUNTS = (19, 26, 29, 31, 38)  # mouse, sheep, cattle, horse and dog
MAX_AUTOSOME_23_BP = 100e6  # the human X has 156 Mb; chromosome 23 of livestock and fish under 80
MIN_SAMPLES_PER_SEX = 5
MAX_MALE_HETEROZYGOSITY_RATIO = 0.2  # to that of females; pseudoautosomal variants are few


def _list_chromosomes(features: Features) -> tuple[set[str], set[int]]:
    """Return the chromosome names, and those that are numbers."""
    names = set(features.chrom.tolist())
    return names, {int(name) for name in names if name.isdecimal() and len(name) < 5}


def _may_use_human_codes(features: Features) -> bool:
    names, numbers = _list_chromosomes(features)
    return not ({"X", "23"} <= names or "Z" in names or max(numbers, default=0) > 26)


def _compute_extent(features: Features, chrom: str) -> float:
    coordinates = features.cm if np.isnan(features.pos).all() else features.pos
    return float(np.fmax.reduce(coordinates[features.chrom == chrom], initial=0))


def list_sex_chromosome_codes(features: Features) -> list[str]:
    """Return 23 to 26, unless they resemble further autosomes: a run as long as chromosome 22."""
    numbers = _list_chromosomes(features)[1]
    if not _may_use_human_codes(features):
        return []
    run = [str(number) for number in range(HUMAN_AUTOSOME_COUNT, max(numbers, default=0) + 1)]
    if len(run) > 2:
        sizes = np.array(
            [(_compute_extent(features, name), np.sum(features.chrom == name)) for name in run]
        )
        if np.all((sizes < 2 * sizes[0]) & (sizes > sizes[0] / 2)):
            return []
    return list(PLINK_CODES)


def _has_hemizygous_males(study: Study, X: FloatArray) -> bool:
    if study.sex is None:
        return False
    by_sex = [(np.abs(X - 1) < 0.2)[:, study.sex == sex] for sex in (MALE, FEMALE)]
    if min(part.shape[1] for part in by_sex) < MIN_SAMPLES_PER_SEX:
        return False
    return bool(by_sex[0].mean() < MAX_MALE_HETEROZYGOSITY_RATIO * by_sex[1].mean())


def _infer_codes(features: Features, other: Features, study: Study) -> dict[str, str]:
    """Return the name of each numeric code in `features`, given the study's `other` features."""
    (names, numbers), (other_names, other_numbers) = map(_list_chromosomes, (features, other))
    if not numbers:
        return {}
    if "X" in other_names and "X" not in names:
        for count in OTHER_AUTOSOME_COUNTS:
            codes = dict(
                zip(map(str, range(count + 1, count + 5)), PLINK_CODES.values(), strict=True)
            )
            # Beyond 19, a human genome has 22 where a mouse has no code.
            if other_numbers == set(range(1, count + 1)) and str(count + 1) in names:
                return codes if count > HUMAN_AUTOSOME_COUNT or max(numbers) <= count + 2 else {}
    if names.isdisjoint(PLINK_CODES) or not all(map(_may_use_human_codes, (features, other))):
        return {}
    is_named_elsewhere = other_names.isdisjoint(PLINK_CODES) and other_names & {"X", "Y", "MT"}
    if is_named_elsewhere or any(
        np.any(part.pos[part.chrom == "23"] > MAX_AUTOSOME_23_BP) for part in (features, other)
    ):
        return PLINK_CODES
    rows = np.flatnonzero(study.predictors.chrom == "23")
    is_x = len(rows) and _has_hemizygous_males(study, study.X[rows[:: 1 + len(rows) // 2000]])
    return PLINK_CODES if is_x else {}


def translate_chromosome_codes(study: Study) -> Study:
    """Name the sex chromosomes and MT where the files show that numbers stand for them."""
    translated = []
    for features, other, kind in (
        (study.predictors, study.responses, "predictors"),
        (study.responses, study.predictors, "responses"),
    ):
        chrom, changes = features.chrom, []
        for code, name in _infer_codes(features, other, study).items():
            if (is_coded := features.chrom == code).any():
                chrom = np.where(is_coded, name, chrom)
                changes.append(f"{code} as {name}")
        if changes:
            study.processing_log.add_entry(f"Read the chromosome codes of the {kind}", changes)
        translated.append(replace(features, chrom=chrom))
    return replace(study, predictors=translated[0], responses=translated[1])
