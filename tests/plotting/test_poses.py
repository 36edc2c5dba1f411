import cv2
import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from sk_egoheight import (
    ANGLE_NAMES,
    AngleCurveDisplay,
    CameraCalibration,
    Frame,
    PoseDisplay,
    Video,
)
from sk_egoheight._core.rows import ragged
from sk_egoheight.plotting._poses.overlay import find_azimuth
from tests.motion_files import hinged_angles

BLACK = np.zeros((200, 300), np.uint8)
STANDING = np.zeros((1, 30))


def drawn(poses, **view):
    ax = Figure().subplots()
    PoseDisplay.from_predictions([BLACK], None, poses, ax=ax, **view)
    return cv2.resize(
        np.asarray(ax.images[0].get_array()), BLACK.shape[::-1], None, 0, 0, cv2.INTER_AREA
    ).astype(int)


def extent(image):
    rows, columns = np.nonzero(image.any(axis=2))
    return columns.min(), rows.min(), columns.max(), rows.max()


def test_the_body_fills_its_box_and_its_left_is_orange():
    image = drawn(STANDING, boxes=[(60, 20, 140, 180)])
    left, top, right, bottom = extent(image)
    assert_allclose([(left + right) / 2, top, bottom], [100, 20, 180], atol=2)
    warmth = image[..., 0] - image[..., 2]
    assert warmth[150:, 101:].sum() > 0 > warmth[150:, :99].sum()


def test_the_body_goes_through_the_calibration():
    matrix = np.array([[500, 0, 150], [0, 500, 100], [0, 0, 1]])
    camera = CameraCalibration(matrix, np.diag([1, -1, -1]), np.array([0, 0, 10]))
    left, top, right, bottom = extent(drawn(STANDING, camera=camera, roots=[(1, 0, 0)]))
    assert_allclose([(left + right) / 2, top, bottom], [200, 100 - 39, 100 + 42], atol=2)


def test_points_stand_up_whichever_axis_is_up():
    names = [f"{point}_{axis}" for point in ("LHip", "LKnee") for axis in "xyz"]
    y_up, z_up = (drawn([[0, *top, 0, 0, 0]], target_names=names) for top in ((1, 0), (0, 1)))
    assert (y_up == z_up).all()
    assert y_up[100, 150].any()


def test_no_pose_draws_nothing_and_a_wrong_one_is_refused():
    assert not drawn(STANDING * np.nan).any()
    with pytest.raises(ValueError, match="30 values"):
        drawn(np.zeros((1, 29)))


def test_the_view_is_found_from_silhouettes():
    poses, video = hinged_angles(8), np.zeros((8, 200, 300), np.uint8)
    for index, frame in enumerate(video):
        box = (20 + 30 * index, 50, 60 + 30 * index, 150)
        frame[drawn(poses[[index]], boxes=[box], azimuth=120).any(axis=2)] = 220
    video = Video(video)
    frames = ragged(Frame(video, index) for index in range(8))
    assert find_azimuth(frames, poses, ANGLE_NAMES) == pytest.approx(120, abs=10)


def test_curves_pass_through_180_and_leave_gaps_open():
    ax = Figure().subplots()
    true, predicted, times = [170, 179, -170, -160], [175, -179, 178, np.nan], [0, 0.1, 0.2, 5]
    AngleCurveDisplay.from_predictions(true, predicted, std=[10] * 4, times=times, ax=ax, name="$")
    assert_allclose(ax.lines[0].get_ydata(), [170, 179, 190, np.nan, 200])
    assert_allclose(ax.lines[1].get_ydata(), [175, 181, 178, np.nan, np.nan])
    assert ax.collections[0].get_paths()[0].vertices[:, 1].max() == pytest.approx(197.45, abs=0.01)
