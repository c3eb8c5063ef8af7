"""However a table is saved, it reads back as it was; however it is damaged, nothing crashes."""

import gzip
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hess.core.errors import InputError
from hess.readers.formats import read_matrix, read_text_matrix
from hess.readers.maps import read_map
from hess.readers.text.dimensioned import read_numbers
from hess.spec.data import Source
from tests.study.files import ToyStudy

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=150, report_multiple_bugs=False
)
NAMES = ["007", "7", "1-Mar", "NA1", "1e5", "Hopx", "rs12:A", "Señor", "a b", "x,y", "1.10", "it's"]
STYLES = st.fixed_dictionaries(
    {
        "marks": st.sampled_from(["\t.", ",.", ";,", ";.", " .", "\t,", " ,"]),
        "quoted": st.booleans(),
        "corner": st.sampled_from(["id", "Sample", "", None]),
        "missing": st.sampled_from(["NA", "NaN", "nan", ".", "-", "", "#N/A"]),
        "above": st.sampled_from(["", "# made in 2024\n", "\n\n", "Expression of heart genes\n\n"]),
        "between": st.sampled_from(["", "\n", "# a remark\n"]),
        "line_end": st.sampled_from(["\n", "\r\n", "\r"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig"]),
        "zipped": st.booleans(),
    }
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "table.txt"


def serialize_table(values, rows, columns, style):
    separator, point = style["marks"]

    def format_name(text):
        quote = style["quoted"] or separator in text or (separator == " " and not text)
        return f'"{text}"' if quote else text

    def format_number(value):
        missing = style["missing"] or ("NA" if separator == " " else "")
        return missing if np.isnan(value) else repr(value).replace(".", point)

    corner = [] if style["corner"] is None else [style["corner"]]
    lines = [separator.join(map(format_name, corner + columns))]
    for label, row in zip(rows, values.tolist(), strict=True):
        lines.append(separator.join([format_name(label), *map(format_number, row)]))
    text = style["above"] + ("\n" + style["between"]).join(lines) + "\n"
    data = text.replace("\n", style["line_end"]).encode(style["encoding"])
    return gzip.compress(data) if style["zipped"] else data


@seeded
@given(st.permutations(NAMES), st.integers(5, 12), st.integers(2, 6), STYLES, st.integers(0, 99))
def test_table_round_trip(path, names, n, width, style, seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n, width)) * 10.0 ** rng.integers(-6, 6, width)
    values[rng.random(values.shape) < 0.1] = np.nan
    rows, columns = names[:n], ["Cd36", *names[1 - width :]]
    path.write_bytes(serialize_table(values, rows, columns, style))
    matrix = read_matrix(Source(path=path))
    assert (matrix.samples.tolist(), matrix.features.names.tolist()) == (rows, columns)
    np.testing.assert_array_equal(matrix.values.T, values)
    assert read_text_matrix(Source(path=path)).samples.tolist() == rows


@seeded
@given(
    st.lists(st.floats(-1e300, 1e300), min_size=1, max_size=30),
    st.sampled_from(["{!r}", "{:.3f}", "{:.17g}", "{:.18e}", "{:+.6E}", "{:.0f}"]),
)
def test_numbers_are_rounded_as_python_rounds_them(path, numbers, number_format):
    cells = ["0.5", *(number_format.format(number) for number in numbers)]
    path.write_text(" ".join(cells))
    assert read_numbers(path).tolist() == [float(cell) for cell in cells]


def test_long_digit_strings_are_rounded_correctly(path):
    rng = np.random.default_rng(1)
    cells = [f"{digits}e-{digits % 23}" for digits in rng.integers(2**53, 2**63, 50_000).tolist()]
    path.write_text(" ".join(cells))
    assert read_numbers(path).tolist() == [float(cell) for cell in cells]


@pytest.fixture(scope="module")
def valid_files(tmp_path_factory):
    toy = ToyStudy(tmp_path_factory.mktemp("intact"), n=6, p=4, q=3)
    files = [toy.write_table("Y.tsv", toy.Y, toy.genes), toy.write_map(), toy.write_vcf()]
    bed = b"#chr\tstart\tend\tid\ta\tb\n1\t5\t6\tg\t0.5\t1\n1\t7\t8\th\t2\t3\n"
    return [file.read_bytes() for file in files] + [bed, b"3\n2\n1 1\n1 2\n3 4\n5 6\n"]


@settings(seeded, max_examples=300)
@given(
    st.integers(0, 4),
    st.lists(
        st.tuples(
            st.floats(0, 1),
            st.sampled_from([0, 1, 5, 1000]),
            st.sampled_from(
                [b"", b"\t", b"\n", b'"', b",", b" ", b"#", b"\0", b"\xff", b"e", b"9"]
            ),
        ),
        min_size=1,
        max_size=4,
    ),
)
def test_corrupted_files_are_read_or_rejected(path, valid_files, file_index, edits):
    data = valid_files[file_index]
    for relative_offset, length, replacement in edits:
        offset = int(relative_offset * len(data))
        data = data[:offset] + replacement + data[offset + length :]
    path.write_bytes(data)
    with suppress(InputError):
        sites = read_map(Source(path=path))
        assert len(sites.names) == len(sites.pos)
    for read in (read_matrix, read_text_matrix):
        with suppress(InputError):
            matrix = read(Source(path=path))
            assert matrix.values.shape == (len(matrix.features), len(matrix.samples))
