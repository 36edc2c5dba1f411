"""What is said of a walk: its height, its lens, the cues that disagree, and what would help."""

import math

from sk_egoheight._utils.quantiles import Z_90
from sk_egoheight._utils.text import span
from sk_egoheight.geometry import Cue, HeightEstimate, WalkMeasurement

# The first phrase found in a refusal chooses the advice, so the general ones come last.
_ADVICE = {
    "that was given": "Check that value and its unit. If it is right, add --insist.",
    "fov is given": "Leave --fov out, or give the angle across the longer side. If the value is "
    "right, add --insist.",
    "cuts between": "Trim the video to one walk, or get each one's height with egoheight track.",
    "on stairs": "Trim the video to a level part, or let egoheight track find one.",
    "lens zooms": "Trim the video to one side of the zoom, or film again without touching it.",
    "which way is up": "Turn the video so that it plays upright, and keep the floor in view.",
    "furniture": "Film again while walking forward over open floor. If this surface is the floor, "
    "add --insist.",
    "person's time": "Give the rate at which the camera recorded with --fps, or the metres walked "
    "with --distance.",
    "have no rate": "Give the frames' rate with --fps, or the metres walked with --distance.",
    "could not be followed": "Trim the video to a part in which the floor stays in view, and "
    "give the speed or distance of that part.",
    "nobody carries": "Check the units: m/s for --speed, metres for --distance, cm for --ceiling.",
    "too short": "Film at least five seconds of walking.",
    "too small": "Use the whole picture, at least 200 pixels across.",
    "no travel": "Film at least five seconds of walking, in good light, with things in view that "
    "stand still.",
    "no floor": "Tilt the camera down until the floor a few steps ahead is in view, and walk on "
    "level ground.",
    "no scale": "Give one thing that you know: --distance, --speed, --step-length, --ceiling or "
    "--path-width.",
}
_GENERAL_ADVICE = "Film one steady walk on level ground, with the floor in view."


def advice_for(reason: str) -> str:
    """Return what would help a video that was refused for `reason`."""
    return next((advice for phrase, advice in _ADVICE.items() if phrase in reason), _GENERAL_ADVICE)


def interval_of(found: HeightEstimate | Cue) -> tuple[float, float] | None:
    """Return the 90 % interval in cm. Some models and cues have none."""
    ends = found.low_cm, found.high_cm
    return ends if all(end is not None and math.isfinite(end) for end in ends) else None


def height_text(found: HeightEstimate | Cue) -> str:
    ends = interval_of(found)
    return f"{found.height_cm:.0f} cm" + (f" ({span(ends, 0)})" if ends else "")


def disagrees(cue: Cue, estimate: HeightEstimate) -> bool:
    """Tell whether the cue's interval misses the answer's."""
    own = interval_of(cue)
    low, high = interval_of(estimate) or (estimate.height_cm,) * 2
    return own is not None and (own[1] < low or own[0] > high)


def fov_text(stated: float | None, walk: WalkMeasurement) -> str:
    """Set the stated field of view beside the measured one and its 90 % interval."""
    given = f"{stated:.4g}° stated" if stated else "none stated"
    if math.isnan(walk.measured_fov):
        return f"{given}, none measured"
    tangent = math.tan(math.radians(walk.measured_fov / 2))
    reach = Z_90 * walk.errors.get("measured_fov", math.nan)  # in log focal length
    ends = [2 * math.degrees(math.atan(tangent * math.exp(side * reach))) for side in (-1, 1)]
    interval = f" ({span(ends)})" if math.isfinite(reach) else ""
    return f"{given}, {walk.measured_fov:.1f}° measured{interval}"
