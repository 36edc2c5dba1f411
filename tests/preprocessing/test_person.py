from pathlib import Path

import cv2
import numpy as np
import pytest

from benchmarks.pose2sim import overlaps, true_boxes
from sk_egoheight import (
    Frame,
    PersonCropper,
    UnsupportedFootageError,
    Video,
    load_model,
    make_poses,
    read_frames,
)
from sk_egoheight._core.cache import clear_memory_cache
from sk_egoheight.io._video.writer import write_video
from sk_egoheight.pose import forward_kinematics
from sk_egoheight.preprocessing._person.background import estimate_background
from sk_egoheight.preprocessing._person.planted import planted_parts
from tests.footage import texture
from tests.stage import SHIRT, backdrop, draw_figure, film, rows_of

WALK = np.linspace(20, 120, 16)


def assert_found(frames, boxes, within=2):
    np.testing.assert_allclose(PersonCropper().locate(rows_of(frames)), boxes, atol=within)


def test_a_walker_is_found():
    assert_found(*film(WALK))


@pytest.mark.parametrize("colour", [(30, 30, 30), (240, 240, 240), (65, 65, 65)])
def test_grey_footage(colour):
    frames, boxes = film(WALK, np.zeros(16), colour=colour)
    assert_found(frames[..., 1], boxes, within=4)


@pytest.mark.parametrize("shadow", [0.6, 0.3, 0.15])
def test_a_shadow_is_left_out(shadow):
    assert_found(*film(WALK, shadow=shadow), within=2 if shadow > 0.5 else 4)


def test_a_soft_reflection_below_the_feet_is_left_out():
    frames, boxes = film(WALK, np.zeros(16), feet=80)
    rows, columns = np.mgrid[:120, :160]
    for frame, x in zip(frames, WALK, strict=True):
        shade = np.exp(-(((columns - x) / 9) ** 2) - ((rows - 100) / 20) ** 2) * (rows > 83)
        frame[:] = frame * (1 - 0.7 * shade[..., None])
    assert_found(frames, boxes, within=4)


@pytest.mark.parametrize("grey", [20, 60, 230])
def test_grey_trousers_are_no_shadow(grey):
    frames, boxes = film(WALK)
    legs = frames[:, 68:]
    legs[np.ptp(legs, axis=3) > 100] = grey
    assert_found(frames, boxes)


def test_a_body_is_whole_though_only_its_arm_moves():
    assert_found(*film([80] * 32, 70 + 60 * np.sin(0.7 * np.arange(32))))


def test_a_door_of_the_colour_of_the_sleeve_is_no_part_of_the_body():
    frames, boxes = film(80 + 8 * np.sin(np.arange(32)), 70 + 20 * np.sin(0.7 * np.arange(32)))
    frames[:, 15:105, 96:140] = SHIRT
    assert (PersonCropper().locate(rows_of(frames))[:, 2] < boxes[:, 2] + 4).all()


def draw_car(frame, x):
    cv2.ellipse(frame, (x, 88), (26, 12), 0, 0, 360, (40, 170, 60), cv2.FILLED)


def draw_door(frame, x):
    frame[20:100, 4 : 6 + x // 5] = (40, 170, 60)


def draw_stranger(frame, x):
    draw_figure(frame, x, colour=(30, 60, 220))


@pytest.mark.parametrize("draw", [draw_car, draw_door, draw_stranger])
def test_nothing_takes_the_place_of_a_subject_who_is_away(draw):
    frames, boxes = film([*WALK, *[None] * 8, *WALK[::-1] + 3])
    for step, frame in enumerate(frames[16:24]):
        draw(frame, 30 + 12 * step)
    assert_found(frames, boxes)


def test_a_dog_in_the_colour_of_a_subject_who_is_away_is_not_the_subject():
    frames, boxes = film([*WALK, *[None] * 12, *WALK[::-1] + 3])
    for step, frame in enumerate(frames[18:26]):
        cv2.ellipse(frame, (30 + 12 * step, 88), (26, 12), 0, 0, 360, SHIRT, cv2.FILLED)
    assert_found(frames, boxes)


@pytest.mark.parametrize("draw", [draw_car, draw_door])
def test_a_thing_alone_is_no_person(draw):
    frames, boxes = film([None] * 20)
    for step, frame in enumerate(frames[:9]):
        draw(frame, 30 + 12 * step)
    assert_found(frames, boxes)


def draw_screen(frame, step):
    frame[20:60, 6:66] = np.roll(texture(40, 60, blur=4), 5 * step, axis=1)[..., None]


def draw_curtain(frame, step):
    rows, columns = np.mgrid[:90, :50]
    folds = 150 + 60 * np.sin(columns / 2 + step / 3 + rows / 40)
    is_cloth = columns < 38 + 8 * np.sin(step / 4) * (rows / 90) ** 2
    frame[10:100, 4:54][is_cloth] = (folds[..., None] * (0.6, 0.9, 0.7))[is_cloth]


def draw_soft_screen(frame, step):
    """Show gentle waves without fine detail, and a coloured spot that stands out from them."""
    rows, columns = np.mgrid[:40, :60]
    waves = 120 + 12 * np.sin(columns / 5 + 1.3 * step) * np.cos(rows / 7 + 0.4 * step)
    spot = np.exp(-(((columns - 30 - 20 * np.sin(step)) / 6) ** 2) - ((rows - 20) / 14) ** 2)
    frame[20:60, 6:66] = waves[..., None] + spot[..., None] * (90, 0, -60)


def draw_red_panel(frame, step):
    """Change evenly, but hardly in green, and more on the left than on the right."""
    reach = np.linspace((120, 10, 0), (60, 10, 0), 60)
    frame[20:60, 6:66] = (128, 100, 100) + np.sin(1.3 * step) * reach


@pytest.mark.parametrize("draw", [draw_screen, draw_soft_screen, draw_red_panel, draw_curtain])
@pytest.mark.parametrize("places", [[None] * 32, np.linspace(95, 140, 32)], ids=["alone", "beside"])
def test_a_background_that_moves_is_no_person(draw, places):
    frames, boxes = film(places)
    for step, frame in enumerate(frames):
        draw(frame, step)
    assert_found(frames, boxes, within=4)


@pytest.mark.parametrize("draw", [draw_soft_screen, draw_red_panel])
def test_a_background_that_moves_is_no_person_in_single_images(draw):
    frames, boxes = film([*np.linspace(90, 140, 12), *[None] * 20])
    for step, frame in enumerate(frames):
        draw(frame, step)
    images = [Frame(frame[None], 0) for frame in frames]
    np.testing.assert_allclose(PersonCropper().fit(images).locate(images), boxes, atol=4)


@pytest.mark.parametrize(("divisor", "blur"), [(3, 1), (1, 9)], ids=["dim", "soft"])
def test_a_real_film_with_little_detail_is_no_person(real_data, divisor, blur):
    video = real_data / "walks" / "max-heromode.mp4"
    show = read_frames(video, color=True, size=(60, 90), fps=10)[0][:48]
    frames, boxes = film([None] * len(show))
    frames[:, 20:80, 6:96] = [cv2.blur(picture, (blur, blur)) // divisor for picture in show]
    assert_found(frames, boxes)


def test_a_small_thing_of_any_shape_is_not_the_subject_of_a_known_scene():
    cropper = PersonCropper(check_scene=True).fit(rows_of(film(WALK)[0]))
    frames = film([None] * 16)[0]
    for step, frame in enumerate(frames):
        cv2.ellipse(frame, (40, 50), (13, 4), 35 * step, 0, 360, (40, 170, 60), cv2.FILLED)
    assert np.isnan(cropper.locate(rows_of(frames))).all()
    assert "not in view" in cropper.refusals(rows_of(frames))[0]
    child, boxes = film(WALK, tall=45)
    np.testing.assert_allclose(cropper.locate(rows_of(child)), boxes, atol=2)


def test_someone_before_a_wall_that_only_flickers_is_found():
    frames, boxes = film(np.linspace(50, 110, 32))
    frames[::2, 5:115, 30:130] += 4
    frames[1::4, 5:115, 30:130] -= 4
    assert_found(frames, boxes)


def flickering_stage(levels):
    wave = levels * np.sin(1.3 * np.arange(48)[:, None] + np.linspace(0, 3, 65))
    frames = film([None] * 48)[0]
    frames[:, 25:105, 40:105] = frames[:, 25:105, 40:105] + wave[:, None, :, None]
    return frames


@pytest.mark.parametrize("levels", [5, 9, 12])
@pytest.mark.parametrize("colour", [SHIRT, (30, 30, 30)])
def test_someone_wholly_before_a_flickering_panel_is_found(levels, colour):
    frames = flickering_stage(levels)
    boxes = [
        draw_figure(frame, 70 + 14 * np.sin(step / 5), 20, tall=50, colour=colour)
        for step, frame in enumerate(frames)
    ]
    errors = np.abs(PersonCropper().locate(rows_of(frames)) - boxes).max(axis=1)
    assert np.isfinite(errors).all()
    assert np.mean(errors < 6) > 0.9


@pytest.mark.parametrize("levels", [12, 24])
def test_a_flickering_panel_alone_is_no_person(levels):
    assert np.isnan(PersonCropper().locate(rows_of(flickering_stage(levels)))).all()


@pytest.mark.parametrize("as_rows", [rows_of, lambda frames: [Frame(f[None], 0) for f in frames]])
def test_size_is_named_when_someone_is_too_small_for_the_model(as_rows):
    cropper = PersonCropper(check_scene=True).fit(as_rows(film(WALK, tall=90, feet=110)[0]))
    refusal = cropper.refusals(as_rows(film(WALK, tall=35)[0]))[0]
    assert "under half the size of the training subjects" in refusal
    assert "people of this size" in refusal.advice
    assert "size" not in cropper.refusals(as_rows(film([None] * 4)[0]))[0]


def test_someone_who_walks_in_and_lies_down_is_followed():
    frames, boxes = film([*WALK[:8], *[None] * 8, *WALK[8:12]])
    for step, frame in enumerate(frames[8:16]):
        left = 20 + 8 * step
        frame[88:100, left : left + 70] = SHIRT
        boxes[8 + step] = left, 88, left + 70, 100
    assert_found(frames, boxes)


def test_a_small_thing_in_a_single_image_is_no_person():
    cropper = PersonCropper().fit([Frame(frame[None], 0) for frame in film(WALK)[0]])
    draw_car((image := backdrop()), 80)
    assert "not in view" in cropper.refusals([Frame(image[None], 0)])[0]


def test_a_single_image_from_a_nudged_camera_gives_no_box():
    frames = film(WALK)[0]
    cropper = PersonCropper().fit([Frame(frame[None], 0) for frame in frames])
    nudged = [Frame(np.roll(frames[:1], 2, axis=2), 0)]
    assert np.isnan(cropper.locate(nudged)).all()
    assert "the camera has moved" in cropper.refusals(nudged)[0]


def test_an_outline_of_two_people_gives_no_box():
    frames, boxes = film(np.linspace(50, 110, 40))
    for step, frame in enumerate(frames[5:33]):
        draw_figure(frame, 150 - 5 * step, tall=60, colour=(30, 60, 220))
    found = PersonCropper().locate(rows_of(frames))
    has_box = np.isfinite(found[:, 0])
    assert has_box[np.r_[:12, 28:40]].all()
    np.testing.assert_allclose(found[has_box], boxes[has_box], atol=4)


def test_someone_who_stays_in_one_place():
    beats = np.arange(32)
    frames, boxes = film(80 + 4 * np.sin(beats), 70 + 60 * np.sin(0.7 * beats))
    overlap = overlaps(PersonCropper().locate(rows_of(frames)), boxes)
    assert overlap.min() > 0.55
    assert overlap.mean() > 0.8


def test_someone_who_stands_still_for_most_of_the_video_leaves_no_ghost():
    assert_found(*film([40] * 12 + [100, 110, None, None]))


def test_a_thing_that_the_codec_repeats_exactly_is_not_the_background():
    frames = film([None] * 16)[0]
    frames = (frames + np.random.default_rng(0).normal(0, 2, frames.shape)).astype(np.uint8)
    frames[-2:, 20:100, 10:50] = texture(80, 40)[..., None] // 4 + 100
    frames[:, 18:102, 8:52][:, np.pad(np.zeros((80, 40), bool), 2, constant_values=True)] = 0
    assert np.abs(estimate_background(frames)["colours"] - frames[0].astype(int)).mean() < 3


def test_a_plain_thing_before_a_busy_wall_is_not_copied_into_the_background():
    frames = film([None] * 16)[0]
    frames[:, ::10] = frames[:, 1::10] = 255
    frames[-1, 24:96, 14:86] = 130
    assert np.abs(estimate_background(frames)["colours"] - frames[0].astype(int)).mean() < 3


def test_a_change_of_exposure():
    frames, boxes = film(WALK)
    frames[10:] = frames[10:] * 0.75
    assert_found(frames, boxes)


def test_a_larger_passer_by_does_not_take_over():
    frames, boxes = film(np.linspace(20, 70, 16), tall=60)
    for step, frame in enumerate(frames[9:12]):
        draw_figure(frame, 140 - 12 * step, tall=80, colour=(30, 60, 220))
    assert_found(frames, boxes)


def test_a_bystander_who_came_first_gives_way_to_the_subject():
    frames, boxes = film([None] * 3 + list(np.linspace(20, 70, 13)))
    for step, frame in enumerate(frames):
        draw_figure(frame, 145 - 2 * step, tall=45, colour=(30, 60, 220))
    found = PersonCropper().locate(rows_of(frames))
    np.testing.assert_allclose(found[3:], boxes[3:], atol=2)


def test_empty_and_black_frames_are_blank():
    frames, boxes = film([None, None, *WALK])
    frames[0] = 0
    assert_found(frames, boxes)
    windows = PersonCropper().fit_transform(rows_of(frames))
    assert windows.any(axis=(1, 2)).tolist() == [False] * 2 + [True] * 16


def test_a_moving_camera_is_refused_unless_there_are_boxes(tmp_path):
    frames, boxes = film(WALK)
    frames = np.array([np.roll(frame, 7 * i, axis=1) for i, frame in enumerate(frames)])
    write_video(tmp_path / "pan.mp4", frames, 30)
    with pytest.raises(UnsupportedFootageError, match=r"pan\.mp4: the background does not hold"):
        PersonCropper().fit_transform([Frame(tmp_path / "pan.mp4", 0)])
    assert PersonCropper(isolate=True).fit_transform(rows_of(frames, boxes)).all()


@pytest.mark.parametrize("box", [(60, 10, 100, 110), (0, 40, 160, 80), (55, 35, 105, 85)])
def test_a_disc_stays_round(box):
    image = cv2.circle(np.zeros((120, 160), np.uint8), (80, 60), 15, 255, cv2.FILLED)
    window = PersonCropper().fit_transform([Frame(image[None], 0, box)])[0]
    left, top, width, height = cv2.boundingRect((window > 127).view(np.uint8))
    assert abs(width - height) <= 1
    np.testing.assert_allclose([left + width / 2, top + height / 2], [48, 64], atol=2)


def test_a_box_may_overhang_the_image_but_not_miss_it():
    image = backdrop()[None]
    assert PersonCropper().fit_transform([Frame(image, 0, (-30, -30, 40, 60))]).all()
    with pytest.raises(ValueError, match="lies outside the image"):
        PersonCropper().fit_transform([Frame(image, 0, (170, 0, 200, 60))])


def test_isolating_blackens_the_background_even_where_a_box_is_given_later():
    frames, boxes = film(WALK)
    cropper = PersonCropper(isolate=True).fit(rows_of(frames))
    windows = cropper.transform(rows_of(frames))
    assert not windows[:, :, :15].any()
    assert windows[:, 50, 48].all()
    np.testing.assert_array_equal(
        cropper.transform(rows_of(frames, np.add(boxes, (-4, -4, 4, 4)))), windows
    )


def test_a_video_is_read_once_whatever_the_batch(tmp_path, decoded):
    write_video(tmp_path / "walk.mp4", film(WALK)[0], 30)
    rows = [Frame(tmp_path / "walk.mp4", index) for index in range(16)]
    alone = PersonCropper().transform(rows[5:6])
    passes = len(decoded())
    together = PersonCropper(n_jobs=2).transform(rows[::-1])[::-1]
    assert len(decoded()) == passes > 0
    np.testing.assert_array_equal(alone[0], together[5])
    clear_memory_cache()
    np.testing.assert_array_equal(PersonCropper().transform([tmp_path / "walk.mp4"])[0], together)


def test_single_images_use_the_background_of_fit():
    frames, boxes = film(WALK, colour=(20, 20, 20))
    images = frames[..., 1]
    cropper = PersonCropper().fit(images[1:] / 255)
    np.testing.assert_allclose(cropper.locate(images[:1]), boxes[:1], atol=2)
    for unable in (PersonCropper().fit(rows_of(frames)), PersonCropper().fit(images[:, :50])):
        with pytest.raises(UnsupportedFootageError, match="a single image has no video"):
            unable.transform(images[:1])


def test_a_stored_background_of_format_1_still_finds_the_person():
    """That format had another name for the occupancy mask."""
    cropper = load_model(Path(__file__).with_name("format-1-cropper.model"))
    assert set(cropper.background_) == {"colours", "edges", "hidden", "occupancy", "height"}
    image = np.zeros((1, 60, 90), np.uint8)
    image[0, 10:50, 30:42] = 200
    np.testing.assert_array_equal(cropper.locate(image), [[30, 10, 42, 50]])


def test_real_footage_follows_the_subject_and_not_the_bystander(real_data):
    folder = real_data / "pose2sim"
    found = PersonCropper().locate([folder / "cam02.mp4"])[0]
    overlap = overlaps(found, true_boxes(folder, 2))
    assert overlap.min() > 0.5
    assert np.median(overlap) > 0.75


def test_planted_feet_are_in_the_box_of_a_real_squat(real_data):
    frames = read_frames(real_data / "people" / "squat.mp4", color=True, max_side=320, step=16)[0]
    bottoms = PersonCropper().locate(rows_of(frames))[:, 3]
    assert np.mean(np.abs(bottoms - 270) < 10) > 0.8  # The near shoe ends there.


@pytest.mark.parametrize("room", [31, 18], ids=["unlike the floor", "like the floor"])
def test_planted_legs_in_plain_trousers_are_in_the_box(real_data, tmp_path, room):
    motion = real_data / "mocap" / "asf_amc" / "02_05.amc"
    data = make_poses(tmp_path, motions=[motion], fps=15, random_state=room)
    [sequence] = data.cameras
    joints = forward_kinematics(data.poses, data.skeletons[sequence], data.roots)
    ankles = data.cameras[sequence].project(joints)[..., 1].max(axis=1)
    assert np.mean(PersonCropper().locate(data.frames)[:, 3] > ankles) > 0.95


def test_the_floor_that_a_real_reflection_has_left_is_no_leg(real_data):
    path = real_data / "people" / "sit-to-stand.mp4"
    frames = read_frames(path, color=True, max_side=320, step=8)[0]
    bottoms = PersonCropper().locate(rows_of(frames))[:, 3]
    # The near shoe ends at row 284, and the reflection runs off the frame at 320.
    assert np.mean(bottoms > 310) < 0.1


def test_a_real_walking_camera_is_refused(real_data):
    frames, _ = read_frames(real_data / "office", step=10, max_side=160)
    with pytest.raises(UnsupportedFootageError):
        PersonCropper().transform(rows_of(frames))


def test_the_detector_finds_the_subject(real_data):
    transformers = pytest.importorskip("transformers")
    name = "facebook/detr-resnet-50"
    try:
        transformers.AutoConfig.from_pretrained(name)
    except OSError:
        pytest.skip("the model hub cannot be reached")
    folder = real_data / "pose2sim"
    found = PersonCropper(detector=name).locate([Frame(folder / "cam01.mp4", 5)])
    assert overlaps(found, true_boxes(folder, 1)[5:6]) > 0.6


@pytest.mark.parametrize("gains", [[0] * 4, [0] * 90, np.linspace(0, 0.9, 6)])
def test_a_black_lead_in_or_a_fade_leaves_the_background_alone(gains):
    frames, boxes = film(WALK)
    empty = film([None] * len(gains), seed=1)[0]
    lead_in = (empty * np.reshape(gains, (-1, 1, 1, 1))).astype(np.uint8)
    nobody = np.full((len(gains), 4), np.nan)
    assert_found(np.concatenate([lead_in, frames]), np.concatenate([nobody, boxes]))


def test_after_a_short_cut_to_a_plainer_scene_nobody_is_found():
    frames, boxes = film([*WALK, *[None] * 6])
    frames[-6:] = cv2.blur(backdrop(1), (15, 15)) // 2 + 130
    assert_found(frames, boxes)


def test_a_row_may_be_a_whole_video():
    frames, _ = film(WALK)
    assert PersonCropper().fit_transform([Video(frames)])[0].shape[0] == len(WALK)


def test_flicker_where_a_walker_lingers_is_no_planted_leg():
    rng = np.random.default_rng(0)
    samples = np.repeat(backdrop()[None], 16, axis=0)
    samples[:, 50:100, 70:85] = rng.integers(60, 140, (50, 15, 1)) + rng.integers(
        -9, 9, (16, 50, 15, 1)
    )
    masks, occupancy = np.zeros(samples.shape[:3], np.uint8), np.zeros(samples.shape[1:3], np.uint8)
    occupancy[40:52, 72:80] = 255
    colours = np.median(samples, axis=0).astype(np.uint8)
    background = {"colours": colours, "occupancy": occupancy, "hidden": np.zeros_like(occupancy)}
    masks[:] = occupancy
    assert planted_parts(background, samples, masks)[70:100].any()
    masks[:, 20:100, 10:30] = 255
    assert not planted_parts(background, samples, masks)[70:100].any()
