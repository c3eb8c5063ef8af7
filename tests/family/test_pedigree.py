import numpy as np
import pytest

from hess.core.errors import InputError
from hess.family.pedigree import group_sibs
from hess.readers.pedigree import read_pedigree
from hess.spec.data import Source

HEADER = "sample family father mother\n"
SIBS = np.array(["a", "b", "c", "d"])


@pytest.fixture
def parse_pedigree(tmp_path):
    def write_and_read(text, name="pedigree.tsv", known=SIBS, **options):
        path = tmp_path / name
        path.write_bytes((text.replace(" ", "\t") if name.endswith(".tsv") else text).encode())
        return read_pedigree(Source(path=path, **options), known)

    return write_and_read


@pytest.mark.parametrize(
    "text",
    [
        "sample family\na 0\nb 0\nc 1\nd 1\n",
        "id sire dam\na s1 d1\nb s1 d1\nc s2 d2\nd s2 d2\n",
        "FID IID PAT MAT\r\nx a 0 0\r\nx b 0 0\r\n\r\ny c -9 -9\r\ny d NA NA\r\n",
        HEADER + "a x 1 2\nb x 1 2\nc y 1 2\nd y 1 2\n",
        HEADER + "a x 1.0 2.0\nb x 1.0 2.0\nc y 1.0 2.0\nd y 1.0 2.0\n",
        HEADER + "a x dad mum\nb x dad mum\nc y dad mum\nd y dad mum\n",
        HEADER + "a 0 p q\nb 0 p q\nc 0 r s\nd 0 r s\n",
        HEADER + "a litter1 p q\nb litter2 p q\nc x r s\nd x r s\np z 0 0\nq z 0 0\n",
    ],
)
def test_ways_to_write_two_sib_pairs(parse_pedigree, text):
    assert group_sibs(parse_pedigree(text), SIBS).sibship_index.tolist() == [0, 0, 1, 1]


def test_a_fam_file_with_ids_numbered_within_families(parse_pedigree):
    text = "".join(f"{f} 1 0 0 1 -9\n{f} 3 1 2 1 -9\n{f} 4 1 2 2 -9\n" for f in "xy")
    sibs = np.array(["x_3", "x_4", "y_3", "y_4"])
    assignment = group_sibs(parse_pedigree(text, "STUDY.FAM", sibs), sibs)
    assert assignment.sibship_index.tolist() == [0, 0, 1, 1]
    assert assignment.father.tolist() == ["x_1", "y_1"]


def test_columns_can_be_named(parse_pedigree):
    pedigree = parse_pedigree(
        "rat nest\na x\nb x\nc y\nd y\n", columns={"sample": "rat", "family": "nest"}
    )
    assert pedigree.family.tolist() == list("xxyy")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("p.tsv", "sample father\na p\n", "needs a column named 'family'"),
        ("p.tsv", HEADER + "a x p q\na y r s\n", "line 3: a is listed again"),
        ("p.tsv", HEADER + "a x a q\n", "line 2: a is listed as their own parent"),
        ("p.tsv", HEADER + "a x p p\n", "p is both the father and the mother"),
        ("p.tsv", HEADER + "a x p q\n x p q\n", "line 3: the sample has no name"),
        ("p.fam", "x a 0 0 1 -9\nx b 0\n", "line 2: 3 fields"),
        ("p.fam", "\n", "holds no data"),
    ],
)
def test_bad_pedigrees_are_rejected(parse_pedigree, name, text, message):
    with pytest.raises(InputError, match=message):
        parse_pedigree(text, name)
