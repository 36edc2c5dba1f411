"""The charts of a walk. With no height to scale it, lengths are in camera heights."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from sk_egoheight.geometry import Cue, HeightEstimate, WalkMeasurement
from sk_egoheight.plotting._walks.text import disagrees, height_text, interval_of

_LINE, _ANSWER, _DISAGREEMENT, _FLOOR, _DOOR = "#1f5fa8", "#1d2430", "#c62828", "#8fd19e", "#d01fd0"
_MAX_FLOOR_POINTS = 1500
_MARGIN = 1.5  # camera heights around the path
_MAX_STEP_MARKS = 200  # More would hide the curve.
_MIN_HEIGHT_RANGE = 0.03  # camera heights each way, so that a steady camera looks steady


def draw_path(ax: Axes, walk: WalkMeasurement, height_cm: float | None) -> None:
    """Draw the path from above, with the floor that was found and the doors that were used."""
    scale, unit = (height_cm / 100, "m") if height_cm else (1, "camera heights")
    ax.set_title(f"Path from above, {unit}")
    if not len(walk.path):
        _say_no_path(ax)
        return
    floor = walk.floor[:: len(walk.floor) // _MAX_FLOOR_POINTS + 1]
    # Added as a bare artist, so that a few far points do not shrink the path.
    ax.add_artist(Line2D(*scale * floor[:, ::2].T, ls="", marker=".", color=_FLOOR, markersize=2))
    ax.update_datalim(scale * np.vstack([walk.path[:, ::2] + side * _MARGIN for side in (-1, 1)]))
    ax.plot(*scale * _with_gaps(walk.path[:, ::2], walk).T, color=_LINE)
    # Where a part starts is a guess, so each start is marked.
    starts = np.unique(walk.parts, return_index=True)[1]
    ax.plot(*scale * walk.path[starts, ::2].T, "o", color=_LINE, markerfacecolor="w", markersize=5)
    ax.plot(*scale * walk.doors[..., ::2].T, color=_DOOR, linewidth=3)
    ax.set_aspect("equal", adjustable="datalim")
    ax.locator_params(nbins=5)


def draw_heights(ax: Axes, walk: WalkMeasurement, height_cm: float | None) -> None:
    """Draw the camera's height over time, with a dot at each step."""
    scale, unit = (height_cm, "cm") if height_cm else (1, "camera heights")
    steps = f"; {walk.cadence_hz:.2f} steps/s" if len(walk.step_times) else ""
    ax.set_title(f"Height, {unit}{steps}")
    if not len(walk.path):
        _say_no_path(ax)
        return
    timed = np.isfinite(walk.times).all()
    clock, heights = walk.times if timed else walk.frame_indices, -scale * walk.path[:, 1]
    ax.axhline(scale, color="0.6", linewidth=0.8)
    ax.plot(_with_gaps(clock, walk), _with_gaps(heights, walk), color=_LINE, linewidth=1.2)
    if timed and len(walk.step_times) <= _MAX_STEP_MARKS:
        ax.plot(walk.step_times, np.interp(walk.step_times, clock, heights), ".", color="#e8710a")
    ax.update_datalim([(clock[0], scale * (1 + side * _MIN_HEIGHT_RANGE)) for side in (-1, 1)])
    ax.set_xlabel("Time, s" if timed else "Frame")
    ax.locator_params(nbins=5)


def draw_cues(ax: Axes, estimate: HeightEstimate, *, shares: bool = True) -> None:
    """Draw the answer, and under it the height that each cue gives alone, with 90 % intervals."""
    rows: list[tuple[str, HeightEstimate | Cue, str]] = [("answer", estimate, _ANSWER)]
    for cue in estimate.cues:
        name = f"{cue.name}, {100 * cue.share:.0f} %" if shares else cue.name
        rows.append((name, cue, _DISAGREEMENT if disagrees(cue, estimate) else _LINE))
    if ends := interval_of(estimate):
        ax.axvspan(*ends, color="0.91", linewidth=0)
    ax.axvline(estimate.height_cm, color="0.6", linewidth=0.8)
    beside = ax.get_yaxis_transform()
    for row, (_, found, colour) in enumerate(rows):
        ax.plot(interval_of(found) or [found.height_cm] * 2, [row, row], color=colour, linewidth=2)
        ax.plot(found.height_cm, row, "o", color=colour)
        ax.text(1.02, row, height_text(found), transform=beside, va="center", color=colour)
    ax.use_sticky_edges = False
    ax.set_yticks(range(len(rows)), [name for name, _, _ in rows])
    ax.set(ylim=(len(rows) - 0.5, -0.5), title="The height from each cue alone, cm")
    ax.locator_params("x", nbins=6)


def _with_gaps(values: np.ndarray, walk: WalkMeasurement) -> np.ndarray:
    """Put NaN between the parts, so that no line crosses what was not followed."""
    return np.insert(values.astype(float), np.flatnonzero(np.diff(walk.parts)) + 1, np.nan, axis=0)


def _say_no_path(ax: Axes) -> None:
    ax.text(0.5, 0.5, "No path was measured", transform=ax.transAxes, ha="center", color="0.4")
    ax.set(xticks=[], yticks=[])
