"""The errors that footage can cause."""

from typing import Self


class VideoError(ValueError):
    """A video or an image cannot be read.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import read_frames
    >>> read_frames(np.zeros((0, 4, 4), np.uint8))
    Traceback (most recent call last):
    sk_egoheight.io._video.errors.VideoError: frames in memory: there are no frames
    """


class Refusal(str):
    """The words of an `UnsupportedFootageError`, with the `advice` that a report adds to them."""

    advice: str

    def __new__(cls, reason: str, advice: str = "") -> Self:
        refusal = super().__new__(cls, reason)
        refusal.advice = advice
        return refusal


class UnsupportedFootageError(ValueError):
    """A video can be read, but what it shows does not support an answer.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import FrameSampler
    >>> sampler = FrameSampler().fit([np.zeros((1, 9, 16), np.uint8)])
    >>> sampler.transform([np.zeros((1, 16, 9), np.uint8)])
    Traceback (most recent call last):
    sk_egoheight.io._video.errors.UnsupportedFootageError: frames in memory: the video is ...
    """


def advice_for(reason: object) -> str:
    general = "Film one steady walk on level ground, with the floor in view."
    return getattr(reason, "advice", "") or general


def damaged(path: str, cause: str) -> VideoError:
    return VideoError(
        f"{path}: the file is damaged: {cause}. Copy it again, or keep what is left with "
        "`ffmpeg -i damaged -fps_mode vfr repaired.mp4`"
    )


def broken_at(path: str, position: int) -> VideoError:
    return damaged(path, f"its structure breaks at byte {position:,}")
