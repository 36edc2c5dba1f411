"""Why the cues give no height: there are none, or they contradict what the user states."""

import math
from dataclasses import replace

from scipy.special import expit, logit

from sk_egoheight.geometry._measurement import MIXED_SHOTS, STAIRS, ZOOM, WalkMeasurement
from sk_egoheight.geometry._odometry.lens import fovs_differ
from sk_egoheight.geometry._scale.cues import (
    MISSTATED,
    Stated,
    building_cues,
    clock_is_wrong,
    gait_cues,
    has_step_length,
    sensor_cues,
    stated_cues,
)
from sk_egoheight.geometry._scale.fusion import fuse
from sk_egoheight.geometry._scale.mixture import HEIGHT, Evidence, GaussianMixture
from sk_egoheight.geometry._scale.priors import FILMING, HEIGHTS, MOUNTS, Priors
from sk_egoheight.io._video.errors import Refusal

_NO_CUE = Refusal(
    "no scale: no steps, doors or ceiling show, so give a speed, a distance or another known size",
    "Give one thing that you know: --distance, --speed, --step-length, --ceiling or --path-width.",
)
_WRONG_CLOCK = Refusal(
    "no scale: the steps do not keep a person's time, as in slow motion or time-lapse, "
    "so give the rate of capture as fps, or the distance walked",
    "Give the rate at which the camera recorded with --fps, or the metres walked with --distance.",
)
_NO_CLOCK = Refusal(
    "no scale: the frames have no rate, so give their fps or the distance walked",
    "Give the frames' rate with --fps, or the metres walked with --distance.",
)
_BROKEN_PATH = Refusal(
    "no scale: too much of the path was cut out or lost to use its speed or distance, "
    "so trim the video to an unbroken part in which the floor shows",
    "Trim the video to an unbroken part in which the floor stays in view, and give the speed or "
    "distance of that part.",
)
_IMPLAUSIBLE = Refusal(
    "no scale: the cues give a height at which nobody carries a camera",
    "Check the units: m/s for --speed, metres for --distance, cm for --ceiling.",
)
_FURNITURE = Refusal(
    "no floor: the lowest surface in view may be furniture, as the camera does not head over it",
    "Film again while walking forward over open floor. If this surface is the floor, add --insist.",
)
_HOW_TO_INSIST = "Check it, or keep it with insist=True (--insist)"

_LOWEST_WITHOUT_STEPS = 50.0  # cm; below this, a stated speed more likely belongs to a time-lapse
# A camera that does not head over a surface, and is no higher above it, may be over a table.
_FURNITURE_HEIGHT, _FURNITURE_SIDESTEP = 115.0, 45.0  # cm and degrees
_FOV_TOLERANCE = 0.15  # log focal length; a stabiliser's crop is less
# A value is flatly contradicted if it is this likely wrong, and moves the height by this much.
_CONTRADICTED, _MIN_HEIGHT_RATIO = 0.75, 1.25


def find_refusal(walk: WalkMeasurement, stated: Stated, priors: Priors) -> str | None:
    """Return why no height can be given, or None."""
    # A wrong lens can be why no floor was found, so it is named first.
    fov_error = walk.errors.get("measured_fov", math.inf)
    if not stated.insist and fovs_differ(walk.fov, walk.measured_fov, fov_error, _FOV_TOLERANCE):
        return Refusal(
            f"no scale: the fov is given as {walk.fov:g} degrees, but the footage shows about "
            f"{walk.measured_fov:.0f} across the picture's longer side. {_HOW_TO_INSIST}",
            "Leave --fov out, or give the angle across the longer side. If the value is right, "
            "add --insist.",
        )
    if walk.refusal:
        return walk.refusal
    references, building = stated_cues(walk, stated), building_cues(walk, stated, priors)
    sensors = sensor_cues(walk)
    sizes, unstated = references + sensors, sensors + building
    if not (sizes or has_step_length(walk) or _is_indoors(walk)):
        return _missing_cue(walk, stated)
    if not stated.insist and (reason := _contradiction(walk, stated, references, unstated, priors)):
        advice = "Check that value and its unit. If it is right, add --insist."
        return Refusal(f"no scale: {reason}. {_HOW_TO_INSIST}", advice)
    leading = sizes[:1] or building + gait_cues(walk, FILMING, priors)
    heights = [math.exp(cue.value) for cue in leading]
    is_timed = references and references[0].name == "speed" and walk.activity == "unknown"
    lowest = _LOWEST_WITHOUT_STEPS if is_timed else HEIGHTS[0]
    if not any(lowest < height < HEIGHTS[1] for height in heights):
        return _IMPLAUSIBLE
    may_be_furniture = walk.sidestep_deg > _FURNITURE_SIDESTEP and heights[0] < _FURNITURE_HEIGHT
    return _FURNITURE if may_be_furniture and sizes and not stated.insist else None


def refusal_is_final(walk: WalkMeasurement, stated: Stated, priors: Priors) -> bool:
    """Tell whether no model may answer: there is no single level walk, or a stated value rules."""
    if walk.refusal in (MIXED_SHOTS, STAIRS, ZOOM) or walk.activity == "standing":
        return True
    insisting = find_refusal(walk, replace(stated, insist=True), priors)
    return bool(stated_cues(walk, stated)) or insisting != find_refusal(walk, stated, priors)


def _is_indoors(walk: WalkMeasurement) -> bool:
    """With no steps to show that a person carries the camera, one size alone could be anything."""
    seen = walk.errors.keys()
    return "ceiling_over_height" in seen and bool({"door_over_height", "width_over_height"} & seen)


def _missing_cue(walk: WalkMeasurement, stated: Stated) -> str:
    if "distance_over_height" not in walk.errors and (stated.speed or stated.distance):
        return _BROKEN_PATH
    if clock_is_wrong(walk):
        return _WRONG_CLOCK
    is_timeless = "distance_over_height" in walk.errors and "speed_over_height" not in walk.errors
    return _NO_CLOCK if is_timeless else _NO_CUE


def _contradiction(
    walk: WalkMeasurement,
    stated: Stated,
    references: list[Evidence],
    unstated: list[Evidence],
    priors: Priors,
) -> str | None:
    """Weigh each stated value's being right against its being wrong, given all the rest."""
    seen = ["gait"] * has_step_length(walk) + [cue.name for cue in unstated]
    on_a_person = has_step_length(walk)
    for cue in references:
        others = [replace(c, outlier_probability=MISSTATED) for c in references if c is not cue]
        without = fuse(walk, others + unstated, priors, on_a_person=on_a_person)
        tested = without.given(replace(cue, outlier_probability=MISSTATED))
        wrong = 1 - tested.inlier_probabilities[-1]
        other_cues = [c.name for c in others] + seen
        if other_cues and _is_contradicted(wrong, math.exp(cue.value), _height(without)):
            return _disagreement(f"the {cue.name}", math.exp(cue.value), other_cues, without)
    if stated.mount:
        without = fuse(walk, references + unstated, priors)
        mounted = fuse(walk, references + unstated, priors, stated.mount)
        wrong = expit(logit(MISSTATED) + without.log_likelihood - mounted.log_likelihood)
        usual = MOUNTS[stated.mount].median * priors.stature_cm
        if _is_contradicted(wrong, usual, _height(without)):
            other_cues = [cue.name for cue in references] + seen
            return _disagreement(f'the mount "{stated.mount}"', usual, other_cues, without)
    return None


def _is_contradicted(probability_wrong: float, height: float, otherwise: float) -> bool:
    ratio = max(height / otherwise, otherwise / height)
    return probability_wrong > _CONTRADICTED and ratio > _MIN_HEIGHT_RATIO


def _disagreement(name: str, height: float, other_cues: list[str], rest: GaussianMixture) -> str:
    return (
        f"{name} that was given puts the camera at {height:.0f} cm, against "
        f"{_height(rest):.0f} cm from {', '.join(other_cues)}"
    )


def _height(posterior: GaussianMixture) -> float:
    return math.exp(posterior.mean(HEIGHT))
