import cv2
import numpy as np
import pytest

from sk_egoheight.geometry._vanishing.segments import find_segments


def half_plane(degrees, contrast):
    normal = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    rows, columns = np.indices((120, 120))
    distance = (columns - 60.3) * normal[0] + (rows - 59.6) * normal[1]
    return (100 + contrast * np.clip(distance + 0.5, 0, 1)).round().astype(np.uint8), normal


@pytest.mark.parametrize("degrees", [0, 3, 44, 45, 90, 118, 200, 313])
@pytest.mark.parametrize("contrast", [12, 120])
def test_an_edge_is_one_segment_to_a_tenth_of_a_pixel(degrees, contrast):
    image, normal = half_plane(degrees, contrast)
    (segment,) = find_segments(image)
    ends = segment[:4].reshape(2, 2)
    assert np.abs((ends - [60.3, 59.6]) @ normal).max() < 0.1
    assert np.linalg.norm(ends[1] - ends[0]) > 105


def test_a_corner_ends_a_segment():
    image = cv2.rectangle(np.zeros((100, 140), np.uint8), (20, 30), (119, 69), 200, -1)
    segments = find_segments(image)
    lengths = np.hypot(*(segments[:, 2:4] - segments[:, :2]).T)
    np.testing.assert_allclose(np.sort(lengths), [40, 40, 100, 100], atol=5)


def test_sensor_noise_has_no_lines():
    noise = np.random.default_rng(0).normal(128, 3, (120, 160)).astype(np.uint8)
    assert find_segments(noise).shape == (0, 5)
