"""Noticing a half-copied file, which FFmpeg plays up to the break without complaint."""

import os
from typing import BinaryIO

from sk_egoheight.io._video.errors import VideoError

_EBML, _SEGMENT = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"
_BOXES = {b"ftyp", b"moov", b"mdat", b"moof", b"free", b"wide", b"skip", b"uuid", b"sidx", b"mfra"}


def check_complete(path: str) -> None:
    """Compare the file's size with the size that its container declares."""
    size = os.path.getsize(path)
    if size == 0:
        raise VideoError(f"{path}: the file is empty")
    with open(path, "rb") as file:
        declared = _declared_size(file, size)
    if declared > size:
        raise VideoError(
            f"{path}: the file is truncated: {1 - size / declared:.0%} of it is missing "
            f"({declared - size:,} of {declared:,} bytes)"
        )


def check_filled(path: str, seconds: float, declared_seconds: float) -> None:
    """Catch a copy that reserved the whole size and then stopped, leaving zeros."""
    if seconds < declared_seconds - 0.5:
        with open(path, "rb") as file:
            file.seek(max(0, os.path.getsize(path) - 512))
            if not any(file.read()):
                raise VideoError(
                    f"{path}: the file is truncated: {declared_seconds - seconds:.1f} s "
                    f"of {declared_seconds:.1f} s are missing"
                )


def _declared_size(file: BinaryIO, size: int) -> int:
    head = file.read(256)
    if head.startswith(_EBML):
        return _matroska_size(head)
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


def _matroska_size(head: bytes) -> int:
    start = head.find(_SEGMENT) + len(_SEGMENT)
    if not len(_SEGMENT) <= start < len(head) - 8:
        return 0
    width = 9 - head[start].bit_length()
    unknown = (1 << 7 * width) - 1
    length = int.from_bytes(head[start : start + width]) & unknown
    return 0 if length == unknown else start + width + length
