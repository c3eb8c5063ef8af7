import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hess.core.errors import InputError
from hess.readers.formats import read_matrix
from hess.spec.data import Source
from tests.readers.strategies import seeded

NAN = np.nan


def write_bare_vcf(path, *records, chrom="1", alt="G"):
    """A VCF that declares no contig or field. A record is FORMAT and its cells."""
    samples = [f"s{i}" for i in range(len(records[0].split()) - 1)]
    lines = [" ".join(["#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT", *samples])]
    lines += [f"{chrom} {j + 1} v{j} A {alt} . . . {record}" for j, record in enumerate(records)]
    path.write_text("##fileformat=VCFv4.2\n" + "\n".join(lines).replace(" ", "\t") + "\n")
    return path


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ("GT:DS 0/1 ./.:0.7 1/1:. ./.", [1, 0.7, 2, NAN]),
        ("GT:DS 1:0.9 0/1:0.9 .:0.4 1", [1.8, 0.9, 0.8, 2]),
        ("GT:DS 1:1.9 0/1:0.9 0:0.1 1:2", [1.9, 0.9, 0.1, 2]),
        ("GT:DS 1:0.9 0:0.1 .:0.5 .", [1.8, 0.2, 1, NAN]),
        ("GT 1 0 . 1", [2, 0, NAN, 2]),
        ("HDS 0.9,0.2 0.4 .,. 0.5,.", [1.1, 0.8, NAN, NAN]),
        ("GT:GP ./.:0.1,0.2,0.7 .:0.3,0.7 0/1 0/0:0,0,0", [1.6, 1.4, 1, 0]),
        ("GP 0,100,100 100,0,100 100,100,0 100,0,0", [0, 1, 2, 1.5]),
        ("GT:DS:HDS 0/1:1.1:0.5,0.5 0/1:.:0.9,0.3 0/0 ./.", [1.1, 1.2, 0, NAN]),
    ],
)
def test_each_cell_takes_its_first_field_and_haploids_count_twice(tmp_path, record, expected):
    matrix = read_matrix(Source(path=write_bare_vcf(tmp_path / "a.vcf", record, chrom="X")))
    np.testing.assert_allclose(matrix.values[0], expected, atol=1e-6)
    assert matrix.values.dtype == np.float32


def test_a_single_dot_on_an_autosome_is_not_haploid(tmp_path):
    path = write_bare_vcf(tmp_path / "a.vcf", "GT:DS .:0.6 0/1:1")
    assert read_matrix(Source(path=path)).values[0].tolist() == pytest.approx([0.6, 1])


def test_multiallelic_probabilities(tmp_path):
    path = write_bare_vcf(tmp_path / "a.vcf", "GP 0,0,0,0,1,0 0,0,0.5,0.5,0,0 0,0,1", alt="C,T")
    assert read_matrix(Source(path=path)).values.tolist() == [[1, 1, 0], [1, 0.5, 2]]


def test_field_selects_a_field_that_the_file_must_have(tmp_path):
    path = write_bare_vcf(tmp_path / "a.vcf", "GT:DS 0/1:0.5 1/1", "GT 0/0 0/1")
    assert read_matrix(Source(path=path, field="DS")).values.tolist() == [[0.5, 2], [0, 1]]
    assert read_matrix(Source(path=path, field="GT")).values.tolist() == [[1, 2], [0, 1]]
    with pytest.raises(InputError, match="no HDS field"):
        read_matrix(Source(path=path, field="HDS"))


@pytest.mark.parametrize(("chrom", "expected"), [("chrX", [1, 2, 0]), ("1", [0, 0, 0])])
def test_sex_comes_from_the_ploidy_on_x(tmp_path, chrom, expected):
    path = write_bare_vcf(tmp_path / "a.vcf", "GT 0/1 0/0 ./.", "GT 1 0/1 .", chrom=chrom)
    assert read_matrix(Source(path=path)).sex.tolist() == expected


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize("record", ["GT 0/x 0/1", "GT:DS 0/1:high 0/1:1"])
def test_a_malformed_first_record_on_an_undeclared_contig(tmp_path, record, compress):
    path = write_bare_vcf(tmp_path / "a.vcf", record)
    path.write_bytes(compress(path.read_bytes()))
    with pytest.raises(
        InputError, match="record after its header is truncated, blank or malformed"
    ):
        read_matrix(Source(path=path))


@pytest.mark.parametrize("blank", ["", "  "])
def test_blank_lines_between_records_are_skipped(tmp_path, blank):
    path = write_bare_vcf(tmp_path / "a.vcf", "GT 0/1 1/1", "GT 0/0 0/1")
    path.write_text(path.read_text().replace("/1\n", f"/1\n{blank}\n"))
    assert read_matrix(Source(path=path)).values.tolist() == [[1, 2], [0, 1]]


def test_long_alleles_are_abbreviated_and_stay_distinct(tmp_path):
    alleles = "A" * 5000 + "C," + "A" * 5000 + "T"
    matrix = read_matrix(Source(path=write_bare_vcf(tmp_path / "a.vcf", "GT 0/1 2/2", alt=alleles)))
    assert len(set(matrix.features.names)) == 2
    assert matrix.features.counted_allele[0].startswith("AAAAAAAAAA..5001bp")


CELLS = st.tuples(
    st.lists(st.integers(0, 1), min_size=1, max_size=2),
    st.sampled_from(["GT", "DS", "HDS", "GP", "missing"]),
)


@seeded
@given(st.lists(CELLS, min_size=2, max_size=6))
def test_any_mix_of_ploidy_and_fields(scratch_directory, cells):
    texts, expected = [], []
    for alleles, field in cells:
        haplotypes = [0.125 + 0.75 * allele for allele in alleles]
        probabilities = np.poly1d([1])
        for dosage in haplotypes:
            probabilities *= np.poly1d([1 - dosage, dosage])
        values = {"DS": [sum(haplotypes)], "HDS": haplotypes, "GP": probabilities.coeffs.tolist()}
        call = "/".join("." if field == "missing" else str(allele) for allele in alleles)
        fields = (",".join(map(str, values[name])) if name == field else "." for name in values)
        texts.append(":".join([call, *fields]))
        expected.append(
            NAN if field == "missing" else 2 * np.mean(alleles if field == "GT" else haplotypes)
        )
    path = write_bare_vcf(scratch_directory / "a.vcf", " ".join(["GT:DS:HDS:GP", *texts]))
    np.testing.assert_allclose(read_matrix(Source(path=path)).values[0], expected, atol=1e-6)
