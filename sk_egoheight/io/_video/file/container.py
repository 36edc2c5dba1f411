"""Opening a video file, and reading its packets."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import av
from av.container import InputContainer
from av.stream import Discard, Disposition
from av.video.stream import VideoStream

from sk_egoheight.io._video.errors import VideoError

_NO_TIMESTAMPS, _DISCONTINUOUS = 0x80, 0x200  # FFmpeg's flags of a format
# Playlists and other formats that name further files or addresses are left out.
_LOCAL_ONLY = {
    "protocol_whitelist": "file",
    "format_whitelist": "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,asf,ogg,mxf,dv,gif,nut,ivf,"
    "h264,hevc,m4v,obu,mjpeg,jpeg_pipe,yuv4mpegpipe",
}
_READ_TO_THE_END = {"resync_size": str(2**31 - 1)}  # MPEG-TS otherwise gives up after 64 KiB.
# Before version 19, PyAV raises on a tag that is not UTF-8, unless told otherwise.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}


class VideoFile:
    """An open file, and its main video stream."""

    def __init__(self, path: str, container: InputContainer) -> None:
        streams = [
            stream
            for stream in container.streams.video
            if stream.codec_context and Disposition.attached_pic not in stream.disposition
        ]
        if not streams:
            raise VideoError(f"{path}: the file holds no video that can be decoded")
        self.path, self.container = path, container
        self.stream = max(streams, key=lambda s: (s.frames != 1, pixel_count(s)))
        self.tick = float(self.stream.time_base or 0)  # seconds in one unit of a timestamp
        self.format = container.format.name.partition(",")[0]
        # A bare bitstream, for which FFmpeg makes timestamps up.
        self.is_raw = bool(container.format.flags & _NO_TIMESTAMPS) or self.format == "jpeg_pipe"
        # The format declares no length, so files are cut and joined at any byte.
        self.is_open_ended = self.is_raw or bool(container.format.flags & _DISCONTINUOUS)

    def packets(self) -> Iterator[av.Packet]:
        """Yield the stream's packets in the order of decoding."""
        for other in self.container.streams:
            if other is not self.stream:
                other.discard = Discard.all
        for packet in self.container.demux(self.stream):
            if packet.size:
                yield packet
            elif packet.pts is packet.pos is None:  # The end. Past it, PyAV trips on late streams.
                return


def pixel_count(stream: VideoStream) -> int:
    return stream.codec_context.width * stream.codec_context.height


@contextmanager
def open_video(path: str) -> Iterator[VideoFile]:
    """Open a local file. FFmpeg's errors become `VideoError`."""
    try:
        container = _open(path, _LOCAL_ONLY)
        if container.format.name == "mpegts":  # PyAV warns of this option in any other format.
            container.close()
            container = _open(path, _LOCAL_ONLY | _READ_TO_THE_END)
        with container:
            yield VideoFile(path, container)
    except av.FFmpegError as error:
        raise VideoError(f"{path}: damaged, or not a video file ({error.strerror})") from error


def _open(path: str, options: dict[str, str]) -> InputContainer:
    with open(path, "rb") as file:  # Network cameras put MIME headers between their JPEGs.
        format_name = "mjpeg" if file.read(2) == b"--" else None
    url = f"file:{os.path.abspath(path)}"
    return av.open(url, "r", format_name, container_options=options, **_ANY_TAGS)
