import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from sk_egoheight import Frame, Video, VideoError, read_frames, stream_frames
from tests.footage import numbered, numbers_of, texture

CASES = Path(__file__).parent / "videos"


@given(st.integers(1, 70), st.floats(1, 120), st.floats(1, 120))
def test_each_tick_gets_the_nearest_frame_up_to_the_end(count, rate, fps):
    frames, times = read_frames(Video(numbered(count, (2, 2)), fps=rate), fps=fps)
    assert np.abs(times - np.arange(len(times)) / fps).max() <= 0.5 / rate + 1e-6
    assert len(times) / fps >= (count - 1) / rate
    np.testing.assert_allclose(np.array(numbers_of(frames)) / rate, times)


def test_a_folder_is_read_in_natural_order_and_asks_for_a_rate(tmp_path):
    for number, frame in enumerate(numbered(12)):
        Image.fromarray(frame).save(tmp_path / f"frame{number}.PNG")
    (tmp_path / "._frame0.png").write_bytes(b"resource fork")
    (tmp_path / "notes.txt").write_text("not a frame")
    frames, times = read_frames(tmp_path)
    assert numbers_of(frames) == list(range(12))
    assert np.isnan(times).all()
    assert numbers_of(read_frames(Video(tmp_path, fps=12), fps=4)[0]) == [0, 3, 6, 9]
    with pytest.raises(VideoError, match=r"Video\(source, fps="):
        read_frames(tmp_path, fps=4)


def test_a_folders_bad_frame_is_named(tmp_path):
    with pytest.raises(VideoError, match="no images"):
        read_frames(tmp_path)
    Image.fromarray(texture(64, 64)).save(tmp_path / "1.jpg")
    Image.new("L", (8, 9)).save(tmp_path / "2.jpg")
    with pytest.raises(VideoError, match=r"2\.jpg: this frame is 8 x 9"):
        read_frames(tmp_path)
    (tmp_path / "2.jpg").write_bytes((tmp_path / "1.jpg").read_bytes()[:-200])
    with pytest.raises(VideoError, match=r"2\.jpg: not a readable image"):
        read_frames(tmp_path)


def test_photos_of_every_kind_give_the_same_frame(tmp_path):
    image = texture(24, 40)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(image)).convert("RGB").save(tmp_path / "a.jpg", exif=exif, quality=98)
    Image.fromarray(image.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    cv2.imwrite(str(tmp_path / "deep_colour.png"), np.dstack([image.astype(np.uint16) * 257] * 3))
    Image.fromarray(image).convert("RGBA").save(tmp_path / "alpha.png")
    Image.fromarray(image).convert("P").save(tmp_path / "palette.png")
    Image.fromarray(image / np.float32(255)).save(tmp_path / "float.tif")
    frames, _ = read_frames(tmp_path)
    assert len(frames) == 6
    assert np.abs(frames.astype(int) - image).max() <= 3


@pytest.mark.parametrize(
    "convert",
    [
        lambda frames: frames / 255,
        lambda frames: frames.astype(np.float32),
        lambda frames: frames.astype(np.uint16) * 257,
        lambda frames: frames.astype(int),
        lambda frames: np.stack([frames] * 3, axis=-1),
        lambda frames: np.stack([frames] * 3 + [np.full_like(frames, 255)], axis=-1),
        lambda frames: frames[..., None],
        list,
    ],
)
def test_frames_in_memory_of_every_kind_agree(convert):
    frames = np.stack([texture(8, 12, seed) for seed in range(3)])
    np.testing.assert_array_equal(read_frames(convert(frames))[0], frames)


def test_the_first_axis_is_always_time():
    assert read_frames(np.zeros((3, 5, 3), np.uint8))[0].shape == (3, 5, 3)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (np.full((2, 4, 4), np.nan), "NaN"),
        (np.full((2, 4, 4), 4000.0), "scale them"),
        (np.zeros((4, 4)), "time, height, width"),
        ([np.zeros((4, 4)), np.zeros((5, 4))], "one size"),
        (None, "not None"),
    ],
)
def test_bad_frames_in_memory_say_why(source, cause):
    with pytest.raises(VideoError, match=cause):
        read_frames(source)


def test_a_bad_request_fails_before_the_first_frame():
    with pytest.raises(VideoError, match="no frame 3"):
        stream_frames(numbered(3), indices=[3])


@pytest.mark.parametrize("fact", [{"fps": 0}, {"fov": 180}, {"speed": -1}, {"fov": "wide"}])
def test_an_impossible_fact_is_refused(fact):
    with pytest.raises(ValueError, match=f"walk.mp4: {next(iter(fact))} must be"):
        Video("walk.mp4", **fact)


def test_facts_add_up_and_nan_means_unknown():
    assert Video(Video("a.mp4", fov=60, fps=30), fov=70, speed=np.nan).facts == {
        "fps": 30,
        "fov": 70,
    }


@pytest.mark.parametrize(
    ("index", "box"), [(-1, None), (0.5, None), (0, (5, 0, 2, 9)), (0, (1, 2))]
)
def test_an_impossible_frame_is_refused(index, box):
    with pytest.raises(ValueError, match=r"a\.mp4"):
        Frame("a.mp4", index, box)


@pytest.mark.parametrize("name", ["a.heic", "a.jpg", "a.hif"])
def test_a_heic_photo_is_named_as_such(tmp_path, name):
    shutil.copy(CASES / "tiled.heic", tmp_path / name)
    shutil.copy(CASES / "tiled.heic", tmp_path / "b.HEIC")
    for source in (tmp_path / name, tmp_path):
        with pytest.raises(VideoError, match=r"HEIC photos .* JPEG"):
            read_frames(source)


@pytest.mark.parametrize("suffix", ["webp", "png", "tif", "avif"])
def test_an_animation_never_passes_for_its_first_frame(tmp_path, suffix):
    first, *others = (Image.fromarray(texture(32, 48, seed)) for seed in range(5))
    first.save(tmp_path / f"a.{suffix}", save_all=True, append_images=others)
    for path in (tmp_path / f"a.{suffix}", CASES / "animated.webp"):
        with pytest.raises(VideoError, match="holds 5 frames"):
            read_frames(path)


@pytest.mark.parametrize(("name", "kind"), [("a.jpg", "MPO"), ("a.tif", "TIFF")])
def test_a_photos_preview_is_no_second_frame(tmp_path, name, kind):
    photo = Image.fromarray(numbered(1)[0])
    photo.save(tmp_path / name, kind, save_all=True, append_images=[photo.reduce(2)])
    assert read_frames(tmp_path / name)[0].shape == (1, 32, 48)


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
@pytest.mark.parametrize(("suffix", "channels"), [("png", 1), ("png", 3), ("tif", 1), ("tif", 3)])
def test_few_bits_stored_in_16_fill_the_range_and_do_not_flicker(tmp_path, bits, suffix, channels):
    shown = np.stack([texture(8, 12) // 9, texture(8, 12)])  # The first frame is dark.
    stored = np.rint(shown * ((2**bits - 1) / 255)).astype(np.uint16)
    for number, image in enumerate(stored):
        cv2.imwrite(str(tmp_path / f"{number}.{suffix}"), np.dstack([image] * channels))
    for source in (tmp_path, stored):
        np.testing.assert_array_equal(read_frames(source)[0], shown)
        np.testing.assert_array_equal(read_frames(source, indices=[0])[0], shown[:1])
    np.testing.assert_array_equal(read_frames(tmp_path / f"1.{suffix}")[0], shown[1:])
