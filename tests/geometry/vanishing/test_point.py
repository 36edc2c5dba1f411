import cv2
import numpy as np
import pytest

from sk_egoheight import Frame, VanishingPointTransformer, Video, find_vanishing_point, read_frames
from tests.geometry.vanishing.scene import CEILING, FLOOR, LEFT, RIGHT, corridor


@pytest.fixture(scope="module")
def image():
    return corridor()[0]


@pytest.mark.parametrize(
    ("yaw", "pitch", "roll", "shape"),
    [(5, 12, 3, (270, 480)), (-10, -6, -8, (480, 270)), (20, 25, 0, (360, 480))],
)
def test_the_camera_is_recovered(yaw, pitch, roll, shape):
    image, ahead = corridor(yaw, pitch, roll, shape=shape)
    found = find_vanishing_point(image, fov=70)
    assert (found.pitch, found.roll) == pytest.approx((pitch, roll), abs=0.3)
    focal = max(shape) / 2 / np.tan(np.radians(35))
    point = 0.5 + focal * ahead[:2] / ahead[2] / shape[::-1]
    assert (found.x, found.y) == pytest.approx(point, abs=0.005)
    rise = focal * np.tan(np.radians(pitch)) / np.cos(np.radians(roll))
    assert found.horizon == pytest.approx(0.5 - rise / shape[0], abs=0.005)


def test_edge_angles_give_the_cross_section():
    found = find_vanishing_point(corridor(pitch=4, shape=(400, 400))[0], fov=70)
    rises, runs = np.abs([FLOOR, FLOOR, CEILING, CEILING]), np.abs([LEFT, RIGHT, LEFT, RIGHT])
    np.testing.assert_allclose(found[-4:], np.degrees(np.arctan2(rises, runs)), atol=1)


@pytest.mark.parametrize("fov", [55, 95])
def test_the_field_of_view_is_estimated(fov):
    found = find_vanishing_point(corridor(15, 18, fov=fov, shape=(360, 480))[0])
    assert (found.fov, found.pitch) == pytest.approx((fov, 18), abs=1.5)


@pytest.mark.parametrize("given", [None, 130])
def test_a_fisheye_is_fitted(given):
    found = find_vanishing_point(corridor(15, 14, 4, fov=130, fisheye=True)[0], given)
    assert (found.pitch, found.roll) == pytest.approx((14, 4), abs=0.6)
    assert found.fov == pytest.approx(130, abs=3)
    assert found.floor_left == pytest.approx(np.degrees(np.arctan2(FLOOR, -LEFT)), abs=2)


def test_a_fisheyes_point_and_horizon_lie_where_it_shows_them():
    found = find_vanishing_point(corridor(0, 25, 0, fov=130, fisheye=True)[0], 130)
    expected = 0.5 - 25 / 130 * 480 / 270
    assert (found.x, found.y, found.horizon) == pytest.approx((0.5, expected, expected), abs=0.015)


def test_one_leaning_door_gives_no_pitch():
    """A level camera sees a shelf, and planks that fan out by a degree or two."""
    image = np.full((480, 480), 200, np.uint8)
    for place in np.linspace(-1, 1, 8):
        top, bottom = (240 + 60 * place, 10), (240 + 48 * place, 470)
        cv2.line(image, *(16 * np.array([top, bottom])).astype(int), 60, 3, cv2.LINE_AA, 4)
    for row in range(40, 480, 50):
        cv2.line(image, (320, row), (470, row), 60, 3)
    found = find_vanishing_point(image, fov=70)
    assert np.isnan([found.pitch, found.horizon]).all()
    assert found.roll == pytest.approx(0, abs=1)


def hall(ceiling):
    """Draw a floor with edges at 45 degrees and doors, under a ceiling with these corners."""
    image = np.full((400, 400), 150, np.uint8)
    for corners, shade in [(ceiling, 120), ([(0, 399), (199.5, 199.5), (399, 399)], 80)]:
        cv2.fillPoly(image, [(16 * np.array(corners)).astype(int)], shade, cv2.LINE_AA, 4)
    image[175:225, 175:225] = 200  # The far wall.
    for column in (10, 35, 60, 339, 364, 389):  # Doors.
        cv2.line(image, (column, 150), (column, 300), 60, 3)
    for reach in (-30, 0, 30):  # Planks.
        cv2.line(image, (200 + reach // 3, 266), (200 + reach, 399), 50, 2, cv2.LINE_AA)
    return image


def test_a_joint_between_ceiling_tiles_is_not_the_ceilings_edge():
    image = hall([(0, 0), (199.5, 199.5), (399, 0)])
    for bearing in np.radians([180 + 55, -55]):
        ends = 199.5 + np.outer([40, 280], [np.cos(bearing), np.sin(bearing)])
        cv2.line(image, *(16 * ends).astype(int), 30, 2, cv2.LINE_AA, 4)
    assert find_vanishing_point(image, fov=70)[-2:] == pytest.approx((45, 45), abs=1.5)


def test_a_roof_against_the_sky_is_not_a_ceilings_edge():
    found = find_vanishing_point(hall([(0, 0), (199.5, 199.5), (399, 199.5), (399, 0)]), fov=70)
    assert found.floor_left == pytest.approx(45, abs=1.5)
    assert np.isnan(found.ceiling_left)


@pytest.mark.parametrize(
    ("near", "far", "shade"), [(195, 150, 40), (195, 100, 115), (130, 60, 115), (100, 60, 115)]
)
def test_door_tops_are_not_the_edges_of_a_ceiling_that_is_as_pale_as_the_walls(near, far, shade):
    image = hall([(0, 0)])
    for side in (-1, 1):
        corners = np.array([(far, -0.6 * far), (near, -0.6 * near), (near, near), (far, far)])
        door = 199.5 + corners * (side, 1)
        cv2.fillPoly(image, [(16 * door).astype(int)], shade, cv2.LINE_AA, 4)
    found = find_vanishing_point(image, fov=70)
    assert found[-4:] == pytest.approx((45, 45, np.nan, np.nan), abs=1.5, nan_ok=True)


def test_a_square_view_does_not_show_its_field_of_view():
    found = find_vanishing_point(corridor(0, 0, 0)[0])
    assert np.isnan(found.fov)
    assert found.pitch == pytest.approx(0, abs=0.3)


def test_size_type_and_mirroring_do_not_matter(image):
    found = find_vanishing_point(image, 70)
    larger = cv2.resize(image, None, fx=4, fy=4)
    for other in (larger, image / 255, image.astype(np.uint16) * 257):
        assert find_vanishing_point(other, 70)[:5] == pytest.approx(found[:5], abs=0.2)
    mirrored = find_vanishing_point(image[:, ::-1], 70)
    assert (1 - mirrored.x, -mirrored.roll) == pytest.approx((found.x, found.roll), abs=0.1)
    assert mirrored.floor_left == pytest.approx(found.floor_right, abs=0.5)


def test_images_without_structure_give_no_numbers():
    rng = np.random.default_rng(0)
    clouds = 0.5 + 2 * cv2.GaussianBlur(rng.normal(size=(270, 480)), (0, 0), 5)
    strokes = np.full((270, 480), 200, np.uint8)
    for start in rng.integers(0, [480, 270], (60, 2)):
        cv2.line(strokes, start, start + rng.integers(-90, 90, 2), 40, 3, cv2.LINE_AA)
    noise = rng.integers(0, 255, (270, 480), np.uint8)
    for picture in (np.zeros((90, 90)), np.zeros((1, 5)), clouds, strokes, noise):
        assert np.isnan(find_vanishing_point(picture)).all()


@pytest.mark.parametrize(("pitch", "roll"), [(55, 0), (10, 52), (10, -50)])
def test_a_steep_camera_is_not_taken_for_one_a_quarter_turn_away(pitch, roll):
    assert np.isnan(find_vanishing_point(corridor(20, pitch, roll)[0], fov=70)[:5]).all()


def test_strokes_that_lean_every_way_do_not_fix_the_pitch():
    """Grass has level and upright strokes enough for any pitch, and they do show the roll."""
    rng, pitches, rolls = np.random.default_rng(0), [], []
    for _ in range(20):
        grass = np.full((360, 480), 200, np.uint8)
        for number, start in enumerate(rng.uniform(0, [480, 360], (300, 2))):
            angle = np.radians(rng.normal(0, 2) if number % 2 else rng.normal(90, 12))
            end = start + 24 * np.array([np.cos(angle), np.sin(angle)])
            cv2.line(grass, (16 * start).astype(int), (16 * end).astype(int), 60, 2, cv2.LINE_AA, 4)
        found = find_vanishing_point(grass, fov=60)
        pitches.append(found.pitch)
        rolls.append(found.roll)
    assert np.isfinite(pitches).sum() <= 4
    assert (np.abs(rolls) < 2).sum() >= 15


def test_faint_lines_pass_for_a_corridors_edges_only_if_they_form_a_rectangle():
    def edges(*angles, shade=130):
        image = np.full((400, 400), 120, np.uint8)
        for place in (20, 50, 80):  # Frames, which give the upright and the crosswise direction.
            cv2.rectangle(image, (place, place), (399 - place, 399 - place), 200, 3)
        for bearing in np.radians([180 - angles[0], angles[1], 180 + angles[2], -angles[3]]):
            ends = 199.5 + np.outer([30, 270], [np.cos(bearing), np.sin(bearing)])
            cv2.line(image, *(16 * ends).astype(int), shade, 3, cv2.LINE_AA, 4)
        return find_vanishing_point(image, fov=70)[-4:]

    assert edges(50, 40, 50, 40) == pytest.approx((50, 40, 50, 40), abs=2)
    assert np.isnan(edges(65, 40, 40, 50)).all()
    assert edges(50, 40, 50, 40, shade=170) == pytest.approx((50, 40, 50, 40), abs=2)
    # A bold line on the floor's side may be a skirting board, which needs no other edge.
    assert np.isnan(edges(65, 40, 40, 50, shade=170)[2:]).all()


def test_level_stripes_alone_give_no_angles():
    stripes = np.repeat(np.arange(270)[:, None] % 20 < 10, 480, axis=1)
    found = find_vanishing_point(stripes, fov=60)
    assert np.isnan(found[:5]).all()
    assert found.fov == 60


@pytest.mark.parametrize(
    ("picture", "fov", "cause"),
    [
        (np.zeros((40, 40, 3)), None, "grey"),
        (np.zeros((0, 0)), None, "shape"),
        (np.full((40, 40), np.nan), None, "NaN"),
        (np.zeros((40, 40)), 180, "fov"),
        (np.zeros((40, 40)), "wide", "fov"),
    ],
)
def test_bad_input_is_named(picture, fov, cause):
    with pytest.raises(ValueError, match=cause):
        find_vanishing_point(picture, fov)


def test_a_rows_own_field_of_view_comes_first(image):
    clip = image[None]
    rows = [Video(clip, fov=70), clip, Video(clip, fov=50), Video(clip, fov=70)]
    expected = [find_vanishing_point(image, fov) for fov in (70, 60, 50, 70)]
    transformer = VanishingPointTransformer(fov=60)
    np.testing.assert_allclose(np.concatenate(transformer.fit_transform(rows)), expected)
    table = transformer.set_output(transform="pandas").fit_transform([Frame(r, 0) for r in rows])
    np.testing.assert_allclose(table, expected)
    assert tuple(table.columns) == expected[0]._fields


def test_pitch_and_roll_of_a_real_head_camera(real_data):
    folder = real_data / "hololens"
    truth = np.loadtxt(folder / "floor.csv", delimiter=",", skiprows=1)[::6]
    paths = [folder / "images" / f"{frame:05.0f}.jpg" for frame in truth[:, 0]]
    errors = np.abs(VanishingPointTransformer(fov=57.2).fit_transform(paths)[:, 3:5] - truth[:, 2:])
    assert np.isfinite(errors).mean() > 0.7
    assert np.nanmedian(errors, axis=0).max() < 1.5


def test_the_streaks_of_motion_blur_are_not_taken_for_lines(real_data):
    frames, _ = read_frames(real_data / "handheld" / "statue.mp4", step=25)
    smeared = np.array([cv2.filter2D(frame, -1, np.eye(13) / 13) for frame in frames])
    sharp, blurred = (VanishingPointTransformer(66.3).fit_transform(x) for x in (frames, smeared))
    assert np.isfinite(sharp[:, 3:5]).mean() > 0.75
    assert (np.abs(blurred - sharp)[:, 3:5] > 10).mean() < 0.05


def test_a_real_office_gives_one_lens_and_a_steady_pitch(real_data):
    paths = sorted((real_data / "office").glob("*.jpg"))[::8]
    cues = VanishingPointTransformer().fit_transform(paths)
    assert np.ptp(cues[:, 3]) < 4
    assert np.ptp(cues[:, 5]) < 5


def test_video_rows_are_one_pandas_column():
    transformer = VanishingPointTransformer().set_output(transform="pandas")
    assert transformer.fit_transform([np.zeros((2, 24, 32), np.uint8)]).shape == (1, 1)
