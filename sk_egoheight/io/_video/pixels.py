"""From a decoded frame to the 8-bit pixels that a player would show."""

from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from sk_egoheight.io._video.images import resize, set_channels

_FULL_RANGE, _LIMITED_RANGE, _PQ = 2, 1, 16  # FFmpeg's enumerations
_LUMA_FIRST = ("yuv4", "yuvj", "yuva", "nv", "gray")


class Margins(NamedTuple):
    """The stored pixels on each side that are not shown."""

    top: int = 0
    bottom: int = 0
    left: int = 0
    right: int = 0

    def inside(self, height: int, width: int) -> tuple[int, int]:
        return height - self.top - self.bottom, width - self.left - self.right

    def crop(self, pixels: np.ndarray) -> np.ndarray:
        return pixels[self.top : -self.bottom or None, self.left : -self.right or None]


@dataclass(frozen=True)
class Orientation:
    """How to turn stored pixels upright: mirror them, then turn counter-clockwise."""

    mirrored: bool
    quarter_turns: int

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "Orientation":
        stored = frame.side_data.get("DISPLAYMATRIX")
        if stored is None:
            return cls(False, 0)
        (a, b), (c, d) = np.frombuffer(bytes(stored), np.int32).reshape(3, 3)[:2, :2].astype(float)
        return cls(bool(a * d < b * c), round(np.arctan2(c, d) / (np.pi / 2)) % 4)

    def swap(self, size: tuple[int, int]) -> tuple[int, int]:
        """The stored size of a displayed one, or the reverse."""
        return (size[1], size[0]) if self.quarter_turns % 2 else size

    def apply(self, pixels: np.ndarray) -> np.ndarray:
        if self.mirrored:
            pixels = cv2.flip(pixels, 1)
        if self.quarter_turns:
            turns = cv2.ROTATE_90_COUNTERCLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_CLOCKWISE
            pixels = cv2.rotate(pixels, turns[self.quarter_turns - 1])
        return pixels


class Display:
    """Turns a stream's frames upright at (height, width), in full-range grey or RGB."""

    def __init__(
        self, margins: Margins, orientation: Orientation, size: tuple[int, int], color: bool
    ) -> None:
        self._margins, self._orientation, self._color = margins, orientation, color
        self._stored_size = orientation.swap(size)
        self._converter = VideoReformatter()  # Setting one up takes longer than using it.

    def pixels(self, frame: av.VideoFrame) -> np.ndarray:
        layout = frame.format
        bits = layout.components[0].bits
        pq = frame.color_trc == _PQ
        has_luma = bits <= 16 and not layout.is_big_endian and layout.name.startswith(_LUMA_FIRST)
        if self._color or not has_luma:
            rgb = self._converter.reformat(frame, format="rgb24", threads=1).to_ndarray()
            pixels = set_channels(self._fitted(rgb), self._color)
            pixels = cv2.LUT(pixels, _tone_curve(8, True, pq)) if pq else pixels
        else:
            plane: Any = frame.planes[0]
            rows = np.frombuffer(plane, np.uint8 if bits == 8 else np.uint16)
            luma: Any = self._fitted(rows.reshape(frame.height, -1)[:, : frame.width])
            full = frame.color_range == _FULL_RANGE or (
                frame.color_range != _LIMITED_RANGE and layout.name.startswith(("yuvj", "gray"))
            )
            curve = _tone_curve(bits, full, pq)
            pixels = cv2.LUT(luma, curve) if bits == 8 else curve.take(luma, mode="clip")
        return self._orientation.apply(pixels)

    def _fitted(self, pixels: np.ndarray) -> np.ndarray:
        return resize(self._margins.crop(pixels), self._stored_size)


@cache
def _tone_curve(bits: int, full_range: bool, pq: bool) -> np.ndarray:
    """The 8-bit value of each stored one. HLG needs no curve: it is made for ordinary screens."""
    codes = np.arange(2**bits)
    signal = (
        codes / codes[-1] if full_range else np.clip((codes / 2 ** (bits - 8) - 16) / 219, 0, 1)
    )
    if pq:
        power = signal ** (1 / 78.84375)  # SMPTE ST 2084
        nits = 1e4 * (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** 6.277395
        signal = (nits / (nits + 100)) ** (1 / 2.2)
    return np.rint(255 * signal).astype(np.uint8)
