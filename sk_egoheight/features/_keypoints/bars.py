"""The black bars that an editor puts round a picture of another shape."""

import numpy as np

from sk_egoheight.io._video.frames import read_frames
from sk_egoheight.io._video.probe import probe_video
from sk_egoheight.io._video.source import Video

_BLACK = 20  # Grey levels, which the ringing of compression stays under.
_MOST_LIT = 0.1  # Of a line in a bar, where a caption may stand.
# The picture's first line is at least so lit, and two bars are equal within this share of the
# frame. A lit stage in a dark hall has neither.
_LEAST_LIT, _SYMMETRY, _SEAM_PIXELS = 0.5, 0.01, 3
_N_FRAMES, _N_SAMPLES = 5, 64  # That are looked at, and of each line.


def find_bars(video: Video, first: np.ndarray) -> np.ndarray:
    """Return the width of the side bars and the height of the others, in pixels of `first`.

    That is the video's first frame. Others are read only if it is black at an edge.
    """
    if not any(_lit_shares(first[None], axis)[0] <= _MOST_LIT for axis in (2, 1)):
        return np.zeros(2, int)
    indices = np.unique(np.linspace(0, probe_video(video).n_frames - 1, _N_FRAMES).astype(int))
    frames = read_frames(video, color=True, size=first.shape[:2], indices=indices)[0]
    return np.array([_bar(_lit_shares(frames, axis)) for axis in (2, 1)])


def _lit_shares(frames: np.ndarray, axis: int) -> np.ndarray:
    """Return the share of each line, in turn along `axis`, that is lit in any frame."""
    lines = np.moveaxis(frames, axis, 0)
    samples = lines[:, :, :: max(1, lines.shape[2] // _N_SAMPLES)]
    return (samples > _BLACK).any(axis=(1, 3)).mean(axis=1)


def _bar(lit: np.ndarray) -> int:
    before, after = (int((each > _MOST_LIT).argmax()) for each in (lit, lit[::-1]))
    bar = max(before, after)
    inside = lit[bar + _SEAM_PIXELS : len(lit) - bar - _SEAM_PIXELS]
    is_even = abs(before - after) <= _SYMMETRY * len(lit)
    return bar if is_even and len(inside) and inside[[0, -1]].max() > _LEAST_LIT else 0
