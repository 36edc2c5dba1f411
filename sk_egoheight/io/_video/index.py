"""A file's frames: when each is shown, and which packets it takes to decode it.

A frame is what the decoder puts out. Where the packets tell that, only the first are decoded.
"""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from sk_egoheight.io._video.aperture import read_margins
from sk_egoheight.io._video.clock import capture_rate, frame_times, recordings, timestamps
from sk_egoheight.io._video.completeness import check_complete, check_filled
from sk_egoheight.io._video.container import is_open_ended, open_stream
from sk_egoheight.io._video.errors import VideoError
from sk_egoheight.io._video.limits import check_frame_size, check_length
from sk_egoheight.io._video.losses import check_no_loss, listed_packets
from sk_egoheight.io._video.packets import Scan, scan
from sk_egoheight.io._video.pixels import Margins, Orientation

_FIELD_RATIO = 1.5  # A packet with a frame lasts twice as long as one with a field.


@dataclass(frozen=True, eq=False)
class FileIndex:
    """Frames are numbered in the order shown, and packets in the order of decoding."""

    size: tuple[int, int]  # (height, width) as displayed
    margins: Margins
    orientation: Orientation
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
    with open_stream(path) as (container, stream):
        check_frame_size(path, stream.height, stream.width)
        listed = listed_packets(container, stream)
        found = scan(path, container, stream, decode_all=False)
        check_no_loss(path, container, stream, found.packets, listed)
        lost = np.count_nonzero(
            (found.packets.shows_picture * ~found.packets.is_hidden)[: found.start]
        )
        if lost and not is_open_ended(container):
            warnings.warn(
                f"{path}: {lost} frames before the first key frame are left out", stacklevel=1
            )
        check_filled(path, container, stream, found.packets)
        if (frames := _frames_by_timestamp(container, stream, found)) is not None:
            return _index(path, container, stream, found, frames, is_decoded=False)
    return index_by_decoding(path)


def index_by_decoding(path: str) -> FileIndex:
    """List the frames by running the decoder over the whole file."""
    with open_stream(path) as (container, stream):
        found = scan(path, container, stream, decode_all=True)
        frames = found.frames[~found.packets.is_hidden[found.frames]]
        return _index(path, container, stream, found, frames, is_decoded=True)


def _frames_by_timestamp(
    container: InputContainer, stream: VideoStream, found: Scan
) -> np.ndarray | None:
    """Each frame's packet, in the order shown. None unless packets and frames go one to one."""
    packets, codec = found.packets, stream.codec_context
    stamps, numbers = timestamps(container, packets), np.arange(len(packets.size))
    is_frame = (numbers >= found.start) & (packets.shows_picture != 0) & ~packets.is_hidden
    if container.format.name == "avi" or np.isnan(stamps[is_frame]).any():
        if codec.has_b_frames:
            return None
        stamps = numbers
    if (
        np.isnan(packets.shows_picture[is_frame]).any()
        or recordings(container, packets).any()
        or (codec.name == "h264" and _may_hold_fields(container, found))
    ):
        return None
    # What is shown before the first key frame of an open GOP cannot be decoded.
    frames = numbers[is_frame & (stamps >= stamps[found.frames[0]])]
    frames = frames[np.argsort(stamps[frames], kind="stable")]
    seen = found.frames[~packets.is_hidden[found.frames]]
    return frames if np.array_equal(seen, frames[: len(seen)]) else None


def _may_hold_fields(container: InputContainer, found: Scan) -> bool:
    """Whether the two fields of an interlaced frame may come in a packet each."""
    durations = found.packets.duration
    return found.first.interlaced_frame or (
        is_open_ended(container) and durations.max() > _FIELD_RATIO * durations.min()
    )


def _index(
    path: str,
    container: InputContainer,
    stream: VideoStream,
    found: Scan,
    frames: np.ndarray,
    is_decoded: bool,
) -> FileIndex:
    if not len(frames):
        raise VideoError(f"{path}: the video has no frames")
    frames, times = frame_times(container, stream, found.packets, frames)
    check_length(path, len(times), times[-1])
    first, orientation = found.first, Orientation.of(found.first)
    margins = read_margins(path, container, stream, first.height, first.width)
    height, width = margins.inside(first.height, first.width)
    return FileIndex(
        size=orientation.swap((height, round(width * (stream.sample_aspect_ratio or 1)))),
        margins=margins,
        orientation=orientation,
        times=times,
        capture_fps=capture_rate(container, stream),
        packet=frames.astype(np.int32),
        key_packet=_key_packets(found, frames, is_decoded).astype(np.int32),
        start=found.start,
        stop=len(found.packets.size),
        may_be_cut=is_open_ended(container) and len(frames) > 1,
        is_decoded=is_decoded,
    )


def _key_packets(found: Scan, frames: np.ndarray, is_decoded: bool) -> np.ndarray:
    """For each frame, the last key frame that is both decoded and shown no later than it."""
    keys = found.key_frames if is_decoded else np.flatnonzero(found.packets.is_key)
    if found.first.format.has_palette:  # Any packet may change the palette for all after it.
        keys = keys[:0]
    keys = np.union1d([found.start], keys[keys > found.start])
    rank = found.packets.pts
    if is_decoded:
        rank = np.zeros(len(rank))
        rank[found.frames] = np.arange(len(found.frames))
    key = np.searchsorted(keys, frames, "right") - 1
    return keys[np.maximum(key - (rank[frames] < rank[keys[key]]), 0)]
