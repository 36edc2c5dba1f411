"""When a trained model may answer for footage to which geometry gives no height."""

from dataclasses import replace

from sk_egoheight.geometry._measurement import MIXED_SHOTS, STAIRS, ZOOM, WalkMeasurement
from sk_egoheight.geometry._scale.cues import Stated, stated_cues
from sk_egoheight.geometry._scale.priors import Priors
from sk_egoheight.geometry._scale.refusals import find_refusal


def refusal_is_final(walk: WalkMeasurement, stated: Stated, priors: Priors) -> bool:
    """Whether a refused video holds no single level walk, or contradicts what was stated."""
    if walk.refusal in (MIXED_SHOTS, STAIRS, ZOOM) or walk.activity == "standing":
        return True
    insisting = find_refusal(walk, replace(stated, insist=True), priors)
    return bool(stated_cues(walk, stated)) or insisting != find_refusal(walk, stated, priors)


def shows_steps(walk: WalkMeasurement) -> bool:
    return walk.activity in ("walking", "running")
