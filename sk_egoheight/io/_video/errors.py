"""The errors that footage can cause."""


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


def damaged(path: str, cause: str) -> VideoError:
    return VideoError(
        f"{path}: the file is damaged: {cause}. Copy it again, or keep what is left with "
        "`ffmpeg -i damaged -fps_mode vfr repaired.mp4`"
    )


def broken_at(path: str, position: int) -> VideoError:
    return damaged(path, f"its structure breaks at byte {position:,}")
