import socket
import struct
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from sk_egoheight import Video, VideoError, probe_video, read_frames
from sk_egoheight.io._video import frames as _frames
from sk_egoheight.io._video import limits as _limits
from sk_egoheight.io._video.probe import check_video
from tests.footage import encode, numbered, numbers_of, panning, remux, texture

CASES = Path(__file__).parent / "videos"
FINE = {"crf": "8"}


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


@pytest.mark.parametrize(
    ("tag", "fps", "expected"),
    [
        ("240.000000", 30, 240),
        ("120", 30, 120),
        ("2", 30, 2),
        ("15", 30, 15),
        ("30", 15, 15),  # dim light
        ("60", 30, 30),
        ("30", 60, 60),  # exported at another rate
        ("120", 100, 100),
        ("fast", 30, 30),
        ("-240", 30, 30),
    ],
)
def test_androids_tag_counts_only_for_slow_motion_and_time_lapse(tmp_path, tag, fps, expected):
    def add_tag(container):
        container.metadata["com.android.capture.fps"] = tag

    options = {"movflags": "use_metadata_tags"}
    path = encode(tmp_path / "a.mp4", numbered(9), fps, container_options=options, before=add_tag)
    assert probe_video(check_video(path)).fps == pytest.approx(expected)


def test_androids_tag_is_found_after_remuxing():
    assert probe_video(CASES / "slow_motion_remuxed.mkv").capture_fps == 120


@pytest.mark.parametrize("color", [False, True])
@pytest.mark.parametrize(("x", "y"), [(0, 0), (-6, 4)])
def test_only_the_clean_aperture_is_shown(tmp_path, color, x, y):
    stored = (CASES / "clean_aperture.mp4").read_bytes()
    at = stored.index(b"clap") + 4
    moved = stored[: at + 16] + struct.pack(">4i", 2 * x, 2, y, 1) + stored[at + 32 :]
    (tmp_path / "moved.mp4").write_bytes(moved)
    (tmp_path / "whole.mp4").write_bytes(stored.replace(b"clap", b"free"))
    whole, _ = read_frames(tmp_path / "whole.mp4", indices=[5], color=color)
    frames, _ = read_frames(tmp_path / "moved.mp4", indices=[5], color=color)
    np.testing.assert_array_equal(frames, whole[:, 12 + y : 84 + y, 16 + x : 112 + x])


def test_matroskas_crop_is_applied(tmp_path):
    path = remux(CASES / "clean_aperture.mp4", tmp_path / "a.mkv")
    np.testing.assert_array_equal(
        read_frames(path, step=50)[0], read_frames(CASES / "clean_aperture.mp4", step=50)[0]
    )
    assert (probe_video(path).height, probe_video(path).width) == (72, 96)


def without_timing(path):
    """Replace x264's sequence parameters for 32 x 48 with the same, less the usability part."""
    stream = path.read_bytes()
    start = stream.index(b"\0\0\1\x67") + 4
    stop = stream.index(b"\0\0\0\1", start)
    bits = "".join(f"{byte:08b}" for byte in stream[start:stop])
    size_and_flags = "011" + "010" + "110"  # 3 x 2 macroblocks, frames only, no cropping
    bits = bits[: bits.index(size_and_flags + "1", 24) + len(size_and_flags)] + "01"
    bits += "0" * (-len(bits) % 8)
    path.write_bytes(stream[:start] + int(bits, 2).to_bytes(len(bits) // 8) + stream[stop:])


@pytest.mark.parametrize("kind", ["h264", "mjpeg", "multipart"])
def test_a_raw_stream_with_no_timing_asks_for_its_rate(tmp_path, kind):
    if kind == "h264":
        path = encode(tmp_path / "a.h264", numbered(12), options=FINE | {"profile": "baseline"})
        assert probe_video(path).fps == pytest.approx(30)
        without_timing(path)
    else:
        path = encode(tmp_path / "a.mjpeg", numbered(12), codec="mjpeg", pixels="yuvj420p")
    if kind == "multipart":
        header = b"--frame\r\nContent-Type: image/jpeg\r\n\r\n"
        path.write_bytes(path.read_bytes().replace(b"\xff\xd8", header + b"\xff\xd8"))
    frames, times = read_frames(path)
    assert numbers_of(frames) == list(range(12))
    assert np.isnan(times).all()
    assert numbers_of(read_frames(Video(path, fps=12), fps=4)[0]) == [0, 3, 6, 9]
    with pytest.raises(VideoError, match=r"Video\(source, fps="):
        read_frames(path, fps=4)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.h264", "libx264"), ("a.m2v", "mpeg2video"), ("a.bin", "mpeg4")]
)
def test_a_raw_stream_keeps_the_rate_that_it_states(tmp_path, name, codec):
    source = encode(tmp_path / "a.ts", panning(), Fraction(30000, 1001), codec=codec)
    with av.open(source) as container:
        (tmp_path / name).write_bytes(b"".join(map(bytes, container.demux(video=0))))
    np.testing.assert_allclose(probe_video(tmp_path / name).times, np.arange(60) * 1.001 / 30)


def test_the_tick_of_a_raw_stream_is_not_its_rate(tmp_path):
    stamps, options = range(0, 400, 40), {"x264-params": "force-cfr=0"}
    path = encode(tmp_path / "a.h264", numbered(10), milliseconds=stamps, options=options)
    assert np.isnan(probe_video(path).times).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["a.avi", "a.mkv", "a%d.mp4"])
def test_a_tag_that_is_not_utf8_is_no_fault_and_gives_no_warning(tmp_path, name):
    path = encode(tmp_path / name, numbered(5), before=lambda c: c.metadata.update(comment="cafXX"))
    assert b"cafXX" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"cafXX", b"caf\xe9\xff"))
    assert numbers_of(read_frames(path)[0]) == list(range(5))
