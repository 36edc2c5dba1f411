from contextlib import suppress
from pathlib import Path

import av
import numpy as np
import pytest
from av.video.frame import PictureType
from hypothesis import example, given
from hypothesis import strategies as st

from sk_egoheight import Video, probe_video, read_frames
from sk_egoheight.io._video.file.decoder import Decoder
from sk_egoheight.io._video.frames import frames_at_rate
from tests.footage import encode, panning, remux

CASES = Path(__file__).parent / "videos"
X264 = "keyint=10:b-adapt=0:scenecut=0"
X265 = "keyint=10:b-adapt=0:log-level=none:pools=none"
CODECS = {
    "h264": ("libx264", {"x264-params": X264}),
    "open-gop": ("libx264", {"x264-params": f"{X264}:open-gop=1"}),
    "refresh": ("libx264", {"x264-params": f"{X264}:intra-refresh=1:bframes=0"}),
    "interlaced": ("libx264", {"x264-params": f"{X264}:interlaced=1"}),
    "hevc": ("libx265", {"x265-params": X265}),
    "layers": ("libx265", {"x265-params": f"{X265}:temporal-layers=2"}),
    "mpeg4": ("mpeg4", {"bf": "2"}),
    "mpeg2": ("mpeg2video", {"bf": "2"}),
    "vp8": ("libvpx", {"g": "10", "cpu-used": "8"}),
    "vp9": ("libvpx-vp9", {"g": "10", "cpu-used": "8"}),
    "av1": ("libsvtav1", {"g": "10", "preset": "12"}),
    "ffv1": ("ffv1", {}),
}
ENCODED = [
    *(f"h264.{suffix}" for suffix in ("mp4", "mkv", "ts", "avi", "flv", "h264")),
    *(f"{codec}.{suffix}" for codec in ("open-gop", "refresh", "hevc") for suffix in ("mp4", "ts")),
    *("interlaced.mp4", "interlaced.m2ts", "layers.mov", "hevc.hevc", "mpeg4.avi", "mpeg4.mp4"),
    *("mpeg2.mpg", "mpeg2.ts", "vp8.webm", "vp9.webm", "av1.mkv", "ffv1.avi"),
]
FILES = [
    *ENCODED,
    *(
        f"{edit} {codec}.ts"
        for edit in ("cut", "joined")
        for codec in ("h264", "open-gop", "hevc", "mpeg2")
    ),
    *("cut refresh.ts", "cut h264.h264", "trimmed open-gop.mp4", "trimmed hevc.mp4"),
    *("unordered h264.mp4", "remuxed field_coded.mp4", "remuxed field_coded.mkv"),
    *("field_coded.mts", "intra_refresh.mp4", "two_edits.mp4"),
]


def trimmed(packets):
    """Negative timestamps make the muxer hide frames with an edit list."""
    offset = sorted(packet.pts for packet in packets)[14]
    for packet in packets:
        packet.pts, packet.dts = packet.pts - offset, packet.dts - offset
    return packets


def unordered(packets):
    """Stamped in the order of decoding, as when a raw stream is wrapped."""
    for packet in packets:
        packet.pts = packet.dts = packet.dts + 2 * packet.duration
    return packets


def make(folder, name):
    edit, _, plain = name.rpartition(" ")
    path = folder / f"é ü: {name}"
    if (CASES / name).exists():
        return CASES / name
    if edit == "remuxed":
        return remux(CASES / "field_coded.mts", path)
    codec, options = CODECS[plain.partition(".")[0]]
    # The x265 encoder corrupts memory on smaller frames.
    frames = panning(2, 25, (128, 128), velocity=(0.3, 0.1))
    source = encode(folder / plain, frames, 25, codec=codec, options=options)
    if edit in ("trimmed", "unordered"):
        return remux(source, path, {"trimmed": trimmed, "unordered": unordered}[edit])
    data = source.read_bytes()
    path.write_bytes(
        {"": data, "cut": data[len(data) // 3 // 188 * 188 :], "joined": data * 2}[edit]
    )
    return path


def ffmpeg_frames(path):
    frames = []
    with av.open(f"file:{path}") as container:
        for packet in container.demux(video=0):
            with suppress(av.InvalidDataError):  # A stream that was cut begins with some.
                frames += [frame.to_ndarray(format="rgb24") for frame in packet.decode()]
    return np.stack(frames)


@pytest.fixture(scope="module", params=FILES)
def video(request, tmp_path_factory):
    path = make(tmp_path_factory.mktemp("video"), request.param)
    return path, ffmpeg_frames(path)


@pytest.mark.filterwarnings("error", "ignore:.*joined.*breaks off")
@given(st.lists(st.integers(0, 99), min_size=1, max_size=8), st.none() | st.floats(2, 60))
@example(list(range(100)), None)
@example([99], 15)
def test_any_sampling_gives_ffmpegs_frames_at_their_own_times(video, percents, fps):
    path, expected = video
    info, clock = probe_video(path), np.arange(len(expected)) / 25
    if path.parent == CASES:
        with av.open(path) as container:
            clock = np.array([frame.time for frame in container.decode(video=0)])
    np.testing.assert_allclose(info.times, clock, atol=1e-3)

    indices = np.sort(percents) * len(expected) // 100
    ticks = frames_at_rate(Video(path), info, fps) if fps else slice(None)
    for request, taken in [({"indices": indices}, indices), ({"fps": fps}, ticks)]:
        frames, times = read_frames(path, color=True, **request)
        np.testing.assert_array_equal(times, info.times[taken])
        assert np.array_equal(frames, expected[taken])


def test_an_edit_list_plays_with_no_gap():
    info = probe_video(CASES / "two_edits.mp4")
    assert (info.n_frames, round(info.duration, 1)) == (120, 4.0)


def test_two_fields_are_one_frame():
    frames, times = read_frames(CASES / "field_coded.mts", fps=5)
    np.testing.assert_allclose(times, np.arange(5) / 5)
    np.testing.assert_allclose(frames.mean(axis=(1, 2)), 20 + 9 * np.arange(0, 24, 5), atol=1)


@pytest.mark.parametrize("suffix", ["avi", "mp4", "mkv"])
@pytest.mark.parametrize("indices", [range(60), [10, 20, 40], [7], [6, 8, 59]])
def test_a_frame_that_is_not_coded_repeats_the_one_before(tmp_path, suffix, indices):
    path = remux(CASES / "not_coded_frames.avi", tmp_path / f"a.{suffix}")
    frames, times = read_frames(path, indices=indices)
    shown = (frames[:, 4, 8::16] > 128) @ 2 ** np.arange(8)
    assert shown.tolist() == [5 if index in (6, 7) else index for index in indices]
    np.testing.assert_allclose(times, np.array(indices) / 60, atol=1e-3)


def test_xvids_delay_at_the_start_is_no_frame(real_data):
    path = real_data / "handheld" / "no-truth" / "run.avi"
    np.testing.assert_allclose(probe_video(path).times, np.arange(399) / 50)
    with av.open(path) as container:
        *_, last = container.decode(video=0)
    frames, _ = read_frames(path, indices=[398], color=True)
    assert np.array_equal(frames[0], last.to_ndarray(format="rgb24"))


@pytest.mark.parametrize("name", ["h264.mp4", "open-gop.ts", "hevc.mp4", "vp9.webm"])
def test_probing_and_sparse_reading_decode_little(tmp_path, monkeypatch, name):
    def counted(decoder, number, packet, skip="DEFAULT"):
        decoded.extend([number] * (skip != "ALL"))
        return decode(decoder, number, packet, skip)

    path, decoded, decode = make(tmp_path, name), [], Decoder.decode
    monkeypatch.setattr(Decoder, "decode", counted)
    probe_video(path)
    assert len(decoded) <= 5
    decoded.clear()
    read_frames(path, indices=[44])
    assert 0 < len(decoded) <= 10


def test_a_packet_that_only_ends_the_sequence_is_no_frame(tmp_path):
    def add_end(packets):
        end = av.Packet(b"\0\0\0\1\x0a")
        end.pts = end.dts = max(packet.pts for packet in packets) + packets[-1].duration
        end.time_base, end.duration = packets[-1].time_base, packets[-1].duration
        return [*packets, end]

    source = encode(tmp_path / "a.mp4", panning(4, 25, (64, 64)), 25)
    assert probe_video(remux(source, tmp_path / "b.mp4", add_end)).n_frames == 100


def test_h264_that_does_not_declare_its_reordering_loses_no_frame(tmp_path):
    path = tmp_path / "a.mp4"
    with av.open(path, "w", options={"movflags": "empty_moov"}) as container:
        stream = container.add_stream("libx264", 25, {"x264-params": "b-adapt=0:scenecut=0"})
        stream.codec_context.height = stream.codec_context.width = 64
        for number, image in enumerate(panning(4, 25, (64, 64), velocity=(0.3, 0.1))):
            frame = av.VideoFrame.from_ndarray(image, format="gray").reformat(format="yuv420p")
            frame.pict_type = PictureType.P if 0 < number < 70 else PictureType.NONE
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    expected, data = ffmpeg_frames(path), bytearray(path.read_bytes())
    # The last bytes of the sequence parameter set declare it.
    start = data.index(b"avcC") + 12
    end = start + int.from_bytes(data[start - 2 : start])
    data[end - 2 : end] = bytes(2)
    path.write_bytes(data)
    assert np.array_equal(read_frames(path, color=True)[0], expected)
