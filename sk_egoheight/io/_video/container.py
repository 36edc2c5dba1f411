"""Opening a video file, and reading its packets."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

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


@contextmanager
def open_stream(path: str) -> Iterator[tuple[InputContainer, VideoStream]]:
    """Open the main video stream of a local file. FFmpeg's errors become `VideoError`."""
    with open(path, "rb") as file:  # Network cameras put MIME headers between their JPEGs.
        is_multipart = file.read(2) == b"--"
    try:
        with av.open(
            f"file:{os.path.abspath(path)}",
            format="mjpeg" if is_multipart else None,
            container_options=_LOCAL_ONLY | _READ_TO_THE_END,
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


def read_packets(container: InputContainer, stream: VideoStream) -> Iterator[av.Packet]:
    """Yield the stream's packets in the order of decoding."""
    for other in container.streams:
        if other is not stream:
            other.discard = Discard.all
    for packet in container.demux(stream):
        if packet.size:
            yield packet
        elif packet.pts is packet.pos is None:  # The end. Past it, PyAV trips on late streams.
            return


def is_raw(container: InputContainer) -> bool:
    """Whether the file is a bare bitstream, for which FFmpeg makes timestamps up."""
    layout = container.format
    return bool(layout.flags & _NO_TIMESTAMPS) or layout.name == "jpeg_pipe"


def is_open_ended(container: InputContainer) -> bool:
    """Whether the format declares no length, so that files are cut and joined at any byte."""
    return is_raw(container) or bool(container.format.flags & _DISCONTINUOUS)
