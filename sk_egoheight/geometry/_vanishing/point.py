"""The vanishing point, horizon and camera angles of single images."""

from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from sk_egoheight.geometry._vanishing.axes import AHEAD, DOWN, GROSS_ERROR, RIGHT, Axes, fit_axes
from sk_egoheight.geometry._vanishing.corridor import corner_angles
from sk_egoheight.geometry._vanishing.segments import find_segments
from sk_egoheight.io._video.frames import fitted_size
from sk_egoheight.io._video.images import resize, to_uint8, white_level

LONGEST_SIDE = 640  # Larger images are shrunk: their lines are no truer.
_SHORTEST_SIDE = 16  # pixels; a narrower image has no room for a segment
_FEWEST_LINES = 5  # Four are needed to fix a rotation and a focal length.
# Evidence is in deviations above chance. The search alone finds up to about 7 in random strokes.
_LEAST_EVIDENCE, _LEAST_AXIS_EVIDENCE = 8.0, 2.5
_LEAST_EXPLAINED = 0.4  # of the long lines. With less, they are blur, branches or a lens's curves.
# Degrees up, or of roll. Lines look the same after a quarter turn, and a camera that seems to look
# up by more than this is as likely to look steeply down.
_MOST_TILT = 30
_LOOSEST_ANGLE = np.radians(2.5)  # deviation past which an angle is reported as NaN
_LOOSEST_FOCAL = 0.06  # the same, of the log focal length


class VanishingPoint(NamedTuple):
    """What the straight lines of an image say. Whatever they do not show is NaN.

    Attributes
    ----------
    x, y : float
        Where the level lines that run most nearly ahead meet, as shares of the image's width and
        height from its top left corner. The point may lie outside the image.
    horizon : float
        Where the horizon crosses the image's middle, as a share of its height from the top.
    pitch : float
        Degrees by which the camera looks down.
    roll : float
        Degrees by which the camera is turned clockwise, as seen from behind it.
    fov : float
        Degrees across the longer side: as given, or else as the lines show it.
    floor_left, floor_right, ceiling_left, ceiling_right : float
        Degrees below or above the horizontal at which each edge of a corridor leaves the
        vanishing point, as a level camera that looks along the corridor would see it. The tangent
        of a floor angle is the camera's height over its distance from that wall.

    Examples
    --------
    >>> from sk_egoheight import VanishingPoint
    >>> VanishingPoint(x=0.5, y=0.4).pitch
    nan
    """

    x: float = np.nan
    y: float = np.nan
    horizon: float = np.nan
    pitch: float = np.nan
    roll: float = np.nan
    fov: float = np.nan
    floor_left: float = np.nan
    floor_right: float = np.nan
    ceiling_left: float = np.nan
    ceiling_right: float = np.nan


def find_vanishing_point(image: np.ndarray, fov: float | None = None) -> VanishingPoint:
    """Find the vanishing point, horizon, pitch, roll and corridor edges of one image.

    Three perpendicular directions are fitted to the image's straight lines. The lens is taken to
    be a pinhole that is centred on the image. Lines look the same after a quarter turn, so a
    camera that looks over 30 degrees up or 45 down, or is rolled by over 30, may get NaN. One that
    is beyond 45 degrees up, or 55 down or of roll, can pass for a more upright one.

    Parameters
    ----------
    image : array of shape (height, width)
        A grey image.
    fov : float, optional
        Degrees across the longer side. Without it, the focal length is fitted too.

    Returns
    -------
    VanishingPoint
        A named tuple, with NaN for each cue that the image does not hold.

    Examples
    --------
    >>> import cv2, numpy as np
    >>> from sk_egoheight import find_vanishing_point
    >>> image = np.full((240, 320), 200, np.uint8)
    >>> for column in range(0, 300, 40):
    ...     stripe = np.array([(160, 60), (column, 239), (column + 20, 239)])
    ...     _ = cv2.fillPoly(image, [stripe], 40)
    >>> found = find_vanishing_point(image, fov=64)
    >>> round(found.x, 2), round(found.y, 2)
    (0.5, 0.25)
    """
    check_fov(fov)
    image = np.asarray(image)
    if image.ndim != 2 or image.size == 0 or image.dtype.kind not in "buif":
        raise ValueError(f"image must be a grey array (height, width), not of shape {image.shape}")
    nothing = VanishingPoint(fov=np.nan if fov is None else float(fov))
    if (fit := _fit_lines(image, fov)) is None:
        return nothing
    axes, ends, contrasts = fit
    pitch, roll = _pitch_and_roll(axes.directions[DOWN])
    if axes.explained < _LEAST_EXPLAINED or pitch < -_MOST_TILT or abs(roll) > _MOST_TILT:
        return nothing
    cues = _camera_cues(axes, _half_sides(image))
    if fov is not None:
        cues["fov"] = fov
    if "x" in cues and "roll" in cues:
        edges = corner_angles(ends, contrasts, axes)
        cues.update(zip(VanishingPoint._fields[-4:], edges, strict=True))
    return nothing._replace(**{name: float(value) for name, value in cues.items()})


def rough_pitch(image: np.ndarray, fov: float) -> float:
    """Return the best fit's pitch even if it is contested, for a caller that votes over frames."""
    if (fit := _fit_lines(image, fov)) is None:
        return np.nan
    uncontested = replace(fit[0], rivals=np.empty((0, 3)))
    return _camera_cues(uncontested, _half_sides(image)).get("pitch", np.nan)


def _half_sides(image: np.ndarray) -> np.ndarray:
    return np.array(image.shape[::-1]) / max(image.shape)


def _fit_lines(image: np.ndarray, fov: float | None) -> tuple[Axes, np.ndarray, np.ndarray] | None:
    """Return the fit with the segments' ends and contrasts, unless chance could give as much."""
    height, width = fitted_size(image.shape[0], image.shape[1], LONGEST_SIDE)
    if min(height, width) < _SHORTEST_SIDE:
        return None
    segments = find_segments(resize(to_uint8(image, white_level(image, "image")), (height, width)))
    if len(segments) < _FEWEST_LINES:
        return None
    shares = (segments[:, :4].reshape(-1, 2, 2) + 0.5) / [width, height]
    ends = (2 * shares - 1) * _half_sides(image)
    focal = None if fov is None else 1 / np.tan(np.radians(fov) / 2)
    axes = fit_axes(ends, 2 / max(height, width), focal)
    is_evident = np.linalg.norm(np.maximum(axes.evidence, 0)) >= _LEAST_EVIDENCE
    return (axes, ends, segments[:, 4]) if is_evident else None


def _camera_cues(axes: Axes, half_sides: np.ndarray) -> dict[str, float]:
    """Return the cues that the fit pins down."""
    right, down, ahead = axes.directions

    def is_known(axis: np.ndarray) -> bool:
        # A rival may be turned about an axis that is up to 45 degrees from this one.
        is_contested = (np.abs(axes.rivals @ axis) > GROSS_ERROR / np.sqrt(2)).any()
        return not is_contested and axis @ axes.covariance[:3, :3] @ axis < _LOOSEST_ANGLE**2

    cues = {}
    seen = axes.evidence > _LEAST_AXIS_EVIDENCE
    if seen[AHEAD] and is_known(down) and is_known(right):
        cues["x"], cues["y"] = (axes.focal * ahead[:2] / ahead[2] / half_sides + 1) / 2
    if not (seen[DOWN] or seen[[RIGHT, AHEAD]].all()):
        return cues
    if seen[DOWN] and seen.sum() > 1 and axes.covariance[3, 3] < _LOOSEST_FOCAL**2:
        cues["fov"] = np.degrees(2 * np.arctan(1 / axes.focal))
    level = np.array([down[1], -down[0], 0]) / np.hypot(down[0], down[1])
    pitch, roll = _pitch_and_roll(down)
    if is_known(level):
        cues["pitch"] = pitch
        cues["horizon"] = (1 - axes.focal * down[2] / down[1] / half_sides[1]) / 2
    if is_known(np.array([0, 0, 1]) - down[2] * down):
        cues["roll"] = roll
    return cues


def _pitch_and_roll(down: np.ndarray) -> np.ndarray:
    return np.degrees([np.arcsin(down[2]), np.arctan2(down[0], down[1])])


def check_fov(fov: Any) -> None:
    if fov is not None and not (isinstance(fov, Real) and 0 < float(fov) < 180):
        raise ValueError(f"fov must be between 0 and 180 degrees, not {fov!r}")
