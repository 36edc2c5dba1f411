"""The lens of a model whose training videos state none."""

import math
from contextlib import suppress
from typing import Any

from sk_egoheight.preprocessing._familiarity.lens import SAME_LENS


def measured_lens(step: Any) -> dict[str, Any]:
    """Return the attributes that put fields of view in place of the videos kept to show them.

    `fit` leaves this to whoever needs it, since it takes longer than fitting "hog" does.
    """
    if not getattr(step, "_lens_videos", None):
        return {}
    from sk_egoheight.geometry._walk.video import measure_walk  # It loads numba.

    fovs = []
    for video in step._lens_videos:
        with suppress(OSError, ValueError):  # The file has been moved or damaged since.
            walk = measure_walk(video, memory=step.memory)
            if walk.errors.get("measured_fov", math.inf) < SAME_LENS:
                fovs.append(float(walk.measured_fov))
    return {"fovs_": sorted(fovs), "_lens_videos": []}
