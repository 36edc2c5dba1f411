import numpy as np

from sk_egoheight.pose._fit.normal_equations import (
    FrameCost,
    MotionCost,
    difference_stencils,
    differences,
    gauss_newton_step,
)


def test_stencils_differentiate_at_irregular_times():
    times = np.array([0, 0.1, 0.15, 0.4, 0.5])
    fall = np.broadcast_to(4.9 * times[:, None, None] ** 2, (5, 1, 3))
    np.testing.assert_allclose(differences(difference_stencils(times, 2), fall), 9.8)


def test_the_banded_step_is_that_of_dense_least_squares():
    rng = np.random.default_rng(0)
    times, state = rng.uniform(0.5, 1, 6).cumsum(), rng.normal(size=(6, 2, 3))
    frame = FrameCost(
        rng.normal(size=(4, 2)), rng.normal(size=(6, 4, 2)), rng.normal(size=(6, 4, 2, 3))
    )
    motions = [
        MotionCost(rng.normal(size=(1, 2)), difference_stencils(times, 1), rng.random((5, 1, 3))),
        MotionCost(np.eye(2), difference_stencils(times, 2), rng.random((4, 2, 3))),
    ]

    def residuals(step):
        linear = frame.residuals + (frame.jacobians @ (frame.sums @ step)[..., None])[..., 0]
        moving = [np.sqrt(w) * differences(d, sums @ (state + step)) for sums, d, w in motions]
        return np.concatenate([each.ravel() for each in (linear, *moving)])

    at_rest = residuals(0 * state)
    jacobian = np.transpose([residuals(axis) - at_rest for axis in np.eye(36).reshape(36, 6, 2, 3)])
    expected = np.linalg.lstsq(jacobian, -at_rest, rcond=None)[0].reshape(state.shape)
    np.testing.assert_allclose(gauss_newton_step(state, [frame], motions), expected, atol=1e-9)
