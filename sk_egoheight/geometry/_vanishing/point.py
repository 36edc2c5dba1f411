"""The vanishing point, horizon and camera angles of single images."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from sk_egoheight.geometry._vanishing.axes import AHEAD, DOWN, RIGHT, Axes, fit_axes
from sk_egoheight.geometry._vanishing.corridor import corner_angles
from sk_egoheight.geometry._vanishing.segments import find_segments
from sk_egoheight.io._video.frames import fitted_size
from sk_egoheight.io._video.images import resize, to_uint8, white_level

LONGEST_SIDE = 640  # Larger images are shrunk: their lines are no truer.
_SHORTEST_SIDE = 16  # pixels; a narrower image has no room for a segment
_FEWEST_LINES = 5  # Four are needed to fix a rotation and a focal length.
# Evidence is in deviations above chance. The search alone finds up to about 7 in random strokes.
_LEAST_EVIDENCE, _LEAST_AXIS_EVIDENCE = 8.0, 2.5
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
    be a pinhole that is centred on the image, and the camera to be within 45 degrees of upright.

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
    height, width = fitted_size(image.shape[0], image.shape[1], LONGEST_SIDE)
    if min(height, width) < _SHORTEST_SIDE:
        return nothing
    segments = find_segments(resize(to_uint8(image, white_level(image, "image")), (height, width)))
    if len(segments) < _FEWEST_LINES:
        return nothing
    half_sides = np.array(image.shape[::-1]) / max(image.shape)
    ends = (2 * (segments[:, :4].reshape(-1, 2, 2) + 0.5) / [width, height] - 1) * half_sides
    focal = None if fov is None else 1 / np.tan(np.radians(fov) / 2)
    axes = fit_axes(ends, 2 / max(height, width), focal)
    if np.linalg.norm(np.maximum(axes.evidence, 0)) < _LEAST_EVIDENCE:
        return nothing
    cues = _camera_cues(axes, half_sides)
    if fov is not None:
        cues["fov"] = fov
    if "x" in cues and "roll" in cues:
        edges = corner_angles(ends, segments[:, 4], axes)
        cues.update(zip(VanishingPoint._fields[-4:], edges, strict=True))
    return nothing._replace(**{name: float(value) for name, value in cues.items()})


def _camera_cues(axes: Axes, half_sides: np.ndarray) -> dict[str, float]:
    """Return the cues that the fit pins down."""
    right, down, ahead = axes.directions

    def is_known(axis: np.ndarray) -> bool:
        return axis @ axes.covariance[:3, :3] @ axis < _LOOSEST_ANGLE**2

    cues = {}
    seen = axes.evidence > _LEAST_AXIS_EVIDENCE
    if seen[AHEAD] and is_known(down) and is_known(right):
        cues["x"], cues["y"] = (axes.focal * ahead[:2] / ahead[2] / half_sides + 1) / 2
    if not (seen[DOWN] or seen[[RIGHT, AHEAD]].all()):
        return cues
    if seen[DOWN] and seen.sum() > 1 and axes.covariance[3, 3] < _LOOSEST_FOCAL**2:
        cues["fov"] = np.degrees(2 * np.arctan(1 / axes.focal))
    level = np.array([down[1], -down[0], 0]) / np.hypot(down[0], down[1])
    if is_known(level):
        cues["pitch"] = np.degrees(np.arcsin(down[2]))
        cues["horizon"] = (1 - axes.focal * down[2] / down[1] / half_sides[1]) / 2
    if is_known(np.array([0, 0, 1]) - down[2] * down):
        cues["roll"] = np.degrees(np.arctan2(down[0], down[1]))
    return cues


def check_fov(fov: Any) -> None:
    if fov is not None and not (isinstance(fov, Real) and 0 < float(fov) < 180):
        raise ValueError(f"fov must be between 0 and 180 degrees, not {fov!r}")
