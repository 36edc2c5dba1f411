import cv2
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

from sk_egoheight import VanishingPoint, VanishingPointTransformer, Video, read_frames
from sk_egoheight.geometry._vanishing import transformer
from tests.geometry.vanishing.scene import corridor


def cues(frames, fov=None):
    [found] = VanishingPointTransformer(fov).fit_transform([Video(np.array(frames))])
    return pd.DataFrame(found, columns=VanishingPoint._fields)


def test_a_frame_that_does_not_show_the_lens_takes_it_from_the_others():
    found = cues([corridor(yaw, yaw, 0, fov=85)[0] for yaw in (0, 8, 14, 20)])
    np.testing.assert_allclose(found.fov, 85, atol=1.5)
    assert found.fov.nunique() == 1


def test_many_square_views_show_no_more_than_one():
    noise = np.random.default_rng(0).normal(0, 3, (24, 270, 480))
    found = cues((corridor(0, 0, 0)[0] + noise).astype(np.uint8))
    assert found.fov.isna().all()
    np.testing.assert_allclose(found.pitch, 0, atol=0.5)


def test_a_video_that_changes_its_lens_is_not_given_one():
    fovs = [55] * 4 + [95] * 3
    found = cues([corridor(15 + i, 18, fov=fov)[0] for i, fov in enumerate(fovs)])
    np.testing.assert_allclose(found.fov, fovs, atol=2)
    np.testing.assert_allclose(found.pitch, 18, atol=1)


def test_a_crop_does_not_shift_the_pitch():
    frames = [corridor(yaw, 15, 2, shape=(360, 480))[0][90:] for yaw in range(-30, 31, 12)]
    found = cues(frames)
    np.testing.assert_allclose(found.pitch, 15, atol=1)
    np.testing.assert_allclose(found.fov, 70, atol=2)


@pytest.mark.parametrize(
    ("pitches", "rolls"),
    [
        (range(10, 80, 11), [3] * 7),
        ([0, 0, 0, -15, -30, -45, -60], [3] * 7),
        ([10] * 7, range(0, 73, 12)),
    ],
)
def test_down_is_followed_past_a_quarter_turn(pitches, rolls):
    found = cues(
        [corridor(20, *tilt, fov=110)[0] for tilt in zip(pitches, rolls, strict=True)], 110
    )
    np.testing.assert_allclose(found.pitch, pitches, atol=1)
    np.testing.assert_allclose(found.roll.dropna(), np.array(rolls)[found.roll.notna()], atol=1)
    assert found.roll.count() >= 5


def test_down_is_followed_where_the_walls_change_direction():
    views = [(5, roll) for roll in range(0, 73, 12)] + [(48, 72), (48, 70)]
    found = cues([corridor(yaw, 10, roll, fov=110)[0] for yaw, roll in views], 110)
    np.testing.assert_allclose(found.roll, [roll for _, roll in views], atol=1)


def test_the_pictures_motion_carries_down_across_frames_with_no_lines():
    clouds = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(400, 400)), (0, 0), 2)
    clouds = (128 + 200 * clouds).clip(0, 255).astype(np.uint8)
    frames, rolls = [], np.r_[0, 0:73:4, 72]
    for roll in rolls:
        lines = corridor(20, 10, roll, fov=90, shape=(240, 240))[0]
        matrix = cv2.getRotationMatrix2D((199.5, 199.5), int(roll), 1) - [[0, 0, 80], [0, 0, 80]]
        frames.append(lines if roll in (0, 72) else cv2.warpAffine(clouds, matrix, (240, 240)))
    found = cues(frames, 90)
    assert found.roll[2:-2].isna().all()
    np.testing.assert_allclose(found.roll.dropna(), [0, 0, 72, 72], atol=1)


def test_a_tilted_camera_that_is_covered_does_not_come_back_as_an_upright_one():
    frames = [corridor(20, 10, roll, fov=110)[0] for roll in (0, 10, 20, 30, 40, 50, 85, 86)]
    found = cues([*frames[:6], 0 * frames[0], *frames[6:]], 110)
    np.testing.assert_allclose(found.roll[:6], range(0, 51, 10), atol=1)
    assert found.roll[6:].isna().all()


def test_the_cameras_motion_gives_the_lens_where_the_lines_do_not():
    """The camera drifts through a cloud of dots, and sees a corridor at the very end."""
    rng, frames = np.random.default_rng(0), []
    dots, shades = rng.uniform([-6, -4, 3], [8, 4, 9], (1500, 3)), rng.integers(0, 100, 1500)
    for step in np.linspace(0, 1, 40):
        turn = Rotation.from_rotvec([0.15 * np.sin(6 * step), -0.4 * step, 0])
        seen = turn.apply(dots - [2 * step, 0, step])
        pixels = 240 / np.tan(np.radians(80 / 2)) * seen[:, :2] / seen[:, 2:] + [239.5, 134.5]
        frames.append(np.full((270, 480), 200, np.uint8))
        for pixel, shade in zip(pixels[seen[:, 2] > 1], shades[seen[:, 2] > 1], strict=True):
            cv2.circle(frames[-1], (16 * pixel).astype(int), 32, int(shade), -1, cv2.LINE_AA, 4)
    found = cues(frames + [corridor(0, 0, 0, fov=80)[0]] * 2)
    assert found.fov.iloc[-1] == pytest.approx(80, abs=2)


def test_compression_does_not_narrow_the_lens():
    """Slats on the walls give many short, faint lines, which compression sets upright."""
    frames = []
    for yaw in range(-12, 13, 3):
        image = corridor(yaw, 6, 0, shape=(360, 480), slats=True)[0]
        frames.append(
            cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 30])[1], 0)
        )
    assert cues(frames).fov.median() == pytest.approx(70, abs=1.5)


def test_turning_shows_the_vertical_of_a_camera_that_always_looks_down():
    found = cues([corridor(yaw, 70, 0, fov=110)[0] for yaw in range(0, 100, 12)], fov=110)
    np.testing.assert_allclose(found.pitch, 70, atol=1)


def test_blank_frames_keep_their_rows_across_windows(monkeypatch):
    monkeypatch.setattr(transformer, "_WINDOW", 2)
    image = corridor(pitch=11)[0]
    found = cues([image, 0 * image, 0 * image, 0 * image, image], fov=70)
    np.testing.assert_allclose(found.pitch, [11, np.nan, np.nan, np.nan, 11], atol=0.3)
    assert (found.fov == 70).all()


def test_a_subclass_still_describes_a_videos_frames():
    class Negative(VanishingPointTransformer):
        def transform_images(self, images):
            return -super().transform_images(images)

    [found] = Negative(70).fit_transform([Video(corridor()[0][None])])
    assert found[0, 3] == pytest.approx(-12, abs=0.3)


def test_a_real_walk_shows_its_lens_better_than_its_frames_do(real_data):
    frames, _ = read_frames(real_data / "handheld" / "plaza.mp4", step=12)
    assert cues(frames).fov.dropna().unique() == pytest.approx([64.3], abs=3)
    alone = VanishingPointTransformer().fit_transform(frames)[:, 5]
    assert (np.abs(alone - 64.3) > 5).mean() < 0.15


def test_a_real_action_camera_gets_its_angles(real_data):
    """The camera is stabilised, and the odometry finds it 8 degrees down with a lens of 122."""
    frames, _ = read_frames(real_data / "walks" / "max-heromode.mp4", step=15, max_side=640)
    found = cues(frames)
    assert found.pitch.notna().mean() > 0.7
    assert (found.pitch - 8).abs().max() < 5
    assert found.fov.median() == pytest.approx(122, abs=5)


def test_a_real_video_that_is_zoomed_in_is_not_given_a_usual_lens(real_data):
    frames, _ = read_frames(real_data / "hololens" / "images", step=2)
    fov = np.degrees(2 * np.arctan(127 / 495.6))
    assert cues(frames[:, 53:307, 143:397]).fov.median() == pytest.approx(fov, abs=5)


def test_the_weak_lines_of_a_real_dim_room_do_not_decide_the_pitch(real_data):
    """The odometry finds the camera 17 to 26 degrees down throughout."""
    frames, _ = read_frames(real_data / "handheld" / "no-truth" / "flat.mp4", fps=10)
    pitches = cues(frames[:60], 75).pitch.dropna()
    assert len(pitches) > 10
    assert (pitches < 14).sum() <= 1


def test_a_real_street_corner_does_not_pass_for_a_long_lens(real_data):
    """Its walls are not square, and fit a lens of 42 degrees. The odometry finds 60."""
    frames, _ = read_frames(real_data / "handheld" / "no-truth" / "crossing.m4v")
    assert not cues(frames).fov.median() < 55


def test_one_real_box_gives_its_angles_but_no_lens(real_data):
    found = cues(read_frames(real_data / "handheld" / "blank-floor.mp4", step=2)[0])
    assert not abs(found.fov.median() - 61.7) > 5
    assert found.pitch.notna().mean() > 0.5
