"""Growing maps keyframe by keyframe, for as long as the tracks carry the scale."""

import cv2
import numpy as np

from sk_egoheight.geometry._camera import Camera, Floats, nearest_rotation
from sk_egoheight.geometry._odometry.bundle import adjust, update_noise
from sk_egoheight.geometry._odometry.initialisation import (
    MIN_TRACKS,
    image_plane,
    initialise,
    rank_seeds,
)
from sk_egoheight.geometry._odometry.lens import LensPrior
from sk_egoheight.geometry._odometry.map import Map, Observations
from sk_egoheight.geometry._odometry.resection import COARSE_WIDTHS, Pose, resect

_SEED_ATTEMPTS = 4  # Footage in which the best seeds fail shows nothing rigid.
_MIN_SUPPORT = 8  # triangulated landmarks that a keyframe must share with the map
_LOCAL_KEYFRAMES, _LOCAL_ITERATIONS = 7, 3
_LENS_SIZES = (8, 16, 32)  # numbers of keyframes at which the lens is refined on the way
_LENS_ITERATIONS = 4
# Freeing a keyframe's focal length shows a zoom if its logarithm moves by more than the first
# number, and the cost falls below the second share. The first pair is a gradual zoom, just above
# focus breathing. The second is a sudden one, after which most tracks are outliers anyway.
_ZOOMS = ((0.025, 0.78), (0.2, 0.9))
_EPIPOLAR_DISTANCE = 1.0  # pixels
_MIN_EXPLAINED = 0.7  # inliers of the map's poses, over those of a fresh essential matrix


def build_maps(observations: Observations, lens: LensPrior, camera: Camera) -> list[Map]:
    """Return maps in the order of time, which share a keyframe at most. `camera` is a guess."""
    maps: list[Map] = []
    unmapped = [(0, int(observations.last.max()))]
    while unmapped:
        first, last = unmapped.pop()
        if map_ := _start(observations, camera, first, last):
            map_ = _grow(map_, lens, first, last)
            maps.append(map_)
            camera = max(maps, key=len).camera
            unmapped += [(first, map_.first), (map_.last, last)]
    return sorted(maps, key=lambda map_: map_.first)


def _start(observations: Observations, camera: Camera, first: int, last: int) -> Map | None:
    for start, end in rank_seeds(observations, camera, first, last)[:_SEED_ATTEMPTS]:
        if map_ := initialise(observations, camera, start, end):
            return map_
    return None


def _grow(map_: Map, lens: LensPrior, first: int, last: int) -> Map:
    for step, limit in ((1, last), (-1, first)):
        while map_.edge(step) != limit:
            if not _register(grown := map_.copy(), step):
                map_.ends_at_zoom = grown.ends_at_zoom
                break
            map_ = grown
            if len(map_) in _LENS_SIZES:
                adjust(map_, lens, _LENS_ITERATIONS)
    map_.anchor_at_templates()
    return map_


def _register(map_: Map, step: int) -> bool:
    """Add the keyframe after the map (with a `step` of -1, before it), and tell if it holds."""
    edge, seen = map_.edge(step), map_.observations
    keyframe = edge + step
    tracks = seen.seen_in(edge, keyframe)
    known = map_.is_triangulated(tracks)
    if known.sum() < _MIN_SUPPORT:
        return False
    relative = nearest_rotation(map_.rays(tracks, edge).T @ map_.rays(tracks, keyframe))
    inliers = tracks[map_.is_inlier(tracks)]
    extrapolated = 2 * map_.centres[edge] - map_.centres[edge - step]
    guess = Pose(map_.rotations[edge] @ relative, extrapolated)
    pose = resect(map_, inliers, seen.at(inliers, keyframe), guess, COARSE_WIDTHS)
    # A zoom would pass for a move forward. The map ends instead, and the next finds its own lens.
    zoomed = resect(map_, inliers, seen.at(inliers, keyframe), pose, COARSE_WIDTHS, zooming=True)
    if any(abs(zoomed.zoom) > size and zoomed.cost < cost * pose.cost for size, cost in _ZOOMS):
        map_.ends_at_zoom = True
        return False
    map_.rotations[keyframe], map_.centres[keyframe] = pose.rotation, pose.centre
    map_.triangulate(tracks[~known], keyframe)
    map_.first, map_.last = min(map_.first, keyframe), max(map_.last, keyframe)
    # Two keyframes at least stay fixed, and hold the scale.
    oldest = keyframe - step * (min(_LOCAL_KEYFRAMES, len(map_) - 2) - 1)
    adjust(map_, None, _LOCAL_ITERATIONS, (min(oldest, keyframe), max(oldest, keyframe)))
    update_noise(map_, tracks[known])
    support = tracks[known & map_.is_triangulated(tracks)]
    if len(support) < _MIN_SUPPORT or _is_lost(map_, edge - step, keyframe):
        return False
    map_.anchor_new_tracks(keyframe, float(np.median(map_.inverse_depths[support])))
    return True


def _is_lost(map_: Map, first: int, second: int) -> bool:
    """Tell whether two keyframes alone explain far more of their tracks than the map's poses do.

    A robust fit can settle on a wrong motion that suits one wall, and take all else for outliers.
    """
    tracks = map_.observations.seen_in(first, second)
    if len(tracks) < MIN_TRACKS:
        return False
    before, after = map_.rays(tracks, first), map_.rays(tracks, second)
    tolerance = _EPIPOLAR_DISTANCE * max(map_.noise_variance, 1) ** 0.5 / map_.camera.focal

    def explained(essential: Floats) -> float:
        lines, back = before @ essential.T, after @ essential
        sampson = (lines * after).sum(1) ** 2 / ((lines**2 + back**2).sum(1) + 1e-300)
        return float((sampson < tolerance**2).mean())

    baseline = np.cross(np.eye(3), map_.centres[second] - map_.centres[first])
    share = explained(map_.rotations[second].T @ baseline @ map_.rotations[first])
    if share > _MIN_EXPLAINED:
        return False
    essential, _ = cv2.findEssentialMat(
        image_plane(before), image_plane(after), np.eye(3), cv2.USAC_FAST, 0.99, tolerance, 100
    )
    return essential is not None and share < _MIN_EXPLAINED * explained(essential[:3])
