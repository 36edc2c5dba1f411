import numpy as np
import pytest

from sk_egoheight import interval_coverage, interval_width


def test_the_ends_count_as_inside_for_any_number_of_outputs():
    intervals = np.array([[[0, 1], [0, 1]], [[2, 5], [2, 5]]])
    assert interval_coverage([[0, 1], [3, 6]], intervals) == 0.75
    assert interval_width(intervals) == 2


@pytest.mark.parametrize("intervals", [[[2, 1]], [[np.nan, 1]], [0, 1], [[0, 1], [0, 1]]])
def test_malformed_intervals_are_refused(intervals):
    with pytest.raises(ValueError, match="intervals"):
        interval_coverage([1], intervals)


def test_a_refusal_is_a_miss_and_has_no_width():
    intervals = [[0, 2], [np.nan, np.nan]]
    assert (interval_coverage([1, 1], intervals), interval_width(intervals)) == (0.5, 2)
