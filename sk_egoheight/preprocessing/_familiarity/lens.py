"""Whether a field of view is that of the training videos."""

from sk_egoheight._utils.fov import focal_gap
from sk_egoheight.io._video.errors import Refusal

SAME_LENS = 0.15  # log focal length: 56 to 72 degrees pass for 64
_SIGNIFICANCE = 2.5  # deviations by which a measured lens must lie beyond that


def lens_refusal(known: list[float], fov: float | None, error: float = 0.0) -> Refusal | None:
    """`error` is the deviation of a measured lens's log focal length."""
    if not (known and fov):
        return None
    gap, nearest = min((focal_gap(fov, each), each) for each in known)
    if not gap > SAME_LENS + _SIGNIFICANCE * error:
        return None
    return Refusal(
        f"the lens spans about {fov:.0f} degrees, against {nearest:.0f} in the training videos, "
        "and this model holds only for their lens. Leave out the model, or fit one for this camera",
        "Leave out --model, or fit a model on walks with this camera, with their fov in the table.",
    )
