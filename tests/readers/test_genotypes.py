import numpy as np
import pgenlib
import pytest
from cyvcf2 import VCF, Writer

from hess.core.errors import InputError
from hess.readers.formats import read_matrix
from hess.spec.data import Source
from tests.study.files import ToyStudy, write_vcf


def write_bcf(toy):
    vcf, path = VCF(str(toy.write_vcf())), toy.directory / "X.bcf"
    writer = Writer(str(path), vcf, "wb")
    for record in vcf:
        writer.write_record(record)
    writer.close()
    return path


@pytest.mark.parametrize(
    "write", [ToyStudy.write_bed, ToyStudy.write_pgen, ToyStudy.write_vcf, write_bcf]
)
def test_counts_positions_and_alleles_come_from_the_file(tmp_path, write):
    toy = ToyStudy(tmp_path)
    toy.X[3, 2] = np.nan
    matrix = read_matrix(Source(path=write(toy)))
    np.testing.assert_array_equal(matrix.values, toy.X.T)
    assert matrix.samples.tolist() == toy.samples
    assert matrix.features.pos.tolist() == toy.positions
    assert set(matrix.features.counted_allele) == {"G"}


@pytest.mark.parametrize(
    "write", [ToyStudy.write_bed, ToyStudy.write_pgen, ToyStudy.write_vcf, write_bcf]
)
def test_a_truncated_file_is_rejected(tmp_path, write):
    path = write(ToyStudy(tmp_path))
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match=r"truncated|damaged"):
        read_matrix(Source(path=path))


def test_multiallelic_unnamed_and_haploid_sites(tmp_path):
    records = [
        [10, "rs1", "C,T", "GT", "0/1", "1/2", "2/2"],
        [20, ".", "G", "GT", "1", "0/1", "./1"],
        [30, "rs3", "G", "GT:DS", "0/0:0.1", "0/1:.", "1/1:1.9"],
    ]
    matrix = read_matrix(Source(path=write_vcf(tmp_path / "a.vcf", list("abc"), records)))
    assert matrix.features.names.tolist() == ["rs1:C", "rs1:T", "1:20:A:G", "rs3"]
    expected = [[1, 1, 0], [0, 1, 2], [2, 1, np.nan], [0.1, 1, 1.9]]
    np.testing.assert_array_equal(matrix.values, np.float32(expected))


def test_a_vcf_truncated_within_a_record_is_rejected(tmp_path):
    path = ToyStudy(tmp_path, n=5).write_vcf()
    text = path.read_text().rstrip()
    for end in range(text.rindex("\n") + 2, text.rindex("\t")):
        path.write_text(text[:end])
        with pytest.raises(InputError, match="after 1:11000"):
            read_matrix(Source(path=path))


def test_a_vcf_sample_name_that_is_not_utf8_is_rejected(tmp_path):
    path = ToyStudy(tmp_path).write_vcf()
    path.write_bytes(path.read_bytes().replace(b"s01", b"s\xff1"))
    with pytest.raises(InputError, match="not UTF-8"):
        read_matrix(Source(path=path))


def test_pgen_dosages(tmp_path):
    toy = ToyStudy(tmp_path)
    path, dosages = toy.write_pgen(), np.ascontiguousarray(toy.X.T * 0.75 + 0.25)
    with pgenlib.PgenWriter(bytes(path), *toy.X.shape, False, dosage_present=True) as writer:
        writer.append_dosages_batch(dosages)
    np.testing.assert_array_equal(read_matrix(Source(path=path)).values, dosages)


def test_pgen_site_with_several_alleles(tmp_path):
    path = ToyStudy(tmp_path, n=3, p=1, q=1).write_pgen()
    path.with_suffix(".pvar").write_text("#CHROM\tPOS\tID\tREF\tALT\n1\t10\trs1\tA\tC,T\n")
    with pgenlib.PgenWriter(bytes(path), 3, 1, False, allele_ct_limit=3) as writer:
        writer.append_alleles(np.array([0, 1, 1, 2, 2, 2], dtype=np.int32), allele_ct=3)
    matrix = read_matrix(Source(path=path))
    assert matrix.features.names.tolist() == ["rs1:C", "rs1:T"]
    assert matrix.values.tolist() == [[1, 1, 0], [0, 1, 2]]


@pytest.mark.parametrize("suffix", [".bim", ".pvar", ".psam"])
def test_mismatched_plink_files_are_rejected(tmp_path, suffix):
    path = (ToyStudy.write_bed if suffix == ".bim" else ToyStudy.write_pgen)(
        ToyStudy(tmp_path)
    ).with_suffix(suffix)
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    with pytest.raises(InputError, match="not belong"):
        read_matrix(Source(path=path))
