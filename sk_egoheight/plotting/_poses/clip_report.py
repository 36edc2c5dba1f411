"""The poses in new videos as an HTML page."""

import os

import cv2
import numpy as np
from matplotlib.figure import Figure

from sk_egoheight._utils.quantiles import Z_90
from sk_egoheight.inference._poses.outcome import PoseOutcome
from sk_egoheight.inference._poses.result import PoseEstimate
from sk_egoheight.plotting._html import write_page
from sk_egoheight.plotting._poses.drawing import LEFT, RIGHT
from sk_egoheight.plotting._poses.stick_figure import drawn_frames

_MOST_VIDEOS_DRAWN = 20  # The others get their tables, so that the page stays small.
_STILLS, _STILL_SIDE = 6, 480
_COLOURS = {"left_": np.divide(LEFT, 280), "right_": np.divide(RIGHT, 320), "": "0.25"}
# A path shorter than this is only the sway of someone who stays in place.
_SHORTEST_PATH_M = 0.7


def write_clip_report(results: list[PoseOutcome], path: str | os.PathLike[str]) -> None:
    clips = []
    for number, result in enumerate(results):
        clip, pose = result.summary(), result.poses
        if result.answered:
            clip["bands"] = (Z_90 * pose.angles_std.median()).to_dict()
            if number < _MOST_VIDEOS_DRAWN:
                clip |= {"stills": _stills(pose), "curves": _curves(pose), "plan": _plan(pose)}
        clips.append(clip)
    write_page(path, "clips.html.jinja", clips=clips)


def _stills(pose: PoseEstimate) -> list[tuple[bytes, int]]:
    found = np.flatnonzero(pose.has_person)
    frames = np.unique(found[np.linspace(0, len(found) - 1, _STILLS).astype(int)]).tolist()
    stills = []
    for frame, image in zip(frames, drawn_frames(pose, frames), strict=True):
        scale = min(1, _STILL_SIDE / max(image.shape))
        small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        stills.append((cv2.imencode(".jpg", small[..., ::-1])[1].tobytes(), frame))
    return stills


def _curves(pose: PoseEstimate) -> Figure:
    timed = np.isfinite(pose.times).all()
    times = pose.times if timed else np.arange(len(pose.times))
    kinds = dict.fromkeys(name.removeprefix("left_").removeprefix("right_") for name in pose.angles)
    marker = "." if len(times) < _STILLS else ""
    figure = Figure((9.6, 7), layout="constrained")
    for ax, kind in zip(figure.subplots(3, 3, sharex=True).flat, kinds, strict=True):
        for side, colour in _COLOURS.items():
            if (name := side + kind) in pose.angles:
                values, reach = pose.angles[name], Z_90 * pose.angles_std[name]
                ax.plot(times, values, marker=marker, color=colour, lw=1.2, label=side.strip("_"))
                ax.fill_between(
                    times, values - reach, values + reach, color=colour, alpha=0.15, lw=0
                )
        ax.set_title(kind.replace("_", " ").capitalize(), fontsize="medium")
    sides = figure.axes[0].lines
    figure.legend(handles=sides, loc="outside upper right", ncols=2, frameon=False)
    figure.supxlabel("Time, s" if timed else "Frame", fontsize="medium")
    figure.supylabel("Degrees", fontsize="medium")
    return figure


def _plan(pose: PoseEstimate) -> Figure | None:
    across, away = pose.position[:, 0], -pose.position[:, 2]
    known = np.flatnonzero(np.isfinite(across))
    if not len(known) or np.hypot(np.ptp(across[known]), np.ptp(away[known])) < _SHORTEST_PATH_M:
        return None
    figure = Figure((4.4, 4.4), layout="constrained")
    ax = figure.subplots()
    ax.plot(across, away, color="0.25", label="Pelvis")
    ax.plot(across[known[0]], away[known[0]], "o", color="0.25", label="Start")
    ax.plot(0, 0, "^", color="C3", label="Camera")
    ax.set(xlabel="To the right, m", ylabel="From the camera, m")
    ax.set_aspect("equal", "datalim")
    ax.legend(frameon=False)
    return figure
