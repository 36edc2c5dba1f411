"""Changed copies of a clip: harmless changes, and faults that users' files have."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import cycle
from pathlib import Path

import av
import cv2
import joblib
import numpy as np

import sk_egoheight as sk
from benchmarks._data import REAL_DATA
from benchmarks.real_height._clips import AXES, CACHE, NOMINAL_FPS, Clip, distance_travelled
from sk_egoheight._utils.atomic import atomic_path

Frames = Iterator[tuple[np.ndarray, float]]  # RGB, and seconds after the middle of the walk
Change = Callable[[Frames], Frames]

CRF = 18  # Nearly lossless, so that a variant tests its own change and not the encoder.
REENCODING_CRF = 26
OUTAGE_S = 1.5
ZOOM = 1.5
TIME_BASE = Fraction(1, 90_000)  # MPEG's clock, in seconds: keeps uneven timestamps.


def _each_frame(function: Callable[[np.ndarray], np.ndarray]) -> Change:
    return lambda frames: ((function(image), time) for image, time in frames)


def _resize(image: np.ndarray, factor: float) -> np.ndarray:
    size = [2 * round(factor * side / 2) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC)


def _letterbox(image: np.ndarray) -> np.ndarray:
    bar = len(image) // 6  # A quarter of the new frame is black, as with 16:9 shown in 4:3.
    return np.pad(image, ((bar, bar), (0, 0), (0, 0)))


def _pillarbox(image: np.ndarray) -> np.ndarray:
    height, width = image.shape[:2]
    aspect = 16 / 9 if width / height < 1.7 else 21 / 9  # The next wider common screen.
    bar = round((aspect * height - width) / 2)
    return np.pad(image, ((0, 0), (bar, bar), (0, 0)))


def _blurred_bars(image: np.ndarray) -> np.ndarray:
    """Fill the pillarbox with the picture itself, enlarged and blurred, as video sites do."""
    boxed, (height, width) = _pillarbox(image), image.shape[:2]
    small = cv2.resize(image[height // 4 : -height // 4], (24, 16), interpolation=cv2.INTER_AREA)
    filled = cv2.resize(small, boxed.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    bar = (boxed.shape[1] - width) // 2
    filled[:, bar : bar + width] = image
    return filled


def _brim(image: np.ndarray) -> np.ndarray:
    """Hide up to a quarter of the height behind cloth."""
    height, width = image.shape[:2]
    rows, columns = np.ogrid[:height, :width]
    hidden = np.hypot(4 * rows / height, (columns / width - 0.5) / 0.6) < 1
    weave = np.random.default_rng(0).integers(40, 120, (height // 6, width // 6, 3), np.uint8)
    return np.where(hidden[..., None], cv2.resize(weave, (width, height)), image)


def _inset(frames: Frames) -> Frames:
    """Show another walk in the lower right corner, over a third of each side."""
    other = sk.read_frames(REAL_DATA / "handheld/no-truth/pavement.mp4", color=True, max_side=320)[
        0
    ]
    for (image, time), shown in zip(frames, cycle([*other, *other[::-1]])):
        covered = image.copy()
        corner = covered[-len(image) // 3 :, -image.shape[1] // 3 :]
        corner[:] = cv2.resize(shown, corner.shape[1::-1], interpolation=cv2.INTER_AREA)
        yield covered, time


def _drop(frames: Frames) -> Frames:
    return ((image, time) for image, time in frames if abs(time) > OUTAGE_S / 2)


def _cut(frames: Frames) -> Frames:
    ticks: deque[float] = deque()
    for image, time in frames:
        ticks.append(time)
        if abs(time) > OUTAGE_S / 2:
            yield image, ticks.popleft()


def _freeze(frames: Frames) -> Frames:
    shown = None
    for image, time in frames:
        if shown is None or abs(time) > OUTAGE_S / 2:
            shown = image
        yield shown, time


def _zoom(frames: Frames, seconds: float) -> Frames:
    for image, time in frames:
        progress = np.clip(time / seconds + 0.5, 0, 1) if seconds else float(time >= 0)
        height, width = image.shape[:2]
        warp = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), 0, ZOOM**progress)
        yield cv2.warpAffine(image, warp, (width, height), flags=cv2.INTER_CUBIC), time


HARMLESS: dict[str, Change] = {
    "re-encoded": iter,
    "mirrored": _each_frame(np.fliplr),
    "0.75x": _each_frame(partial(_resize, factor=0.75)),
    "1.5x": _each_frame(partial(_resize, factor=1.5)),
}
FAULTS: dict[str, Change] = {
    "upside down": _each_frame(partial(np.rot90, k=2)),
    "turned left": _each_frame(partial(np.rot90, k=1)),
    "turned right": _each_frame(partial(np.rot90, k=-1)),
    "letterbox": _each_frame(_letterbox),
    "pillarbox": _each_frame(_pillarbox),
    "blurred bars": _each_frame(_blurred_bars),
    "made square": _each_frame(partial(cv2.resize, dsize=(480, 480), interpolation=cv2.INTER_AREA)),
    "brim": _each_frame(_brim),
    "inset": _inset,
    "top cropped": _each_frame(lambda image: image[len(image) // 4 :]),
    "left cropped": _each_frame(lambda image: image[:, image.shape[1] // 4 :]),
    "dropped": _drop,
    "cut out": _cut,
    "frozen": _freeze,
    "sudden zoom": partial(_zoom, seconds=0),
    "zoom over 2 s": partial(_zoom, seconds=2),
}


def _write(path: Path, frames: Frames, fps: float, crf: int) -> None:
    """Encode H.264 with each frame's own time, which `write_video` cannot keep."""
    with atomic_path(path) as scratch, av.open(str(scratch), "w") as container:
        rate = Fraction(fps).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, {"crf": str(crf), "preset": "superfast"})
        codec = stream.codec_context
        codec.thread_count = 1  # x264's output depends on the number of threads.
        codec.time_base = TIME_BASE
        for number, (image, time) in enumerate(frames):
            if number == 0:
                start, previous = time, -1
                codec.height, codec.width = (side // 2 * 2 for side in image.shape[:2])
            pixels = np.ascontiguousarray(image[: codec.height, : codec.width])
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            # Some files repeat a timestamp, which the muxer refuses.
            previous = max(round((time - start) / TIME_BASE), previous + 1)
            frame.pts, frame.time_base = previous, TIME_BASE
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _frames(clip: Clip) -> Frames:
    video = sk.Video(clip.source, fps=None if clip.fps else NOMINAL_FPS)
    middle = 0.0
    if len(clip.track):  # Halfway by distance, since halfway by time may fall in a stop.
        travelled = distance_travelled(clip.track[AXES].to_numpy())
        middle = sk.probe_video(video).times[np.searchsorted(travelled, travelled[-1] / 2)]
    return ((image, time - middle) for image, time in sk.stream_frames(video, color=True))


def variant(clip: Clip, change: str, cache: Path = CACHE) -> Clip:
    """Return the changed clip, written once. Its facts stay the original's, but a crop's fov."""
    key = joblib.hash((Path(__file__).read_text(), clip.source.stat().st_size))[:8]
    path = cache / "variants" / f"{clip.name} {change} {key}.mp4"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        crf = REENCODING_CRF if change == "re-encoded" else CRF
        _write(path, (HARMLESS | FAULTS)[change](_frames(clip)), clip.fps or NOMINAL_FPS, crf)
    # A file has a clock, so a clip that had none is passed on as bare frames.
    frames = None if clip.fps else range(len(sk.probe_video(path).times))
    return replace(clip, source=path, frames=frames, fov=None if "crop" in change else clip.fov)
