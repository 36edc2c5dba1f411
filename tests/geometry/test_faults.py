"""Footage that is not a plain, upright walk gets the right height or none."""

from functools import cache

import av
import cv2
import numpy as np
import pytest

from sk_egoheight import UnsupportedFootageError, Video, estimate_height, measure_walk, read_frames
from sk_egoheight.geometry._odometry.lens import fovs_differ
from sk_egoheight.geometry._odometry.occlusion import find_occlusion
from sk_egoheight.geometry._odometry.tracking import track_corners
from tests.datasets.walks.samples import one, scan
from tests.footage import texture
from tests.geometry.corridor import film

RATE = 10


def grey(walk):
    return np.stack([cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in walk.frames()])


@cache
def simulated(**options):
    defaults = {"duration": 8, "fps": RATE, "size": (320, 180)}
    walk = one(**defaults | options)
    return grey(walk), walk.truth()


def height(frames, truth, fps=RATE):
    video = Video(frames, fps=fps)
    return estimate_height(video, truth["fov"], distance=truth["distance"]).height_cm


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_video_that_does_not_play_upright_is_turned(turns):
    frames, truth = simulated(mount="waist")
    turned = np.rot90(frames, turns, axes=(1, 2))
    assert height(turned, truth) == pytest.approx(truth["height_cm"], rel=0.03)
    walk = measure_walk(Video(turned, fps=RATE), truth["fov"])
    assert walk.pitch_deg == pytest.approx(truth["pitch"], abs=1)
    below = walk.floor_points.mean(0) - walk.horizon.mean(0)
    assert below @ {1: (1, 0), 2: (0, -1), 3: (-1, 0)}[turns] > 30


@pytest.mark.parametrize("bars", [((0, 0), (190, 190)), ((50, 50), (0, 0)), ((90, 90), (90, 90))])
def test_black_bars_are_no_part_of_the_field_of_view(bars):
    frames, truth = simulated(mount="waist")
    boxed = np.pad(frames, ((0, 0), *bars))
    assert height(boxed, truth) == pytest.approx(truth["height_cm"], rel=0.03)


@pytest.mark.parametrize("bars", ["white", "blurred", "one-sided"])
def test_nor_are_other_bars(bars):
    frames, truth = simulated(mount="waist")
    boxed = np.full((len(frames), 320, 560), 255 * (bars == "white"), np.uint8)
    if bars == "blurred":
        boxed[:] = [cv2.resize(cv2.blur(frame[110:210], (15, 15)), (560, 320)) for frame in frames]
    boxed[..., 190:370] = frames
    boxed = boxed[..., 30:370] if bars == "one-sided" else boxed
    assert height(boxed, truth) == pytest.approx(truth["height_cm"], rel=0.03)


@pytest.mark.parametrize("size", [(270, 360), (200, 480), (300, 300)])
def test_a_picture_that_was_resized_to_another_shape(size):
    frames, truth = simulated(mount="waist", size=(480, 270))
    stretched = np.stack([cv2.resize(x, size, interpolation=cv2.INTER_AREA) for x in frames])
    assert height(stretched, truth) == pytest.approx(truth["height_cm"], rel=0.04)


@pytest.mark.parametrize("axis", [1, 2])
def test_a_stereo_pair_is_measured_by_one_eye(axis):
    frames, truth = simulated(mount="waist", size=(480, 270))
    pair = np.concatenate([frames, np.roll(frames, 4, axis=2)], axis)
    found = estimate_height(Video(pair, fps=RATE), truth["fov"], distance=truth["distance"])
    assert found.height_cm == pytest.approx(truth["height_cm"], rel=0.04)
    assert found.walk.intrinsics[0, 2:4] == pytest.approx((134.5, 239.5), abs=2)


@pytest.mark.parametrize("axes", [[1], [2], [1, 2]])
def test_a_walk_beside_its_mirror_image_is_measured_alone(axes):
    frames, truth = simulated(mount="waist", size=(480, 270))
    for axis in axes:
        frames = np.concatenate([frames, np.flip(frames, axis)], axis)
    assert height(frames, truth) == pytest.approx(truth["height_cm"], rel=0.04)


def test_360_degree_video_is_named():
    ring = texture(120, 240, blur=4).astype(float)
    ring[:, :40] += np.linspace(1, 0, 40) * (ring[:, -1:] - ring[:, :1])
    frames = np.stack([np.roll(ring, 3 * step, axis=1) for step in range(40)]).astype(np.uint8)
    with pytest.raises(UnsupportedFootageError, match="360-degree"):
        estimate_height(Video(frames, fps=RATE))


def test_dark_corners_are_not_the_edges_of_360_degree_video():
    rows, columns = np.indices(film().shape[1:])
    vignette = np.clip(1.05 - (np.hypot(rows - 67.5, columns - 119.5) / 120) ** 4, 0, 1)
    assert measure_walk(Video((film() * vignette).astype(np.uint8), fps=RATE), 70).refusal is None


def test_lenses_wider_than_a_half_turn_can_be_compared():
    assert fovs_differ(200, 100, 0.05, 0.06)
    assert not fovs_differ(200, 190, 0.05, 0.06)


@pytest.mark.parametrize(("centre", "radius"), [((135, -130), 250), ((270, 480), 190)])
def test_what_travels_with_the_camera_is_passed_over(centre, radius):
    frames, truth = simulated(mount="head", size=(480, 270))
    hidden = cv2.circle(np.zeros((480, 270), np.uint8), centre, radius, 1, cv2.FILLED)
    frames = np.where(hidden, texture(480, 270), frames)
    assert height(frames, truth) == pytest.approx(truth["height_cm"], rel=0.04)


def with_another_walk(part):
    frames, truth = simulated(mount="head", size=(270, 480))
    others, frames = simulated(mount="waist", random_state=5)[0], frames.copy()
    for frame, other in zip(frames, others, strict=True):
        frame[part] = cv2.resize(other, frame[part].shape[::-1])
    return frames, truth


@pytest.mark.parametrize("part", [np.s_[150:, 300:], np.s_[130:255, 20:220], np.s_[:, :150]])
def test_another_video_in_the_frame_is_passed_over(part):
    frames, truth = with_another_walk(part)
    is_inset = np.zeros(frames.shape[1:], bool)
    is_inset[part] = True
    x, y = track_corners(frames).pixels.astype(int).T
    assert not is_inset[y, x].any()
    assert height(frames, truth) == pytest.approx(truth["height_cm"], rel=0.04)


def test_a_split_screen_with_no_main_picture_is_named():
    frames, truth = with_another_walk(np.s_[:, 240:])
    with pytest.raises(UnsupportedFootageError, match="several pictures"):
        height(frames, truth)


def test_a_split_screen_of_two_steady_videos_is_named(real_data):
    halves = [
        read_frames(real_data / "walks" / name, size=(272, 480), indices=range(0, 135, 3))[0]
        for name in ("max-heromode.mp4", "karma.mp4")
    ]
    frames = np.concatenate([half[..., 120:360] for half in halves], axis=2)
    frames[..., 237:243] = 0
    assert find_occlusion(frames).is_split


def test_the_edges_that_a_standing_camera_sees_are_no_insets():
    frames = simulated(mount="head", size=(270, 480))[0]
    noise = np.random.default_rng(0).integers(3, size=(200, *frames.shape[1:]), dtype=np.uint8)
    standing = frames[0].clip(max=250) + noise
    assert not find_occlusion(standing).hidden.any()
    assert not find_occlusion(np.concatenate([standing, frames])).hidden.any()


@pytest.mark.parametrize(
    ("line", "opacity"), [(np.s_[125:140], 0.6), (np.s_[120:150], 1), (np.s_[:, 235:245], 1)]
)
def test_a_band_or_a_pole_across_the_picture_makes_no_split_screen(line, opacity):
    frames, truth = simulated(mount="head", size=(270, 480))
    frames = frames.copy()
    for frame in frames:
        frame[line] = (1 - opacity) * frame[line]
    assert find_occlusion(frames).hidden.mean() < 0.25
    assert height(frames, truth) == pytest.approx(truth["height_cm"], rel=0.04)


def test_a_timestamp_is_not_blamed_for_a_camera_that_only_turns():
    scene = cv2.resize(simulated(mount="head", size=(270, 480))[0][0], None, fx=2, fy=2)
    turns = (cv2.getRotationMatrix2D((480, 270), 20 * np.sin(at / 9), 1) for at in range(60))
    frames = np.array([cv2.warpAffine(scene, turn, (960, 540))[135:405, 240:720] for turn in turns])
    frames[:, 5:45, 5:150] = 0
    with pytest.raises(UnsupportedFootageError, match="stays in one place"):
        estimate_height(Video(frames, fps=10))


@pytest.mark.parametrize("kept", [np.s_[:, 160:], np.s_[:, :-120]])
def test_a_picture_that_was_cropped_on_one_side(kept):
    frames, truth = simulated(mount="waist", size=(480, 270))
    found = estimate_height(Video(frames[kept], fps=RATE), distance=truth["distance"])
    assert found.height_cm == pytest.approx(truth["height_cm"], rel=0.04)
    assert found.walk.pitch_deg == pytest.approx(truth["pitch"], abs=2)


@pytest.mark.parametrize("filler", ["frozen", "black"])
def test_frames_that_show_nothing_new_are_a_gap_in_time(filler):
    frames, truth = simulated(mount="waist")
    frames = frames.copy()
    frames[32:47] = frames[31] * (filler == "frozen")
    assert height(frames, truth) == pytest.approx(truth["height_cm"], rel=0.04)


@pytest.mark.parametrize("seed", [4, 10])
def test_no_track_crosses_a_gap_by_landing_on_a_like_corner(seed):
    frames, truth = simulated(mount="waist")
    rng = np.random.default_rng(seed)
    noise = (rng.random(frames.shape) < 0.02) * rng.choice([-1, 1], frames.shape)
    frames = (frames + noise).clip(0, 255).astype(np.uint8)
    frames[32:47] = 0
    assert height(frames, truth) == pytest.approx(truth["height_cm"], rel=0.04)


def test_dropped_frames_are_a_gap_in_time(tmp_path):
    frames, truth = simulated(mount="waist")
    with av.open(tmp_path / "gap.mkv", "w") as container:
        stream = container.add_stream("ffv1", RATE, width=180, height=320, pix_fmt="gray")
        for index in np.r_[:32, 47 : len(frames)]:
            frame = av.VideoFrame.from_ndarray(frames[index], "gray")
            frame.pts = index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    assert height(tmp_path / "gap.mkv", truth, None) == pytest.approx(truth["height_cm"], rel=0.04)


def test_a_path_that_is_mostly_hidden_has_no_distance():
    frames = film(seconds=9.0).copy()
    frames[22:75] = 0
    found = estimate_height(Video(frames, fps=RATE), distance=11)
    assert np.isnan(found.walk.distance_over_height)
    assert "distance" not in [cue.name for cue in found.cues]


@pytest.mark.parametrize("missing", [4, 15, 30])
def test_frames_that_were_cut_out_do_not_shorten_the_distance(missing):
    frames, truth = simulated(mount="waist", duration=12)
    edited = Video(np.delete(frames, np.s_[50 : 50 + missing], axis=0), fps=RATE)
    found = estimate_height(edited, truth["fov"], distance=truth["distance"])
    assert found.low_cm < truth["height_cm"] < found.high_cm
    assert np.isfinite(found.walk.distance_over_height) == (missing == 4)
    by_speed = estimate_height(edited, truth["fov"], truth["speed"])
    assert by_speed.height_cm == pytest.approx(truth["height_cm"], rel=0.03)


@pytest.mark.parametrize("spoiled", [np.s_[50:51], np.s_[50:52]])
def test_a_hand_that_passes_the_lens_is_no_cut(spoiled):
    frames, truth = simulated(mount="waist", duration=12)
    frames = frames.copy()
    frames[spoiled, :, :160] = 60
    walk = measure_walk(Video(frames, fps=RATE), truth["fov"])
    expected = 100 * truth["distance"] / truth["height_cm"]
    assert walk.distance_over_height == pytest.approx(expected, rel=0.03)


def test_a_cut_with_no_clock_may_hide_part_of_the_distance():
    frames = np.concatenate([film()[:30], film()[30:, :, ::-1]])
    assert np.isnan(measure_walk(Video(frames), 70).distance_over_height)
    frames[25:30] = 0
    assert np.isfinite(measure_walk(Video(frames), 70).distance_over_height)


@pytest.mark.parametrize(("factor", "knots"), [(1.5, (35, 36)), (1.5, (35, 50)), (1.35, (0, 80))])
def test_a_zoom_is_refused_or_allowed_for(factor, knots):
    frames, truth = simulated(mount="waist", size=(480, 270))
    zooms = factor ** np.interp(np.arange(len(frames)), knots, [0, 1])
    zoomed = [
        cv2.warpAffine(frame, cv2.getRotationMatrix2D((134.5, 239.5), 0, zoom), (270, 480))
        for frame, zoom in zip(frames, zooms, strict=True)
    ]
    try:
        found = estimate_height(Video(zoomed, fps=RATE), truth["fov"], distance=truth["distance"])
        outcome = found.low_cm < truth["height_cm"] < found.high_cm
    except UnsupportedFootageError as refusal:
        outcome = str(refusal).split(": ")[1]
    assert outcome in ("no scale", True)


@pytest.mark.parametrize("mount", ["waist", "head"])
def test_stairs_are_refused(mount):
    with pytest.raises(UnsupportedFootageError, match=r"no (floor|scale)"):
        height(*simulated(mount=mount, stairs=True))


@pytest.mark.parametrize("seed", [1, 2, 5])
def test_a_phone_in_a_hand_that_stops_turns_and_rises(seed):
    frames, truth = simulated(mount="hand", duration=20, random_state=seed)
    for known in ({"fov": truth["fov"], "distance": truth["distance"]}, {}):
        found = estimate_height(Video(frames, fps=RATE), **known)
        assert found.low_cm < truth["height_cm"] < found.high_cm
        assert found.height_cm == pytest.approx(truth["height_cm"], rel=0.08)


@pytest.mark.parametrize("mount", ["chest", "head"])
def test_tables_that_fill_the_view_are_not_the_floor(mount):
    frames, truth = simulated(mount=mount, furniture=True, size=(180, 320))
    assert height(frames, truth) == pytest.approx(truth["height_cm"], rel=0.05)


def test_a_desk_with_no_floor_in_view_is_refused():
    walk = scan(duration=10, fps=RATE)
    with pytest.raises(UnsupportedFootageError, match="no floor"):
        height(grey(walk), walk.truth())


@pytest.mark.parametrize("fov", [36, 39, 110])
def test_a_wrong_fov_is_named_even_where_it_hides_the_floor(fov):
    frames, _ = simulated(mount="waist", size=(480, 270))
    with pytest.raises(UnsupportedFootageError, match=f"fov is given as {fov} degrees"):
        estimate_height(Video(frames, fps=RATE), fov)


@pytest.mark.parametrize(
    ("part", "cause"), [(np.s_[:9], "too short"), (np.s_[:, :40], "too small")]
)
def test_too_little_footage_is_named(part, cause):
    with pytest.raises(UnsupportedFootageError, match=cause):
        estimate_height(Video(film()[part], fps=RATE))
