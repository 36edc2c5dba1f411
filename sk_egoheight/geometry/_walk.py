"""Measuring a whole video: each window of frames in turn, and then what they agree on."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sk_egoheight._core.cache import map_cached
from sk_egoheight._utils.blas import serial_numpy_blas
from sk_egoheight.geometry._appearance import MeanAppearance
from sk_egoheight.geometry._camera import Floats, Trajectory
from sk_egoheight.geometry._distance import Timeline, whole_distance
from sk_egoheight.geometry._footage import SIDE, Window, frame_times, has_clock, read_windows
from sk_egoheight.geometry._measurement import (
    MIXED_SHOTS,
    NO_FLOOR,
    NO_TRAVEL,
    NO_VERTICAL,
    STAIRS,
    ZOOM,
    Measure,
    WalkMeasurement,
)
from sk_egoheight.geometry._odometry.lens import surest
from sk_egoheight.geometry._odometry.reconstruction import Reconstruction, reconstruct
from sk_egoheight.geometry._odometry.tracking import track_corners
from sk_egoheight.geometry._pooling import one_walk, pool, weights_of
from sk_egoheight.geometry._scene.gait import measure_gait, name_activity
from sk_egoheight.geometry._scene.ground import axes_about
from sk_egoheight.geometry._scene.vertical import find_image_down, fit_down
from sk_egoheight.geometry._segment import MIN_FRAMES, Segment, measure_segments, rhythm_measures
from sk_egoheight.geometry._signals import trend
from sk_egoheight.io._probe import check_video, probe_video
from sk_egoheight.io._video import Video

_FOVS = (15.0, 175.0)  # degrees
_MAJORITY = 0.7  # of the steady travel, that must be one walk and off the stairs
_NEGLIGIBLE = 0.1  # of it, that may seem to have another lens: among many segments, one will
_STILL_PARALLAX = 0.5  # pixels a frame
_LIFT_SMOOTHING = 0.4  # seconds, which takes out the steps
# A frame under half the working size blurs the floor's texture away, and travel comes out too long.
_COARSENESS_ERROR = 0.15


def measure_walk(video: Any, fov: float | None = None, *, memory: Any = None) -> WalkMeasurement:
    """Measure a walk in units of the camera's height, with no training and no assumed size.

    Gait comes from the stretches of steady travel. Stops, turns and passers-by are passed over.
    Footage that shows no walk gives NaN measures and a `refusal`, not an error.

    Parameters
    ----------
    video : path, array or Video
        The walk. Frames with no rate give only the measures that need no clock.
    fov : float, optional
        Degrees across the frame's longer side. By default the `Video`'s, or else estimated.
    memory : path or joblib.Memory, optional
        A folder that keeps the measures between runs.

    Returns
    -------
    WalkMeasurement
        The measures, each with its error and quality.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import Video, measure_walk
    >>> measure_walk(Video(np.zeros((5, 90, 160), np.uint8), fps=10)).refusal
    'no travel: ...'
    """
    return survey([check_video(video)], [fov], memory=memory)[0][0]


def survey(
    videos: list[Video], fovs: list[float | None], *, n_jobs: int | None = None, memory: Any = None
) -> list[tuple[WalkMeasurement, Floats]]:
    """Return each checked video's measures and mean appearance, from one pass over its frames."""
    rows = [_as_measured(video, fov) for video, fov in zip(videos, fovs, strict=True)]
    return map_cached(_survey_one, rows, n_jobs=n_jobs, memory=memory, label="Measuring walks")


def _as_measured(video: Video, fov: float | None) -> Video:
    """Return a checked video with just the facts on which its measurement depends."""
    video = Video(video.source, fps=video.fps, fov=video.fov if fov is None else fov)
    if video.fov is not None and not _FOVS[0] <= video.fov <= _FOVS[1]:
        raise ValueError(
            f"{video.name}: fov must be {_FOVS[0]:g} to {_FOVS[1]:g} degrees, not {video.fov:g}"
        )
    return video


@dataclass
class _Findings:
    """What is kept of the windows."""

    timelines: list[Timeline] = field(default_factory=list)
    segments: list[Segment] = field(default_factory=list)
    refusal: str = NO_TRAVEL  # if no segment is found
    rhythm: dict[str, Measure] = field(default_factory=dict)  # of a walk with no floor


def _survey_one(video: Video) -> tuple[WalkMeasurement, Floats]:
    appearance, findings = MeanAppearance(), _Findings()
    with serial_numpy_blas():
        for window in read_windows(video):
            appearance.add(window.images)
            _measure_window(window, video, findings)
        return _conclude(findings, video), appearance.value


def _measure_window(window: Window, video: Video, findings: _Findings) -> None:
    tracks, timed = track_corners(window.images), has_clock(video)
    findings.timelines.append(Timeline.of(window.indices, tracks))
    reconstructions = reconstruct(tracks, window.images.shape[1:], video.fov)
    reconstructions = [found for found in reconstructions if len(found.frames) >= MIN_FRAMES]
    if not reconstructions:
        return
    image_down = find_image_down(window.images, window.times, reconstructions)
    findings.refusal = NO_VERTICAL if image_down is None else NO_FLOOR
    if image_down is None:
        return
    for reconstruction in reconstructions:
        findings.segments += measure_segments(window, reconstruction, image_down, timed)
    if timed and not findings.segments:
        longest = max(reconstructions, key=lambda found: len(found.frames))
        findings.rhythm = _rhythm_alone(longest, window.times[longest.frames], image_down)


def _rhythm_alone(found: Reconstruction, times: Floats, image_down: Floats) -> dict[str, Measure]:
    """Time the steps with no floor, taking the scene's depth for the unit of length."""
    path = found.trajectory
    axes = axes_about(fit_down(path, image_down))
    depth = np.median(np.linalg.norm(found.points - path.centres[found.point_frames], axis=1))
    levelled = Trajectory(axes @ path.rotations, path.centres @ axes.T / depth, path.camera)
    return rhythm_measures(measure_gait(levelled, times, timed=True))


def _conclude(findings: _Findings, video: Video) -> WalkMeasurement:
    if not findings.timelines:
        return WalkMeasurement(refusal=NO_TRAVEL)
    timeline, found = Timeline.join(findings.timelines), findings.segments
    if not found:
        still = not len(timeline.parallax) or (timeline.parallax < _STILL_PARALLAX).mean() > 0.5
        if still and findings.refusal == NO_TRAVEL:
            return WalkMeasurement("standing", NO_TRAVEL)
        return _with_measures(WalkMeasurement(refusal=findings.refusal), findings.rhythm)
    lens = surest(segment.lens for segment in found)
    zoomed = [segment for segment in found if segment.zooms or segment.lens.differs_from(lens)]
    if weights_of(zoomed).sum() > _NEGLIGIBLE * weights_of(found).sum():
        return WalkMeasurement(refusal=ZOOM)
    level = [segment for segment in found if not segment.on_stairs]
    if weights_of(level).sum() < _MAJORITY * weights_of(found).sum():
        return WalkMeasurement(refusal=STAIRS)
    segments = one_walk(level, timeline)
    if weights_of(segments).sum() < _MAJORITY * weights_of(level).sum():
        return WalkMeasurement(refusal=MIXED_SHOTS)
    measures = pool(segments)
    distance = whole_distance(timeline, segments, frame_times(video))
    if distance and len(level) == len(found):
        measures["distance_over_height"] = distance
    else:  # A stated speed may be that of the other parts.
        measures.pop("speed_over_height", None)
    return _with_measures(_describe(segments, video), measures)


def _with_measures(walk: WalkMeasurement, measures: dict[str, Measure]) -> WalkMeasurement:
    values: dict[str, Any] = {name: measure.value for name, measure in measures.items()}
    errors = walk.errors | {name: measure.error for name, measure in measures.items()}
    walk = replace(walk, errors=errors, **values)
    activity = name_activity(walk.cadence_hz, walk.step_over_height, walk.bob, walk.sway)
    return replace(walk, activity=activity)


def _describe(segments: list[Segment], video: Video) -> WalkMeasurement:
    """Return the lens, the manner of filming, and the signals frame by frame."""
    info, clock, weights = probe_video(video), frame_times(video), weights_of(segments)
    main = segments[weights.argmax()]
    lens = surest(segment.lens for segment in segments)
    coarseness = _COARSENESS_ERROR * max(1 - 2 * max(info.height, info.width) / SIDE, 0)
    focal_error = np.average([s.lens.error_of(video.fov) for s in segments], weights=weights)
    indices, firsts = np.unique(np.concatenate([s.indices for s in segments]), return_index=True)
    sines = np.concatenate([s.trajectory.rotations[:, 1, 2] for s in segments])[firsts]
    pitches = np.degrees(np.arcsin(sines.clip(-1, 1)))
    lifts = [
        trend(s.trajectory.centres[:, 1], clock[s.indices], _LIFT_SMOOTHING).std() for s in segments
    ]
    return WalkMeasurement(
        pitch_deg=float(pitches.mean()),
        fov=video.fov or main.trajectory.camera.fov,
        measured_fov=lens.camera.fov,
        sidestep_deg=float(np.average([s.gait.sidestep for s in segments], weights=weights)),
        lift=float(np.average(lifts, weights=weights)),
        errors={"focal": math.hypot(focal_error, coarseness), "measured_fov": lens.focal_error},
        frame_indices=indices,
        step_times=info.times[indices],
        step_signal=np.concatenate([s.gait.rise for s in segments])[firsts],
        pitches_deg=pitches,
        **vars(main.view),
    )
