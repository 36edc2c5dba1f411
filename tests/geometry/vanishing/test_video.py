import numpy as np
import pandas as pd
import pytest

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
