"""One measurement of a walk from its windows, or the reason why there is none."""

import math
from dataclasses import replace

import numpy as np

from sk_egoheight.geometry._camera import Camera, Floats
from sk_egoheight.geometry._footage import (
    MIN_SIDE,
    RATE,
    SIDE,
    frame_times,
    has_clock,
    working_size,
)
from sk_egoheight.geometry._measurement import (
    MIXED_SHOTS,
    NO_TRAVEL,
    STAIRS,
    TOO_SHORT,
    TOO_SMALL,
    ZOOM,
    Measure,
    WalkMeasurement,
    with_measures,
)
from sk_egoheight.geometry._odometry.lens import most_precise
from sk_egoheight.geometry._scene.gait import name_activity
from sk_egoheight.geometry._signals import trend
from sk_egoheight.geometry._walk.distance import whole_distance
from sk_egoheight.geometry._walk.pooling import one_walk, pool, steady_seconds
from sk_egoheight.geometry._walk.route import join_segments
from sk_egoheight.geometry._walk.segment import MIN_FRAMES, Segment
from sk_egoheight.geometry._walk.timeline import Timeline
from sk_egoheight.geometry._walk.window import WindowMeasurement
from sk_egoheight.io._video.probe import probe_video
from sk_egoheight.io._video.source import Video

_VIEW_CANDIDATES = 12  # frames, of which the one that shows the most floor is drawn
_MAJORITY = 0.7  # of the steady travel, that must be one walk and off the stairs
_NEGLIGIBLE = 0.1  # of it, that may seem to have another lens: among many segments, one will
_STILL_PARALLAX = 0.5  # pixels a frame; a camera that mostly has less stands still
_LIFT_SMOOTHING = 0.4  # seconds, which takes out the steps
# Relative error that is added as frames shrink from half the working size to nothing. They blur the
# floor's texture away, and travel comes out too long.
_COARSENESS_ERROR = 0.15


def combine_windows(
    windows: list[WindowMeasurement], video: Video, span: tuple[int, int]
) -> WalkMeasurement:
    """Combine the windows that cover the video from one frame to another."""
    if min(working_size(video)[0]) < MIN_SIDE:
        return WalkMeasurement(refusal=TOO_SMALL)
    if not windows:
        return WalkMeasurement(refusal=NO_TRAVEL)
    timeline = Timeline.join([window.timeline for window in windows]).between(*span)
    found = [s for window in windows for s in window.segments if span[0] <= s.indices[0] < span[1]]
    if not found:
        furthest = max(windows, key=lambda window: window.refusal != NO_TRAVEL)
        if np.ptp(frame_times(video)[list(span)]) < (MIN_FRAMES - 1) / RATE:
            return WalkMeasurement(refusal=TOO_SHORT)
        still = not len(timeline.parallax) or (timeline.parallax < _STILL_PARALLAX).mean() > 0.5
        if still and furthest.refusal == NO_TRAVEL:
            return WalkMeasurement("standing", NO_TRAVEL)
        measures = dict(furthest.rhythm)
        if lens := furthest.lens:
            measures["measured_fov"] = Measure(lens.camera.fov, lens.focal_error)
        walk = WalkMeasurement(refusal=furthest.refusal, fov=video.fov or math.nan)
        return _with_activity(with_measures(walk, measures))
    if _changes_lens(found):
        return WalkMeasurement(refusal=ZOOM)
    level = [segment for segment in found if not segment.on_stairs]
    if steady_seconds(level).sum() < _MAJORITY * steady_seconds(found).sum():
        return WalkMeasurement(refusal=STAIRS)
    segments = one_walk(level, timeline)
    if steady_seconds(segments).sum() < _MAJORITY * steady_seconds(level).sum():
        return WalkMeasurement(refusal=MIXED_SHOTS)
    measures = pool(segments)
    distance = whole_distance(timeline, segments, frame_times(video), span, has_clock(video))
    if not distance or len(level) < len(found):  # A stated speed may be that of the other parts.
        measures.pop("speed_over_height", None)
    elif math.isfinite(distance.error):
        measures["distance_over_height"] = distance
    return _with_activity(with_measures(_describe(segments, video), measures))


def _changes_lens(segments: list[Segment]) -> bool:
    """Compare each lens with the most precise, which may lie mid-zoom, and each long segment's."""
    negligible = _NEGLIGIBLE * steady_seconds(segments).sum()
    lenses = [most_precise(s.lens for s in segments)]
    lenses += [s.lens for s in segments if s.gait.seconds > negligible]
    zoomed = [s for s in segments if s.zooms or any(map(s.lens.differs_from, lenses))]
    return steady_seconds(zoomed).sum() > negligible


def _with_activity(walk: WalkMeasurement) -> WalkMeasurement:
    activity = name_activity(walk.cadence_hz, walk.step_over_height, walk.bob, walk.sway)
    return replace(walk, activity=activity)


def _describe(segments: list[Segment], video: Video) -> WalkMeasurement:
    """Return the lens, the manner of filming, and the signals frame by frame."""
    info, clock, weights = probe_video(video), frame_times(video), steady_seconds(segments)
    main = segments[weights.argmax()]
    lens = most_precise(segment.lens for segment in segments)
    coarseness = _COARSENESS_ERROR * max(1 - 2 * max(info.height, info.width) / SIDE, 0)
    focal_error = np.average([s.lens.error_of(video.fov) for s in segments], weights=weights)
    lifts = [
        trend(s.trajectory.centres[:, 1], clock[s.indices], _LIFT_SMOOTHING).std() for s in segments
    ]
    walk = WalkMeasurement(
        fov=video.fov or main.trajectory.camera.fov,
        measured_fov=lens.camera.fov,
        sidestep_deg=float(np.average([s.gait.sidestep for s in segments], weights=weights)),
        lift=float(np.average(lifts, weights=weights)),
        errors={"focal": math.hypot(focal_error, coarseness), "measured_fov": lens.focal_error},
        **join_segments(segments, info.times),
    )

    def shown(pixels: Floats) -> Floats:
        return pixels[Camera(info.height, info.width, focal=1).shows(pixels)]

    places = np.unique(np.linspace(0, len(walk.path) - 1, _VIEW_CANDIDATES).astype(int))
    best = max(places, key=lambda place: len(shown(walk.floor_at(place))))
    horizon, floor = shown(walk.horizon_at(best)), shown(walk.floor_at(best))
    return replace(
        walk, frame_index=int(walk.frame_indices[best]), horizon=horizon, floor_points=floor
    )
