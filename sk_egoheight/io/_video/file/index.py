"""A file's frames: when each is shown, and which packets it takes to decode it.

A frame is what the decoder puts out. Where the packets tell that, only the first are decoded.
"""

from dataclasses import dataclass, replace

import numpy as np

from sk_egoheight.io._video.errors import VideoError
from sk_egoheight.io._video.file.clock import capture_rate, frame_times, recordings
from sk_egoheight.io._video.file.container import open_video
from sk_egoheight.io._video.file.damage import check_complete, check_no_loss, listed_packets
from sk_egoheight.io._video.file.display import Display
from sk_egoheight.io._video.file.scan import Scan
from sk_egoheight.io._video.limits import check_frame_size, check_length

_FIELD_RATIO = 1.5  # A packet with a frame lasts twice as long as one with a field.


@dataclass(frozen=True, eq=False)
class FileIndex:
    """Frames are numbered in the order shown, and packets in the order of decoding."""

    display: Display
    times: np.ndarray
    capture_fps: float | None
    packet: np.ndarray  # the packet that begins each frame's picture
    key_packet: np.ndarray  # where decoding can start for each frame
    start: int  # the first packet that can be decoded
    stop: int  # the packet after the last
    may_be_cut: bool  # whether the file may end inside a frame, with nothing to declare it
    is_decoded: bool  # whether the decoder listed the frames, rather than the container

    def without_last_packet(self) -> "FileIndex":
        """Repeat the picture before in place of the one that is decoded last."""
        stop = int(self.packet.max())
        kept = np.maximum.accumulate(np.arange(len(self.packet)) * (self.packet < stop))
        packet, key_packet = self.packet[kept], self.key_packet[kept]
        return replace(self, packet=packet, key_packet=key_packet, stop=stop, may_be_cut=False)


def index_file(path: str) -> FileIndex:
    """Check that the file is whole, and find its displayed size and its frames."""
    check_complete(path)
    with open_video(path) as file:
        codec = file.stream.codec_context
        check_frame_size(path, codec.height, codec.width)
        listed = listed_packets(file)
        scan = Scan(file, decode_all=False)
        check_no_loss(scan, listed)
        if (frames := _frames_by_timestamp(scan)) is not None:
            return _index(scan, frames)
    return index_by_decoding(path)


def index_by_decoding(path: str) -> FileIndex:
    """List the frames by running the decoder over the whole file."""
    with open_video(path) as file:
        scan = Scan(file, decode_all=True)
        return _index(scan, scan.frames[~scan.is_hidden[scan.frames]])


def _frames_by_timestamp(scan: Scan) -> np.ndarray | None:
    """Each frame's packet, in the order shown. None unless packets and frames go one to one."""
    codec, stamps, numbers = scan.file.stream.codec_context, scan.pts, np.arange(len(scan.pts))
    is_frame = (numbers >= scan.start) & (scan.shows_picture != 0) & ~scan.is_hidden
    if scan.file.format == "avi" or np.isnan(stamps[is_frame]).any():
        if codec.has_b_frames:
            return None
        stamps = numbers
    # The two fields of an interlaced H.264 frame may come in a packet each.
    may_hold_fields = scan.first.interlaced_frame or (
        scan.file.is_open_ended and scan.duration.max() > _FIELD_RATIO * scan.duration.min()
    )
    if (
        np.isnan(scan.shows_picture[is_frame]).any()
        or recordings(scan).any()
        or (codec.name == "h264" and may_hold_fields)
    ):
        return None
    # What is shown before the first key frame of an open GOP cannot be decoded.
    frames = numbers[is_frame & (stamps >= stamps[scan.frames[0]])]
    frames = frames[np.argsort(stamps[frames], kind="stable")]
    seen = scan.frames[~scan.is_hidden[scan.frames]]
    return frames if np.array_equal(seen, frames[: len(seen)]) else None


def _index(scan: Scan, frames: np.ndarray) -> FileIndex:
    if not len(frames):
        raise VideoError(f"{scan.file.path}: the video has no frames")
    frames, times = frame_times(scan, frames)
    check_length(scan.file.path, len(times), times[-1])
    times.flags.writeable = False  # Callers share it through a cache.
    return FileIndex(
        display=Display(scan.file, scan.first),
        times=times,
        capture_fps=capture_rate(scan.file),
        packet=frames.astype(np.int32),
        key_packet=_key_packets(scan, frames).astype(np.int32),
        start=scan.start,
        stop=len(scan.size),
        may_be_cut=scan.file.is_open_ended and len(frames) > 1,
        is_decoded=scan.is_decoded,
    )


def _key_packets(scan: Scan, frames: np.ndarray) -> np.ndarray:
    """For each frame, the last key frame that is both decoded and shown no later than it."""
    keys, rank = np.flatnonzero(scan.is_key), scan.pts
    if scan.is_decoded:
        keys, rank = scan.key_frames, np.zeros(len(rank))
        rank[scan.frames] = np.arange(len(scan.frames))
    if scan.first.format.has_palette:  # Any packet may change the palette for all after it.
        keys = keys[:0]
    keys = np.union1d([scan.start], keys[keys > scan.start])
    key = np.searchsorted(keys, frames, "right") - 1
    return keys[np.maximum(key - (rank[frames] < rank[keys[key]]), 0)]
