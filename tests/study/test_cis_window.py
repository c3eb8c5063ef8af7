import numpy as np

from hess.core.features import Features
from hess.study.cis_window import is_within_cis_window

RESPONSES = Features.from_names(
    ["reverse_strand", "no_end", "no_chromosome"],
    chrom=["1", "2", ""],
    pos=[200, 100, 100],
    end=[100, np.nan, 200],
)
PREDICTORS = Features.from_names(
    list("abcdefg"),
    chrom=["1", "1", "1", "1", "1", "2", ""],
    pos=[89, 90, 210, 211, np.nan, 110, 150],
)


def test_window_is_inclusive_and_needs_a_known_equal_chromosome():
    is_cis = is_within_cis_window(RESPONSES, np.arange(3)[:, None], PREDICTORS, np.arange(7), 10)
    assert np.argwhere(is_cis).tolist() == [[0, 1], [0, 2], [1, 5]]


def test_interval_replaces_the_predictor_position():
    indices, interval = np.zeros(3, int), (np.array([0, 0, 0.0]), np.array([89, 90, 999.0]))
    is_cis = is_within_cis_window(RESPONSES, indices, PREDICTORS, indices, 10, interval=interval)
    assert is_cis.tolist() == [False, True, True]
