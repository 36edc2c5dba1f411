"""One pass over a stream: what the container says of each packet, and what the decoder does."""

from array import array
from contextlib import suppress
from fractions import Fraction
from math import inf, nan

import av
import numpy as np

from sk_egoheight.io._video.errors import VideoError, damaged
from sk_egoheight.io._video.file.bitstream import unhidden
from sk_egoheight.io._video.file.container import VideoFile
from sk_egoheight.io._video.file.decoder import Decoder, DecodingError
from sk_egoheight.io._video.limits import check_length

# A stream that may reorder frames shows within this many packets whether its timestamps follow.
_REORDERING_PACKETS = 48


class Scan:
    """Reads every packet. Decodes them all, or only enough to see how the stream begins."""

    # One entry for each packet, in the order of decoding:
    pts: np.ndarray  # NaN where there is none, as in `dts`
    dts: np.ndarray
    duration: np.ndarray
    size: np.ndarray
    is_key: np.ndarray
    is_hidden: np.ndarray  # by an edit list
    is_corrupt: np.ndarray
    shows_picture: np.ndarray  # 1, 0, or NaN if it may only repeat the last
    # What came out of the decoder:
    start: int  # the first packet that can be decoded
    first: av.VideoFrame
    frames: np.ndarray  # the packet that began each frame, in the order put out
    key_frames: np.ndarray  # those of them that the decoder calls key frames

    def __init__(self, file: VideoFile, decode_all: bool) -> None:
        self.file, self.is_decoded, self.start = file, decode_all, -1
        if file.is_raw:  # FFmpeg's default must not pass for a rate that the stream states.
            file.stream.codec_context.framerate = Fraction(0)
        # Pixels do not matter here.
        self._decoder = Decoder(file.stream, ec="0", skip_loop_filter="all")
        self._is_key_frame: dict[int, bool] = {}
        rows = self._read_packets()
        if not self._is_key_frame:
            raise VideoError(f"{file.path}: the video has no frames that can be decoded")
        self.pts, self.dts, self.duration, self.size, self.shows_picture = rows.T[:5]
        self.is_key, self.is_hidden, self.is_corrupt = rows.T[5:].astype(bool)
        self.frames = np.array(list(self._is_key_frame), int)
        self.key_frames = self.frames[list(self._is_key_frame.values())]

    def _read_packets(self) -> np.ndarray:
        rows, failure = array("d"), None
        is_reordered, latest, has_seen_enough = False, -inf, False
        for number, packet in enumerate(self.file.packets()):
            check_length(self.file.path, number)
            row = (
                *(packet.pts, packet.dts, packet.duration, packet.size),
                self._decoder.bitstream.shows_picture(packet),
                *(packet.is_keyframe, packet.is_discard, packet.is_corrupt),
            )
            rows.extend([nan if value is None else value for value in row])
            if failure:
                break
            if has_seen_enough:
                continue
            if packet.pts is not None:
                is_reordered, latest = is_reordered or packet.pts < latest, packet.pts
            try:
                self._decode(number, self._decoder.bitstream.headers_only(packet))
            except DecodingError as error:
                failure = error
            may_reorder = self._decoder.codec.has_b_frames and not is_reordered
            knows_order = not may_reorder or number > self.start + _REORDERING_PACKETS
            has_seen_enough = bool(self._is_key_frame) and knows_order and not self.is_decoded
        # An open-ended file may stop inside its last frame.
        if failure and not (self.file.is_open_ended and failure.packet == number):
            raise damaged(self.file.path, str(failure)) from failure
        if not has_seen_enough:
            with suppress(DecodingError):  # Reading reports it.
                self._note(self._decoder.drain())
        return np.reshape(rows, (-1, 8))

    def _decode(self, number: int, packet: av.Packet) -> None:
        if self.start < 0 and self._starts_stream(packet):
            self.start = number
        if self.start >= 0:
            self._note(self._decoder.decode(number, unhidden(packet)))
        elif self._decoder.bitstream.is_malformed(packet) and not self.file.is_open_ended:
            raise damaged(self.file.path, f"frame {number} is unreadable")

    def _starts_stream(self, packet: av.Packet) -> bool:
        """Whether this is a key frame, flagged or not. A stream that was cut begins with others."""
        decoder = self._decoder
        if packet.is_keyframe and decoder.bitstream.shows_picture(packet) is not False:
            return True
        with suppress(DecodingError):
            return any(frame.key_frame for frame in decoder.decode(0, packet) + decoder.drain())
        decoder.codec.flush_buffers()
        return False

    def _note(self, frames: list[av.VideoFrame]) -> None:
        for frame in frames:
            if not self._is_key_frame:
                self.first = frame
            if frame.pts is not None:
                self._is_key_frame[frame.pts] = frame.key_frame
