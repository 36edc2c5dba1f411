"""Walking the boxes of MP4 and the elements of Matroska, for what FFmpeg does not pass on."""

import math
from collections.abc import Iterator
from typing import BinaryIO

from sk_egoheight.io._video.errors import damaged

SEGMENT, CLUSTER, TRACK_ENTRY = 0x18538067, 0x1F43B675, 0xAE
_TRACKS, _VIDEO = 0x1654AE6B, 0xE0
_ENTERED = {SEGMENT, CLUSTER, TRACK_ENTRY, _TRACKS, _VIDEO}
# All that RFC 9559 allows in a cluster, with the void and the checksum.
_IN_CLUSTER = {0xE7, 0x5854, 0xA7, 0xAB, 0xA3, 0xA0, 0xAF, 0xEC, 0xBF}
_LEAST_TOP_LEVEL = 0x10000000  # The children of a segment have four-byte identifiers.


def boxes(file: BinaryIO, start: int, end: int) -> Iterator[tuple[bytes, int, int]]:
    """Yield the name of each box between two positions, and where its content starts and ends."""
    while True:
        file.seek(start)
        size, name = int.from_bytes(file.read(4)), file.read(4)
        size = int.from_bytes(file.read(8)) if size == 1 else size
        if not 8 <= size <= end - start:
            return
        yield name, file.tell(), start + size
        start += size


def find_boxes(file: BinaryIO, start: int, end: int, *path: bytes) -> Iterator[tuple[int, int]]:
    """Yield where the content starts and ends, for each box at this path of names."""
    for name, first, stop in boxes(file, start, end):
        if name == path[0]:
            yield from find_boxes(file, first, stop, *path[1:]) if path[1:] else [(first, stop)]


def matroska_elements(path: str, file: BinaryIO) -> Iterator[tuple[int, int]]:
    """Yield each element's identifier and size, with the file at its content.

    Raise where the chain of elements breaks. The demuxer only logs that, and skips ahead.
    """
    position, in_cluster = 0, False
    ends = [math.inf]  # of the elements that hold this position, where they declare a size
    while True:
        file.seek(position)
        header = file.read(12)
        if len(header) < 12:
            return
        split = 9 - header[0].bit_length()
        name, width = int.from_bytes(header[:split]), 9 - header[split].bit_length()
        unknown = (1 << 7 * width) - 1
        size = int.from_bytes(header[split : split + width]) & unknown
        size = 0 if size == unknown else size
        start = file.seek(position + split + width)
        in_cluster = name == CLUSTER or (in_cluster and name < _LEAST_TOP_LEVEL)
        is_foreign = split > 4 or (in_cluster and name != CLUSTER and name not in _IN_CLUSTER)
        if is_foreign or width > 8 or start + size > ends[-1]:
            raise damaged(path, f"its structure breaks at byte {position:,}")
        yield name, size
        if name == SEGMENT and size:
            ends = [start + size]
        elif name in _ENTERED and size:
            ends.append(start + size)
        position = start if name in _ENTERED else start + size
        while position == ends[-1]:
            ends.pop()
            if not ends:
                return
