"""What the genotype formats share: how variants and samples are named."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from hess.core.arrays import BoolArray, IntArray, StringArray
from hess.core.errors import InputError
from hess.core.features import Features
from hess.readers.limits import build_name_array
from hess.readers.matrix import Note

VariantSelector = Callable[[Features], BoolArray]  # lets a reader skip most of a large file
UNKNOWN_SEX, MALE, FEMALE = 0, 1, 2
SEX_CODES = {"1": MALE, "m": MALE, "male": MALE, "2": FEMALE, "f": FEMALE, "female": FEMALE}
SPLIT_SITES_NOTE = "Split {n} multi-allelic site{s} into a predictor for each ALT allele"
MAX_ALLELE_LENGTH = 400  # two alleles and a position then fit in a name


def select_all(features: Features) -> BoolArray:
    return np.ones(len(features), dtype=bool)


def abbreviate_allele(allele: str) -> str:
    """Shorten a structural variant's sequence to its start, length and checksum."""
    if len(allele) <= MAX_ALLELE_LENGTH:
        return allele
    return f"{allele[:10]}..{len(allele)}bp.{zlib.crc32(allele.encode()):08x}"


def format_allele_name(site: str, allele: str, n_alleles: int) -> str:
    """The ALT alleles of a multi-allelic site are ID:ALT."""
    return site if n_alleles == 1 or site == "." else f"{site}:{abbreviate_allele(allele)}"


def build_variant_features(
    path: Path,
    names: Sequence[str],
    chrom: Sequence[str],
    pos: ArrayLike,
    counted: Sequence[str],
    other: Sequence[str],
    cm: ArrayLike = 0.0,
) -> Features:
    """A variant without an ID is called chrom:pos:other:counted.

    PLINK writes 0 for an unknown chromosome or position. A negative position, its mark of an
    excluded variant, is kept.
    """
    counted, other = (
        list(map(abbreviate_allele, alleles))
        if max(map(len, alleles), default=0) > MAX_ALLELE_LENGTH
        else alleles
        for alleles in (counted, other)
    )
    positions = np.asarray(pos, dtype=float)
    if "." in names or "" in names:
        names = [
            f"{chrom[j]}:{position:.0f}:{other[j]}:{counted[j]}".rstrip(":")
            if name in (".", "")
            else name
            for j, (name, position) in enumerate(zip(names, positions.tolist(), strict=True))
        ]
    chromosomes = build_name_array(chrom, path)
    chromosomes[chromosomes == "0"] = ""
    return Features.from_names(
        build_name_array(names, path),
        chrom=chromosomes,
        pos=np.where(positions != 0, positions, np.nan),
        cm=cm if np.any(cm) else np.full(len(positions), np.nan),
        counted_allele=build_name_array(counted, path),
        other_allele=build_name_array(other, path),
    )


def build_plink_sample_ids(
    family: StringArray, individual: StringArray
) -> tuple[StringArray, StringArray | None]:
    """The IIDs with FID_IID as alternative IDs; or FID_IID alone where IIDs repeat."""
    qualified_ids = np.char.add(np.char.add(family, "_"), individual)
    if len(set(individual.tolist())) < len(individual):
        return qualified_ids, None
    return individual, qualified_ids


def _extract_iid(qualified: str) -> str:
    """The IID of FID_IID. Where the two are equal, they may hold underscores themselves."""
    half = qualified[: len(qualified) // 2]
    return half if qualified == f"{half}_{half}" else qualified.partition("_")[2] or qualified


def extract_individual_ids(qualified_ids: StringArray) -> StringArray | None:
    """Return the IID of each FID_IID, or None if IIDs repeat."""
    individuals = list(map(_extract_iid, qualified_ids.tolist()))
    return np.array(individuals) if len(set(individuals)) == len(individuals) else None


def detect_individual_ids(samples: StringArray) -> StringArray | None:
    """Return the IIDs if every name is IID_IID or 0_IID, as PLINK exports unrelated samples."""
    individuals = extract_individual_ids(samples)
    is_qualified = individuals is not None and all(
        name in (f"0_{iid}", f"{iid}_{iid}")
        for name, iid in zip(samples.tolist(), individuals.tolist(), strict=True)
    )
    return individuals if is_qualified else None


def parse_sex_codes(cells: Iterable[str]) -> IntArray:
    """Return 1 for male, 2 for female and 0 for any other cell."""
    return np.array([SEX_CODES.get(cell.lower(), UNKNOWN_SEX) for cell in cells], dtype=np.int8)


def build_skipped_note(path: Path, features: Features, selected: BoolArray) -> Note:
    """Build the processing-log entry for the variants that are not `selected`."""
    if not len(features):
        raise InputError(f"{path} holds no variants.")
    message = "Dropped {n} predictor{s} outside data.regions or data.keep_predictors"
    return message, features.names[~selected].tolist()
