"""The length of the whole path, across the gaps between its segments."""

import math

import numpy as np

from sk_egoheight.geometry._camera import Floats
from sk_egoheight.geometry._measurement import Measure
from sk_egoheight.geometry._signals import gaussian, runs, weighted_median
from sk_egoheight.geometry._walk.segment import Segment
from sk_egoheight.geometry._walk.timeline import Timeline

_STANDING = (0.15, 0.35)  # of the typical speed, between which standing turns into walking
_PERSISTENCE = 1.5  # seconds for which a walker keeps the pace
_WALKING_CHANCE = 0.5  # in frames that gave no map
_PARALLAX_SLACK = 2.0  # A scene that is further off gives less parallax at the same speed.
_MAX_SPAN = 0.35  # seconds between frames, past which their parallax says nothing of the travel
_NEAR_ERROR, _UNSEEN_ERROR = 0.15, 0.4  # relative, of the speed: beside a segment, and in a gap
# Camera heights that may be missing where all tracks end, if no clock says how long the cut was.
_UNTIMED_CUT_ERROR = 1.0
_MAX_ERROR = 0.1  # relative. With more, too much of the way is guessed.


def whole_distance(
    timeline: Timeline, segments: list[Segment], clock: Floats, span: tuple[int, int], timed: bool
) -> Measure | None:
    """Add up the path, between two frames. None means that too little of it was followed.

    The error is infinite if a part of unknown length was cut out.
    """
    times = clock[timeline.indices]
    spans = np.diff(times)
    speeds, errors = np.full((2, len(spans)), np.nan)
    for segment in segments:
        steps = timeline.steps_of(segment.indices)
        speeds[steps], errors[steps] = segment.travel / spans[steps], segment.error
    known = np.isfinite(speeds)
    travel = (speeds * spans)[known]
    typical = weighted_median(speeds[known], travel)

    guesses, deviations = _bridge(speeds, typical, timeline.parallax / spans, times)
    speeds = np.where(known, speeds, guesses)
    # The hand's moves while a walker stands are no part of the way walked, though some count them.
    walks = any(segment.gait.activity != "unknown" for segment in segments)
    standing = walks * (speeds * spans) @ np.interp(speeds / typical, _STANDING, (1, 0))
    total = speeds @ spans - standing
    # The walk may have gone on behind a black or frozen start or end.
    hidden = speeds[0] * (times[0] - clock[span[0]]) + speeds[-1] * (clock[span[1]] - times[-1])
    guessed = (deviations * spans)[~known].sum()
    has_long_cut = False
    if timed:
        cuts = np.where(spans <= _MAX_SPAN, timeline.cut_seconds(clock), 0)
        has_long_cut = bool(np.isinf(cuts).any())
        skipped = np.where(known | np.isinf(cuts), 0, cuts) @ speeds
        total, guessed = total + skipped, guessed + skipped
    else:  # Frozen or blank frames still count off the time, so their gap is no such cut.
        is_cut = np.isnan(timeline.parallax) & (spans <= _MAX_SPAN)
        guessed += _UNTIMED_CUT_ERROR * sum(is_cut[run[0]] for run in runs(is_cut))
    error = math.hypot(errors[known] @ travel, guessed, standing / 2, _UNSEEN_ERROR * hidden)
    if error > _MAX_ERROR * total:
        return None
    return Measure(float(total), math.inf if has_long_cut else error / total)


def _bridge(
    speeds: Floats, typical: float, parallax: Floats, times: Floats
) -> tuple[Floats, Floats]:
    """Return a guess, and its deviation, at each speed that is NaN. `parallax` is a second's."""
    known, middles = np.isfinite(speeds), (times[1:] + times[:-1]) / 2
    edges = np.concatenate([[-np.inf], middles[known], [np.inf]])
    after = np.searchsorted(edges, middles)
    near = gaussian(np.minimum(middles - edges[after - 1], edges[after] - middles), _PERSISTENCE)
    beside = np.interp(middles, middles[known], speeds[known])
    # Through missing frames the walk most likely went on. Frames that are there and gave no map
    # show a stop as often as not, and surely so if they have no parallax.
    is_missing = np.diff(times) > _MAX_SPAN
    typical_parallax = weighted_median(parallax[known], speeds[known]) + 1e-9
    shown = np.where(is_missing | np.isnan(parallax), np.inf, typical * parallax / typical_parallax)
    far = np.where(is_missing, typical, _WALKING_CHANCE * np.minimum(typical, shown))
    beside = np.minimum(beside, _PARALLAX_SLACK * shown)
    far_error = np.where(is_missing, _UNSEEN_ERROR, 1)
    beside, far = near * beside, (1 - near) * far
    return beside + far, beside * _NEAR_ERROR + far * far_error
