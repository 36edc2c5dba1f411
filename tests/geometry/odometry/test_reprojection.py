import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sk_egoheight.geometry._camera import Camera
from sk_egoheight.geometry._odometry import reprojection
from sk_egoheight.geometry._odometry.reprojection import LENS_SIZE, POSE, build_normal_equations
from tests.geometry.synthetic import trajectory

COUNT, ANCHOR = 4, 1
PIXELS = np.array([[-80.0, 62], [-90, 60], [-97, 71], [-99, 77]])
WHITENING = np.array([3.0, 1.0, 2.0])
INVERSE_DEPTH, FOCAL, OFFSET, ASPECT = 0.4, 350.0, (12.0, -30.0), 0.8


def residuals(step, k1):
    """By the camera model alone. `step` moves each pose, the lens, and then the inverse depth."""
    path, poses = trajectory(count=COUNT), step[: COUNT * POSE].reshape(COUNT, POSE)
    rotations = Rotation.from_rotvec(poses[:, :3]).as_matrix() @ path.rotations
    centres = path.centres + poses[:, 3:]
    focal, aspect = (FOCAL, ASPECT) * np.exp(step[[-6, -2]])
    camera = Camera(1, 1, focal, k1 + step[-5], OFFSET + step[-4:-2], aspect)
    ray = rotations[ANCHOR] @ camera.rays(PIXELS[ANCHOR])
    point = centres[ANCHOR] + ray / (INVERSE_DEPTH + step[-1])
    a, b, c = WHITENING
    errors = [
        PIXELS[i] - camera.pixels((point - centres[i]) @ rotations[i])
        for i in range(COUNT)
        if i != ANCHOR
    ]
    return (errors @ np.array([[a, b], [0, c]])).ravel()


@pytest.mark.parametrize("k1", [0.0, 0.3])
@pytest.mark.parametrize("first_free", [0, 2])
def test_the_normal_equations_match_finite_differences(k1, first_free):
    path, size = trajectory(count=COUNT), POSE * (COUNT - first_free)
    band, couplings = np.zeros((size, size)), np.zeros((1, size))
    border = np.zeros((size + LENS_SIZE, LENS_SIZE + 1))
    landmarks, noise, far_prior = np.zeros((1, LENS_SIZE + 3)), 2.0, np.array([1e9])
    build_normal_equations(
        np.array([[0, COUNT - 1, ANCHOR, 0]]), np.hstack([PIXELS, np.tile(WHITENING, (COUNT, 1))]),
        np.array([INVERSE_DEPTH]), far_prior, path.rotations, path.centres,
        (FOCAL, k1, *OFFSET, ASPECT), first_free, noise, band, border, couplings, landmarks,
    )  # fmt: skip

    nudges = 1e-6 * np.eye(POSE * COUNT + LENS_SIZE + 1)[POSE * first_free :]
    jacobian = np.transpose([(residuals(-h, k1) - residuals(h, k1)) / 2e-6 for h in nudges])
    errors = residuals(0 * nudges[0], k1)
    mean_square = errors @ errors / (len(errors) - 1)
    weight = 1 / (noise + mean_square / reprojection._CAUCHY_SCALE)
    full, side = weight * jacobian.T @ jacobian, weight * jacobian.T @ errors
    reduced = full[:-1, :-1] - np.outer(full[-1, :-1], full[-1, :-1]) / full[-1, -1]
    rows, columns = np.triu_indices(size)
    tolerance = {"rtol": 1e-5, "atol": 1e-6 * np.abs(reduced).max()}
    np.testing.assert_allclose(band[rows, columns - rows], reduced[rows, columns], **tolerance)
    expected = side[:-1] - full[-1, :-1] * side[-1] / full[-1, -1]
    np.testing.assert_allclose(border[:, :-1], reduced[:, size:], rtol=1e-4, atol=1e-5)
    np.testing.assert_allclose(border[:, -1], expected, rtol=1e-5, atol=1e-5)
    np.testing.assert_allclose(couplings[0], full[-1, :size], rtol=1e-5, atol=1e-5)
    expected = [*full[-1, size:-1], side[-1], full[-1, -1], mean_square]
    np.testing.assert_allclose(landmarks[0], expected, rtol=1e-5, atol=1e-6)
