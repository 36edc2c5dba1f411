"""From a decoded frame to the 8-bit pixels that a player would show."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from sk_egoheight.io._video.file.aperture import read_margins
from sk_egoheight.io._video.file.container import VideoFile
from sk_egoheight.io._video.images import resize, set_channels

_FULL_RANGE, _LIMITED_RANGE, _PQ = 2, 1, 16  # FFmpeg's enumerations
_LUMA_FIRST = ("yuv4", "yuvj", "yuva", "nv", "gray")
_TURNS = cv2.ROTATE_90_COUNTERCLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_CLOCKWISE


class Display:
    """How a player shows a stream: cropped, stretched, mirrored, then turned counter-clockwise."""

    def __init__(self, file: VideoFile, first: av.VideoFrame) -> None:
        top, bottom, left, right = read_margins(file, first.height, first.width)
        self._crop = np.s_[top : -bottom or None, left : -right or None]
        self.mirrored, self.quarter_turns = False, 0
        if (stored := first.side_data.get("DISPLAYMATRIX")) is not None:
            a, b, _, c, d, *_ = np.frombuffer(bytes(stored), np.int32).tolist()
            self.mirrored = a * d < b * c
            self.quarter_turns = round(np.arctan2(c, d) / (np.pi / 2)) % 4
        width = (first.width - left - right) * (file.stream.sample_aspect_ratio or 1)
        self.size = self._turned(first.height - top - bottom, round(width))

    def _turned(self, height: int, width: int) -> tuple[int, int]:
        """The displayed size of a stored one, or the reverse."""
        return (width, height) if self.quarter_turns % 2 else (height, width)

    def images(
        self, frames: Iterable[av.VideoFrame], size: tuple[int, int], color: bool
    ) -> Iterator[np.ndarray]:
        """Yield each frame upright at (height, width), in full-range grey or RGB."""
        converter = VideoReformatter()  # Setting one up takes longer than using it.
        previous = None
        for frame in frames:
            if frame is not previous:
                previous, pixels = frame, self._pixels(frame, self._turned(*size), color, converter)
                if self.mirrored:
                    pixels = cv2.flip(pixels, 1)
                if self.quarter_turns:
                    pixels = cv2.rotate(pixels, _TURNS[self.quarter_turns - 1])
            yield pixels

    def _pixels(
        self, frame: av.VideoFrame, size: tuple[int, int], color: bool, converter: VideoReformatter
    ) -> np.ndarray:
        layout, pq = frame.format, frame.color_trc == _PQ
        bits = layout.components[0].bits
        has_luma = bits <= 16 and not layout.is_big_endian and layout.name.startswith(_LUMA_FIRST)
        if color or not has_luma:
            rgb = converter.reformat(frame, format="rgb24", threads=1).to_ndarray()
            pixels = set_channels(resize(rgb[self._crop], size), color)
            return cv2.LUT(pixels, _tone_curve(8, True, pq)) if pq else pixels
        plane: Any = frame.planes[0]
        rows = np.frombuffer(plane, np.uint8 if bits == 8 else np.uint16).reshape(frame.height, -1)
        luma: Any = resize(rows[:, : frame.width][self._crop], size)
        full = frame.color_range == _FULL_RANGE or (
            frame.color_range != _LIMITED_RANGE and layout.name.startswith(("yuvj", "gray"))
        )
        curve = _tone_curve(bits, full, pq)
        return cv2.LUT(luma, curve) if bits == 8 else curve.take(luma, mode="clip")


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
