import numpy as np
import pytest

from hess.preprocessing.alleles import flag_rare_alleles


@pytest.mark.parametrize(
    ("common", "others", "is_rare"),
    [
        (0, [1] * 4, True),
        (0, [1] * 5, False),
        (2, [1, 1, 0], True),
        (2, [1, 0, 0], False),
        (0, [2] * 4, True),
        (-1, [1] * 5, False),
        (0.02, [0.97, 1.1, 0.4], True),
        (0, [7], False),
        (0.03, [0.05, 0.2], False),
    ],
)
def test_minor_alleles_are_counted_under_any_coding(common, others, is_rare):
    row = np.array([*others, *[common] * (40 - len(others))], float)
    assert flag_rare_alleles(row[None], 5).tolist() == [is_rare]


@pytest.mark.parametrize(
    ("dosages", "is_rare"),
    [([0.31, 0.24], True), ([0.55] * 6, True), ([0.45] * 12, False), ([0.97] * 5, False)],
)
def test_uncertain_dosages_count_by_their_sum(dosages, is_rare):
    row = np.pad(dosages, (0, 40 - len(dosages)))
    X = np.array([row, 2 - row, np.arange(40) % 3])
    assert flag_rare_alleles(X, 5).tolist() == [is_rare, is_rare, False]


def test_continuous_predictors_are_never_rare():
    assert not flag_rare_alleles(np.random.default_rng(0).beta(4, 12, (50, 40)), 5).any()
