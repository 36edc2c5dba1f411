"""One pass over a stream: what the container says of each packet, and what the decoder does."""

from array import array
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from math import nan

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from sk_egoheight.io._video.bitstream import unhidden
from sk_egoheight.io._video.container import is_open_ended, is_raw, read_packets
from sk_egoheight.io._video.decoder import Decoder, DecodingError
from sk_egoheight.io._video.errors import VideoError, damaged
from sk_egoheight.io._video.limits import MAX_FRAMES, check_length

# A stream that may reorder frames shows within this many packets whether its timestamps follow.
_REORDERING_PACKETS = 48


@dataclass(frozen=True)
class Packets:
    """Each array has one entry for each packet, in the order of decoding."""

    pts: np.ndarray  # NaN where there is none, as in `dts`
    dts: np.ndarray
    duration: np.ndarray
    size: np.ndarray
    is_key: np.ndarray
    is_hidden: np.ndarray  # by an edit list
    is_corrupt: np.ndarray
    shows_picture: np.ndarray  # 1, 0, or NaN if it may only repeat the last


@dataclass(frozen=True)
class Scan:
    """A stream's packets, and the frames that came out of those that were decoded."""

    packets: Packets
    start: int  # the first packet that can be decoded
    first: av.VideoFrame
    frames: np.ndarray  # the packet that began each frame, in the order put out
    key_frames: np.ndarray  # those of them that the decoder calls key frames


def scan(path: str, container: InputContainer, stream: VideoStream, decode_all: bool) -> Scan:
    """Read every packet. Decode them all, or only enough to see how the stream begins."""
    if is_raw(container):  # FFmpeg's default must not pass for a rate that the stream states.
        stream.codec_context.framerate = Fraction(0)
    decoder = Decoder(stream, ec="0", skip_loop_filter="all")  # Pixels do not matter here.
    rows = array("d")
    packets = _recorded(path, read_packets(container, stream), decoder, rows)
    start, first, is_reordered, latest = None, None, False, -np.inf
    frames: dict[int, bool] = {}

    def note(decoded: list[av.VideoFrame]) -> None:
        nonlocal first
        first = first or next(iter(decoded), None)
        frames.update((frame.pts, frame.key_frame) for frame in decoded if frame.pts is not None)

    for number, packet in packets:
        if packet.pts is not None:
            is_reordered, latest = is_reordered or packet.pts < latest, packet.pts
        packet = decoder.bitstream.headers_only(packet)
        if start is None:
            if not _starts_stream(decoder, packet):
                if decoder.bitstream.is_malformed(packet) and not is_open_ended(container):
                    raise damaged(path, f"frame {number} is unreadable")
                continue
            start = number
        try:
            note(decoder.decode(number, unhidden(packet)))
        except DecodingError as failure:
            if not is_open_ended(container) or next(packets, None):  # It may end inside a frame.
                raise damaged(path, str(failure)) from failure
        knows_order = (
            is_reordered or not decoder.codec.has_b_frames or number > start + _REORDERING_PACKETS
        )
        if frames and knows_order and not decode_all:
            break
    else:
        with suppress(DecodingError):  # Reading reports it.
            note(decoder.drain())
    for _ in packets:
        pass
    if start is None or first is None:
        raise VideoError(f"{path}: the video has no frames that can be decoded")
    pts, dts, duration, size, *flags, shown = np.reshape(rows, (-1, 8)).T
    is_key, is_hidden, is_corrupt = np.array(flags, bool)
    table = Packets(pts, dts, duration, size, is_key, is_hidden, is_corrupt, shown)
    numbers = np.array(list(frames), int)
    return Scan(table, start, first, numbers, numbers[list(frames.values())])


def _recorded(
    path: str, packets: Iterator[av.Packet], decoder: Decoder, rows: array
) -> Iterator[tuple[int, av.Packet]]:
    """Number the packets, and add each one's row of `Packets` to `rows` as it passes."""
    for number, packet in enumerate(packets):
        if number > MAX_FRAMES:
            check_length(path, number)
        row = (
            *(packet.pts, packet.dts, packet.duration, packet.size),
            *(packet.is_keyframe, packet.is_discard, packet.is_corrupt),
            decoder.bitstream.shows_picture(packet),
        )
        rows.extend([nan if value is None else value for value in row])
        yield number, packet


def _starts_stream(decoder: Decoder, packet: av.Packet) -> bool:
    """Whether this is a key frame, flagged or not. A stream that was cut begins with others."""
    if packet.is_keyframe and decoder.bitstream.shows_picture(packet) is not False:
        return True
    with suppress(DecodingError):
        return any(frame.key_frame for frame in decoder.decode(0, packet) + decoder.drain())
    decoder.codec.flush_buffers()
    return False
