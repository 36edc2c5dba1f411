"""One measurement of a walk, from what its segments agree on."""

import math

import numpy as np

from sk_egoheight.geometry._camera import Floats
from sk_egoheight.geometry._measurement import MEASURES, Measure
from sk_egoheight.geometry._signals import gaussian, weighted_median
from sk_egoheight.geometry._walk.segment import Segment
from sk_egoheight.geometry._walk.timeline import Timeline

_SAME_WALK = 0.08  # relative; one walker's steps, and one building's doors, vary this much
_SIGNIFICANCE = 3.0  # deviations by which two walks must differ besides
_COMPARED = {"step_over_height", "door_over_height"}
# A ceiling shows all along a walk indoors, so one in a small part may be anything overhead. These
# are shares of the walk, and the relative error that is added at each. True doors are often brief.
_PARTIAL_CEILING_ERROR = (0.0, 0.5), (0.5, 0.0)


def steady_seconds(segments: list[Segment]) -> Floats:
    """Return each one's time in steady travel, which is its weight."""
    return np.array([segment.gait.seconds for segment in segments])


def pool(segments: list[Segment]) -> dict[str, Measure]:
    """Average each measure over the segments near its median. Their scatter adds to its error."""
    pooled = {}
    for name in MEASURES:
        if showing := [segment for segment in segments if name in segment.measures]:
            values, errors = np.array([segment.measures[name] for segment in showing]).T
            logs, weights = np.log(np.maximum(values, 1e-9)), steady_seconds(showing)
            weights *= gaussian(logs - weighted_median(logs, weights), _SAME_WALK + errors)
            weights /= weights.sum()
            mean = weights @ logs
            scatter = weights @ (logs - mean) ** 2 * (weights @ weights)
            error = math.sqrt(weights @ errors**2 + scatter)
            if name == "ceiling_over_height":
                share = steady_seconds(showing).sum() / steady_seconds(segments).sum()
                error = math.hypot(error, np.interp(share, *_PARTIAL_CEILING_ERROR))
            pooled[name] = Measure(math.exp(mean), error)
    return pooled


def one_walk(segments: list[Segment], timeline: Timeline) -> list[Segment]:
    """Return the longest shot's segments, and those of other shots that could be the same walk."""
    cuts = np.cumsum(np.isnan(timeline.parallax))
    shots: dict[int, list[Segment]] = {}
    for segment in segments:
        shots.setdefault(cuts[timeline.steps_of(segment.indices)[0]], []).append(segment)
    main = pool(max(shots.values(), key=lambda shot: steady_seconds(shot).sum()))

    def agrees(other: dict[str, Measure]) -> bool:
        return all(
            abs(math.log(other[name].value / main[name].value))
            < _SAME_WALK + _SIGNIFICANCE * math.hypot(other[name].error, main[name].error)
            for name in _COMPARED & main.keys() & other.keys()
        )

    return [segment for shot in shots.values() if agrees(pool(shot)) for segment in shot]
