"""Opening a video file, and listing its frames without decoding them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from sk_egoheight.io._video.completeness import check_complete, check_filled
from sk_egoheight.io._video.errors import VideoError
from sk_egoheight.io._video.limits import MAX_FRAMES, check_frame_size, check_length
from sk_egoheight.io._video.pixels import Orientation

# Playlists and other formats that name further files or addresses are left out.
_LOCAL_ONLY = {
    "protocol_whitelist": "file",
    "format_whitelist": "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,asf,ogg,mxf,dv,gif,nut,ivf,"
    "h264,hevc,m4v,yuv4mpegpipe",
}


@dataclass(frozen=True)
class FileIndex:
    """What a pass over a file's packets tells. Frames are numbered in the order shown."""

    size: tuple[int, int]  # (height, width) as displayed
    orientation: Orientation
    times: np.ndarray
    capture_fps: float | None
    # Where timestamps tell the frames apart, decoding can pass over packets. Otherwise None.
    stamps: np.ndarray | None
    last_packet: np.ndarray  # each frame's own packet
    first_packet: np.ndarray  # the key frame that it is built on


@contextmanager
def open_stream(path: str) -> Iterator[tuple[InputContainer, VideoStream]]:
    """Open the main video stream of a local file. FFmpeg's errors become `VideoError`."""
    try:
        with av.open(
            f"file:{os.path.abspath(path)}",
            container_options=_LOCAL_ONLY,
            metadata_errors="replace",
        ) as container:
            streams = [
                stream
                for stream in container.streams.video
                if stream.codec_context and Disposition.attached_pic not in stream.disposition
            ]
            if not streams:
                raise VideoError(f"{path}: the file holds no video that can be decoded")
            yield container, max(streams, key=lambda s: (s.frames != 1, s.width * s.height))
    except av.FFmpegError as error:
        raise VideoError(f"{path}: damaged, or not a video file ({error.strerror})") from error


def index_file(path: str) -> FileIndex:
    """Check that the file is whole, and find its displayed size and each frame's time."""
    check_complete(path)
    with open_stream(path) as (container, stream):
        check_frame_size(path, stream.height, stream.width)
        first = None
        packets = []
        for packet in container.demux(stream):
            if first is None:
                first = next(iter(packet.decode()), None)
            if packet.size:
                packets.append((packet.pts, packet.dts, packet.is_keyframe, packet.is_discard))
            if len(packets) > MAX_FRAMES:
                check_length(path, len(packets))
        if first is None:
            raise VideoError(f"{path}: the video has no frames")

        pts, dts, is_key, is_hidden = np.array(packets, float).T
        # AVI stores only the order of decoding, and joined recordings restart their clock.
        restarts = (np.diff(dts) < 0).any()
        stamped = not (container.format.name == "avi" or restarts or np.isnan(pts).any())
        stamps = pts if stamped else dts
        if restarts or np.isnan(stamps).any():
            stamps = np.arange(len(pts), dtype=float)
            tick = 1 / float(stream.guessed_rate or stream.average_rate or "nan")
        else:
            tick = float(stream.time_base or "nan")
        shown = np.flatnonzero(is_hidden == 0)
        shown = shown[np.argsort(stamps[shown], kind="stable")]
        times = (stamps[shown] - stamps[shown[0]]) * tick
        check_length(path, len(times), times[-1])
        check_filled(path, times[-1], (container.duration or 0) / av.time_base)

        # Some writers mark every packet as a key frame.
        trusted = stream.codec_context.codec.intra_only or not is_key.all()
        keys = np.union1d([0], np.flatnonzero(is_key) if trusted else [0])
        previous_key = np.searchsorted(stamps[keys], stamps[shown], "right") - 1
        orientation = Orientation.of(first)
        width = round(first.width * (stream.sample_aspect_ratio or 1))
        return FileIndex(
            size=orientation.swap((first.height, width)),
            orientation=orientation,
            times=times,
            capture_fps=float(container.metadata.get("com.android.capture.fps", 0)) or None,
            stamps=stamps[shown] if stamped and (np.diff(times) > 0).all() else None,
            last_packet=shown,
            first_packet=keys[np.maximum(previous_key, 0)],
        )
