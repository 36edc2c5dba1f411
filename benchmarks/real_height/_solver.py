"""One global bundle adjustment by our solver and by COLMAP's, from the same start."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import sk_egoheight as sk
from benchmarks.real_height._clips import Clip
from sk_egoheight.geometry._footage import read_window, sample
from sk_egoheight.geometry._odometry.bundle import adjust
from sk_egoheight.geometry._odometry.lens import LensPrior
from sk_egoheight.geometry._odometry.map import Map, Observations
from sk_egoheight.geometry._odometry.mapping import build_maps
from sk_egoheight.geometry._odometry.tracking import track_corners

ITERATIONS = 3  # As many as each new keyframe gets.


def _as_colmap(map_: Map) -> Any:
    """Copy the keyframes and the triangulated landmarks. COLMAP cannot hold the others."""
    import pycolmap

    camera, model = map_.camera, pycolmap.Reconstruction()
    model.add_camera_with_trivial_rig(
        pycolmap.Camera(
            camera_id=1,
            model="SIMPLE_RADIAL",
            width=camera.width,
            height=camera.height,
            params=[camera.focal, 0, 0, -camera.k1],
        )
    )
    tracks = map_.tracks_through(map_.first, map_.last)
    tracks = tracks[map_.is_triangulated(tracks)]
    (firsts, lasts), views = map_.spans(tracks), [pycolmap.Track() for _ in tracks]
    for keyframe in range(map_.first, map_.last + 1):
        seen = np.flatnonzero((firsts <= keyframe) & (keyframe <= lasts))
        pixels = map_.observations.at(tracks[seen], keyframe)[:, :2] - camera.principal_point
        rotation = map_.rotations[keyframe].T
        model.add_image_with_trivial_frame(
            pycolmap.Image(str(keyframe), pixels, camera_id=1, image_id=keyframe + 1),
            pycolmap.Rigid3d(np.column_stack([rotation, -rotation @ map_.centres[keyframe]])),
        )
        for place, track in enumerate(seen):
            views[track].add_element(keyframe + 1, place)
    offsets = map_.directions(tracks) / map_.inverse_depths[tracks, None]
    for point, view in zip(map_.centres[map_.anchors[tracks]] + offsets, views, strict=True):
        model.add_point3D(point, view)
    return model


def solver(clips: list[Clip]) -> Iterator[tuple[object, ...]]:
    """Yield the milliseconds that each takes on one thread, for each clip's longest map."""
    import pycolmap

    pycolmap.logging.minloglevel = pycolmap.logging.FATAL
    options = pycolmap.BundleAdjustmentOptions(print_summary=False)
    options.ceres.solver_options.max_num_iterations = ITERATIONS
    options.ceres.solver_options.num_threads = 1
    for clip in clips:
        video = sk.Video(clip.source)
        images = read_window(video, sample(video)).images
        lens = LensPrior.around(images.shape[1:], clip.fov)
        observations = Observations.of_keyframes(track_corners(images))
        map_ = max(build_maps(observations, lens, lens.camera), key=len)
        model = _as_colmap(map_)
        with threadpool_limits(1):
            start = time.perf_counter()
            adjust(map_, lens, ITERATIONS)
            middle = time.perf_counter()
            pycolmap.bundle_adjustment(model, options)
            ours, theirs = middle - start, time.perf_counter() - middle
        yield f"`{clip.name}`", f"{1e3 * ours:.0f}", f"{1e3 * theirs:.0f}", f"{theirs / ours:.1f}"
