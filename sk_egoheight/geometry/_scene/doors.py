"""Doors on a wall's mosaic: two upright edges that rise from the floor and end at a level one."""

import itertools
import math
from typing import NamedTuple

import cv2
import numpy as np

from sk_egoheight.geometry._camera import Floats, Mask
from sk_egoheight.geometry._scene.mosaic import TEXEL
from sk_egoheight.geometry._signals import find_mode, gaussian

WALL_LEVELS = np.arange(0, 3.1, TEXEL)  # camera heights, up to the doors of a camera at the hip
FAINTEST_EDGE = 2.0  # grey levels across two texels; less is coding noise
_EDGE_OVER_TEXTURE = 3  # times the median gradient of a wall, that an edge must have
# Camera heights between which a top grows plausible. An edge at the camera's own level, such as a
# table's, stays on the horizon at any distance, so it looks sharp on the mosaic of any wall.
_LOWEST_TOPS = (1.05, 1.15)
_HIGHEST_TOP = 0.93  # of the ceiling's height; a higher edge is the cornice
_CEILING_SHARES = (0.45, 0.62)  # of it too, between which a top grows plausible
_SHAPES = (0.26, 1.0)  # width over height, from a narrow door to a double one
_JAMB_ROWS = slice(round(0.15 / TEXEL), round(0.95 / TEXEL))  # above the skirting, below any top
_JAMB_HIDDEN = 0.25  # share of those rows in which a jamb may be hidden
_JAMB_PRESENCE = 0.7  # A jamb ends where its edge, from 0 to 1, stays below this.
_LINTEL_REACH = 0.06  # of the jambs' height, within which their ends and the lintel must meet
_PEAK_SHARE, _JAMB_SHARE = 0.4, 0.3  # of the strongest lintel and of the jambs, that a lintel needs
_CLUTTER = 0.15  # edges above a lintel, against its own, that halve a door's confidence
_TOP_LENGTH = 0.4  # share of a wall along which its top must show
_LOWEST_WALL_TOP = 1.35  # camera heights; a lower edge is a rail
_OVERLAP = 8  # texels by which two distinct doors may overlap
_EDGE_ERROR, _MAX_EDGE_ERROR = 0.02, 0.1  # relative: of one clear door, and of a faint one
_SAME_HEIGHT, _AGREEMENT = 0.025, 0.04  # relative spreads of one building's doors: core, and whole


class Door(NamedTuple):
    confidence: float  # from 0 to 1
    top: float  # camera heights
    left: int  # columns
    right: int


def find_doors(wall: Floats, ceiling: float) -> list[Door]:
    """Return the doors on a wall whose rows are at `WALL_LEVELS`."""
    across, upward = np.gradient(wall * 2, axis=1), np.gradient(wall * 2, axis=0)
    pairs = itertools.combinations(_jambs(across), 2)
    candidates = filter(None, (_fit_door(across, upward, *pair, ceiling) for pair in pairs))
    doors: list[Door] = []
    for door in sorted(candidates, reverse=True):
        if all(min(door.right, d.right) - max(door.left, d.left) < _OVERLAP for d in doors):
            doors.append(door)
    return doors


def find_wall_top(wall: Floats) -> float:
    """Return the highest level edge that runs along much of a wall, or infinity.

    A plain ceiling shows nothing else of itself.
    """
    upward = np.abs(np.nan_to_num(np.gradient(wall * 2, axis=0)))
    widened = cv2.dilate(upward, np.ones((3, 1), np.uint8))
    lasting = np.quantile(widened, 1 - _TOP_LENGTH, axis=1)
    is_edge = lasting > max(FAINTEST_EDGE, _EDGE_OVER_TEXTURE * np.median(lasting[_JAMB_ROWS]))
    rows = np.flatnonzero(is_edge & (WALL_LEVELS > _LOWEST_WALL_TOP))
    if not len(rows):
        return math.inf
    near = slice(rows[-1] - 3, rows[-1] + 1)
    return float(np.average(WALL_LEVELS[near], weights=upward[near].mean(1) ** 2 + 1e-9))


def _fit_door(
    across: Floats, upward: Floats, one: tuple[int, int], other: tuple[int, int], ceiling: float
) -> Door | None:
    (left, left_end), (right, right_end) = one, other
    end = (left_end + right_end) // 2
    reach = max(round(_LINTEL_REACH * end), 4)
    shaped = _SHAPES[0] * end < right - left < _SHAPES[1] * end
    fits = _LOWEST_TOPS[0] < end * TEXEL < _HIGHEST_TOP * ceiling and end + 2 * reach < len(upward)
    if not (shaped and fits and abs(left_end - right_end) <= 1.5 * reach):
        return None
    band = upward[end - reach : end + 2 * reach, left + 3 : right - 2]
    sides = np.nan_to_num(across[end // 8 : end - reach, [left, right]])
    lintel = np.abs(np.median(band, axis=1))
    middle = lintel[1 : 2 * reach + 1]
    faintest = max(_PEAK_SHARE * middle.max(), _JAMB_SHARE * np.abs(sides).mean(0).min())
    crests = (middle >= lintel[: 2 * reach]) & (middle > lintel[2 : 2 * reach + 2])
    crests &= middle > max(faintest, FAINTEST_EDGE)
    if np.isnan(band).any() or not crests.any():
        return None
    row = np.flatnonzero(crests)[-1] + 1  # The outside of the frame, where there is one.
    before, peak, after = lintel[row - 1 : row + 2]
    top = (end - reach + row + (after - before) / (2 * (2 * peak - before - after))) * TEXEL
    # A passer-by smeared along the wall has edges too, but they wander, and so do a cupboard's.
    straightness = _evenness(np.abs(sides)).prod() * _evenness(band[row])
    above = band[row + 2 :]
    clutter = np.abs(above - np.median(above, axis=1)[:, None]).sum() / max(above.size, 1) / peak
    confidence = straightness**3 / (1 + (clutter / _CLUTTER) ** 2)
    confidence *= np.interp(top, _LOWEST_TOPS, (0, 1))
    if math.isfinite(ceiling):  # A cabinet has a door's shape, but ends far below the ceiling.
        confidence *= np.interp(top / ceiling, _CEILING_SHARES, (0, 1))
    return Door(float(confidence), top, left, right)


def _jambs(across: Floats) -> list[tuple[int, int]]:
    """Return the column of each upright edge that rises from the floor, and its top row."""
    seen = np.isfinite(across[_JAMB_ROWS])
    if not seen.any():
        return []
    across = np.abs(np.nan_to_num(across)).astype(np.float32)
    faintest = max(FAINTEST_EDGE, _EDGE_OVER_TEXTURE * float(np.median(across[_JAMB_ROWS][seen])))
    widened = cv2.dilate(across, np.ones((1, 3), np.uint8))
    strength = np.asarray(np.quantile(widened[_JAMB_ROWS], _JAMB_HIDDEN, axis=0))
    mean = across[_JAMB_ROWS].mean(0)
    peaks = mean == cv2.dilate(mean[None], np.ones((1, 5), np.uint8))[0]
    columns = np.flatnonzero(peaks & (strength > faintest))
    needed = np.maximum(_PEAK_SHARE * strength[columns], faintest)
    presence = np.minimum(widened[:, columns] / needed, 1)
    ends = np.cumsum(presence - _JAMB_PRESENCE, axis=0).argmax(0)
    return list(zip(columns.tolist(), ends.tolist(), strict=True))


def _evenness(values: Floats) -> Floats:
    """Return 1 for values that are all alike along axis 0, and less the more they vary."""
    return np.abs(values.mean(0)) / np.sqrt((values**2).mean(0) + 1e-9)


def pool_doors(tops: Floats, scores: Floats, errors: Floats) -> tuple[float, float, float, Mask]:
    """Return the modal top, its error, the summed confidence of its doors, and their mask."""
    logs = np.log(tops)
    mode, _ = find_mode(logs, scores * tops**2 + 1e-9, _SAME_HEIGHT)  # Cupboards are lower.
    agreeing = scores * gaussian(logs - mode, _AGREEMENT) + 1e-9
    confidence = float(agreeing.sum())
    # With few and faint doors, or doors at other heights, the edge may not be the top.
    wrong_edge = _EDGE_ERROR * (2 - confidence / (scores.sum() + 1e-6)) / confidence
    error = math.hypot((agreeing @ errors**-2) ** -0.5, TEXEL / 4, min(wrong_edge, _MAX_EDGE_ERROR))
    return math.exp(mode), error, confidence, agreeing > agreeing.max() / 4
