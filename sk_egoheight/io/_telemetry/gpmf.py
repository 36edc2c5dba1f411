"""GoPro's Metadata Format: nested records of key, length and value (gopro/gpmf-parser)."""

import os
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

MAX_PAYLOAD_BYTES = 2**20  # A second of telemetry takes under 30 KB.
_HEADER = struct.Struct(">4scBH")  # key, type, bytes in a sample, samples
_NUMBERS = dict(
    zip(
        "bBsSlLjJfd",
        ["i1", "u1", ">i2", ">u2", ">i4", ">u4", ">i8", ">u8", ">f4", ">f8"],
        strict=True,
    )
)
_MAX_BOXES = 64  # side by side in an MP4 file that a camera wrote


class Record(NamedTuple):
    kind: str
    size: int  # of one sample, in bytes
    data: bytes

    def numbers(self, layout: str = "") -> np.ndarray:
        """Return one row a sample. `layout` has the type of each field, if they differ."""
        if self.kind == "?":
            fields = np.dtype([("", _NUMBERS[kind]) for kind in layout])
            return np.array(np.frombuffer(self.data, fields).tolist(), float, ndmin=2)
        values = np.frombuffer(self.data, _NUMBERS[self.kind])
        return values.reshape(-1, self.size // values.itemsize).astype(float)

    @property
    def text(self) -> str:
        return self.data.rstrip(b"\0").decode("latin-1")


def records(data: bytes) -> Iterator[tuple[bytes, Record]]:
    """Yield the records of one level, up to the first that is cut short."""
    start = 0
    while start + _HEADER.size <= len(data):
        key, kind, size, count = _HEADER.unpack_from(data, start)
        start += _HEADER.size
        if start + size * count > len(data):
            return
        yield key, Record(kind.decode("latin-1"), size, data[start : start + size * count])
        start += -(-size * count // 4) * 4


def streams(payload: bytes) -> Iterator[dict[bytes, Record]]:
    """Yield each sensor's records. Later devices are accessories, which the camera may not ride."""
    for key, stream in records(_first_device(payload)):
        if key == b"STRM":
            yield dict(records(stream.data))


def read_settings(path: str) -> dict[bytes, Record]:
    """Return the camera's settings, from a box of the MP4 file that FFmpeg does not expose."""
    with open(path, "rb") as file:
        end = os.path.getsize(path)
        for name in (b"moov", b"udta", b"GPMF"):
            end = _enter_box(file, name, end)
        size = np.clip(end - file.tell(), 0, MAX_PAYLOAD_BYTES)
        return dict(records(_first_device(file.read(size))))


def _first_device(payload: bytes) -> bytes:
    return next((record.data for key, record in records(payload) if key == b"DEVC"), b"")


def _enter_box(file: BinaryIO, name: bytes, end: int) -> int:
    """Move to the content of the next box of this name, and return its end; 0 if there is none."""
    for _ in range(_MAX_BOXES):
        if (start := file.tell()) + 8 > end:
            break
        size, found = int.from_bytes(file.read(4)), file.read(4)
        size = int.from_bytes(file.read(8)) if size == 1 else size
        if not 8 <= size <= end - start:
            break
        if found == name:
            return start + size
        file.seek(start + size)
    return 0
