"""The margins that a container tells players to cut off. PyAV does not expose them."""

import os
import struct
from itertools import islice
from typing import BinaryIO

from av.container import InputContainer
from av.video.stream import VideoStream

from sk_egoheight.io._video.pixels import Margins
from sk_egoheight.io._video.structure import (
    CLUSTER,
    TRACK_ENTRY,
    boxes,
    find_boxes,
    matroska_elements,
)

_PIXEL_CROP = {0x54BB: "top", 0x54AA: "bottom", 0x54CC: "left", 0x54DD: "right"}
_FOUR_FRACTIONS = struct.Struct(">8i")
_SAMPLE_TABLE_HEAD, _VISUAL_ENTRY_HEAD = 8, 78  # bytes before the boxes inside each


def read_margins(
    path: str, container: InputContainer, stream: VideoStream, height: int, width: int
) -> Margins:
    """Read MP4's clean aperture or Matroska's pixel crop. Players ignore one that cannot be."""
    margins = Margins()
    with open(path, "rb") as file:
        if container.format.name.startswith("mov"):
            margins = _clean_aperture(file, os.path.getsize(path), stream.index, height, width)
        elif container.format.name.startswith("matroska"):
            margins = _pixel_crop(path, file, stream.index)
    return margins if min(margins) >= 0 and min(margins.inside(height, width)) > 0 else Margins()


def _clean_aperture(file: BinaryIO, size: int, track: int, height: int, width: int) -> Margins:
    apertures = (
        aperture
        for trak in islice(find_boxes(file, 0, size, b"moov", b"trak"), track, track + 1)
        for start, end in find_boxes(file, *trak, b"mdia", b"minf", b"stbl", b"stsd")
        for _, entry, stop in islice(boxes(file, start + _SAMPLE_TABLE_HEAD, end), 1)
        for aperture in find_boxes(file, entry + _VISUAL_ENTRY_HEAD, stop, b"clap")
    )
    start, end = next(apertures, (0, 0))
    if end - start < _FOUR_FRACTIONS.size:
        return Margins()
    file.seek(start)
    terms = _FOUR_FRACTIONS.unpack(file.read(_FOUR_FRACTIONS.size))
    columns, rows, x, y = (terms[i] / (terms[i + 1] or 1) for i in range(0, 8, 2))
    return Margins(*_around(rows, y, height), *_around(columns, x, width))


def _around(length: float, offset: float, whole: int) -> tuple[int, int]:
    """The pixels before and after a span whose middle is `offset` from the picture's."""
    before = int((whole - length) / 2 + offset)
    return before, whole - int((whole + length) / 2 + offset)


def _pixel_crop(path: str, file: BinaryIO, track: int) -> Margins:
    sides, number = {}, -1
    for name, size in matroska_elements(path, file):
        number += name == TRACK_ENTRY
        if name == CLUSTER:
            break
        if name in _PIXEL_CROP and number == track:
            sides[_PIXEL_CROP[name]] = int.from_bytes(file.read(min(size, 8)))
    return Margins(**sides)
