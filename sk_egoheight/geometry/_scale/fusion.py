"""All the cues in one posterior.

The camera is either worn on a walk or aimed by someone who films. Each style has its own heights
and steps, so the cues are applied to each, and the two are mixed by how likely each is.
"""

import math

import numpy as np

from sk_egoheight.geometry._measurement import WalkMeasurement
from sk_egoheight.geometry._scale.cues import gait_cues
from sk_egoheight.geometry._scale.mixture import Evidence, GaussianMixture
from sk_egoheight.geometry._scale.priors import (
    ANY_MOUNT,
    FILMING,
    MOUNTS,
    USUAL_FILMING,
    WEARING,
    Priors,
    Style,
    filming_probability,
    mount_prior,
)

# Real lenses, shutters and ground leave this relative error, which no fit to them shows. It is
# what makes the intervals hold on the real clips of docs/results/geometry.md.
REAL_FOOTAGE_ERROR = 0.03
# The part of it that an accelerometer shares, as it measures against the same floor. The rest
# stretches the travel, and not the rise. docs/sensors.md has the evidence.
_VERTICAL_ERROR = 0.02
_UNLISTED_MOUNT = 0.003  # the probability of a mount that is not usual for a style


def footage_error(walk: WalkMeasurement) -> float:
    """Return the relative error that all this walk's cues share, to add to their posterior."""
    return _VERTICAL_ERROR if "accelerometer_cm" in walk.errors else REAL_FOOTAGE_ERROR


def travel_error(walk: WalkMeasurement) -> float:
    """Return the relative error that only lengths along the travel have."""
    return math.sqrt(walk.errors["focal"] ** 2 + REAL_FOOTAGE_ERROR**2 - footage_error(walk) ** 2)


def fuse(
    walk: WalkMeasurement,
    cues: list[Evidence],
    priors: Priors,
    mount: str | None = None,
    on_a_person: bool = True,
) -> GaussianMixture:
    """Return the posterior given these cues, and after them the gait if it shows."""
    filming, error = filming_probability(walk), travel_error(walk)
    models = []
    for style, share in ((WEARING, 1 - filming), (FILMING, filming)):
        if mount:
            start = mount_prior({MOUNTS[mount]: 1.0}, priors, error)
            share *= _mount_ratio(mount, style)
        else:
            start = mount_prior(style.mounts if on_a_person else ANY_MOUNT, priors, error)
        models.append((start.given(*cues, *gait_cues(walk, style, priors)), share))
    return GaussianMixture.blend(models)


def is_filmed(posterior: GaussianMixture) -> bool:
    """Tell whether a posterior from `fuse` favours filming, whose components are the last half."""
    return bool(np.array_split(posterior.probabilities, 2)[1].sum() > 0.5)


def _mount_ratio(mount: str, style: Style) -> float:
    """Return how much likelier a mount is in one style than in footage at large."""
    own, worn, filmed = (
        each.mounts.get(MOUNTS[mount], _UNLISTED_MOUNT) for each in (style, WEARING, FILMING)
    )
    return own / (USUAL_FILMING * filmed + (1 - USUAL_FILMING) * worn)
