"""Walking the boxes, elements and packets of containers, for what FFmpeg does not pass on."""

import math
import mmap
import os
import re
from collections.abc import Iterator
from itertools import filterfalse
from typing import BinaryIO

from sk_egoheight.io._video.errors import broken_at

_BOXES = {b"ftyp", b"moov", b"mdat", b"moof", b"free", b"wide", b"skip", b"uuid", b"sidx", b"mfra"}
_EBML = b"\x1a\x45\xdf\xa3"  # Matroska's first bytes
CLUSTER, TRACK_ENTRY = 0x1F43B675, 0xAE
_SEGMENT, _TRACKS, _VIDEO = 0x18538067, 0x1654AE6B, 0xE0
_ENTERED = {_SEGMENT, CLUSTER, TRACK_ENTRY, _TRACKS, _VIDEO}
# All that RFC 9559 allows in a cluster, with the void and the checksum.
_IN_CLUSTER = {0xE7, 0x5854, 0xA7, 0xAB, 0xA3, 0xA0, 0xAF, 0xEC, 0xBF}
_LEAST_TOP_LEVEL = 0x10000000  # The children of a segment have four-byte identifiers.
# Bytes in a packet of MPEG-TS: plain, with a timecode (M2TS), or with error correction.
_TRANSPORT_SIZES = (188, 192, 204)
# A timecode's bytes. Any of them can equal the sync byte for a while, and be followed in its place.
_TIMECODE_BYTES = 4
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


def declared_size(file: BinaryIO, size: int) -> int:
    """The bytes that a Matroska, AVI or MP4 file says it has, and 0 for any other format."""
    if file.read(len(_EBML)) == _EBML:
        return next((file.tell() + n for name, n in elements(file) if name == _SEGMENT), 0)
    end = 0
    while end + 8 <= size:
        file.seek(end)
        header, length = file.read(16), 0
        if header[:4] == b"RIFF":
            length = int.from_bytes(header[4:8], "little") + 8
        elif header[4:8] in _BOXES:
            length = int.from_bytes(header[8:] if header[:4] == b"\0\0\0\1" else header[:4])
        if length < 8 or length == 0xFFFFFFFF + 8:  # Writers that stream leave 0 or all ones.
            break
        end += length
    return end


def boxes(file: BinaryIO, start: int = 0, end: int = 0) -> Iterator[tuple[bytes, int, int]]:
    """Yield each MP4 box's name, and where its content starts and ends. `end` 0 is the file's."""
    end = end or file.seek(0, os.SEEK_END)
    while True:
        file.seek(start)
        size, name = int.from_bytes(file.read(4)), file.read(4)
        size = int.from_bytes(file.read(8)) if size == 1 else size
        if not 8 <= size <= end - start:
            return
        yield name, file.tell(), start + size
        start += size


def find_boxes(file: BinaryIO, path: str, *within: int) -> Iterator[tuple[int, int]]:
    """Yield where the content starts and ends, for each box at a path such as `moov/trak`."""
    outer, _, inner = path.partition("/")
    for name, start, end in boxes(file, *within):
        if name == outer.encode():
            yield from find_boxes(file, inner, start, end) if inner else [(start, end)]


def elements(file: BinaryIO) -> Iterator[tuple[int, int]]:
    """Yield each Matroska element's identifier and size, with the file at its content.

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
            raise broken_at(file.name, position)
        yield name, size
        if name == _SEGMENT and size:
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
    while sync := pattern.search(data, position):
        if sync.start() - position > _TIMECODE_BYTES:
            yield position, sync.start()
        position = _end_of_transport(data, sync) if is_transport else _end_of_program(data, sync)
    if len(data) - position > _TIMECODE_BYTES:
        yield position, len(data)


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
