"""GoPro's Metadata Format: nested records of key, length and value (gopro/gpmf-parser)."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sk_egoheight.io._video.file.structure import find_boxes

MAX_PAYLOAD_BYTES = 2**20  # A second of telemetry takes under 30 KB.
_HEADER = struct.Struct(">4scBH")  # key, type, bytes in a sample, samples
# GPMF's letter for each type of number, and NumPy's.
_NUMBERS = dict(zip("bBsSlLjJfd", "bBhHiIqQfd", strict=True))


class Record(NamedTuple):
    kind: str
    size: int  # of one sample, in bytes
    data: bytes

    def numbers(self, layout: str = "") -> np.ndarray:
        """Return one row a sample. `layout` has the type of each field, if they differ."""
        if self.kind == "?":
            fields = np.dtype([("", ">" + _NUMBERS[kind]) for kind in layout])
            return np.array(np.frombuffer(self.data, fields).tolist(), float, ndmin=2)
        values = np.frombuffer(self.data, ">" + _NUMBERS[self.kind])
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
        start, end = next(find_boxes(file, "moov/udta/GPMF"), (0, 0))
        file.seek(start)
        return dict(records(_first_device(file.read(min(end - start, MAX_PAYLOAD_BYTES)))))


def _first_device(payload: bytes) -> bytes:
    return next((record.data for key, record in records(payload) if key == b"DEVC"), b"")
