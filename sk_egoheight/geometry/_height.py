"""The camera's height from one video, with no training."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sk_egoheight._utils.quantiles import Z_90
from sk_egoheight.geometry._measurement import WalkMeasurement
from sk_egoheight.geometry._scale.cues import (
    Stated,
    building_cues,
    clock_is_wrong,
    gait_cues,
    sensor_cues,
    stated_cues,
)
from sk_egoheight.geometry._scale.fusion import footage_error, fuse, is_filmed, travel_error
from sk_egoheight.geometry._scale.mixture import HEIGHT, STATURE, TRAVEL, Evidence, GaussianMixture
from sk_egoheight.geometry._scale.priors import FILMING, MOUNTS, WEARING, Priors, check_priors
from sk_egoheight.geometry._scale.refusals import find_refusal
from sk_egoheight.geometry._walk.video import measure_walk
from sk_egoheight.io._video.errors import Refusal, UnsupportedFootageError, advice_for
from sk_egoheight.io._video.probe import check_video

# Stature is reported only if its interval is under this share of the population's.
_MEASURED_STATURE = 0.9


@dataclass(frozen=True)
class Cue:
    """One source of scale.

    Attributes
    ----------
    name : str
        "speed", "distance", "step length", "ceiling" or "path width" for what you gave;
        "accelerometer" or "GPS" for what a sensor measured;
        "gait", "doors", "usual ceiling", "stature" (with the mount that you gave) or "usual hand"
        (the height at which people hold a phone) for what is assumed.
    height_cm : float
        The height that this cue gives by itself.
    share : float
        Its part in the estimate. The shares add up to 1.
    low_cm, high_cm : float
        The 90 % interval of this cue by itself.

    Examples
    --------
    >>> Cue("gait", 142.0, 0.25).share
    0.25
    """

    name: str
    height_cm: float
    share: float
    low_cm: float = math.nan
    high_cm: float = math.nan


@dataclass(frozen=True)
class HeightEstimate:
    """What :func:`estimate_height` returns, with 90 % intervals.

    Attributes
    ----------
    height_cm, low_cm, high_cm : float
        The camera above the floor: its median over the clip.
    speed, speed_low, speed_high : float or None
        Steady speed in m/s, if the video keeps real time.
    stature_cm, stature_low_cm, stature_high_cm : float or None
        The wearer's own height, if the mount was given and the footage says more of it than
        the population does.
    cues : tuple of Cue
        What gave the scale, the largest share first.
    walk : WalkMeasurement
        What the video showed.

    Examples
    --------
    >>> HeightEstimate(150.0, 141.0, 160.0).stature_cm is None
    True
    """

    height_cm: float
    low_cm: float
    high_cm: float
    speed: float | None = None
    speed_low: float | None = None
    speed_high: float | None = None
    stature_cm: float | None = None
    stature_low_cm: float | None = None
    stature_high_cm: float | None = None
    cues: tuple[Cue, ...] = ()
    walk: WalkMeasurement = field(default_factory=WalkMeasurement)

    @property
    def path_m(self) -> np.ndarray:
        """The camera at each of `walk.times`, in metres: right, forward, and up from the floor."""
        return self.walk.path[:, [0, 2, 1]] * (1, 1, -1) * self.height_cm / 100

    @property
    def heights_cm(self) -> np.ndarray:
        """The camera's height at each of `walk.times`."""
        return 100 * self.path_m[:, 2]


def estimate_height(
    video: Any,
    fov: float | None = None,
    speed: float | None = None,
    *,
    distance: float | None = None,
    step_length: float | None = None,
    ceiling: float | None = None,
    path_width: float | None = None,
    mount: str | None = None,
    priors: Priors | None = None,
    insist: bool = False,
    start: float | None = None,
    end: float | None = None,
    memory: Any = None,
) -> HeightEstimate:
    """Estimate how high above the floor a walking person's camera is, with no training.

    The video gives every length in camera heights. The scale comes from whatever you know, from
    a GoPro's own sensors or the `Video`'s `imu`, and from what is usual for steps, doors and
    ceilings.

    Parameters
    ----------
    video : path, array or Video
        The walk. A `Video` can carry `fov`, `speed` and `distance`, which the arguments override,
        and `imu`.
    fov : float, optional
        Degrees across the picture's longer side, bars aside. By default, estimated.
    speed : float, optional
        Steady speed in m/s, stops left out. No steps need show.
    distance : float, optional
        Metres walked in the whole clip. No frame rate is needed.
    step_length : float, optional
        Length of one step in metres.
    ceiling : float, optional
        Height of the ceiling in cm.
    path_width : float, optional
        Metres from wall to wall, or between the edges of a path outdoors.
    mount : {"waist", "chest", "head", "hand"}, optional
        Where the camera is carried. It adds a cue, and the wearer's stature to the result.
    priors : Priors, optional
        The usual stature, doors and ceilings, for children or for other buildings.
    insist : bool, default=False
        Keep what you state even where the footage flatly contradicts it.
    start, end : float, optional
        Seconds into the video, to use only what lies between.
    memory : path or joblib.Memory, optional
        A folder that keeps the video's measures between runs.

    Returns
    -------
    HeightEstimate
        Height, speed and stature with 90 % intervals, the cues used, and the measures.

    Raises
    ------
    UnsupportedFootageError
        A `ValueError` that says whether there is no floor, no travel or no scale.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import Video, estimate_height
    >>> estimate_height(Video(np.zeros((5, 90, 160), np.uint8), fps=10), fov=64)
    Traceback (most recent call last):
    sk_egoheight.io._video.errors.UnsupportedFootageError: frames in memory: no travel: ...
    """
    video, priors = check_video(video), check_priors(priors)
    speed = video.speed if speed is None else speed
    distance = video.distance if distance is None else distance
    stated = Stated(speed, distance, step_length, ceiling, path_width, mount, insist)
    stated.check(video.name)
    walk = measure_walk(video, fov, start=start, end=end, memory=memory)
    if refusal := find_refusal(walk, stated, priors):
        raise UnsupportedFootageError(Refusal(f"{video.name}: {refusal}", advice_for(refusal)))
    return estimate_from(walk, stated, priors)


def estimate_from(walk: WalkMeasurement, stated: Stated, priors: Priors) -> HeightEstimate:
    """Scale a walk for which `find_refusal` found no reason."""
    mount = stated.mount
    references = stated_cues(walk, stated) + sensor_cues(walk)
    cues = references + building_cues(walk, stated, priors)
    # With a size from the user or a sensor, and no mount, the camera could be on anything.
    posterior = fuse(walk, cues, priors, mount, on_a_person=not references)
    height, low, high = np.exp(posterior.summary(HEIGHT, footage_error(walk))).tolist()
    shares = _cue_shares(posterior, cues, walk, priors, mount, on_a_person=not references)
    result = HeightEstimate(height, low, high, cues=shares, walk=walk)
    if "speed_over_height" in walk.errors and not clock_is_wrong(walk):
        logs = posterior.summary(TRAVEL, walk.errors["speed_over_height"])
        speed, low, high = (np.exp(logs) * walk.speed_over_height / 100).tolist()
        result = replace(result, speed=speed, speed_low=low, speed_high=high)
    if mount:
        logs = posterior.summary(STATURE)
        if np.ptp(logs) < _MEASURED_STATURE * 2 * Z_90 * priors.stature_spread:
            stature, low, high = (np.exp(logs) * priors.stature_cm).tolist()
            result = replace(result, stature_cm=stature, stature_low_cm=low, stature_high_cm=high)
    return result


def _cue_shares(
    posterior: GaussianMixture,
    cues: list[Evidence],
    walk: WalkMeasurement,
    priors: Priors,
    mount: str | None,
    on_a_person: bool,
) -> tuple[Cue, ...]:
    """Give each cue a share in proportion to its precision and its inlier probability."""
    filmed = is_filmed(posterior)
    cues = cues + gait_cues(walk, FILMING if filmed else WEARING, priors)
    before = np.diag([0, travel_error(walk), priors.stature_spread]) ** 2
    parts = [
        (cue.name, math.exp(cue.value), cue.deviation**2 + cue.row @ before @ cue.row, inlier)
        for cue, inlier in zip(cues, posterior.inlier_probabilities, strict=True)
    ]
    if mount or (filmed and on_a_person):
        ratio, name = MOUNTS[mount or "hand"], "stature" if mount else "usual hand"
        variance = ratio.deviation**2 + priors.stature_spread**2
        parts.append((name, ratio.median * priors.stature_cm, variance, 1.0))
    total = sum(inlier / variance for *_, variance, inlier in parts)
    shares = []
    for name, height, variance, inlier in parts:
        reach = math.exp(Z_90 * math.sqrt(variance + footage_error(walk) ** 2))
        share = float(inlier / variance / total)
        shares.append(Cue(name, height, share, height / reach, height * reach))
    return tuple(sorted(shares, key=lambda cue: -cue.share))
