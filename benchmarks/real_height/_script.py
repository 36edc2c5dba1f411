"""The peer: structure from motion with pycolmap, then one RANSAC plane under the path."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

import sk_egoheight as sk
from benchmarks.real_height._clips import Clip, path_length, smooth_path

SAMPLING_FPS = 3  # Faster than 4, and maps `plaza`, which 4 does not.
MIN_REGISTERED_SHARE = 0.8  # With less of the path in one map, the distance is not its length.
RANSAC_TRIALS = 40_000  # Finds a floor with 5 % of the low points 99 times in 100.
MAX_POINTS = 2000  # A random sample of this many ranks the planes as all would.
INLIER_DISTANCE_M = 0.03  # About the noise of points triangulated a few metres away.
MIN_INLIERS = 30  # Fewer points than this lie on some plane by chance.
MIN_CLEARANCE_M = 0.5  # A plane nearer than this to any camera is not under the path.
MAX_RISE_M = 0.6  # A hand rises and falls by less, so more means that the plane is tilted.
MAX_PITCH_DEG = 60  # Between the cameras' mean up and the normal: keeps out walls ahead.
MAX_ROLL_DEG = 15  # People hold a camera about level: keeps out walls at the side.


class Map(NamedTuple):
    centres: np.ndarray  # (n_cameras, 3), in order of time
    rotations: np.ndarray  # (n_cameras, 3, 3), world to camera
    points: np.ndarray  # (n_points, 3)


def reconstruct(source: Path, indices: range, fov: float, threads: int) -> Map | None:
    """Return the largest map of these frames, or None if it holds too few of them."""
    import pycolmap  # Optional, and loaded before OpenCV it crashes OpenCV's PNG writer.

    pycolmap.logging.minloglevel = pycolmap.logging.FATAL
    pycolmap.set_random_seed(0)
    frames = sk.read_frames(source, indices=indices)[0]
    height, width = frames.shape[1:]
    focal = max(height, width) / 2 / np.tan(np.radians(fov / 2))
    with TemporaryDirectory() as folder:
        images, database = Path(folder, "images"), Path(folder, "database.db")
        images.mkdir()
        for number, frame in enumerate(frames):
            cv2.imwrite(str(images / f"{number:06}.pgm"), frame)
        pycolmap.extract_features(
            database,
            images,
            camera_mode=pycolmap.CameraMode.SINGLE,
            reader_options={
                # COLMAP refines this lens. Held as a pinhole, it folds the map of `plaza`.
                "camera_model": "SIMPLE_RADIAL",
                "camera_params": f"{focal},{width / 2},{height / 2},0",
            },
            extraction_options={"num_threads": threads},
        )
        pycolmap.match_sequential(database, matching_options={"num_threads": threads})
        options = {
            "num_threads": threads,
            "random_seed": 0,
            "extract_colors": False,
            # Neighbouring frames add little, so global adjustment can be rarer than by default.
            "ba_global_frames_ratio": 1.4,
            "ba_global_points_ratio": 1.4,
        }
        models = pycolmap.incremental_mapping(database, images, folder, options).values()
    model = max(models, key=lambda model: model.num_reg_images(), default=None)
    if model is None or model.num_reg_images() < MIN_REGISTERED_SHARE * len(frames):
        return None
    views = sorted(map(model.image, model.reg_image_ids()), key=lambda view: view.name)
    return Map(
        np.array([view.projection_center() for view in views]),
        np.array([view.cam_from_world().rotation.matrix() for view in views]),
        np.array([point.xyz for point in model.points3D.values()]),
    )


def height_above_plane(centres: np.ndarray, rotations: np.ndarray, points: np.ndarray) -> float:
    """Return the cameras' median height in m over the best-supported level plane, or NaN."""
    up = -rotations[:, 1].mean(axis=0)
    up /= np.linalg.norm(up)
    rng, nearest = np.random.default_rng(0), KDTree(centres).query(points)[1]
    points = rng.permutation(points[(centres[nearest] - points) @ up > 0])[:MAX_POINTS]
    if len(points) < MIN_INLIERS:
        return np.nan
    samples = rng.choice(points, (RANSAC_TRIALS, 3))
    normals = np.cross(samples[:, 1] - samples[:, 0], samples[:, 2] - samples[:, 0])
    with np.errstate(invalid="ignore"):  # A repeated point gives NaN, which fails every test.
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    normals *= np.sign(normals @ up)[:, None]
    offsets = np.sum(normals * samples[:, 0], axis=1)
    heights = centres @ normals.T - offsets
    plausible = (
        (normals @ up > np.cos(np.radians(MAX_PITCH_DEG)))
        & (np.abs(rotations[:, 0] @ normals.T).mean(axis=0) < np.sin(np.radians(MAX_ROLL_DEG)))
        & (heights.min(axis=0) > MIN_CLEARANCE_M)
        & (np.ptp(heights, axis=0) < MAX_RISE_M)
    )
    inliers = np.abs(points @ normals[plausible].T - offsets[plausible]) < INLIER_DISTANCE_M
    support = inliers.sum(axis=0)
    if support.max(initial=0) < MIN_INLIERS:
        return np.nan
    floor = points[inliers[:, support.argmax()]]
    centroid = floor.mean(axis=0)
    normal = np.linalg.svd(floor - centroid, full_matrices=False)[2][-1]
    return float(np.abs(np.median((centres - centroid) @ normal)))


def script_height(
    clip: Clip, threads: int = 1, mapper: Callable[..., Map | None] = reconstruct
) -> float:
    """Return the height in cm, or NaN. `mapper` may be a cached `reconstruct`."""
    # Frames with no clock are already sparse: thinning them breaks the map at each turn.
    step = max(1, round(clip.fps / SAMPLING_FPS)) if clip.fps else 1
    frames = clip.frames or range(len(sk.probe_video(clip.source).times))
    found = mapper(clip.source.resolve(), frames[::step], clip.fov, threads)
    if found is None:
        return np.nan
    scale = clip.distance / path_length(smooth_path(found.centres, clip.fps and clip.fps / step))
    return 100 * height_above_plane(scale * found.centres, found.rotations, scale * found.points)
