import socket

import av
import numpy as np
import pytest

from sk_egoheight import Video, VideoError, probe_video, read_frames
from sk_egoheight.io._video import frames as _frames
from sk_egoheight.io._video import limits as _limits
from sk_egoheight.io._video.probe import check_video
from tests.footage import encode, numbered, numbers_of, panning, texture

FINE = {"crf": "8"}


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", {**FINE, "x264-params": "keyint=10:b-adapt=0:bframes=3:scenecut=0"}),
        (
            "open.mp4",
            "libx264",
            {**FINE, "x264-params": "keyint=9:b-adapt=0:open-gop=1:scenecut=0"},
        ),
        ("a.mov", "libx265", {**FINE, "x265-params": "keyint=9:log-level=none:pools=none"}),
        ("é ü walk: 1.mkv", "libx264", FINE),
        ("a.ts", "libx264", FINE),
        ("a.h264", "libx264", FINE),
        ("a.avi", "mpeg4", {"bf": "2", "qmax": "2"}),
        ("a.webm", "libvpx-vp9", {"lossless": "1", "cpu-used": "8"}),
    ],
)
def test_any_choice_of_frames_is_exact(tmp_path, name, codec, options):
    # The x265 encoder corrupts memory on smaller frames.
    path = encode(tmp_path / name, numbered(60, (128, 128)), codec=codec, options=options)
    frames, times = read_frames(path)
    assert numbers_of(frames) == list(range(60))
    np.testing.assert_allclose(times, np.arange(60) / 30, atol=2e-3)
    for indices in (range(0, 60, 2), range(1, 60, 7), [8, 8, 35, 59], [17], [26, 53]):
        np.testing.assert_array_equal(read_frames(path, indices=indices)[0], frames[list(indices)])


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_frames_are_turned_as_ffmpeg_defines_the_flag(tmp_path, degrees, mirrored):
    image = texture(32, 48)
    path = encode(
        tmp_path / "turned.mp4",
        image[None],
        options=FINE,
        adjust=lambda stream: stream.set_display_rotation(degrees, hflip=mirrored),
    )
    shown = np.rot90(image, degrees // 90)
    shown = shown[:, ::-1] if mirrored else shown
    assert np.abs(read_frames(path)[0][0].astype(int) - shown).mean() < 3
    assert np.abs(read_frames(path, color=True)[0][0, ..., 1].astype(int) - shown).mean() < 3


def test_pixels_that_are_not_square_are_stretched(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = 2

    assert read_frames(encode(tmp_path / "a.mp4", numbered(2), adjust=widen))[0].shape == (
        2,
        32,
        96,
    )


def test_a_variable_rate_is_sampled_by_timestamp(tmp_path):
    stamps = [*range(0, 1000, 25), *range(1000, 2001, 100)]
    path = encode(tmp_path / "a.mkv", numbered(len(stamps)), milliseconds=stamps, options=FINE)
    frames, times = read_frames(path, fps=5)
    np.testing.assert_allclose(times, np.arange(11) / 5)
    assert numbers_of(frames) == [0, 8, 16, 24, 32, 40, 42, 44, 46, 48, 50]


def test_the_main_stream_is_read_among_audio_and_a_preview(tmp_path):
    def add_others(container):
        audio = container.add_stream("aac", 8000)
        preview = container.add_stream("libx264", 30, width=16, height=16)
        others.extend([audio, preview])

    def write_others(stream):
        audio, preview = others
        silence = av.AudioFrame.from_ndarray(np.zeros((2, 40000), np.float32), "fltp", "stereo")
        silence.sample_rate, silence.pts = 8000, 0
        black = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
        for other, frame in [(audio, silence), (audio, None), *[(preview, black)] * 2]:
            stream.container.mux(other.encode(frame))
        stream.container.mux(preview.encode())

    others = []
    path = encode(
        tmp_path / "a.mkv", numbered(20), options=FINE, before=add_others, adjust=write_others
    )
    assert numbers_of(read_frames(path)[0]) == list(range(20))


@pytest.mark.parametrize(
    ("codec", "pixels"),
    [
        ("ffv1", "yuv420p"),
        ("ffv1", "yuv420p10le"),
        ("ffv1", "yuv444p16le"),
        ("ffv1", "gray"),
        ("ffv1", "bgr0"),
        ("mjpeg", "yuvj420p"),
    ],
)
def test_every_pixel_format_gives_the_same_grey(tmp_path, codec, pixels):
    levels = np.repeat(np.array([0, 64, 128, 255], np.uint8), 16)
    path = encode(tmp_path / "a.mkv", np.tile(levels, (2, 16, 1)), codec=codec, pixels=pixels)
    np.testing.assert_allclose(read_frames(path)[0][0, 8, 8::16], [0, 64, 128, 255], atol=2)


def test_pq_is_tone_mapped_so_that_paper_white_is_bright(tmp_path):
    def as_pq(stream):
        stream.codec_context.color_trc = 16

    paper_white = np.full((2, 16, 16), round(0.58 * 255), np.uint8)
    path = encode(tmp_path / "a.mkv", paper_white, codec="ffv1", pixels="yuv420p10le", adjust=as_pq)
    assert 200 < read_frames(path)[0].mean() < 240


@pytest.mark.parametrize(
    ("name", "container_options"),
    [("a.mkv", {}), ("a.mp4", {"movflags": "faststart"}), ("a.mp4", {}), ("a.avi", {})],
)
def test_a_half_copied_file_says_how_much_is_missing(tmp_path, name, container_options):
    path = encode(tmp_path / name, panning(), container_options=container_options)
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) * 3 // 4])
    with pytest.raises(VideoError, match=rf"{name}: the file is truncated: \d+% of it is missing"):
        read_frames(path)


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4"])
def test_a_copy_that_stopped_in_reserved_space_is_an_error(tmp_path, name):
    path = encode(tmp_path / name, panning(), options=FINE)
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2].ljust(len(whole), b"\0"))
    with pytest.raises(VideoError, match=name):
        read_frames(path)


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "no such file"), (b"", "empty"), (b"text" * 99, "not a video")]
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, content, cause):
    path = tmp_path / "bad.mp4"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises((VideoError, FileNotFoundError), match=f"bad.mp4: .*{cause}"):
        read_frames(path)


def test_no_address_or_playlist_opens_a_connection(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/walk.ts"
        playlists = {
            "a.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n",
            "b.mp4": f"ffconcat version 1.0\nfile '{url}'\n",
            "c.mp4": "ffconcat version 1.0\nfile real.mp4\n",
        }
        encode(tmp_path / "real.mp4", numbered(2))
        for name, text in playlists.items():
            (tmp_path / name).write_text(text)
        for source in [url, *(tmp_path / name for name in playlists)]:
            with pytest.raises(VideoError):
                read_frames(source)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_stated_rate_retimes_a_file(tmp_path):
    path = encode(tmp_path / "slow.mkv", numbered(60))
    assert probe_video(Video(path, fps=120)).duration == pytest.approx(0.5, rel=2e-3)


@pytest.mark.parametrize(
    ("module", "limit", "value"),
    [
        (_limits, "MAX_PIXELS", 100),
        (_limits, "MAX_FRAMES", 5),
        (_limits, "MAX_HOURS", 1e-5),
        (_frames, "MAX_BYTES_HELD", 1000),
    ],
)
def test_input_past_a_limit_is_refused(tmp_path, monkeypatch, module, limit, value):
    monkeypatch.setattr(module, limit, value)
    with pytest.raises(VideoError, match=r"big\.mp4: .*limit"):
        read_frames(encode(tmp_path / "big.mp4", numbered(10)))


@pytest.mark.parametrize(
    ("name", "count", "portrait"),
    [
        ("chrome57.webm", 185, False),
        ("dolbyVision-hdr.MOV", 4, True),
        ("hlg10-color-test.mp4", 9, False),
        ("meta.mov", 30, True),
        ("meta.mp4", 32, True),
        ("sample_android_slow_motion.mp4", 7, False),
    ],
)
def test_real_phone_files_read_upright_and_to_the_end(real_data, name, count, portrait):
    frames, times = read_frames(real_data / "phone" / name, max_side=64)
    assert len(frames) == count
    assert (frames.shape[1] > frames.shape[2]) == portrait
    assert (np.diff(times) >= 0).all()
    assert frames[-1].std() > 20
    if name in ("dolbyVision-hdr.MOV", "meta.mp4"):  # The sky is at the top.
        assert frames[-1, :16].mean() > frames[-1, -16:].mean() + 30


def test_tagged_slow_motion_reaches_estimators_in_real_time(real_data):
    path = real_data / "phone" / "sample_android_slow_motion.mp4"
    assert probe_video(path).fps == pytest.approx(30)
    assert probe_video(check_video(path)).fps == pytest.approx(240)
