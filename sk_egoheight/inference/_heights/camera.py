"""Holding a model that learned from pixels to the lens and the clock that it was trained on."""

import math
from collections.abc import Sequence
from typing import Any

from sk_egoheight._core.models import steps_of
from sk_egoheight.geometry._measurement import NO_TRAVEL, TOO_SMALL, WalkMeasurement
from sk_egoheight.geometry._odometry.lens import fovs_differ
from sk_egoheight.geometry._scale.cues import shows_steps
from sk_egoheight.geometry._walk.video import measure_videos
from sk_egoheight.io._video.errors import Refusal
from sk_egoheight.io._video.probe import check_video
from sk_egoheight.io._video.source import Video
from sk_egoheight.preprocessing._stacker import OpticalFlowStacker
from sk_egoheight.preprocessing._steps import NO_STEPS

_SAME_LENS = 0.15  # log focal length: 56 to 72 degrees pass for 64
_SLOWEST_CADENCE = 1.1  # Hz; the briskest walk at half speed has less
_N_MEASURED = 3  # training videos; each takes about a second


def measure_lenses(model: Any, videos: Sequence[Any]) -> None:
    """Where no training video states its field of view, give a fitted model that of a few."""
    first = steps_of(model)[0]
    if getattr(first, "fovs_", None) != []:
        return
    few = [check_video(video) for video in videos[:: math.ceil(len(videos) / _N_MEASURED)]]
    measured = measure_videos(few, [None] * len(few), n_jobs=first.n_jobs, memory=first.memory)
    first.fovs_ = sorted(
        float(walk.measured_fov)
        for walk, _ in measured
        if walk.errors.get("measured_fov", math.inf) < _SAME_LENS
    )


def camera_refusal(first_step: Any, video: Video, walk: WalkMeasurement) -> Refusal | None:
    """Tell why a model that starts with this step does not hold for the measured walk."""
    # Flow is in cells a second, so a wrong clock passes for another height.
    is_followed = walk.refusal not in (NO_TRAVEL, TOO_SMALL)
    keeps_time = shows_steps(walk) and walk.cadence_hz > _SLOWEST_CADENCE
    if isinstance(first_step, OpticalFlowStacker) and is_followed and not keeps_time:
        return Refusal(NO_STEPS, "Give the rate at which the camera recorded with --fps.")
    return _lens_refusal(getattr(first_step, "fovs_", []), video, walk)


def _lens_refusal(known: list[float], video: Video, walk: WalkMeasurement) -> Refusal | None:
    """Refuse a stated or measured field of view that is none of the training videos'."""
    fov, error = walk.measured_fov, walk.errors.get("measured_fov", math.inf)
    if video.fov:
        fov, error = video.fov, 0.0
    if not known or not all(fovs_differ(fov, each, error, _SAME_LENS) for each in known):
        return None
    nearest = min(known, key=lambda each: abs(each - fov))
    return Refusal(
        f"the lens spans about {fov:.0f} degrees, against {nearest:.0f} in the training videos, "
        "and this model holds only for their lens. Leave out the model, or fit one for this camera",
        "Leave out --model, or fit a model on walks with this camera, with their fov in the table.",
    )
