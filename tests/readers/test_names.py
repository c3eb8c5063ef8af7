import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hess.readers.names import match_names, match_samples
from tests.readers.strategies import seeded

SPELLINGS = [
    ("{:04}", "{}"),
    ("{}", "X{}"),
    ("{:04}", "X{:04}"),
    ("{}", "{}.0"),
    ("GTEX-{}-a b", "gtex.{}.A.b"),
    ("1:{}:A:G", "X1.{}.A.G"),
    ("ENSG{:011}.4", "ENSG{:011}.12"),
    ("ENSMUSG{:011}", "ENSMUSG{:011}.2"),
]
QUALIFIED_SPELLINGS = [
    ("D_{}", "D_{0}_D_{0}"),
    ("{}", "0_{}"),
    ("{}", "{0}_{0}"),
    ("D{}", "f1_D{}"),
]
ID_SETS = st.lists(st.integers(1, 999), min_size=3, max_size=12, unique=True)


def format_names(template, numbers):
    return np.array([template.format(number) for number in numbers])


@seeded
@given(ID_SETS, ID_SETS, ID_SETS, st.sampled_from(SPELLINGS + QUALIFIED_SPELLINGS), st.booleans())
def test_respelt_names_find_exactly_their_own(shared, first, second, templates, is_swapped):
    match = match_samples if templates in QUALIFIED_SPELLINGS else match_names
    numbers, reference = (list(dict.fromkeys(ids)) for ids in (first + shared, shared + second))
    left, right = templates[::-1] if is_swapped else templates
    index = match(format_names(left, numbers), format_names(right, reference))
    assert index.tolist() == [reference.index(n) if n in reference else -1 for n in numbers]


NAME_LISTS = st.lists(
    st.text("Xx01._-a", min_size=1, max_size=4), min_size=1, max_size=9, unique=True
)


@seeded
@given(NAME_LISTS, NAME_LISTS)
def test_matches_are_one_to_one_and_keep_exact_names(names, reference):
    index = match_samples(np.array(names), np.array(reference)).tolist()
    matched = [row for row in index if row >= 0]
    assert len(set(matched)) == len(matched)
    assert all(
        row == reference.index(n) for n, row in zip(names, index, strict=True) if n in reference
    )


@pytest.mark.parametrize(
    ("names", "reference"),
    [
        (["07", "b"], ["007", "7"]),
        (["X1", "x1"], ["1", "2"]),
        (["Xist", "S01"], ["ist", "S1"]),
        (["AC004.1", "1.10"], ["AC004.2", "1.1"]),
        (["gene_1", "gene_2"], ["1", "2"]),
        (["f1_a", "f2_a"], ["a", "b"]),
    ],
)
def test_ambiguous_or_different_names_do_not_match(names, reference):
    assert match_samples(np.array(names), np.array(reference)).tolist() == [-1, -1]
