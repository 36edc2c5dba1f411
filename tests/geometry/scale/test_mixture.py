import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from sk_egoheight.geometry._scale.mixture import HEIGHT, Evidence, GaussianMixture

START = GaussianMixture(
    np.log([0.3, 0.7]), np.outer([4.6, 5.1], HEIGHT), np.tile(0.01 * np.eye(3), (2, 1, 1)),
    np.empty((2, 0)),
)  # fmt: skip
CUES = st.builds(
    Evidence, st.just(""), st.just(HEIGHT), st.floats(4.4, 5.4), st.floats(0.02, 0.3),
    st.floats(0.01, 0.3),
)  # fmt: skip


@given(st.lists(CUES, max_size=3))
def test_the_posterior_is_that_of_bayes_rule_on_a_grid(cues):
    grid = np.linspace(3.8, 6, 8001)
    density = 0.3 * norm.pdf(grid, 4.6, 0.1) + 0.7 * norm.pdf(grid, 5.1, 0.1)
    for cue in cues:
        chance = cue.outlier_probability
        density *= (1 - chance) * norm.pdf(cue.value, grid, cue.deviation) + chance * 0.5
    posterior = START.given(*cues)
    assert posterior.log_likelihood == pytest.approx(
        np.log(density.sum() * (grid[1] - grid[0])), abs=1e-6
    )
    mean, low, high = posterior.summary(HEIGHT)
    assert mean == pytest.approx(np.average(grid, weights=density))
    assert density[(low <= grid) & (grid <= high)].sum() / density.sum() > 0.895
    assert density[(low <= grid) & (grid <= high)].sum() / density.sum() < 0.96


def test_a_cue_that_the_others_outvote_is_an_outlier():
    cues = [Evidence("", HEIGHT, value, 0.03, 0.1) for value in (5.1, 5.12, 4.6)]
    posterior = START.given(*cues)
    np.testing.assert_allclose(posterior.inlier_probabilities, [1, 1, 0], atol=0.01)
    assert posterior.mean(HEIGHT) == pytest.approx(5.11, abs=0.01)
