"""Opening a video file, and reading its packets."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import av
from av.container import InputContainer
from av.stream import Discard, Disposition

from sk_egoheight.io._video.errors import VideoError

_NO_TIMESTAMPS, _DISCONTINUOUS = 0x80, 0x200  # FFmpeg's flags of a format
# Playlists and other formats that name further files or addresses are left out.
_LOCAL_ONLY = {
    "protocol_whitelist": "file",
    "format_whitelist": "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,asf,ogg,mxf,dv,gif,nut,ivf,"
    "h264,hevc,m4v,obu,mjpeg,jpeg_pipe,yuv4mpegpipe",
}
_READ_TO_THE_END = {"resync_size": str(2**31 - 1)}  # MPEG-TS otherwise gives up after 64 KiB.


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
        self.stream = max(streams, key=lambda s: (s.frames != 1, s.width * s.height))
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


@contextmanager
def open_video(path: str) -> Iterator[VideoFile]:
    """Open a local file. FFmpeg's errors become `VideoError`."""
    with open(path, "rb") as file:  # Network cameras put MIME headers between their JPEGs.
        is_multipart = file.read(2) == b"--"
    try:
        with av.open(
            f"file:{os.path.abspath(path)}",
            format="mjpeg" if is_multipart else None,
            container_options=_LOCAL_ONLY | _READ_TO_THE_END,
            metadata_errors="replace",
        ) as container:
            yield VideoFile(path, container)
    except av.FFmpegError as error:
        raise VideoError(f"{path}: damaged, or not a video file ({error.strerror})") from error
