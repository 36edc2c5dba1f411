"""One window of frames, from its pixels to its measured segments."""

from dataclasses import dataclass, field, replace

from sk_egoheight._utils.blas import serial_numpy_blas
from sk_egoheight.geometry._appearance import MeanAppearance
from sk_egoheight.geometry._camera import Integers
from sk_egoheight.geometry._footage import frame_times, has_clock, read_window
from sk_egoheight.geometry._measurement import (
    NO_FLOOR,
    NO_TRAVEL,
    NO_VERTICAL,
    PANORAMA,
    SPLIT_SCREEN,
    Measure,
)
from sk_egoheight.geometry._odometry.lens import LensEstimate, fovs_differ, most_precise
from sk_egoheight.geometry._odometry.reconstruction import Reconstruction, reconstruct
from sk_egoheight.geometry._odometry.tracking import Tracks, track_corners
from sk_egoheight.geometry._picture import wraps_around
from sk_egoheight.geometry._scale.telemetry import file_times
from sk_egoheight.geometry._scene.gait import measure_gait
from sk_egoheight.geometry._scene.ground import level_roughly
from sk_egoheight.geometry._scene.vertical import find_image_down, fit_down
from sk_egoheight.geometry._walk.segment import (
    MIN_FRAMES,
    Segment,
    measure_segments,
    rhythm_measures,
)
from sk_egoheight.geometry._walk.timeline import Timeline
from sk_egoheight.io._telemetry.gopro import read_gopro
from sk_egoheight.io._video.source import Video

# In log focal length, of the lens that a file states: it gives the diagonal, but no distortion.
_FILE_LENS_ERROR = 0.05


@dataclass
class WindowMeasurement:
    """What is kept of a window."""

    timeline: Timeline
    appearance: MeanAppearance
    segments: list[Segment] = field(default_factory=list)
    refusal: str = NO_TRAVEL  # if there is no segment
    rhythm: dict[str, Measure] = field(default_factory=dict)  # of a walk with no floor
    lens: LensEstimate | None = None


def measure_window(video: Video, indices: Integers) -> WindowMeasurement | None:
    """Measure these frames. None means that they show no picture."""
    if (window := read_window(video, indices)) is None:
        return None
    with serial_numpy_blas():
        tracks, timed = track_corners(window.images, window.times), has_clock(video)
        appearance = MeanAppearance.of(window.images)
        timeline = Timeline.of(window.indices, tracks)
        if timed:
            timeline = timeline.without_false_cuts(window.images, frame_times(video))
        result = WindowMeasurement(timeline, appearance)
        if wraps_around(window.images):
            return replace(result, refusal=PANORAMA)
        gopro, shape = read_gopro(video), window.images.shape[1:]
        reconstructions = _reconstruct(tracks, shape, video.fov)
        if video.fov is None and gopro.fov and _improves_on(gopro.fov, reconstructions):
            reconstructions = _reconstruct(tracks, shape, gopro.fov)
        if not reconstructions:
            return replace(result, refusal=SPLIT_SCREEN) if tracks.is_split else result
        result.lens = most_precise(found.lens for found in reconstructions)
        image_down = gopro.image_down(*file_times(video)[window.indices[[0, -1]]])
        if image_down is None:
            image_down = find_image_down(window.images, window.times, reconstructions)
        result.refusal = NO_VERTICAL if image_down is None else NO_FLOOR
        if image_down is None:
            return result
        for reconstruction in reconstructions:
            result.segments += measure_segments(window, reconstruction, image_down, timed)
        if timed and not result.segments:
            longest = max(reconstructions, key=lambda found: len(found.frames))
            levelled = level_roughly(longest, fit_down(longest.trajectory, image_down))
            gait = measure_gait(levelled, window.times[longest.frames], timed)
            result.rhythm = rhythm_measures(gait)
        return result


def _reconstruct(tracks: Tracks, shape: tuple[int, int], fov: float | None) -> list[Reconstruction]:
    return [found for found in reconstruct(tracks, shape, fov) if len(found.frames) >= MIN_FRAMES]


def _improves_on(fov: float, reconstructions: list[Reconstruction]) -> bool:
    """Tell whether a file's lens is more precise than the footage's, and does not contradict it."""
    if not reconstructions:
        return False
    lens = most_precise(found.lens for found in reconstructions)
    differs = fovs_differ(fov, lens.camera.fov, lens.focal_error, _FILE_LENS_ERROR)
    return lens.focal_error > _FILE_LENS_ERROR and not differs
