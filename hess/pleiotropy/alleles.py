"""Make every study count the same allele of each predictor."""

from dataclasses import replace

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, StringArray
from hess.core.features import Features
from hess.study.processing_log import ProcessingLog

UNKNOWN = ("", "0", ".")
COMPLEMENT = {"A": "T", "T": "A", "C": "G", "G": "C"}
MIN_FREQUENCY_OFFSET = 0.1  # from 0.5, for an allele frequency to identify the strand

Alleles = tuple[StringArray, StringArray]  # counted, other


def _normalize_alleles(features: Features) -> Alleles:
    counted, other = (
        np.where(np.isin(alleles, UNKNOWN), "", np.char.upper(alleles))
        for alleles in (features.counted_allele, features.other_allele)
    )
    return counted, other


def _complement_alleles(alleles: StringArray) -> StringArray:
    return np.array([COMPLEMENT.get(allele, allele) for allele in alleles.tolist()])


def _match_alleles(first: Alleles, second: Alleles) -> BoolArray:
    """Compare allele pairs; an unknown allele matches any but the pair's other allele."""
    (a, b), (c, d) = first, second
    same = ((a == c) | (a == "") | (c == "")) & ((b == d) | (b == "") | (d == ""))
    return same & ((a != d) | (a == "")) & ((b != c) | (b == ""))


def align_alleles(
    reference: Features,
    reference_means: FloatArray,
    features: Features,
    X: FloatArray,
    study: str,
    processing_log: ProcessingLog,
) -> BoolArray:
    """Recode X in place to count the reference's alleles, and say which predictors are usable."""
    expected, observed, names = (
        _normalize_alleles(reference),
        _normalize_alleles(features),
        features.names,
    )
    complemented = (_complement_alleles(observed[0]), _complement_alleles(observed[1]))
    same, swapped = _match_alleles(expected, observed), _match_alleles(expected, observed[::-1])
    strand_swapped = _match_alleles(expected, complemented[::-1])
    other_strand = ~same & ~swapped & (_match_alleles(expected, complemented) | strand_swapped)
    usable = same | swapped | other_strand
    recode = ~same & (swapped | (strand_swapped & ~_match_alleles(expected, complemented)))
    processing_log.add_counted_entry(
        f"Dropped {{n}} predictor{{s}} with other alleles in {study}", names[~usable], warning=True
    )
    processing_log.add_counted_entry(
        f"Found {{n}} predictor{{s}} on the other strand in {study}", names[other_strand]
    )
    if other_strand.any():  # then the strand of A/T and C/G variants is ambiguous
        palindromic = usable & (observed[0] != observed[1]) & (complemented[0] == observed[1])
        frequency_offsets = np.array([reference_means, np.nanmean(X, axis=1)]) / 2 - 0.5
        ambiguous = palindromic & (np.abs(frequency_offsets).min(axis=0) < MIN_FREQUENCY_OFFSET)
        recode[palindromic] = (frequency_offsets.prod(axis=0) < 0)[palindromic]
        usable &= ~ambiguous
        processing_log.add_counted_entry(
            f"Aligned {{n}} A/T or C/G predictor{{s}} in {study} by allele frequency",
            names[palindromic & usable],
        )
        processing_log.add_counted_entry(
            f"Dropped {{n}} A/T or C/G predictor{{s}} whose strand in {study} is unclear",
            names[ambiguous],
            warning=True,
        )
    recode &= usable
    X[recode] = 2 - X[recode]
    processing_log.add_counted_entry(
        f"Counted the other allele of {{n}} predictor{{s}} in {study}", names[recode]
    )
    return usable


def fill_missing_annotation(reference: Features, features: Features) -> Features:
    """Take positions and alleles from a later study where the earlier ones gave none."""
    has_position, has_alleles = reference.chrom != "", reference.counted_allele != ""
    known = {
        "chrom": has_position,
        "pos": has_position,
        "counted_allele": has_alleles,
        "other_allele": has_alleles,
    }
    return replace(
        reference,
        **{
            key: np.where(is_known, getattr(reference, key), getattr(features, key))
            for key, is_known in known.items()
        },
    )
