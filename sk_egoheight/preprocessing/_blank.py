"""Black frames, as cameras record while they start."""

import cv2
import numpy as np

ALL_BLACK = "the video is black throughout"
# Grey levels: a black frame's deviation and mean are below these. Video's own black is 16.
_BLACK_CONTRAST, _BLACK_LEVEL = 1.5, 24


def without_black_ends(frames: np.ndarray, white: float = 255.0) -> slice:
    """The span from the first to the last frame that shows something; all of them if none does."""
    numbers = range(len(frames))
    first = next((n for n in numbers if not is_black(frames[n], white)), None)
    if first is None:
        return slice(None)
    stop = next(n for n in reversed(numbers) if not is_black(frames[n], white)) + 1
    # Plain frames throughout, such as a test pattern, have no lead-in to tell apart.
    contrasts = (_contrast_and_level(frame, white)[0] for frame in frames[first:stop])
    if all(contrast < _BLACK_CONTRAST for contrast in contrasts):
        return slice(None)
    return slice(first, stop)


def is_black(frame: np.ndarray, white: float = 255.0) -> bool:
    contrast, level = _contrast_and_level(frame, white)
    return contrast < _BLACK_CONTRAST and level < _BLACK_LEVEL


def _contrast_and_level(frame: np.ndarray, white: float) -> tuple[float, float]:
    # Shrinking averages away the noise of a covered sensor.
    thumbnail = cv2.resize(frame, (8, 8), interpolation=cv2.INTER_AREA) * (255 / white)
    return thumbnail.std(), thumbnail.mean()
