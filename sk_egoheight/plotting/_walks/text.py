"""What is said of a walk: its height, its lens and the cues that disagree."""

import math

from sk_egoheight._utils.quantiles import Z_90
from sk_egoheight._utils.text import span
from sk_egoheight.geometry import Cue, HeightEstimate, WalkMeasurement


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
    half_width = Z_90 * walk.errors.get("measured_fov", math.nan)  # in log focal length
    ends = [2 * math.degrees(math.atan(tangent * math.exp(side * half_width))) for side in (-1, 1)]
    interval = f" ({span(ends)})" if math.isfinite(half_width) else ""
    return f"{given}, {walk.measured_fov:.1f}° measured{interval}"
