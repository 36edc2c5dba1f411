"""What a training-free estimate rests on, as one figure."""

from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sk_egoheight.geometry import HeightEstimate
from sk_egoheight.io import VideoInfo, probe_video, read_frames
from sk_egoheight.plotting._walks.charts import draw_cues, draw_heights, draw_path
from sk_egoheight.plotting._walks.marks import COLOURS, door_views, draw_marks, floor_view

_SIZE = (11, 4.8)
_FRAME_SIDE = 720


class WalkDisplay:
    """A frame with its horizon, floor and doors, the path, the height over time, and the cues.

    Make one with :meth:`from_predictions`.

    Parameters
    ----------
    video : path, array or Video
        The walk.
    estimate : HeightEstimate
        What :func:`estimate_height` returned for it.

    Attributes
    ----------
    figure_ : Figure
        What was drawn on.
    axes_ : dict of str to Axes
        Its "frame", "path" (from above), "steps" (the height over time) and "cues".

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import Cue, HeightEstimate, WalkDisplay
    >>> estimate = HeightEstimate(150, 141, 160, cues=(Cue("gait", 150, 1.0),))
    >>> display = WalkDisplay.from_predictions(np.zeros((1, 48, 27), np.uint8), estimate)
    >>> sorted(display.axes_)
    ['cues', 'frame', 'path', 'steps']
    """

    def __init__(self, video: Any, estimate: HeightEstimate) -> None:
        self.video = video
        self.estimate = estimate

    @classmethod
    def from_predictions(
        cls, video: Any, estimate: HeightEstimate, *, figure: Figure | None = None
    ) -> Self:
        """Draw the estimate for `video` on `figure`, or on a new one."""
        return cls(video, estimate).plot(figure)

    def plot(self, figure: Figure | None = None) -> Self:
        """Draw on `figure`, or on a new one."""
        if figure is None:
            import matplotlib.pyplot as plt

            figure = plt.figure(figsize=_SIZE, layout="constrained")
        info, estimate = probe_video(self.video), self.estimate
        rows: list[Any]
        if info.height > info.width:
            share = float(np.clip(info.width / info.height, 0.5, 1))
            rows, widths = [["frame", "path", "steps"], ["frame", "path", "cues"]], [share, 0.5, 1]
        else:
            rows, widths = [["frame", "steps"], ["path", "cues"]], [0.8, 1]
        axes = figure.subplot_mosaic(rows, width_ratios=widths)
        self._draw_frame(axes["frame"], info)
        draw_path(axes["path"], estimate.walk, estimate.height_cm)
        draw_heights(axes["steps"], estimate.walk, estimate.height_cm)
        draw_cues(axes["cues"], estimate)
        self.figure_, self.axes_ = figure, axes
        return self

    def _draw_frame(self, ax: Axes, info: VideoInfo) -> None:
        walk = self.estimate.walk
        index, marks = [*door_views(walk, info), floor_view(walk, info)][0]
        frames, _ = read_frames(self.video, indices=[index], color=True, max_side=_FRAME_SIDE)
        ax.imshow(draw_marks(frames[0], marks, info), extent=(0, info.width, info.height, 0))
        for name, pixels in marks._asdict().items():
            if len(pixels):
                style = "." if name == "floor" else "-"
                ax.plot([], style, color=np.divide(COLOURS[name], 255), label=name)
        if ax.lines:
            ax.legend(loc="upper right", fontsize="small")
        ax.set(xticks=[], yticks=[])
