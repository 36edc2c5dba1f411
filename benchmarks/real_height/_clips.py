"""The real clips, their windows, and the truth of each."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

import sk_egoheight as sk
from benchmarks._data import OUTPUT, REAL_DATA

CACHE = OUTPUT / "real_height"
AXES = ["x", "y", "z"]
WINDOW_S = 10
STRIDE_S = 5
SMOOTHING_S = 0.25  # The labels' definition of distance, which leaves out the hand's shake.
MIN_HEIGHT_SHARE = 0.1  # Of a window's frames; whole clips have a fitted floor in a quarter.
# Frames with no clock are 8 cm apart, so ten are about a second's walk. This sizes windows
# (100 frames, every 50) and times the variants. No estimator is told it.
NOMINAL_FPS = 10


@dataclass(frozen=True)
class Clip:
    """Footage and what is known of it. `track` has a row a frame: x, y, z in m, and height_cm."""

    name: str
    source: Path
    kind: str = "walk"
    fps: float | None = None
    fov: float | None = None
    distance: float | None = None
    height_cm: float = np.nan
    frames: range | None = None  # A window's frames; None for the whole clip.
    track: pd.DataFrame = field(default_factory=pd.DataFrame, compare=False, repr=False)

    def video(self) -> Path | sk.Video:
        """Return the footage, with no fact attached but its own frame rate."""
        if self.frames is None:
            return self.source
        return sk.Video(sk.read_frames(self.source, indices=self.frames)[0], fps=self.fps)


def smooth_path(positions: np.ndarray, fps: float | None) -> np.ndarray:
    """Smooth a path as the labels do. With no clock it is left as it is."""
    if fps is None:
        return positions
    return gaussian_filter1d(positions, SMOOTHING_S * fps, axis=0, mode="nearest")


def distance_travelled(positions: np.ndarray) -> np.ndarray:
    """Return the length of the path up to each position."""
    return np.r_[0, np.linalg.norm(np.diff(positions, axis=0), axis=1).cumsum()]


def path_length(positions: np.ndarray) -> float:
    return float(distance_travelled(positions)[-1])


def windows(clip: Clip) -> Iterator[Clip]:
    """Yield the full-length windows in which enough frames have a true height."""
    length, stride = (round(s * (clip.fps or NOMINAL_FPS)) for s in (WINDOW_S, STRIDE_S))
    for start in range(0, len(clip.track) - length + 1, stride):
        part = clip.track.iloc[start : start + length]
        if part.height_cm.notna().mean() >= MIN_HEIGHT_SHARE:
            yield replace(
                clip,
                distance=path_length(part[AXES].to_numpy()),
                height_cm=part.height_cm.median(),
                frames=range(start, start + length),
                track=part,
            )


def _frame_rate(source: Path) -> float:
    times = sk.probe_video(source).times
    return float((len(times) - 1) / times[-1])


def handheld_clips(folder: Path) -> Iterator[Clip]:
    for row in pd.read_csv(folder / "labels.csv").itertuples():
        source = folder / row.video
        fps, track = _frame_rate(source), pd.read_csv(source.with_suffix(".csv"))
        track[AXES] = smooth_path(track[AXES].to_numpy(), fps)
        facts = {"fov": row.fov, "distance": row.distance_m, "height_cm": row.height_cm}
        yield Clip(source.stem, source, row.kind, fps, track=track, **facts)


def _hololens_clip(folder: Path) -> Clip:
    positions = np.loadtxt(folder / "poses.txt")[:, [3, 7, 11]]
    track = pd.DataFrame(positions, columns=AXES)
    track["height_cm"] = 100 * pd.read_csv(folder / "floor.csv").height_m
    half_width = sk.probe_video(folder / "images").width / 2
    return Clip(
        folder.name,
        folder / "images",
        fov=float(2 * np.degrees(np.arctan(half_width / np.loadtxt(folder / "K.txt")[0, 0]))),
        distance=path_length(positions),
        height_cm=track.height_cm.median(),
        track=track,
    )


def labelled_clips() -> list[Clip]:
    return [*handheld_clips(REAL_DATA / "handheld"), _hololens_clip(REAL_DATA / "hololens")]


def unlabelled_clips() -> list[Clip]:
    folders = (REAL_DATA / "handheld" / "no-truth", REAL_DATA / "walks")
    paths = [path for folder in folders for path in sorted(folder.iterdir())]
    return [Clip(path.stem, path, fps=_frame_rate(path)) for path in paths]
