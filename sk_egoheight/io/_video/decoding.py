"""Decoding chosen frames of a file, and as few others as possible."""

import logging
from collections.abc import Iterator
from typing import Any

import av
import numpy as np

from sk_egoheight._utils.threads import thread_budget
from sk_egoheight.io._video.container import FileIndex, open_stream
from sk_egoheight.io._video.errors import VideoError
from sk_egoheight.io._video.pixels import displayed_pixels

logger = logging.getLogger("sk_egoheight.io")

_PIXELS_WORTH_THREADS = 640 * 480
_MOST_DECODER_THREADS = 8  # Each holds frames of its own.
_PACKETS_WITHOUT_FRAME = 3  # XviD and interlaced files end on packets that show nothing new.


def decode_frames(
    path: str, index: FileIndex, wanted: np.ndarray, size: tuple[int, int], color: bool
) -> Iterator[np.ndarray]:
    """Yield one image for each of the ascending frame numbers in `wanted`."""
    logger.debug("decoding %s", path)
    served, position, frame = 0, -1, None
    for frame in _decoded(path, index, wanted):
        if index.stamps is None or frame.pts is None:
            position += 1
        else:
            position = int(index.stamps.searchsorted(frame.pts, "right")) - 1
        if wanted[served] <= position:
            pixels = displayed_pixels(frame, index.orientation, size, color)
            while wanted[served] <= position:
                yield pixels
                served += 1
                if served == len(wanted):
                    return
    if frame is None or wanted[-1] - position > _PACKETS_WITHOUT_FRAME:
        raise VideoError(
            f"{path}: the file is damaged: decoding stops at frame {position + 1} "
            f"of {len(index.times)}"
        )
    yield from [displayed_pixels(frame, index.orientation, size, color)] * (len(wanted) - served)


def _decoded(path: str, index: FileIndex, wanted: np.ndarray) -> Iterator[av.VideoFrame]:
    with open_stream(path) as (container, stream):
        decoder = stream.codec_context
        large = stream.width * stream.height > _PIXELS_WORTH_THREADS
        decoder.thread_type = "AUTO"
        decoder.thread_count = min(thread_budget(), _MOST_DECODER_THREADS) if large else 1
        packets = (packet for packet in container.demux(stream) if packet.size)
        if index.stamps is None:
            for packet in packets:
                yield from decoder.decode(packet)
        else:
            shown = set(index.last_packet[wanted].tolist())
            # In HEVC, a frame marked as no reference may still be one for a higher layer.
            unwanted: Any = "NONREF" if decoder.name == "h264" else "DEFAULT"
            running = False
            for number, (needed, packet) in enumerate(
                zip(_needed_packets(index, wanted), packets, strict=False)
            ):
                if needed:
                    decoder.skip_frame = "DEFAULT" if number in shown else unwanted
                    yield from decoder.decode(packet)
                elif running:
                    yield from decoder.decode(None)
                    decoder.flush_buffers()
                running = needed
        yield from decoder.decode(None)


def _needed_packets(index: FileIndex, wanted: np.ndarray) -> list[bool]:
    """Mark the packets from each wanted frame back to its key frame, up to the last of them."""
    starts, stops = index.first_packet[wanted], index.last_packet[wanted] + 1
    length = int(stops.max()) + 1
    open_runs = np.bincount(starts, minlength=length) - np.bincount(stops, minlength=length)
    return (np.cumsum(open_runs)[:-1] > 0).tolist()
