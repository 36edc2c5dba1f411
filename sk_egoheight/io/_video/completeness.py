"""Noticing a half-copied file, which FFmpeg plays up to the break without complaint."""

import os
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from sk_egoheight.io._video.container import is_open_ended
from sk_egoheight.io._video.errors import VideoError
from sk_egoheight.io._video.images import check_not_heif
from sk_egoheight.io._video.packets import Packets
from sk_egoheight.io._video.structure import SEGMENT, matroska_elements

_MISSING_SECONDS = 0.5  # Sound may outlast the picture by less.
_ZEROED_TAIL_BYTES = 512  # No index or packet ends with a whole sector of zeros.
_EBML = b"\x1a\x45\xdf\xa3"
_BOXES = {b"ftyp", b"moov", b"mdat", b"moof", b"free", b"wide", b"skip", b"uuid", b"sidx", b"mfra"}


def check_complete(path: str) -> None:
    """Compare the file's size with the size that its container declares."""
    size = os.path.getsize(path)
    if size == 0:
        raise VideoError(f"{path}: the file is empty")
    check_not_heif(path)
    with open(path, "rb") as file:
        declared = _declared_size(path, file, size)
    if declared > size:
        raise VideoError(
            f"{path}: the file is truncated: {1 - size / declared:.0%} of it is missing "
            f"({declared - size:,} of {declared:,} bytes)"
        )


def check_filled(
    path: str, container: InputContainer, stream: VideoStream, packets: Packets
) -> None:
    """Catch a copy that reserved the whole size and then stopped, leaving zeros."""
    stamps = np.fmax(packets.pts, packets.dts)
    seconds = (np.fmax.reduce(stamps) - np.fmin.reduce(stamps)) * float(stream.time_base or 0)
    declared_seconds = (container.duration or 0) / av.time_base
    if seconds < declared_seconds - _MISSING_SECONDS and not is_open_ended(container):
        with open(path, "rb") as file:
            file.seek(max(0, os.path.getsize(path) - _ZEROED_TAIL_BYTES))
            if not any(file.read()):
                raise VideoError(
                    f"{path}: the file is truncated: {declared_seconds - seconds:.1f} s "
                    f"of {declared_seconds:.1f} s are missing"
                )


def _declared_size(path: str, file: BinaryIO, size: int) -> int:
    if file.read(len(_EBML)) == _EBML:
        elements = matroska_elements(path, file)
        return next((file.tell() + length for name, length in elements if name == SEGMENT), 0)
    end = 0
    while end + 8 <= size:
        file.seek(end)
        header = file.read(16)
        if header[:4] == b"RIFF":
            length = int.from_bytes(header[4:8], "little") + 8
        elif header[4:8] in _BOXES:
            length = int.from_bytes(header[:4])
            length = int.from_bytes(header[8:]) if length == 1 else length
        else:
            break
        if not 8 <= length != 2**32 + 7:  # Writers that stream leave 0 or all ones.
            break
        end += length
    return end
