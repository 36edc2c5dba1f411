"""FFmpeg's decoder, set up to report damage and to name the packet that each frame came from."""

from typing import Any

import av
from av.video.stream import VideoStream

from sk_egoheight.io._video.file.bitstream import Bitstream


class DecodingError(Exception):
    """The decoder failed at or shortly before this packet."""

    def __init__(self, packet: int) -> None:
        super().__init__(f"decoding fails near frame {packet}")
        self.packet = packet


class Decoder:
    """Decodes numbered packets. A frame's `pts` is the number of the packet that began it."""

    def __init__(self, stream: VideoStream, threads: int = 1, **options: str) -> None:
        self.codec = stream.codec_context
        self.bitstream = Bitstream(self.codec)
        self.codec.thread_type = "AUTO"
        self.codec.thread_count = threads
        # H.264 flags damaged frames, and would also raise at each start in an open GOP.
        if self.bitstream.name != "h264":
            options["err_detect"] = "crccheck+explode"
        self.codec.options = dict(options)
        self._number = 0

    def decode(self, number: int, packet: av.Packet, skip: Any = "DEFAULT") -> list[av.VideoFrame]:
        """Return the frames that are ready after this packet. `skip` is FFmpeg's `skip_frame`."""
        if self.bitstream.name == "h264" and not self.bitstream.shows_picture(packet):
            skip = "ALL"  # Otherwise a packet of parameters alone counts as an error.
        packet.pts = self._number = number
        self.codec.skip_frame = skip
        return self._send(packet)

    def drain(self) -> list[av.VideoFrame]:
        """Return the frames still held, and get ready to start at a key frame."""
        frames = self._send(None)
        self.codec.flush_buffers()
        return frames

    def _send(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        try:
            return self.codec.decode(packet)
        except av.FFmpegError as error:
            raise DecodingError(self._number) from error
