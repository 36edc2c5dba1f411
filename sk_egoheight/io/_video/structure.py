"""Walking the boxes, elements and packets of containers, for what FFmpeg does not pass on."""

import math
import mmap
import re
from collections.abc import Iterator
from itertools import filterfalse
from typing import BinaryIO

from sk_egoheight.io._video.errors import broken_at

SEGMENT, CLUSTER, TRACK_ENTRY = 0x18538067, 0x1F43B675, 0xAE
_TRACKS, _VIDEO = 0x1654AE6B, 0xE0
_ENTERED = {SEGMENT, CLUSTER, TRACK_ENTRY, _TRACKS, _VIDEO}
# All that RFC 9559 allows in a cluster, with the void and the checksum.
_IN_CLUSTER = {0xE7, 0x5854, 0xA7, 0xAB, 0xA3, 0xA0, 0xAF, 0xEC, 0xBF}
_LEAST_TOP_LEVEL = 0x10000000  # The children of a segment have four-byte identifiers.
# Bytes in a packet of MPEG-TS: plain, with a timecode (M2TS), or with error correction.
_TRANSPORT_SIZES = (188, 192, 204)
_TIMECODE_BYTES = (
    4  # Any of them can equal the sync byte for a while, and be followed in its place.
)
# Five sync bytes, each a packet after the last, are no coincidence.
_TRANSPORT_SYNC = re.compile(
    b"|".join(b"(G.{%d}){4}G" % (size - 1) for size in _TRANSPORT_SIZES), re.DOTALL
)
_PACK_SYNC = re.compile(rb"\0\0\x01\xba")
# The start code of a pack or packet of MPEG-PS, after the few zeros with which a Video CD pads.
_PROGRAM_START_CODE = re.compile(rb"\x00{2,255}\x01([\xb9-\xff])")
_PROGRAM_END, _PACK_HEADER = b"\xb9", b"\xba"
# The first bytes of the identifiers of two ASF objects, and the offsets of fields in them.
_ASF_FILE_PROPERTIES, _ASF_PACKET_SIZE = bytes.fromhex("a1dcab8c47a9cf11"), 92
_ASF_DATA, _ASF_PACKET_COUNT, _ASF_FIRST_PACKET = bytes.fromhex("3626b2758e66cf11"), 40, 50
_ASF_ERROR_CORRECTION = b"\x82\0\0"  # If one data packet begins so, they all do.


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
            raise broken_at(path, position)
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


def mpeg_breaks(data: mmap.mmap, is_transport: bool) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each run of bytes that lies outside the chain of packets."""
    pattern = _TRANSPORT_SYNC if is_transport else _PACK_SYNC
    position = 0
    while position < len(data):
        sync = pattern.search(data, position)
        stop = sync.start() if sync else len(data)
        if stop - position > _TIMECODE_BYTES:
            yield position, stop
        if not sync:
            return
        position = _end_of_transport(data, sync) if is_transport else _end_of_program(data, sync)


def _end_of_transport(data: mmap.mmap, sync: re.Match[bytes]) -> int:
    size = _TRANSPORT_SIZES[(sync.lastindex or 1) - 1]
    packets = re.compile(b"(?:G.{%d})*+" % (size - 1), re.DOTALL).match(data, sync.start())
    return max((packets or sync).end(), sync.end())


def _end_of_program(data: mmap.mmap, sync: re.Match[bytes]) -> int:
    position = sync.start()
    while code := _PROGRAM_START_CODE.match(data, position):
        position = code.end()
        if code[1] == _PACK_HEADER:  # MPEG-2's is longer than MPEG-1's, and may be stuffed.
            header = data[position : position + 10].ljust(10)
            position += 10 + (header[9] & 7) if header[0] >> 6 == 1 else 8
        elif code[1] != _PROGRAM_END:
            position += 2 + int.from_bytes(data[position : position + 2])
    return position


def asf_break(data: mmap.mmap) -> int | None:
    """Find the first data packet of a WMV file that does not begin as the others do."""

    def field(position: int, length: int) -> int:
        return int.from_bytes(data[position : position + length], "little")

    def is_intact(position: int) -> bool:
        return data[position : position + 3] == _ASF_ERROR_CORRECTION

    size, start = field(data.find(_ASF_FILE_PROPERTIES) + _ASF_PACKET_SIZE, 4), data.find(_ASF_DATA)
    first = start + _ASF_FIRST_PACKET
    if not size or not is_intact(first):
        return None
    stop = min(first + size * field(start + _ASF_PACKET_COUNT, 8), len(data) - 2)
    return next(filterfalse(is_intact, range(first, stop, size)), None)
