"""Decoding chosen frames of a file, and as few others as possible."""

import logging
import math
import warnings
from collections.abc import Container, Iterator
from functools import lru_cache
from itertools import chain, groupby, islice

import av
import numpy as np

from sk_egoheight._utils.threads import thread_budget
from sk_egoheight.io._video.errors import damaged
from sk_egoheight.io._video.file.bitstream import unhidden
from sk_egoheight.io._video.file.container import open_video, pixel_count
from sk_egoheight.io._video.file.decoder import Decoder, DecodingError
from sk_egoheight.io._video.file.index import FileIndex, index_by_decoding
from sk_egoheight.io._video.source import file_signature

logger = logging.getLogger("sk_egoheight.io")

_PIXELS_WORTH_THREADS = 640 * 480
_MOST_DECODER_THREADS = 8  # Each holds frames of its own.
_LONGEST_HOLD = 0.5  # seconds; a splice in an open GOP loses less, and a longer loss is damage
_PARAMETER_SETS = ("h264", "hevc", "mpeg4", "mpeg2video")  # Their headers outlast a key frame.

Run = Iterator[tuple[int, av.Packet]]  # consecutive packets, with their numbers


def decode_frames(path: str, index: FileIndex, wanted: np.ndarray) -> Iterator[av.VideoFrame]:
    """Yield the frames with these ascending numbers, decoding as little as the index allows.

    After a failure, go on with an index that the decoder has made, and after another, skip nothing.
    """
    logger.debug("decoding %s", path)
    served, skipping = 0, True
    while True:
        again = min(served, 1)  # Redo the last frame, whose references may be what failed.
        frames = _decode(path, index, wanted[served - again :], skipping)
        try:
            for frame in islice(frames, again, None):
                served += 1
                yield frame
            return
        except DecodingError as failure:
            if index.may_be_cut and failure.packet >= index.packet.max():
                warnings.warn(f"{path}: the file ends inside its last frame", stacklevel=1)
                index = index.without_last_packet()
            elif not index.is_decoded:
                exact = _decoded_index(file_signature(path), path)
                index, wanted = exact, _same_frames(path, index, exact, wanted)
            elif skipping:
                skipping = False
            else:
                raise damaged(path, str(failure)) from failure


@lru_cache(maxsize=64)
def _decoded_index(signature: tuple, path: str) -> FileIndex:
    return index_by_decoding(path)


def _same_frames(path: str, index: FileIndex, exact: FileIndex, wanted: np.ndarray) -> np.ndarray:
    """Number frames as `exact` does. For one that it lacks, the picture before stays in view."""
    if len(exact.times) == len(index.times):
        return wanted
    order = np.arange(len(index.packet))
    position = np.full(max(index.packet.max(), exact.packet.max()) + 1, -1)
    position[exact.packet] = np.arange(len(exact.packet))
    position = position[index.packet]
    shown = np.maximum.accumulate(np.where(position < 0, 0, order))[wanted]
    is_lost = (position[shown] < 0) | (index.times[wanted] - index.times[shown] > _LONGEST_HOLD)
    if is_lost.any():
        raise damaged(path, f"frame {wanted[is_lost][0]} cannot be decoded")
    return position[shown]


def _decode(
    path: str, index: FileIndex, wanted: np.ndarray, skipping: bool
) -> Iterator[av.VideoFrame]:
    """Yield the wanted frames. Raise if the decoder does not give just what the index promises."""
    ends = index.packet[wanted]
    own, served = ends.tolist(), 0
    if index.is_decoded:  # A packet that begins no frame may be a second field.
        ends = ends + (~np.isin(ends + 1, index.packet) & (ends + 1 < index.stop))
    starts = index.key_packet[wanted] if skipping else np.full(len(wanted), index.start)
    needed, awaited = _needed_packets(starts, ends), set(own)
    whole = awaited.union(ends.tolist()) if skipping else range(len(needed))
    with open_video(path) as file:
        is_large = pixel_count(file.stream) > _PIXELS_WORTH_THREADS
        threads = min(thread_budget(), _MOST_DECODER_THREADS) if is_large else 1
        # Where H.264 does not say how far it reorders, FFmpeg guesses and drops the frames that
        # prove it wrong, unless it is strict.
        options = {"strict": "strict"} if file.stream.codec_context.name == "h264" else {}
        decoder = Decoder(file.stream, threads, **options)
        numbered = enumerate(islice(file.packets(), len(needed)))
        for is_needed, run in groupby(numbered, lambda item: needed[item[0]]):
            if not is_needed:
                _skip_run(decoder, run, index.start)
                continue
            for frame in _decode_run(decoder, run, index.start, whole):
                if frame.is_corrupt:
                    raise DecodingError(frame.pts or 0)
                if frame.pts in awaited and frame.pts != own[served]:
                    raise DecodingError(own[served])
                awaited.discard(frame.pts)
                while served < len(own) and own[served] == frame.pts:
                    served += 1
                    yield frame
    if served < len(own):
        raise DecodingError(own[served])


def _needed_packets(starts: np.ndarray, ends: np.ndarray) -> list[bool]:
    """Mark the packets from each start to its end, up to the last of them."""
    length = int(ends.max()) + 2
    open_runs = np.bincount(starts, minlength=length) - np.bincount(ends + 1, minlength=length)
    return (np.cumsum(open_runs)[:-1] > 0).tolist()


def _skip_run(decoder: Decoder, run: Run, start: int) -> None:
    """Let the decoder see the headers at key frames, which later ones need not repeat."""
    if decoder.bitstream.name in _PARAMETER_SETS:
        for number, packet in run:
            if number == start or (number > start and packet.is_keyframe):
                decoder.decode(number, packet, "ALL")
        decoder.drain()


def _decode_run(
    decoder: Decoder, run: Run, start: int, whole: Container[int]
) -> Iterator[av.VideoFrame]:
    """Decode from a key frame on. Of the packets outside `whole`, only references are decoded."""
    key = next(run)
    frames = _decode_packets(decoder, chain([key], run), whole)
    if key[0] != start:
        # Frames shown before the key frame lack their references. And a packet that is only
        # flagged as one, as with intra refresh, gives no whole picture.
        first = next((frame for frame in frames if frame.pts == key[0]), None)
        if first is None or not first.key_frame:
            raise DecodingError(key[0])
        yield first
    yield from frames


def _decode_packets(decoder: Decoder, run: Run, whole: Container[int]) -> Iterator[av.VideoFrame]:
    key_pts = -math.inf
    for number, packet in run:
        pts = packet.pts or 0
        key_pts = pts if packet.is_keyframe else key_pts
        if pts >= key_pts:  # Damage in a hidden frame spreads to those that are shown.
            packet = unhidden(packet)
        is_spare = number not in whole and decoder.bitstream.may_skip_nonreference(packet)
        yield from decoder.decode(number, packet, "NONREF" if is_spare else "DEFAULT")
    yield from decoder.drain()
