"""Memory on a long video, and growth with the number of videos: `python -m benchmarks.scaling`.

Each measurement runs in a process of its own. It reads Linux's /proc.
"""

import multiprocessing
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import av
import click
import cv2
import numpy as np

import sk_egoheight as sk
from benchmarks._data import OUTPUT
from sk_egoheight.io._video.writer import write_video

LONG_VIDEO_STEPS = {
    "FrameSampler": {},
    "OpticalFlowStacker": {},
    "HOFTransformer": {},
    "WalkGeometryTransformer": {},
    "HOGTransformer": {"size": 96},
}


def _private_megabytes() -> float:
    """Memory that the system cannot drop, which leaves out files mapped from the cache."""
    status = Path("/proc/self/status").read_text()
    return int(status.partition("RssAnon:")[2].split()[0]) / 1024


def _watch(work: Callable[[], Any]) -> tuple[float, float, float]:
    """Seconds, peak megabytes above the start, and the result's megabytes."""
    samples, done = [_private_megabytes()], threading.Event()

    def sample() -> None:
        while not done.wait(0.02):
            samples.append(_private_megabytes())

    threading.Thread(target=sample, daemon=True).start()
    start = time.perf_counter()
    result = work()
    done.set()
    return time.perf_counter() - start, max(samples) - samples[0], result / 2**20


def _measure(work: Callable[[], Any]) -> tuple[float, float, float]:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_watch, (work,))


def _transform(name: str, path: Path) -> int:
    row = getattr(sk, name)(**LONG_VIDEO_STEPS[name]).fit_transform([path])[0]
    low, high = np.lib.array_utils.byte_bounds(np.asarray(row))  # Clips overlap in memory.
    return high - low


def _fit(paths: list[Path], cache: Path) -> int:
    model = sk.make_height_pipeline("two-stream", memory=cache)
    model.set_params(twostreamregressor__epochs=1).fit(paths, np.linspace(90, 180, len(paths)))
    return 0


def _ten_minutes_of_1080p(walk: str) -> Path:
    """A 12 s walk, enlarged and repeated 50 times."""
    piece, whole = OUTPUT / "1080p.mp4", OUTPUT / "ten-minutes-1080p.mp4"
    if not whole.exists():
        OUTPUT.mkdir(exist_ok=True)
        frames = (cv2.resize(frame, (1080, 1920)) for frame, _ in sk.stream_frames(walk))
        write_video(piece, frames, 30, crf=28)
        with av.open(str(whole), "w") as target:
            for repeat in range(50):
                with av.open(str(piece)) as source:
                    original = source.streams.video[0]
                    if repeat == 0:
                        stream = target.add_stream_from_template(original)
                    for packet in filter(lambda packet: packet.size, source.demux(original)):
                        packet.pts += repeat * original.duration
                        packet.dts += repeat * original.duration
                        packet.stream = stream
                        target.mux(packet)
    return whole


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(["long", "many"]))
def main(parts: tuple[str, ...]) -> None:
    """Print one line a measurement."""
    walks = sk.make_egoheights(n_people=2, random_state=31, n_jobs=-1).frame.video
    if not parts or "long" in parts:
        path = _ten_minutes_of_1080p(walks[0])
        for name in LONG_VIDEO_STEPS:
            seconds, peak, result = _measure(partial(_transform, name, path))
            print(
                f"{name}: {seconds:.0f} s, {peak - result:.0f} MB beyond a result of {result:.0f}"
            )
    for count in (60, 600) if not parts or "many" in parts else ():
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, f"{number}.mp4") for number in range(count)]
            for number, copy in enumerate(paths):
                shutil.copy(walks[number % len(walks)], copy)
            seconds, peak, _ = _measure(partial(_fit, paths, Path(folder, "cache")))
            print(f"{count} videos, one epoch with a disk cache: {seconds:.0f} s, {peak:.0f} MB")


if __name__ == "__main__":
    main()
