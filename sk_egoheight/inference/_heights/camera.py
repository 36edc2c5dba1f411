"""Holding a model that learned from pixels to the lens and the clock that geometry measures."""

import math
from typing import Any

from sk_egoheight.geometry._measurement import NO_TRAVEL, SPLIT_SCREEN, TOO_SMALL, WalkMeasurement
from sk_egoheight.geometry._scale.cues import shows_steps
from sk_egoheight.io._video.errors import Refusal
from sk_egoheight.io._video.source import Video
from sk_egoheight.preprocessing._familiarity.lens import lens_refusal
from sk_egoheight.preprocessing._stacker import OpticalFlowStacker
from sk_egoheight.preprocessing._steps import NO_STEPS

_SLOWEST_CADENCE = 1.1  # Hz; the briskest walk at half speed has less


def camera_refusal(first_step: Any, video: Video, walk: WalkMeasurement) -> Refusal | None:
    """Tell why a model that starts with this step does not hold for the measured walk."""
    # Flow is in cells a second, so a wrong clock passes for another height.
    is_followed = walk.refusal not in (NO_TRAVEL, SPLIT_SCREEN, TOO_SMALL)
    keeps_time = shows_steps(walk) and walk.cadence_hz > _SLOWEST_CADENCE
    if isinstance(first_step, OpticalFlowStacker) and is_followed and not keeps_time:
        return Refusal(NO_STEPS, "Give the rate at which the camera recorded with --fps.")
    if video.fov or not getattr(first_step, "check_scene", False):  # It checks a stated one itself.
        return None
    error = walk.errors.get("measured_fov", math.inf)
    return lens_refusal(getattr(first_step, "fovs_", []), walk.measured_fov, error)
