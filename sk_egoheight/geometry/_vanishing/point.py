"""The vanishing point, horizon and camera angles of images and of videos."""

from collections.abc import Iterable
from itertools import pairwise
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from sk_egoheight.geometry._camera import unit
from sk_egoheight.geometry._vanishing.axes import AHEAD, DOWN, GROSS_ERROR, RIGHT, Axes, fit_axes
from sk_egoheight.geometry._vanishing.calibration import fit_video
from sk_egoheight.geometry._vanishing.corridor import corner_angles
from sk_egoheight.geometry._vanishing.kernels import WEIGHT
from sk_egoheight.geometry._vanishing.lens import fixed, horizon, pinhole, project, rays
from sk_egoheight.geometry._vanishing.lines import find_lines, shrunk
from sk_egoheight.geometry._vanishing.motion import fov_from_motion, rotation_across
from sk_egoheight.geometry._vanishing.upright import find_down

# Evidence is in deviations above chance. The search alone finds up to about 7 in random strokes.
_LEAST_EVIDENCE, _LEAST_AXIS_EVIDENCE = 8.0, 2.5
_LEAST_EXPLAINED = 0.4  # of the long lines. With less, they are blur or branches.
_LEAN = np.radians(0.75)  # that all the lines of one door or pole can share
_LOOSEST_ANGLE = np.radians(2.5)  # deviation past which an angle is reported as NaN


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

    Three perpendicular directions and a lens, from a pinhole to a fisheye, are fitted to the
    image's straight lines. One image is taken to be uncropped, and to be seen from a camera that
    is roughly upright, since lines look the same after a quarter turn. Given a video,
    :class:`VanishingPointTransformer` pools its frames and needs less of both.

    Parameters
    ----------
    image : array of shape (height, width)
        A grey image.
    fov : float, optional
        Degrees across the longer side. Without it, it is fitted too.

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
    return VanishingPoint(*describe_frames([image], fov)[0].tolist())


def describe_frames(frames: Iterable[np.ndarray], fov: float | None) -> np.ndarray:
    """Return the cues of a video's consecutive frames, as shape (n, 10)."""
    images = [shrunk(frame).copy() for frame in frames]  # A view would keep a decoder's buffer.
    found = list(map(find_lines, images))
    cues = np.full((len(found), len(VanishingPoint._fields)), np.nan)
    cues[:, VanishingPoint._fields.index("fov")] = fov or np.nan
    rows = [row for row, lines in enumerate(found) if lines]
    fitted = fit_video(list(filter(None, found)), fov, lambda: fov_from_motion(images))
    fits = [
        (row, axes, shown)
        for row, (axes, shown) in zip(rows, fitted, strict=True)
        if _is_evident(axes) and axes.explained >= _LEAST_EXPLAINED
    ]
    turns = [
        rotation_across(images[first : last + 1], axes.lens) if last - first > 1 else np.eye(3)
        for (first, axes, _), (last, _, _) in pairwise(fits)
    ]
    downs = find_down([axes.directions for _, axes, _ in fits], turns)
    for (row, axes, shown), down in zip(fits, downs, strict=True):
        if down is not None:
            axes = axes.with_down(down)
            angles = _camera_cues(axes, axes.rivals())
            if "pitch" in angles and (_may_be_a_lean(axes) or _rests_on_weak_lines(axes)):
                del angles["pitch"], angles["horizon"]
            cues[row] = VanishingPoint(**angles, fov=shown)
            if "x" in angles and "roll" in angles:
                cues[row, -4:] = corner_angles(axes)
    return cues


def rough_pitch(image: np.ndarray, fov: float) -> float:
    """Return the best fit's pitch even if it is contested, for a caller that votes over frames."""
    if not ((lines := find_lines(image)) and _is_evident(axes := fit_axes(lines, pinhole(fov)))):
        return np.nan
    return _camera_cues(axes.with_down(np.eye(3)[DOWN]), np.empty((0, 3))).get("pitch", np.nan)


def _is_evident(axes: Axes) -> bool:
    return bool(np.linalg.norm(np.maximum(axes.evidence(), 0)) >= _LEAST_EVIDENCE)


def _camera_cues(axes: Axes, rivals: np.ndarray) -> dict[str, float]:
    """Return the cues that the fit pins down."""
    (right, down, ahead), half_sides = axes.directions, axes.lines.half_sides

    def is_known(axis: np.ndarray) -> bool:
        # A rival may be turned about an axis that is up to 45 degrees from this one.
        is_contested = (np.abs(rivals @ axis) > GROSS_ERROR / np.sqrt(2)).any()
        return not is_contested and axis @ axes.covariance[:3, :3] @ axis < _LOOSEST_ANGLE**2

    cues = {}
    seen = axes.evidence() > _LEAST_AXIS_EVIDENCE
    if seen[AHEAD] and is_known(down) and is_known(right):
        cues["x"], cues["y"] = (project(axes.lens, ahead) / half_sides + 1) / 2
    if not (seen[DOWN] or seen[[RIGHT, AHEAD]].all()):
        return cues
    upright = np.hypot(down[0], down[1])
    pitch, roll = _pitch_and_roll(down)
    if is_known(np.array([down[1], -down[0], 0]) / upright):
        cues["pitch"] = pitch
        cues["horizon"] = (horizon(axes.lens, down) / half_sides[1] + 1) / 2
    # Roll moves the more for a given rotation, the more steeply the camera looks.
    if is_known((np.array([0, 0, 1]) - down[2] * down) / upright**2):
        cues["roll"] = roll
    return cues


def _may_be_a_lean(axes: Axes) -> bool:
    """Whether the pitch rests on upright lines so close together that one object's lean decides it.

    With no lines that run ahead, pitch shows only in how the upright ones converge. A lean moves it
    by that lean over their spread, in radians to the side.
    """
    if axes.evidence()[AHEAD] > _LEAST_AXIS_EVIDENCE:
        return False
    down, table = axes.directions[DOWN], axes.lines.table
    sideways = unit(rays(axes.lens, table[:2].T)) @ unit(np.array([down[1], -down[0], 0]))
    weights = axes.support * table[WEIGHT] * (axes.labels == DOWN)
    return bool(np.cov(sideways, aweights=weights, ddof=0) < (_LEAN / GROSS_ERROR) ** 2)


def _rests_on_weak_lines(axes: Axes) -> bool:
    """Whether the pitch is lost without the lines that compression and blur make too parallel."""
    if axes.evidence()[[DOWN, AHEAD]].min() > _LEAST_EVIDENCE:  # Two directions confirm it.
        return False
    strong = fit_axes(axes.lines.strong(), fixed(axes.lens)).with_down(axes.directions[DOWN])
    return "pitch" not in _camera_cues(strong, strong.rivals())


def _pitch_and_roll(down: np.ndarray) -> np.ndarray:
    return np.degrees([np.arcsin(down[2]), np.arctan2(down[0], down[1])])


def check_fov(fov: Any) -> None:
    if fov is not None and not (isinstance(fov, Real) and 0 < float(fov) < 180):
        raise ValueError(f"fov must be between 0 and 180 degrees, not {fov!r}")
