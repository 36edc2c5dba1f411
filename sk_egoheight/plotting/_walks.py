"""What a training-free estimate rests on, as a plot and as a report."""

import os
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sk_egoheight.geometry import HeightEstimate
from sk_egoheight.inference._answer import Answer
from sk_egoheight.io import Video, probe_video, read_frames
from sk_egoheight.plotting._html import write_page

_SIZE = (10, 4.6)


class WalkDisplay:
    """A frame with its horizon and floor, the step signal, and each cue's share.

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
        Its "frame", "steps" and "cues".

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import Cue, HeightEstimate, WalkDisplay
    >>> estimate = HeightEstimate(150, 141, 160, cues=(Cue("gait", 150, 1.0),))
    >>> display = WalkDisplay.from_predictions(np.zeros((1, 48, 27), np.uint8), estimate)
    >>> list(display.axes_)
    ['frame', 'steps', 'cues']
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
        info = probe_video(self.video)
        share = float(np.clip(0.7 * info.width / info.height, 0.4, 1.2))
        axes = figure.subplot_mosaic(
            [["frame", "steps"], ["frame", "cues"]], width_ratios=[share, 1]
        )
        self._draw_frame(axes["frame"], info.width, info.height)
        self._draw_steps(axes["steps"])
        self._draw_cues(axes["cues"])
        self.figure_, self.axes_ = figure, axes
        return self

    def _draw_frame(self, ax: Axes, width: int, height: int) -> None:
        walk = self.estimate.walk
        frames, _ = read_frames(self.video, indices=[walk.frame_index], color=True, max_side=720)
        ax.imshow(frames[0], extent=(0, width, height, 0))
        ax.plot(*walk.horizon.T, color="gold", label="horizon")
        ax.plot(*walk.floor_points.T, ".", color="lime", markersize=2.5, label="floor")
        ax.legend(loc="upper right", markerscale=3)
        ax.set(xlim=(0, width), ylim=(height, 0), xticks=[], yticks=[])

    def _draw_steps(self, ax: Axes) -> None:
        walk = self.estimate.walk
        timed = np.isfinite(walk.times).all()
        ax.plot(
            walk.times if timed else walk.frame_indices,
            walk.step_signal * self.estimate.height_cm,
        )
        title = f"{walk.cadence_hz:.2f} steps/s" if walk.cadence_hz > 0 else "No timed steps"
        ax.set(title=title, xlabel="Time, s" if timed else "Frame", ylabel="Camera's rise, cm")

    def _draw_cues(self, ax: Axes) -> None:
        cues = self.estimate.cues[::-1]
        bars = ax.barh([cue.name for cue in cues], [100 * cue.share for cue in cues], height=0.6)
        ax.bar_label(bars, [f"alone: {cue.height_cm:.0f} cm" for cue in cues], padding=4)
        ax.set(xlim=(0, 128), xticks=range(0, 101, 25), xlabel="Share of the estimate, %")
        ax.spines[["top", "right"]].set_visible(False)


def write_walk_report(
    videos: Sequence[Video], answers: Sequence[Answer], path: str | os.PathLike[str]
) -> None:
    """Write one page with each video's answer and, where it comes from geometry, its plot."""

    def drawn(video: Video, estimate: HeightEstimate | None) -> Figure | None:
        if estimate is None:
            return None
        return WalkDisplay(video, estimate).plot(Figure(_SIZE, layout="constrained")).figure_

    walks = (
        (video.name, answer.as_record(), drawn(video, answer.estimate))
        for video, answer in zip(videos, answers, strict=True)
    )
    write_page(path, "walks.html.jinja", walks=walks)
