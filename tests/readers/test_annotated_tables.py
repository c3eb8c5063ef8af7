"""Tables with annotation columns, letter genotypes or no header."""

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from hess.core.errors import InputError
from hess.readers.formats import read_matrix, read_response_matrix
from hess.spec.data import Source
from tests.readers.strategies import seeded
from tests.study.files import write_rows, write_table

VALUES = [[0.5, 1, 2], [0, 1.5, 1]]


@pytest.mark.parametrize(
    "text",
    [
        "#chr start end id a b c/1 9 20 g 0.5 1 2/2 29 40 h 0 1.5 1",
        "#Chr start end pid gid strand a b c/1 9 20 g . + 0.5 1 2/2 29 40 h . - 0 1.5 1",
        "chrom start end gene length biotype a b c/1 9 20 g 11 lnc 0.5 1 2/2 29 40 h 11 mi 0 1.5 1",
        "#chr start end id a b c note/1 9 20 g 0.5 1 2 ok/2 29 40 h 0 1.5 1 odd",
        "id a b c end start chr strand/g 0.5 1 2 20 10 1 +/h 0 1.5 1 40 30 2 -",
        "gene_id,chr,start,end,a,b,c/g,1,10,20,0.5,1,2/h,2,30,40,0,1.5,1",
        [
            '# Program:featureCounts v2.0.1; Command:"featureCounts" "-a" "genes.gtf"',
            "Geneid\tChr\tStart\tEnd\tStrand\tLength\tbam/a.bam\tbam/b.sorted.bam\tc.bam",
            "g\t1;1\t15;10\t20;12\t+;+\t9\t0.5\t1\t2",
            "h\t2\t30\t40\t-\t11\t0\t1.5\t1",
        ],
    ],
)
def test_expression_with_positions(write_source, text):
    matrix = read_response_matrix(write_source(text))
    features, short_names = matrix.features, matrix.alternative_sample_ids
    assert (matrix.samples if short_names is None else short_names).tolist() == list("abc")
    assert (features.names.tolist(), features.chrom.tolist()) == (["g", "h"], ["1", "2"])
    assert (features.pos.tolist(), features.end.tolist()) == ([10, 30], [20, 40])
    assert matrix.values.tolist() == VALUES


@pytest.mark.parametrize("extra", [". +", "+"])
def test_a_bed_header_that_lacks_columns_is_rejected(write_source, extra):
    text = f"#chr start end id a b/1 9 20 g {extra} 0.5 1/2 29 40 h {extra} 0.1 1.5"
    with pytest.raises(InputError, match=r"header has 6 fields, but the rows below it have [78]"):
        read_response_matrix(write_source(text))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("CHROM POS REF ALT a b c/1 10 A G 0.5 1 2/1 20 C T 0 1.5 1", ["1:10:A:G", "1:20:C:T"]),
        ("#CHROM POS ID REF ALT a b c/1 10 u A G 0.5 1 2/1 20 v C T 0 1.5 1", ["u", "v"]),
        ("SNP CHR BP A1 A2 MAF A B C/u 1 10 G A 0.4 0.5 1 2/v 1 20 T C 0.3 0 1.5 1", ["u", "v"]),
        ("a b c ALT REF POS CHROM/0.5 1 2 G A 10 1/0 1.5 1 T C 20 1", ["1:10:A:G", "1:20:C:T"]),
        ("u, G, A, 0.5, 1, 2/v, T, C, 0, 1.5, 1", ["u", "v"]),
        ("u G A 0.5 1 2/v T C 0 1.5 1", ["u", "v"]),
    ],
)
def test_dosage_tables(write_source, text, names):
    matrix = read_matrix(write_source(text))
    assert (matrix.features.names.tolist(), matrix.values.tolist()) == (names, VALUES)
    assert matrix.features.counted_allele.tolist() == ["G", "T"]
    assert matrix.values.dtype == np.float32


def test_samples_named_by_wells_are_not_alleles(write_source):
    matrix = read_matrix(write_source("id chr pos A1 A2 B1/u 1 10 0.5 1 2/v 1 20 0 1.5 1"))
    assert (matrix.samples.tolist(), matrix.values.tolist()) == (["A1", "A2", "B1"], VALUES)


def test_012_takes_names_from_its_side_files(write_source):
    source = write_source("0\t0\t-1/1\t1\t1/2\t1\t0", "out.012")
    write_source("1/2/3", "out.012.indv")
    write_source("1\t10/X\t20", "out.012.pos")
    matrix = read_matrix(source)
    assert (matrix.samples.tolist(), matrix.features.names.tolist()) == (
        list("123"),
        ["1:10", "X:20"],
    )
    np.testing.assert_array_equal(matrix.values, [[0, 1, 1], [np.nan, 1, 0]])
    write_source("1/2", "out.012.indv")
    with pytest.raises(InputError, match="do not belong together"):
        read_matrix(source)


@pytest.mark.parametrize(
    ("row", "missing_count"),
    [("0,2,3", 1), ("0,2,5", 1), ("0,2,-2", 1), ("1,2,3", 0), ("0,2.5,3", 0)],
)
def test_one_other_code_among_calls_is_missing(write_source, row, missing_count):
    source = write_source(f"id,g,h,k/a,1,1,1/b,{row}")
    assert np.isnan(read_matrix(source).values).sum() == missing_count
    assert not np.isnan(read_response_matrix(source).values).any()


def test_codes_keep_a_count_of_three(write_source):
    source = write_source("id,g,h/a,0,1/b,2,3", codes={str(count): count for count in range(4)})
    assert read_matrix(source).values.tolist() == [[0, 2], [1, 3]]


def test_a_dropped_total_is_noted(write_source):
    matrix = read_response_matrix(write_source("id,g,h/a,1,2/b,2,5/Total,3,7"))
    assert [names for _, names in matrix.notes if names] == [["Total"]]


ALPHABETS = [
    "A H B",
    "a h b",
    "B H D",
    "AA AB BB",
    "BB BR RR",
    "A/A A/G G/G",
    "0/0 0|1 1/1",
    "C Y T",
]


@seeded
@given(
    st.sampled_from(ALPHABETS),
    st.sampled_from(["-", "NA", "", "U", "./."]),
    st.sampled_from(",\t;"),
    st.integers(0, 99),
)
def test_letter_genotypes_round_trip(scratch_directory, alphabet, missing, separator, seed):
    indices = np.random.default_rng(seed).integers(0, 4, (8, 5))
    indices[0, :3] = range(3)
    cells = np.array([*alphabet.split(), missing])[indices]
    path = scratch_directory / "letters.txt"
    write_table(path, cells, [f"s{i}" for i in range(8)], list("vwxyz"), separator=separator)
    expected = np.array([0, 1, 2, np.nan])[indices.T]
    np.testing.assert_array_equal(read_matrix(Source(path=path)).values, expected)


def test_nucleotides_are_counted_by_marker_in_either_orientation(tmp_path):
    cells = np.array([["AA", "AG", "GG", "NN"], ["CT", "TT", "CC", "TC"], ["AC", "AA", "CC", "AA"]])
    for table, rows, columns in ((cells, "uvw", "abcd"), (cells.T, "abcd", "uvw")):
        matrix = read_matrix(Source(path=write_table(tmp_path / "x", table, rows, columns)))
        np.testing.assert_array_equal(
            matrix.values, [[0, 1, 2, np.nan], [1, 2, 0, 1], [1, 0, 2, 0]]
        )
        assert matrix.features.counted_allele.tolist() == ["G", "T", "C"]


def test_ambiguous_letters_need_codes(write_source):
    text = "id,u,v/a,P,Q/b,Z,P/c,Q,x"
    with pytest.raises(InputError, match=r"codes P, Q, X, Z are ambiguous.*codes:"):
        read_matrix(write_source(text))
    with pytest.raises(InputError, match="'x' has no code"):
        read_matrix(write_source(text, codes={"P": 0, "Q": 1, "Z": 2}))
    matrix = read_matrix(write_source(text, codes={"P": 0, "Q": 1, "Z": 2, "X": None}))
    np.testing.assert_array_equal(matrix.values, [[0, 2, 1], [1, 0, np.nan]])


def test_parquet_with_a_pandas_index(tmp_path):
    frame = pl.DataFrame({"1": [0.5, 0], "2": [1, None], "__index_level_0__": ["g,1", 'h"']})
    metadata = {"pandas": '{"index_columns": ["__index_level_0__"]}'}
    frame.write_parquet(tmp_path / "a.parquet", metadata=metadata)
    matrix = read_response_matrix(Source(path=tmp_path / "a.parquet"))
    assert (matrix.samples.tolist(), matrix.features.names.tolist()) == (["g,1", 'h"'], ["1", "2"])
    np.testing.assert_array_equal(matrix.values, [[0.5, 0], [1, np.nan]])


def test_a_workbook_with_a_title_and_two_sheets(tmp_path):
    path = tmp_path / "a.xlsx"
    rows = [
        ["Heart expression"],
        [],
        ["id", "g", "h"],
        [70, 1 / 3, 1e-12],
        [71, None, 2],
        [72, 1, 3],
    ]
    with xlsxwriter.Workbook(path) as workbook:
        for sheet in map(workbook.add_worksheet, ("liver", "heart")):
            for index, row in enumerate(rows):
                sheet.write_row(index, 1, row)
    with pytest.raises(InputError, match=r"liver, heart.*sheet: NAME"):
        read_response_matrix(Source(path=path))
    matrix = read_response_matrix(Source(path=path, sheet="heart"))
    assert matrix.samples.tolist() == ["70", "71", "72"]
    np.testing.assert_allclose(matrix.values, [[1 / 3, np.nan, 1], [1e-12, 2, 3]], rtol=1e-15)


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.bgen", "a.zip"])
def test_a_binary_suffix_on_other_content_is_rejected(tmp_path, name):
    with pytest.raises(InputError, match=r"damaged|not a Parquet"):
        read_matrix(Source(path=write_rows(tmp_path / name, [["id", "g"], ["a", 1]] * 9)))
