"""BGEN, as expected counts of every allele but the first."""

import logging
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from hess.core.arrays import FloatArray, IntArray, StringArray
from hess.core.errors import InputError
from hess.readers.limits import RowBuffer, build_name_array
from hess.readers.matrix import Matrix, make_empty_names
from hess.readers.plink import read_plink_rows
from hess.readers.ploidy import PloidyTally, compute_expected_counts
from hess.readers.variants import (
    SPLIT_SITES_NOTE,
    VariantSelector,
    build_plink_sample_ids,
    build_skipped_note,
    build_variant_features,
    detect_individual_ids,
    format_allele_name,
    parse_sex_codes,
)


def get_sample_file(path: Path) -> Path:
    return path.with_suffix(".sample")


def read_bgen(path: Path, select: VariantSelector) -> Matrix:
    from bgen import BgenReader

    path.stat()
    # bgen logs to the root logger, which would then gain a handler and repeat all our messages.
    logging.root.addHandler(handler := logging.NullHandler())
    try:
        with closing(BgenReader(path, delay_parsing=True)) as file:
            return _parse_bgen(file, path, select)
    except (ValueError, IndexError, RuntimeError, OverflowError, MemoryError) as error:
        raise InputError(f"{path} is truncated, damaged or not a BGEN file ({error}).") from None
    finally:
        logging.root.removeHandler(handler)


def _parse_bgen(file: Any, path: Path, select: VariantSelector) -> Matrix:
    variants, alleles, labels, multiallelic_sites = list(file), [], [], []
    if len(variants) != file.header.nvariants:
        raise ValueError(f"{len(variants):,} of {file.header.nvariants:,} variants can be read")
    for variant in variants:
        name = next((name for name in (variant.rsid, variant.varid) if name not in ("", ".")), ".")
        ref, *alts = variant.alleles
        for allele, alt in enumerate(alts, 1):
            alleles.append((variant, allele))
            label = format_allele_name(name, alt, len(alts))
            labels.append((label, variant.chrom, variant.pos, alt, ref))
        if len(alts) > 1:
            multiallelic_sites.append(name)
    if not labels:
        raise InputError(f"{path} holds no variants.")
    features = build_variant_features(path, *zip(*labels, strict=True))
    selected, sample_count = select(features), file.header.nsamples
    samples, other_samples, sex = _read_samples(file, path)
    buffer = RowBuffer(path, sample_count, np.float32, int(selected.sum()))
    tally = PloidyTally(sample_count)
    del variants
    for index in np.flatnonzero(selected).tolist():
        variant, allele = alleles[index]
        alleles[index] = (None, 0)  # a variant keeps its decompressed genotypes
        buffer.append_row()[:] = _count_alleles(variant, allele, tally)
    return Matrix(
        path,
        buffer.finish_matrix(),
        features.select_features(selected),
        samples,
        alternative_sample_ids=other_samples,
        sex=np.where(sex > 0, sex, tally.infer_sex()),
        notes=(
            (SPLIT_SITES_NOTE, multiallelic_sites),
            build_skipped_note(path, features, selected),
        ),
    )


def _count_alleles(variant: Any, allele: int, tally: PloidyTally) -> FloatArray:
    ploidy, allele_count = variant.ploidy, len(variant.alleles)
    if allele_count == 2 and (ploidy == 2).all() and not variant.is_phased:
        return variant.alt_dosage
    if ploidy.max() > 2:
        raise ValueError(f"{variant.rsid} has samples of ploidy {ploidy.max()}; at most 2 is read")
    tally.add_variant(variant.chrom, ploidy == 1, ploidy == 2)
    probabilities = variant.probabilities
    if not variant.is_phased:
        return compute_expected_counts(probabilities, allele, allele_count)
    haplotypes = probabilities[:, allele::allele_count]
    return np.where(ploidy == 1, 2 * haplotypes[:, 0], haplotypes.sum(axis=1))


def _read_samples(file: Any, path: Path) -> tuple[StringArray, StringArray | None, IntArray]:
    """The .sample file beside the BGEN file names the samples, or else the BGEN file itself."""
    sample_file, sample_count = get_sample_file(path), file.header.nsamples
    if not sample_file.is_file():
        unknown_sex = np.zeros(sample_count, dtype=np.int8)
        if not file.header.has_sample_ids:
            return make_empty_names(sample_count), None, unknown_sex
        samples = build_name_array(file.samples, path)
        return samples, detect_individual_ids(samples), unknown_sex
    header, *rows = read_plink_rows(sample_file)
    if len(rows) - 1 != sample_count:  # the second line gives the columns' types
        raise InputError(
            f"{sample_file} lists {len(rows) - 1:,} samples, but {path.name} has {sample_count:,}."
            " The files do not belong together."
        )
    columns = dict(zip(map(str.lower, header), zip(*rows[1:], strict=True), strict=True))
    first = build_name_array(columns[header[0].lower()], sample_file)
    sex = parse_sex_codes(columns.get("sex", [""] * sample_count))
    if "id_2" not in columns:
        return first, None, sex
    return *build_plink_sample_ids(first, build_name_array(columns["id_2"], sample_file)), sex
