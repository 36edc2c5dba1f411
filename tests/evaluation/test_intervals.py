import numpy as np
import pytest

from sk_egoheight.evaluation._intervals import mean_interval


@pytest.mark.parametrize("n_people", [3, 5])
def test_the_interval_holds_the_truth_with_few_people(n_people):
    rng, people = np.random.default_rng(0), np.repeat(np.arange(n_people), 6)
    errors = 10 + rng.normal(0, 2, (300, n_people))[:, people] + rng.normal(size=(300, len(people)))
    low, high = np.transpose([mean_interval(each, people) for each in errors])
    assert np.mean((low < 10) & (high > 10)) == pytest.approx(0.95, abs=0.03)
