import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sk_egoheight import height_error


@given(st.lists(st.tuples(st.floats(20, 260), st.floats(-500, 500), st.booleans()), min_size=1))
def test_refusing_never_lowers_the_error(rows):
    truth, answers, refuses = np.array(rows).T
    assert height_error(truth, np.where(refuses, np.nan, answers)) >= height_error(truth, answers)


def test_it_is_a_weighted_mean_with_a_price_for_refusals():
    assert height_error([100, 170], [104, np.nan], refusal_cm=20, sample_weight=[3, 1]) == 8
    with pytest.raises(ValueError, match="y_true contains NaN"):
        height_error([np.nan], [100])
