import gzip
import zipfile

import pytest

from hess.core.errors import InputError
from hess.readers import limits
from hess.readers.formats import read_matrix, read_text_matrix
from hess.readers.maps import read_map
from hess.readers.name_lists import read_name_candidates
from hess.spec.data import Source


@pytest.mark.parametrize("start", [b"", b"##fileformat=VCFv4.2\n"])
def test_a_gzip_file_that_expands_to_one_line_of_1_gb(tmp_path, start):
    path = tmp_path / "line.gz"
    path.write_bytes(gzip.compress(start) + gzip.compress(b"a" * 10**6) * 1000)
    with pytest.raises(InputError, match="longer than the limit of 134,217,728 characters"):
        read_matrix(Source(path=path))


@pytest.mark.parametrize("quote", ["", '"'])
def test_a_header_name_of_20_mb(write_source, quote):
    source = write_source(["id\tg\t" + quote + "h" * 20_000_000 + quote, "a\t1\t2", "b\t3\t4"])
    with pytest.raises(InputError, match="characters, and the limit is 1,000"):
        read_matrix(source)


@pytest.mark.parametrize(
    "read",
    [read_matrix, read_text_matrix, read_map, lambda source: read_name_candidates(source.path)],
)
def test_one_long_name_among_many(write_source, read):
    rows = [f"{'n' * 10_000 if i == 400 else i},1,2" for i in range(500)]
    with pytest.raises(InputError, match=r"has 10,00\d characters, and the limit is 1,000"):
        read(
            write_source(["id,chrom,pos", *rows])
            if read is not read_matrix
            else write_source(["id,g,h", *rows])
        )


def test_a_name_at_the_limit_is_read(write_source):
    name = "n" * limits.MAX_NAME_LENGTH
    matrix = read_matrix(write_source(f"id,g,{name}/a,1,2/{name},0,1"))
    assert matrix.samples[1] == matrix.features.names[1] == name


@pytest.mark.parametrize(
    ("limit", "name", "text", "cause"),
    [
        ("MAX_COLUMNS", "a.csv", "id" + ",g" * 60 + "/a" + ",1" * 60, "limit of 50 columns"),
        ("MAX_EMPTY_LINES", "a.csv", "id,g" + "/" * 60 + "a,1", "more than 50 empty lines"),
        ("MAX_CONTROL_FILE_BYTES", "a.yaml", "crosstype: f2" + " " * 60, "larger than 50 bytes"),
    ],
)
def test_counted_limits(write_source, monkeypatch, limit, name, text, cause):
    monkeypatch.setattr(limits, limit, 50)
    with pytest.raises(InputError, match=cause):
        read_matrix(write_source(text, name))


def test_too_many_genotype_codes(write_source):
    rows = [f"s{i},A,c{i}" for i in range(300)]
    with pytest.raises(InputError, match="more than 200 different codes"):
        read_matrix(write_source(["id,u,v", *rows], codes={"A": 0}))


def test_a_workbook_that_unpacks_beyond_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WORKBOOK_BYTES", 50)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w") as archive:
        archive.writestr("sheet1.xml", " " * 60)
    with pytest.raises(InputError, match="limit for a workbook is 50"):
        read_matrix(Source(path=tmp_path / "a.xlsx"))


def test_memory_is_checked_while_reading(toy, monkeypatch):
    paths = [toy.write_table("X.tsv", toy.X, toy.snps), toy.write_vcf(), toy.write_bed()]
    monkeypatch.setattr(limits, "get_memory_limit", lambda: 3000)
    monkeypatch.setattr(limits, "UNCHECKED_BYTES", 0)
    for path in paths:
        with pytest.raises(InputError, match=r"(its first \d+ rows|12 variants) of .* of memory"):
            read_matrix(Source(path=path))
