"""The margins that a container tells players to cut off. PyAV does not expose them."""

import struct
from itertools import islice
from typing import BinaryIO

from sk_egoheight.io._video.file.container import VideoFile
from sk_egoheight.io._video.file.structure import CLUSTER, TRACK_ENTRY, boxes, elements, find_boxes

_PIXEL_CROP = (0x54BB, 0x54AA, 0x54CC, 0x54DD)  # Matroska's top, bottom, left and right
_FOUR_FRACTIONS = struct.Struct(">8i")
_SAMPLE_TABLE_HEAD, _VISUAL_ENTRY_HEAD = 8, 78  # bytes before the boxes inside each
_NO_MARGINS = (0, 0, 0, 0)


def read_margins(video: VideoFile, height: int, width: int) -> tuple[int, ...]:
    """Return the pixels cut off the top, bottom, left and right, unless that leaves no picture."""
    margins: tuple[int, ...] = _NO_MARGINS
    with open(video.path, "rb") as file:
        if video.format == "mov":
            margins = _clean_aperture(file, video.stream.index, height, width)
        elif video.format == "matroska":
            margins = _pixel_crop(file, video.stream.index)
    is_possible = min(margins) >= 0 and sum(margins[:2]) < height and sum(margins[2:]) < width
    return margins if is_possible else _NO_MARGINS


def _clean_aperture(file: BinaryIO, track: int, height: int, width: int) -> tuple[int, ...]:
    apertures = (
        aperture
        for trak in islice(find_boxes(file, "moov/trak"), track, track + 1)
        for start, end in find_boxes(file, "mdia/minf/stbl/stsd", *trak)
        for _, entry, stop in islice(boxes(file, start + _SAMPLE_TABLE_HEAD, end), 1)
        for aperture in find_boxes(file, "clap", entry + _VISUAL_ENTRY_HEAD, stop)
    )
    start, end = next(apertures, (0, 0))
    if end - start < _FOUR_FRACTIONS.size:
        return _NO_MARGINS
    file.seek(start)
    terms = _FOUR_FRACTIONS.unpack(file.read(_FOUR_FRACTIONS.size))
    columns, rows, x, y = (terms[i] / (terms[i + 1] or 1) for i in range(0, 8, 2))
    return _around(rows, y, height) + _around(columns, x, width)


def _around(length: float, offset: float, whole: int) -> tuple[int, int]:
    """The pixels before and after a span whose middle is `offset` from the picture's."""
    before = int((whole - length) / 2 + offset)
    return before, whole - int((whole + length) / 2 + offset)


def _pixel_crop(file: BinaryIO, track: int) -> tuple[int, ...]:
    sides, number = dict.fromkeys(_PIXEL_CROP, 0), -1
    for name, size in elements(file):
        number += name == TRACK_ENTRY
        if name == CLUSTER:
            break
        if name in sides and number == track:
            sides[name] = int.from_bytes(file.read(min(size, 8)))
    return tuple(sides.values())
