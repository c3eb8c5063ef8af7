"""PLINK's binary filesets: .bed with .bim and .fam, and .pgen with .pvar and .psam."""

import os
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from hess.core.arrays import IntArray, StringArray, split_blocks
from hess.core.errors import InputError
from hess.core.features import Features
from hess.readers import limits
from hess.readers.matrix import ROWS_PER_BLOCK, Matrix
from hess.readers.text.files import get_format_suffix, read_numbered_lines
from hess.readers.variants import (
    SPLIT_SITES_NOTE,
    VariantSelector,
    build_plink_sample_ids,
    build_skipped_note,
    build_variant_features,
    format_allele_name,
    parse_sex_codes,
)

FILESETS = (
    (".pgen", ".pvar", ".psam"),
    (".pgen", ".pvar.zst", ".psam"),
    (".bed", ".bim", ".fam"),
    (".pgen", ".bim", ".fam"),  # --make-bpgen
)
MEMBER_SUFFIXES = sorted({suffix for fileset in FILESETS for suffix in fileset})
FAM_COLUMNS = ["#FID", "IID", "PAT", "MAT", "SEX"]
PLINK_MAGIC = b"\x6c\x1b"
PGEN_MISSING = -9
MEMORY_CHECK_LINES = 2**18


def _get_prefix(path: Path) -> str | None:
    """Return the common prefix of the fileset that `path` may name, as a member or as a prefix."""
    for suffix in MEMBER_SUFFIXES:
        if path.name.endswith(suffix):
            return str(path).removesuffix(suffix)
    return None if path.is_file() else str(path)


def list_plink_files(path: Path) -> list[Path]:
    """Return the possible members of the fileset that `path` names; they may not exist."""
    prefix = _get_prefix(path)
    return [] if prefix is None else [Path(prefix + suffix) for suffix in MEMBER_SUFFIXES]


def find_plink_fileset(path: Path) -> tuple[Path, Path, Path] | None:
    """The genotype, variant and sample files, given any of them or their common prefix."""
    if (prefix := _get_prefix(path)) is None:
        return None
    suffix = str(path).removeprefix(prefix)
    filesets = [
        tuple(Path(prefix + member) for member in suffixes)
        for suffixes in FILESETS
        if suffix in suffixes or not suffix
    ]
    complete = [files for files in filesets if all(map(Path.is_file, files))]
    incomplete = [files for files in filesets if suffix or files[0].is_file()]
    for genotypes, sites, samples in (complete or incomplete)[:1]:
        with genotypes.open("rb") as file:
            if file.read(2) == PLINK_MAGIC or suffix != ".bed":  # or else a phenotype BED
                return genotypes, sites, samples
    return None


def read_sites(path: Path) -> Features:
    """A .bim file, or a .map file, which lacks its two columns of alleles. cM is optional."""
    columns = list(zip(*read_plink_rows(path), strict=True))
    if get_format_suffix(path) == ".map":
        columns += [("",) * len(columns[0])] * 2
    if len(columns) not in (5, 6):
        raise InputError(
            f"{path}: its rows must have a chromosome, an ID, optionally cM, and a position; in a"
            " .bim file two alleles follow."
        )
    chrom, names, *coordinates, counted, other = columns
    try:
        *cm, pos = (np.array(column, dtype=float) for column in coordinates)
    except ValueError as error:
        raise InputError(f"{path}: a position is not a number ({error!s:.80}).") from None
    return build_variant_features(path, names, chrom, pos, counted, other, cm[0] if cm else 0.0)


def read_bed(bed: Path, bim: Path, fam: Path, select: VariantSelector) -> Matrix:
    """Counts the allele in column 5 of the .bim, which PLINK 2 takes from ALT."""
    from bed_reader import open_bed

    samples, other_samples, sex = _read_samples(fam)
    features = read_sites(bim)
    expected_size = 3 + len(features) * -(-len(samples) // 4)
    if (size := bed.stat().st_size) != expected_size:
        raise InputError(
            f"{bed} has {size:,} bytes, but the {len(features):,} variants of {bim.name} and"
            f" {len(samples):,} samples of {fam.name} need {expected_size:,}. It is truncated, or"
            " the files do not belong together."
        )
    selected = select(features)
    note = build_skipped_note(bed, features, selected)
    limits.require_genotype_capacity(bed, int(selected.sum()), len(samples))
    try:
        with open_bed(bed, len(samples), len(features), num_threads=1) as file:
            values = file.read(np.s_[:, selected], dtype="float32", order="F").T
    except ValueError as error:
        raise InputError(f"{bed} is not a PLINK .bed file ({error}).") from None
    return Matrix(
        bed,
        values,
        features.select_features(selected),
        samples,
        alternative_sample_ids=other_samples,
        sex=sex,
        notes=(note,),
    )


def _read_pvar_alleles(sites: Any, path: Path) -> tuple[Features, IntArray, IntArray, IntArray]:
    """Return each ALT allele, the index of its site, its code, and its site's allele count."""
    site_count = sites.get_variant_ct()
    if not site_count:
        raise InputError(f"{path} holds no variants.")
    alt_counts = np.fromiter(map(sites.get_allele_ct, range(site_count)), np.intp) - 1
    site_indices = np.repeat(np.arange(site_count), alt_counts)
    codes = 1 + np.arange(len(site_indices)) - (np.cumsum(alt_counts) - alt_counts)[site_indices]
    allele_counts, indices = 1 + alt_counts[site_indices], site_indices.tolist()
    try:
        names, chrom, alts, refs = (
            list(map(bytes.decode, cells))
            for cells in (
                map(sites.get_variant_id, indices),
                map(sites.get_variant_chrom, indices),
                map(sites.get_allele_code, indices, codes.tolist()),
                map(sites.get_allele_code, indices, repeat(0)),
            )
        )
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text.") from None
    for j in np.flatnonzero(allele_counts > 2).tolist():
        names[j] = format_allele_name(names[j], alts[j], allele_counts[j] - 1)
    pos = np.fromiter(map(sites.get_variant_pos, indices), float)
    features = build_variant_features(path, names, chrom, pos, alts, refs)
    return features, site_indices, codes, allele_counts


def read_pgen(pgen: Path, pvar: Path, psam: Path, select: VariantSelector) -> Matrix:
    """Counts ALT alleles, as dosages where the file has them."""
    from pgenlib import PgenReader, PvarReader

    samples, other_samples, sex = _read_samples(psam)
    pvar.stat()
    try:
        sites = PvarReader(os.fsencode(pvar))
        features, site_indices, codes, allele_counts = _read_pvar_alleles(sites, pvar)
        selected = select(features)
        multiallelic_sites = [
            sites.get_variant_id(site).decode() for site in site_indices[codes == 2]
        ]
        notes = (SPLIT_SITES_NOTE, multiallelic_sites), build_skipped_note(pgen, features, selected)
        limits.require_genotype_capacity(pgen, int(selected.sum()), len(samples))
        values = np.empty((selected.sum(), len(samples)), dtype=np.float32)
        calls = np.empty(len(samples), dtype=np.int8)
        with PgenReader(os.fsencode(pgen), len(samples), pvar=sites) as file:
            for row, index in zip(values, np.flatnonzero(selected), strict=True):
                site = site_indices[index]
                if allele_counts[index] > 2:  # the format has no dosages for these
                    file.read(site, calls, allele_idx=codes[index])
                    row[:] = calls
                else:
                    file.read_dosages(site, row)
    except RuntimeError as error:
        cause = error.args[0].decode() if isinstance(error.args[0], bytes) else error.args[0]
        raise InputError(
            f"{pgen} is damaged, or does not belong with {pvar.name} and {psam.name}:"
            f" {cause.strip()}"
        ) from None
    for block in split_blocks(len(values), ROWS_PER_BLOCK):
        values[block][values[block] == PGEN_MISSING] = np.nan
    return Matrix(
        pgen,
        values,
        features.select_features(selected),
        samples,
        alternative_sample_ids=other_samples,
        sex=sex,
        notes=notes,
    )


def read_plink_rows(path: Path, width: int | None = None) -> list[list[str]]:
    """The fields of a .bim, .fam or .psam file, as many in each row as in the first."""
    rows = []
    for line_number, line in read_numbered_lines(path):
        if line[0] == "#" and not line.startswith(("#FID", "#IID")):
            continue
        rows.append(line.split())
        if len(rows[-1]) != (width := width or len(rows[0])):
            raise InputError(f"{path}, line {line_number}: {len(rows[-1])} fields, not {width}.")
        if len(rows) % MEMORY_CHECK_LINES == 0:
            byte_count = limits.BYTES_PER_CELL * len(rows) * width
            limits.require_capacity(path, byte_count, f"its first {len(rows):,} lines")
    if not rows:
        raise InputError(f"{path} holds no data.")
    return rows


def _read_samples(path: Path) -> tuple[StringArray, StringArray | None, IntArray]:
    rows = read_plink_rows(path)
    header = rows.pop(0) if rows[0][0] in ("#FID", "#IID") else FAM_COLUMNS[: len(rows[0])]
    if not rows:
        raise InputError(f"{path} lists no samples.")
    labels = [label.upper() for label in header]
    sex = parse_sex_codes(row[labels.index("SEX")] if "SEX" in labels else "" for row in rows)
    first = limits.build_name_array([row[0] for row in rows], path)
    if header[0] == "#IID" or len(rows[0]) == 1:
        return first, None, sex
    second = limits.build_name_array([row[1] for row in rows], path)
    return *build_plink_sample_ids(first, second), sex
