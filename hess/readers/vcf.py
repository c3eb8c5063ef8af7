"""VCF and BCF, as counts of ALT alleles."""

from collections.abc import Iterator
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np

from hess.core.errors import InputError
from hess.core.features import Features
from hess.readers import limits
from hess.readers._vcf_scan import may_have_haploid_calls
from hess.readers.matrix import Matrix
from hess.readers.text.files import open_decompressed
from hess.readers.variants import (
    SPLIT_SITES_NOTE,
    VariantSelector,
    build_skipped_note,
    build_variant_features,
    detect_individual_ids,
    format_allele_name,
)
from hess.readers.vcf_fields import DOSAGE_FIELDS, AlleleCounter

RECORDS_PER_BATCH = 256  # records to select from at a time
BGZF_FIELD = b"BC\x02\x00"
BGZF_EOF_MARKER = b"\x1b\x00\x03" + bytes(9)  # of the empty block that closes a complete file
VCF_MAGIC, BCF_MAGIC = b"##fileformat=VCF", b"BCF\x02"


def is_vcf(path: Path) -> bool:
    with open_decompressed(path) as stream:
        return stream.read(len(VCF_MAGIC)).startswith((VCF_MAGIC, BCF_MAGIC))


def read_vcf(path: Path, field: str | None, select: VariantSelector) -> Matrix:
    try:
        return _parse_vcf(path, field, select)
    except UnicodeDecodeError:  # cyvcf2 decodes each name only when it is accessed
        raise InputError(f"{path} is not UTF-8 text. Save the VCF as UTF-8.") from None


def _scan_contigs(path: Path) -> tuple[dict[str, bool], set[int]]:
    """Return whether each CHROM may have haploid calls, and which records are blank lines.

    This also checks the line lengths, which htslib does not. A BCF needs none of it.
    """
    contigs: dict[bytes, bool] = {}
    blank_records, header_end = set[int](), 0
    with open_decompressed(path) as stream:
        if stream.peek(len(BCF_MAGIC)).startswith(BCF_MAGIC):
            return {}, set()
        lines = iter(partial(stream.readline, limits.MAX_LINE_LENGTH + 1), b"")
        for line_number, line in enumerate(lines, 1):
            if len(line) > limits.MAX_LINE_LENGTH:
                raise limits.make_long_line_error(path, line_number)
            if line.startswith(b"#CHROM") and not header_end:
                header_end = line_number
            elif line.isspace() and len(blank_records) < limits.MAX_EMPTY_LINES:
                blank_records.add(line_number - header_end if header_end else 0)
            elif not line.startswith(b"#"):
                contig = line[: max(line.find(b"\t"), 0)]
                contigs[contig] = contigs.get(contig) or may_have_haploid_calls(line)
    flags = {contig.decode(): flag for contig, flag in contigs.items() if contig}
    limits.require_short_names(list(flags), path)
    return flags, blank_records


def _open_vcf(path: Path, contigs: list[str]) -> Any:
    """Open the file with every contig and dosage field declared.

    Given a malformed record on an undeclared contig, cyvcf2 returns it half parsed and crashes
    on its fields. It reads an undeclared field as text.
    """
    from cyvcf2 import VCF
    from cyvcf2.cyvcf2 import set_htslib_log_level

    set_htslib_log_level(0)
    try:
        file = VCF(str(path.absolute()))
    except Exception:  # cyvcf2 raises the base class
        raise InputError(f"{path}: the VCF header is damaged, or has duplicate samples.") from None
    declared = {(entry.type, entry.info().get("ID")) for entry in file.header_iter() if contigs}
    for name in DOSAGE_FIELDS if contigs else ():
        if ("FORMAT", name) not in declared:
            file.add_to_header(f'##FORMAT=<ID={name},Number=.,Type=Float,Description="">')
    for contig in contigs:
        if ("CONTIG", contig) not in declared:
            if contig != contig.strip() or not set(contig).isdisjoint(',<>"=\0'):
                raise InputError(f"{path}: {contig[:40]!r} is not a valid chromosome name.")
            file.add_to_header(f"##contig=<ID={contig}>")
    return file


def _parse_vcf(path: Path, field: str | None, select: VariantSelector) -> Matrix:
    _require_bgzf_eof(path)
    contigs, blank_records = _scan_contigs(path)
    file = _open_vcf(path, list(contigs))
    samples = limits.build_name_array(file.samples, path)
    if not len(samples):
        raise InputError(f"{path} has no samples.")
    buffer = limits.RowBuffer(path, len(samples), np.float32)
    diploid_contigs = {contig for contig, has_haploids in contigs.items() if not has_haploids}
    counter = AlleleCounter(path, field, len(samples), diploid_contigs)
    batch_features, batch_masks, multiallelic_sites, failed_filter = [], [], [], []
    records = _iterate_records(file, path, blank_records)
    while batch := list(islice(records, RECORDS_PER_BATCH)):
        alleles = [(record, code) for record in batch for code in range(max(len(record.ALT), 1))]
        labels = [_describe_allele(record, code) for record, code in alleles]
        features = build_variant_features(path, *zip(*labels, strict=True))
        selected = select(features)
        for j in np.flatnonzero(selected).tolist():
            record, code = alleles[j]
            counter.count_alleles(record, code + 1, buffer.append_row())
            if code == 1:
                multiallelic_sites.append(record.ID or f"{record.CHROM}:{record.POS}")
            if record.FILTER:
                failed_filter.append(str(features.names[j]))
        batch_features.append(features)
        batch_masks.append(selected)
    if not batch_features:
        raise InputError(f"{path} holds no variants.")
    if field and buffer.row_count and field not in counter.seen_fields:
        raise InputError(f"{path} has no {field} field, which `field` asks for.")
    features, keep = Features.concatenate(batch_features), np.concatenate(batch_masks)
    notes = (
        (SPLIT_SITES_NOTE, multiallelic_sites),
        ("Read {n} variant{s} whose FILTER is not PASS like any other", failed_filter),
        build_skipped_note(path, features, keep),
    )
    return Matrix(
        path,
        buffer.finish_matrix(),
        features.select_features(keep),
        samples,
        alternative_sample_ids=detect_individual_ids(samples),
        sex=counter.tally.infer_sex(),
        notes=notes,
    )


def _require_bgzf_eof(path: Path) -> None:
    """Reject a BGZF file truncated at a block boundary, for which htslib only warns."""
    with path.open("rb") as file:
        if file.read(16)[12:] == BGZF_FIELD:
            file.seek(-len(BGZF_EOF_MARKER), 2)
            if file.read() != BGZF_EOF_MARKER:
                raise InputError(f"{path}: the gzip file is truncated or damaged. Copy it again.")


def _iterate_records(file: Any, path: Path, blank_records: set[int]) -> Iterator[Any]:
    last_location = "its header"
    for record_number in count(1):
        try:
            record = next(file)
            if not record.CHROM.strip():  # htslib makes a record of some blank lines
                continue
            if not record.FORMAT:  # and of a line without REF, which cyvcf2 crashes on
                raise ValueError
        except StopIteration:
            return
        except Exception:
            if record_number in blank_records:
                continue
            raise InputError(
                f"{path}: the record after {last_location} is truncated, blank or malformed."
            ) from None
        last_location = f"{record.CHROM}:{record.POS}"
        yield record


def _describe_allele(record: Any, code: int) -> tuple[str, str, int, str, str]:
    alts = record.ALT or ["."]
    name = format_allele_name(record.ID or ".", alts[code], len(alts))
    return name, record.CHROM, record.POS, alts[code], record.REF
