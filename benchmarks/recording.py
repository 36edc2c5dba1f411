"""`track_height` on walks, stops and black spliced together: `python -m benchmarks.recording`."""

import itertools
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click
import cv2
import numpy as np
import pandas as pd

import sk_egoheight as sk
from benchmarks._data import OUTPUT, REAL_DATA, REAL_WALK
from sk_egoheight.io._video.writer import write_video

SIZE, FPS = (360, 640), 30
PAUSE_S = 8
REAL = ("corridor.mp4", "statue.mp4", "no-truth/crossing.m4v", "no-truth/run.avi")
BOUNDARY_TOLERANCE_S, HEIGHT_TOLERANCE = 2.0, 0.03


class Part(NamedTuple):
    path: Path
    kind: str  # "simulated", "real", "stop" or "black"
    seconds: float


def _boxed(source: Path) -> Iterator[np.ndarray]:
    """Fit a clip into the recording's frame, between black bars."""
    info = sk.probe_video(source)
    zoom = min(SIZE[0] / info.height, SIZE[1] / info.width)
    size = [2 * round(zoom * side / 2) for side in (info.height, info.width)]
    bars = [((whole - side) // 2,) * 2 for whole, side in zip(SIZE, size, strict=True)]
    return (np.pad(frame, bars) for frame, _ in sk.stream_frames(source, fps=FPS, size=size))


def _stop(source: Path) -> Iterator[np.ndarray]:
    """One view, from a camera that only trembles."""
    view = next(_boxed(source))
    for moment in np.arange(PAUSE_S * FPS) / FPS:
        shift = 4 * np.sin(moment * np.array([1.3, 2.1]))
        warp = np.column_stack([np.eye(2), shift])
        yield cv2.warpAffine(view, warp, SIZE[::-1], borderMode=cv2.BORDER_REFLECT)


def _parts(folder: Path, seed: int) -> list[Part]:
    """Encode each part once. The recording repeats their packets, so it has the same pixels."""
    simulated = sk.make_egoheights(n_people=2, place="varied", size=(270, 480), random_state=seed)
    sources = {"simulated": [Path(video.source) for video in simulated.videos]}
    sources["real"] = [REAL_WALK, *(REAL_DATA / "handheld" / name for name in REAL)]
    clips = [(kind, _boxed(path)) for kind, paths in sources.items() for path in paths]
    clips += [("stop", _stop(path)) for path in (REAL_WALK, sources["simulated"][0])]
    clips.append(("black", iter(np.zeros((PAUSE_S * FPS, *SIZE), np.uint8))))
    parts = []
    for number, (kind, frames) in enumerate(clips):
        if not (path := folder / f"{number}.mp4").exists():
            write_video(path, frames, FPS, crf=20)
        parts.append(Part(path, kind, sk.probe_video(path).n_frames / FPS))
    return parts


def _splice(parts: list[Part], path: Path) -> None:
    import av

    with av.open(str(path), "w") as output:
        stream, elapsed = None, 0.0
        for part in parts:
            with av.open(str(part.path)) as clip:
                stream = stream or output.add_stream_from_template(clip.streams.video[0])
                for packet in clip.demux(video=0):
                    if packet.dts is not None:
                        offset = round(elapsed / packet.time_base)
                        packet.pts, packet.dts = packet.pts + offset, packet.dts + offset
                        packet.stream = stream
                        output.mux(packet)
            elapsed += part.seconds


def _order(parts: list[Part], minutes: float, seed: int) -> list[Part]:
    """Shuffle the parts again and again. Two pauses never meet, as nothing would part them."""
    rng, order = np.random.default_rng(seed), [parts[0]]
    for i in itertools.chain.from_iterable(rng.permutation(len(parts)) for _ in itertools.count()):
        if sum(part.seconds for part in order) >= 60 * minutes:
            break
        if parts[i] != order[-1] and (parts[i].kind, order[-1].kind) != ("stop", "stop"):
            order.append(parts[i])
    return order


def _alone(part: Part) -> float:
    try:
        return sk.estimate_height(part.path).height_cm
    except sk.UnsupportedFootageError:
        return np.nan


@click.command()
@click.option("--minutes", default=60.0)
@click.option("--seed", default=9)
def main(minutes: float, seed: int) -> None:
    """Time the command in a process of its own, and score its table."""
    folder = OUTPUT / "recording" / str(seed)
    folder.mkdir(parents=True, exist_ok=True)
    parts = _parts(folder, seed)
    order, recording = _order(parts, minutes, seed), folder / "recording.mp4"
    _splice(order, recording)
    alone = {part: _alone(part) for part in parts if part.kind in ("simulated", "real")}

    command = [sys.executable, "-m", "sk_egoheight", "track", recording, "-o", folder / "found.csv"]
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    seconds, table = time.perf_counter() - start, pd.read_csv(folder / "found.csv")
    megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024

    ends = np.cumsum([part.seconds for part in order])
    found = np.abs(ends[:, None] - table.end.to_numpy()).min(1) < BOUNDARY_TOLERANCE_S
    print(
        f"{ends[-1] / 60:.0f} minutes in {seconds:.0f} s, {ends[-1] / seconds:.1f} times real time"
    )
    print(f"Peak memory: {megabytes:.0f} MB. {len(table)} segments for {len(order)} parts")
    print(f"Boundaries found within {BOUNDARY_TOLERANCE_S:g} s: {found.sum()} of {len(found)}")
    scored = []
    for part, end in zip(order, ends, strict=True):
        overlaps = np.minimum(table.end, end) - np.maximum(table.start, end - part.seconds)
        row = table.loc[overlaps.idxmax()]
        move = abs(row.height_cm / alone.get(part, np.nan) - 1)
        scored.append((part.kind, row.activity, move < HEIGHT_TOLERANCE, 100 * move))
    scores = pd.DataFrame(scored, columns=["part", "activity", "within", "move"])
    summary = {
        "count": ("within", "size"),
        "within 3 %": ("within", "sum"),
        "most, %": ("move", "max"),
    }
    print(scores.groupby(["part", "activity"]).agg(**summary).round(1))


if __name__ == "__main__":
    main()
