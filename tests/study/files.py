"""Write small studies in the formats that users have."""

import numpy as np
import pgenlib
from bed_reader import to_bed

from hess.spec.data import Data
from hess.study.assemble import assemble_study

VCF_HEADER = """##fileformat=VCFv4.2
##contig=<ID=1>
##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">
##FORMAT=<ID=DS,Number=A,Type=Float,Description="Dosage">
"""


def make_names(prefix, count):
    return [f"{prefix}{i + 1:02}" for i in range(count)]


def write_rows(path, rows, separator="\t"):
    path.write_text("".join(separator.join(map(str, row)) + "\n" for row in rows))
    return path


def write_table(path, values, rows, columns, corner="id", separator="\t"):
    cells = [["NA" if cell != cell else cell for cell in row] for row in np.array(values).tolist()]
    body = [[name, *row] for name, row in zip(rows, cells, strict=True)]
    return write_rows(path, [[corner, *columns], *body], separator)


def write_vcf(path, samples, records):
    """A record is its position, ID, ALT, FORMAT and calls."""
    header = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *samples]
    body = [
        [1, pos, name, "A", alt, ".", "PASS", ".", *fields] for pos, name, alt, *fields in records
    ]
    return write_rows(path, [[VCF_HEADER.strip()], header, *body])


class ToyStudy:
    """Genotypes (samples, predictors) and expression (samples, responses), in two files."""

    def __init__(self, directory, n=30, p=12, q=4):
        rng = np.random.default_rng(5)
        self.directory = directory
        self.samples, self.snps, self.genes = (
            make_names("s", n),
            make_names("rs", p),
            make_names("g", q),
        )
        self.positions = [1000 * (j + 1) for j in range(p)]
        self.X = rng.binomial(2, 0.45, (n, p)).astype(float)
        self.Y = (rng.normal(size=(n, q)) + self.X[:, :q]).round(4)

    def write_table(self, name, values, columns, samples=slice(None)):
        names = np.array(self.samples)[samples]
        return write_table(self.directory / name, np.array(values)[samples], names, columns)

    def write_data(self, **keys):
        if "predictors" not in keys:
            keys["predictors"] = self.write_table("X.tsv", self.X, self.snps)
        if "responses" not in keys:
            keys["responses"] = self.write_table("Y.tsv", self.Y, self.genes)
        return keys

    def assemble(self, **keys):
        return assemble_study(Data(**self.write_data(**keys)))

    def write_map(self, chrom="1"):
        rows = [[name, chrom, pos] for name, pos in zip(self.snps, self.positions, strict=True)]
        return write_rows(self.directory / "map.tsv", [["id", "chrom", "pos"], *rows])

    def write_bed(self):
        p = len(self.snps)
        properties = {"iid": self.samples, "sid": self.snps, "bp_position": self.positions}
        properties |= {"chromosome": ["1"] * p, "allele_1": ["G"] * p, "allele_2": ["A"] * p}
        to_bed(self.directory / "X.bed", self.X, properties, num_threads=1)
        return self.directory / "X.bed"

    def write_pgen(self):
        path = self.directory / "X.pgen"
        with pgenlib.PgenWriter(bytes(path), *self.X.shape, nonref_flags=False) as writer:
            writer.append_biallelic_batch(np.nan_to_num(self.X.T, nan=-9).astype("i1", order="C"))
        sites = [
            [1, pos, snp, "A", "G"] for pos, snp in zip(self.positions, self.snps, strict=True)
        ]
        write_rows(path.with_suffix(".pvar"), [["#CHROM", "POS", "ID", "REF", "ALT"], *sites])
        write_rows(path.with_suffix(".psam"), [["#IID"], *([name] for name in self.samples)])
        return path

    def write_vcf(self):
        calls = {0: "0/0", 1: "0|1", 2: "1/1"}
        records = [
            [pos, snp, "G", "GT", *(calls.get(count, "./.") for count in counts)]
            for pos, snp, counts in zip(self.positions, self.snps, self.X.T, strict=True)
        ]
        return write_vcf(self.directory / "X.vcf", self.samples, records)


def get_logged_names(study, substring):
    """The names in the one processing-log entry that contains `substring`."""
    (entry,) = (entry for entry in study.processing_log.entries if substring in entry.message)
    return entry.names
