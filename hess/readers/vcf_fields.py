"""Allele counts from the FORMAT fields of a VCF record."""

from pathlib import Path
from typing import Any

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, IntArray
from hess.core.errors import InputError
from hess.readers.chromosomes import PLINK_CODES, normalize_chromosome
from hess.readers.ploidy import PloidyTally, compute_expected_counts

DOSAGE_FIELDS = ("DS", "HDS", "GP")  # in order of preference
MISSING_ALLELE, PADDING = -1, -2  # cyvcf2's codes for `.` and for the absent copy of a haploid
MISSING_FLOAT_BITS = 0x7F800001  # BCF's NaN for `.`; the padding of a haploid is another NaN
HAPLOID_CHROMOSOMES = frozenset({"X", "Y", "MT", *PLINK_CODES})
MAX_PROBABILITY = 1.01


class AlleleCounter:
    """Each cell takes the first of its fields that has a value. A haploid sample counts twice."""

    def __init__(
        self, path: Path, field: str | None, sample_count: int, diploid_contigs: set[str]
    ) -> None:
        self.path, self.diploid_contigs = path, diploid_contigs
        self.dosage_fields = [name for name in DOSAGE_FIELDS if field in (None, name)]
        self.seen_fields: set[str] = set()
        self.tally = PloidyTally(sample_count)

    def count_alleles(self, record: Any, allele: int, out: FloatArray) -> None:
        """Write each sample's copies of `allele`, an index from 1 into the ALT alleles."""
        record_fields = record.FORMAT
        self.seen_fields.update(record_fields)
        fields = [name for name in self.dosage_fields if name in record_fields]
        if not fields and "GT" not in record_fields:
            raise InputError(
                f"{self.path}: the record at {record.CHROM}:{record.POS} has no"
                f" {' or '.join([*self.dosage_fields, 'GT'])} field."
            )
        is_biallelic = len(record.ALT) == 1
        if is_biallelic and fields[:1] == ["DS"] and record.CHROM in self.diploid_contigs:
            # Decoding the calls would take longer than all else, and complete dosages need none.
            dosages = record.format("DS")
            if dosages is not None and dosages.dtype.kind == "f" and dosages.shape[1]:
                out[:] = dosages[:, 0]
                if out.min() >= 0 and out.max() < np.inf:
                    return
        calls = None
        if "GT" in record_fields:
            phased_calls = record.genotype.array()  # the last column is the phase
            calls = phased_calls[:, :-1]
            if is_biallelic and not fields and calls.shape[1] == 2 and _are_binary(phased_calls):
                np.add(calls[:, 0], calls[:, 1], out=out)
                return
        is_haploid = None if calls is None else self._flag_haploid(record.CHROM, calls)
        for rank, name in enumerate([*fields, "GT"]):
            if name != "GT":
                values = self._compute_dosages(record, name, allele, is_haploid)
            elif calls is not None:
                values = _count_called_alleles(calls, allele)
            if rank:
                np.copyto(out, values, where=np.isnan(out))
            else:
                out[:] = values
            if name == "GT" or not np.isnan(out.sum()):
                break

    def _flag_haploid(self, chrom: str, calls: IntArray) -> BoolArray | None:
        """Return None if every sample is diploid."""
        if calls.shape[1] > 1 and calls[:, 1].min() > PADDING:
            return None
        has_one_copy = calls[:, 1] == PADDING if calls.shape[1] > 1 else np.ones(len(calls), bool)
        is_called = calls[:, 0] >= 0
        is_haploid = has_one_copy & is_called
        self.tally.add_variant(chrom, is_haploid, ~has_one_copy & is_called)
        # A single `.` is a missing haploid call for PLINK, and any missing call for other tools.
        if is_haploid.any() or normalize_chromosome(chrom) in HAPLOID_CHROMOSOMES:
            is_haploid |= has_one_copy & (self.tally.diploid_counts <= self.tally.haploid_counts)
        return is_haploid

    def _read_field(self, record: Any, name: str) -> FloatArray:
        """Return (samples, values) with NaN where missing."""
        values = record.format(name)
        if values is None or values.dtype.kind not in "fi":
            raise InputError(f"{self.path}: its header must declare {name} as Type=Float.")
        if values.dtype.kind == "i":
            values = values.astype(np.float32)
        with np.errstate(invalid="ignore"):
            if not np.fmin.reduce(values, axis=None) >= 0:
                values = np.where(values < 0, np.float32("nan"), values)
        if np.isinf(values).any():
            raise InputError(f"{self.path}: a {name} at {record.CHROM}:{record.POS} is infinite.")
        return values

    def _compute_dosages(
        self, record: Any, name: str, allele: int, is_haploid: BoolArray | None
    ) -> FloatArray:
        values, allele_count = self._read_field(record, name), max(len(record.ALT), 1) + 1
        with np.errstate(invalid="ignore"):  # htslib's NaNs are signalling
            if name == "GP":
                if (values > MAX_PROBABILITY).any():  # phred-scaled, as VCF 4.2 defines it
                    values = 10 ** (values / -10)
                return compute_expected_counts(values, allele, allele_count)
            if name == "HDS" and allele_count == 2:
                return _sum_haplotype_dosages(values)
            if name == "HDS" or values.shape[1] < allele_count - 1:
                return np.full(len(values), np.nan, dtype=np.float32)
            dosages = values[:, allele - 1]
            # A haploid dosage above 1 shows that the writer has doubled them already.
            if is_haploid is None or (dosages[is_haploid] > MAX_PROBABILITY).any():
                return dosages
            return np.where(is_haploid, 2 * dosages, dosages)


def _are_binary(calls: IntArray) -> bool:
    return bool(np.bitwise_or.reduce(calls, axis=None) in (0, 1))


def _sum_haplotype_dosages(values: FloatArray) -> FloatArray:
    copy_counts = np.count_nonzero(~np.isnan(values), axis=1)
    sums = np.nansum(values, axis=1) * np.where(copy_counts == 1, 2, 1)
    is_missing = (values.view(np.uint32) == MISSING_FLOAT_BITS).any(axis=1) | (copy_counts == 0)
    return np.where(is_missing, np.nan, sums)


def _count_called_alleles(calls: IntArray, allele: int) -> FloatArray:
    copies = np.ascontiguousarray(calls.T)
    counts = (copies == allele).sum(axis=0, dtype=np.float32)
    if len(copies) == 1 or copies.min() < 0:
        counts *= max(len(copies), 2) / np.maximum((copies != PADDING).sum(axis=0), 1)
        counts[(copies == MISSING_ALLELE).any(axis=0)] = np.nan
    return counts
