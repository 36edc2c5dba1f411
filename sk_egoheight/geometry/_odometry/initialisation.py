"""Starting a map from a run of keyframes, with no assumption about the direction of travel."""

from collections.abc import Iterator

import cv2
import numpy as np

from sk_egoheight.geometry._camera import Camera, Floats, nearest_rotation, parallax_angles, unit
from sk_egoheight.geometry._odometry.bundle import adjust, update_noise
from sk_egoheight.geometry._odometry.map import Map, Observations
from sk_egoheight.geometry._odometry.resection import COARSE_WIDTHS, Pose, resect

_SPANS = (5, 3, 2)  # keyframes from the first view to the second
_ENOUGH_PARALLAX = 25.0  # pixels; more makes the geometry no safer
_MIN_PARALLAX = 4.0  # pixels; with less, the camera may only have turned
MIN_TRACKS = 25  # shared by two views; with fewer, RANSAC fits the outliers as well
_INLIER_DISTANCE = 1.5  # pixels
_SAME_DIRECTION = np.cos(np.radians(15))  # Hypotheses so close end in one minimum.
_UNIT_QUANTILE = 0.7  # of the inverse depths: the unit of length is a near landmark's depth
_ITERATIONS = 6
_WIDEST_COSINE = 0.1  # of a ray with the axis; the corners of a fisheye go no further out


def rank_seeds(
    observations: Observations, camera: Camera, first: int, last: int
) -> list[tuple[int, int]]:
    """Return the start and end of runs of keyframes, the most promising first."""
    probe, seeds = Map(observations, camera, first), []
    for start in range(first, last - 1, 2):
        for end in (start + span for span in _SPANS if start + span <= last):
            tracks = observations.seen_in(start, end)
            if len(tracks) >= MIN_TRACKS:
                before, after = probe.rays(tracks, start), probe.rays(tracks, end)
                parallax = camera.focal * parallax_angles(before, after)
                if np.median(parallax) > _MIN_PARALLAX:
                    seeds.append((np.minimum(parallax, _ENOUGH_PARALLAX).sum(), start, end))
                break
    return [(start, end) for _, start, end in sorted(seeds, reverse=True)]


def initialise(observations: Observations, camera: Camera, start: int, end: int) -> Map | None:
    """Try each relative pose of two keyframes, and keep the one that also fits those between."""
    blank = Map(observations, camera, start)
    blank.anchor_new_tracks(start, 1.0)
    tracks = observations.seen_in(start, end)
    maps = [
        _fill(blank.copy(), end, rotation, direction)
        for rotation, direction in _hypotheses(
            blank.rays(tracks, start), blank.rays(tracks, end), _INLIER_DISTANCE / camera.focal
        )
    ]
    costs = [adjust(map_, None, _ITERATIONS).cost for map_ in maps]
    if not np.isfinite(costs).any():
        return None
    best = maps[np.nanargmin(costs)]
    update_noise(best, best.tracks_through(start, end))
    return best if best.is_triangulated(tracks).sum() >= MIN_TRACKS else None


def image_plane(rays: Floats) -> Floats:
    """Return where rays meet the plane z = 1, which is what OpenCV's solvers take."""
    return rays[:, :2] / np.maximum(rays[:, 2:], _WIDEST_COSINE)


def _hypotheses(before: Floats, after: Floats, tolerance: float) -> Iterator[tuple[Floats, Floats]]:
    """Yield the second camera's rotation and direction of travel.

    The five-point method (Nister, TPAMI 2004) gives one. A scene that is mostly floor has two that
    fit equally well, and both come from its homography.
    """
    a, b = image_plane(before), image_plane(after)
    poses = []
    essential, _ = cv2.findEssentialMat(a, b, np.eye(3), cv2.USAC_DEFAULT, 0.999, tolerance)
    if essential is not None:
        poses.append(cv2.recoverPose(essential[:3], a, b, np.eye(3))[1:3])
    homography, _ = cv2.findHomography(a, b, cv2.RANSAC, 2 * tolerance, maxIters=300)
    if homography is not None:
        _, rotations, translations, normals = cv2.decomposeHomographyMat(homography, np.eye(3))
        poses += [
            (rotation, translation)
            for rotation, translation, normal in zip(rotations, translations, normals, strict=True)
            if np.median(before @ normal) > 0
        ]
    tried: list[Floats] = []
    for rotation, translation in poses:
        direction = unit(-rotation.T @ translation.ravel())
        if all(direction @ other < _SAME_DIRECTION for other in tried):
            tried.append(direction)
            yield rotation.T, direction


def _fill(map_: Map, end: int, rotation: Floats, direction: Floats) -> Map:
    """Place the last keyframe, then the landmarks, and then the keyframes between."""
    start, seen = map_.first, map_.observations
    tracks = seen.seen_in(start, end)
    map_.rotations[end], map_.centres[end] = rotation, direction
    map_.triangulate(tracks, end)
    typical = max(float(np.quantile(map_.inverse_depths[tracks], _UNIT_QUANTILE)), 1e-3)
    map_.centres[end] *= typical
    map_.inverse_depths[tracks] /= typical
    map_.precisions[tracks] = (map_.camera.focal * typical) ** 2
    for keyframe in range(start + 1, end):
        rotation = nearest_rotation(map_.rays(tracks, start).T @ map_.rays(tracks, keyframe))
        guess = Pose(rotation, map_.centres[end] * (keyframe - start) / (end - start))
        pose = resect(map_, tracks, seen.at(tracks, keyframe), guess, COARSE_WIDTHS)
        map_.rotations[keyframe], map_.centres[keyframe] = pose.rotation, pose.centre
    for keyframe in range(start + 1, end + 1):
        map_.triangulate(seen.seen_in(keyframe - 1, keyframe), keyframe)
        map_.anchor_new_tracks(keyframe, 1.0)
    map_.last = end
    return map_
