import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.stats.multitest import multipletests

from hess.summaries.fdr import adjust_benjamini_hochberg, make_calls

percents = st.lists(st.sampled_from([0, 1, 30, 60, 90, 95, 99, 100]), max_size=30)


@settings(derandomize=True, database=None, deadline=None)
@given(percents, st.integers(0, 60))
def test_calls_are_the_largest_upper_set_within_the_rate(percent, rate):
    percent = np.array(percent, dtype=int)
    sets = [percent > cut for cut in range(101)]
    expected = next(s for s in sets if (100 - percent[s]).sum() <= rate * s.sum())
    calls = make_calls(percent / 100, bfdr=rate / 100)
    assert calls.called.tolist() == expected.tolist()
    assert make_calls(percent / 100, threshold=calls.threshold).called.tolist() == expected.tolist()


def test_a_threshold_gives_its_bfdr():
    calls = make_calls(np.array([1, 0.8, 0.5, 0.9]), threshold=0.5)
    assert calls.called.tolist() == [True, True, False, True]
    assert calls.bfdr == pytest.approx(0.1)
    assert calls.entry_bfdr == pytest.approx([0, 0.1, 0.2, 0.05])


def test_benjamini_hochberg_equals_statsmodels():
    p_values = np.random.default_rng(0).random(200).round(2) ** 3
    assert adjust_benjamini_hochberg(p_values) == pytest.approx(
        multipletests(p_values, method="fdr_bh")[1]
    )
