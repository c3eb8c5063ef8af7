import numpy as np

from hess.summaries.hotspot_rule import MIN_LINKS, compute_hotspot_threshold, is_hotspot


def test_a_few_links_are_never_a_hotspot():
    links = np.zeros(1000, int)
    links[:3] = MIN_LINKS - 1, MIN_LINKS, 0
    assert np.flatnonzero(is_hotspot(links)).tolist() == [1]


def test_poisson_counts_rarely_give_a_hotspot():
    counts = np.random.default_rng(0).poisson(8, (400, 500))
    assert sum(is_hotspot(links).any() for links in counts) <= 400 * 0.05 + 3 * np.sqrt(19)


def test_a_large_hotspot_does_not_mask_a_small_one():
    links = np.random.default_rng(1).poisson(1, 200)
    links[:2] = 3000, 12
    assert np.flatnonzero(is_hotspot(links)).tolist() == [0, 1]


def test_no_calls_give_the_minimum_threshold():
    assert (
        compute_hotspot_threshold(np.zeros(5, int))
        == compute_hotspot_threshold(np.zeros(0, int))
        == MIN_LINKS
    )
