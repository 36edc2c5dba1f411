from pathlib import Path

import av
import numpy as np
import pytest

from sk_egoheight import VideoError, probe_video, read_frames
from tests.footage import encode, panning, remux

CASES = Path(__file__).parent / "videos"
GOPS = {"g": "10", "qp": "10", "sc_threshold": "0"}


def healthy(path, codec="libx264", **settings):
    options = GOPS if codec == "libx264" else {"g": "10", "qmax": "2"}
    frames = panning(4, 25, (96, 128), velocity=(0.3, 0.1))
    return encode(path, frames, 25, codec=codec, options=options, **settings)


def overwrite(path, start, stop, fill=bytes):
    data = bytearray(path.read_bytes())
    first, last = int(start * len(data)), int(stop * len(data))
    data[first:last] = fill(last - first)
    path.write_bytes(data)


@pytest.mark.parametrize("indices", [None, [0], [119]])
def test_a_frame_that_the_decoder_flags_is_an_error_for_all_built_on_it(indices):
    with pytest.raises(VideoError, match=r"damaged_key_frame\.mp4: .*damaged.*frame 0"):
        read_frames(CASES / "damaged_key_frame.mp4", indices=indices)


def test_damage_in_a_frame_that_an_edit_hides_is_an_error(tmp_path):
    def hide_first(packets):
        for packet in packets:
            packet.pts = packet.dts = packet.dts - 5 * packet.duration
        return packets

    with pytest.raises(VideoError, match="damaged"):
        read_frames(remux(CASES / "damaged_key_frame.mp4", tmp_path / "a.mp4", hide_first))


@pytest.mark.parametrize("fill", [bytes, np.random.default_rng(0).bytes])
@pytest.mark.parametrize("start", [0.2, 0.45, 0.7])
@pytest.mark.parametrize(
    ("name", "codec"),
    [
        *((f"a.{suffix}", "libx264") for suffix in ("mp4", "mkv", "avi", "ts", "flv")),
        *(("a.avi", "mpeg4"), ("a.mkv", "mpeg4"), ("a.ts", "mpeg2video"), ("a.mxf", "mpeg2video")),
        ("a.mpg", "mpeg2video"),
    ],
)
def test_a_tenth_overwritten_is_an_error(tmp_path, name, codec, start, fill):
    path = healthy(tmp_path / name, codec)
    overwrite(path, start, start + 0.1, fill)
    with pytest.raises(VideoError, match=f"{name}: .*damaged"):
        read_frames(path)


@pytest.mark.parametrize("name", ["a.mkv", "a.avi", "a.ts"])
def test_a_loss_is_noticed_whichever_frames_are_asked_for(tmp_path, name):
    path = healthy(tmp_path / name)
    overwrite(path, 0.3, 0.4)
    with pytest.raises(VideoError, match="damaged"):
        read_frames(path, indices=[80])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("fill", [bytes, np.random.default_rng(0).bytes])
@pytest.mark.parametrize("start", [0, 0.3, 0.6, 0.9])
@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.ts", "libx264"), ("a.mpg", "mpeg1video"), ("a.vob", "mpeg2video"), ("a.wmv", "wmv2")],
)
def test_bytes_that_the_demuxer_skips_never_pass_in_silence(tmp_path, name, codec, start, fill):
    path = healthy(tmp_path / name, codec)
    assert probe_video(path).n_frames == 100
    overwrite(path, start, start + 0.1, fill)
    with pytest.raises((VideoError, UserWarning), match=name):
        read_frames(path, indices=[0])


@pytest.mark.filterwarnings("error")
def test_a_timecode_that_looks_like_a_sync_byte_is_no_damage(tmp_path):
    data = bytearray((path := healthy(tmp_path / "a.m2ts")).read_bytes())
    data[1 : 40 * 192 : 192] = b"G" * 40
    path.write_bytes(data)
    assert probe_video(path).n_frames == 100


def test_an_avi_that_lost_its_end_with_its_index_is_an_error(tmp_path):
    path = healthy(tmp_path / "a.avi", "mpeg4")
    overwrite(path, 0.9, 1, np.random.default_rng(0).bytes)
    with pytest.raises(VideoError, match="of its 100 frames are missing"):
        read_frames(path)


def test_a_broken_fragment_does_not_hide_the_rest(tmp_path):
    path = healthy(tmp_path / "a.mp4", container_options={"movflags": "frag_keyframe+empty_moov"})
    assert len(read_frames(path)[0]) == 100
    data = path.read_bytes()
    at = data.index(b"moof", len(data) // 2) - 4
    path.write_bytes(data[:at] + bytes(8) + data[at + 8 :])
    with pytest.raises(VideoError, match=f"breaks at byte {at:,}"):
        read_frames(path)


def test_packets_lost_in_transmission_are_an_error(tmp_path):
    data = (path := healthy(tmp_path / "a.ts")).read_bytes()
    with av.open(path) as container:
        at = [packet.pos for packet in container.demux(video=0)][43:46]
    path.write_bytes(data[: at[0] + 188] + data[at[2] :])
    with pytest.raises(VideoError, match="data is missing"):
        read_frames(path, indices=[90])


@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
def test_a_stream_that_stops_inside_a_frame_reads_up_to_it(tmp_path, codec):
    whole, _ = read_frames(path := healthy(tmp_path / "a.ts", codec))
    with av.open(path) as container:
        at = [packet.pos for packet in container.demux(video=0)][50]
    path.write_bytes(path.read_bytes()[: at + 4 * 188])
    for indices in (range(51), [50]):
        with pytest.warns(UserWarning, match=r"a\.ts: the file ends inside its last frame"):
            frames, _ = read_frames(path, indices=indices)
        np.testing.assert_array_equal(frames, whole[np.minimum(indices, 49)])


def test_space_left_empty_after_a_stream_is_mentioned(tmp_path):
    path = healthy(tmp_path / "a.ts")
    path.write_bytes(path.read_bytes().ljust(2 * path.stat().st_size, b"\0"))
    with pytest.warns(UserWarning, match="the last 50% of the file is empty"):
        assert len(read_frames(path)[0]) == 100


def test_frames_before_the_first_key_frame_are_left_out_and_mentioned(tmp_path):
    whole, _ = read_frames(source := healthy(tmp_path / "a.mp4"))
    path = remux(source, tmp_path / "cut.mkv", lambda packets: packets[3:])
    with pytest.warns(UserWarning, match="7 frames before the first key frame"):
        np.testing.assert_array_equal(read_frames(path)[0], whole[10:])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["a.mkv", "a.flv", "a.ts", "a.nut"])
def test_a_pause_is_no_loss_and_leaves_ffmpegs_log_alone(tmp_path, name):
    stamps = [*range(0, 2000, 40), *range(3000, 5000, 40)]
    _, times = read_frames(healthy(tmp_path / name, milliseconds=stamps))
    np.testing.assert_allclose(times * 1000, stamps, atol=1)
    assert av.logging.get_level() is None


@pytest.mark.parametrize("has_index", [True, False])
def test_a_wrong_count_in_an_avis_header_is_no_loss(tmp_path, has_index):
    data = bytearray((path := healthy(tmp_path / "a.avi", "mpeg4")).read_bytes())
    data[data.index(b"strh") + 40] = 120
    if not has_index:
        data[44] &= ~0x10
        data = data.replace(b"idx1", b"JUNK")
    path.write_bytes(data)
    assert len(read_frames(path)[0]) == 100


def test_start_codes_in_an_mp4_are_no_damage(tmp_path):
    whole, _ = read_frames(path := healthy(tmp_path / "a.mp4"))
    data = bytearray(path.read_bytes())
    with av.open(path) as container:
        for entry in container.streams.video[0].index_entries:
            at = entry.pos
            while at < entry.pos + entry.size:
                length, data[at : at + 4] = int.from_bytes(data[at : at + 4]), b"\0\0\0\1"
                at += 4 + length
    path.write_bytes(data)
    np.testing.assert_array_equal(read_frames(path, step=7)[0], whole[::7])
