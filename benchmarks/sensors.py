"""Every figure of docs/sensors.md: `python -m benchmarks.sensors [--seed N]`."""

import itertools
from collections.abc import Iterator
from typing import Any

import click
import numpy as np
import pandas as pd
from scipy.constants import g
from scipy.interpolate import CubicSpline
from sklearn.utils import Bunch

import sk_egoheight as sk
from benchmarks._data import REAL_DATA, REAL_WALK
from benchmarks.geometry import HEADER, _estimate, _print_table, _score

OUTDOORS: dict[str, Any] = {
    "place": "outdoors", "backgrounds": ["static"], "duration": 8, "fps": 15, "size": (270, 480),
    "fov": (60, 100), "imu": True,
}  # fmt: skip
GAITS: dict[str, dict[str, Any]] = {
    "walking": {"n_people": 8},
    "running": {"n_people": 4, "running": True},
    "stops and turns, stabilised": {
        "n_people": 4,
        "stops": True,
        "turns": True,
        "stabilised": True,
    },
    "filming by hand": {"n_people": 12, "mounts": ["hand"]},
}


def _has_cue(video: sk.Video) -> bool:
    return "accelerometer_cm" in sk.measure_walk(video).errors


def simulated(sets: dict[str, Bunch]) -> Iterator[tuple[Any, ...]]:
    """Score each gait, and then all, with no field of view given."""
    for name, group in [*((name, [data]) for name, data in sets.items()), ("all", sets.values())]:
        videos = [sk.Video(video.source, imu=video.imu) for data in group for video in data.videos]
        truth = np.concatenate([data.heights for data in group])
        found = np.array([_estimate(video) for video in videos])
        without = np.array([_estimate(video.source)[0] for video in videos])
        unaided = f"{np.nanmean(np.abs(without - truth)):.1f}"
        yield *_score(name, truth, found), unaided, sum(map(_has_cue, videos))
    bare = [sk.Video(v.source, imu=pd.read_csv(v.imu).filter(regex="time|accel")) for v in videos]
    found = np.array([_estimate(video) for video in bare])
    yield *_score("all, with no gyroscope", truth, found), unaided, sum(map(_has_cue, bare))


def false_matches(sets: dict[str, Bunch]) -> Iterator[tuple[Any, ...]]:
    """Give each walk the table of every other."""
    for name, data in sets.items():
        pairs = list(itertools.permutations(data.videos, 2))
        yield name, len(pairs), sum(_has_cue(sk.Video(a.source, imu=b.imu)) for a, b in pairs)


def _shown(found: Any) -> str:
    return f"{found.height_cm:.1f} ({found.low_cm:.1f} to {found.high_cm:.1f})"


def gopro() -> Iterator[tuple[Any, ...]]:
    """Give each cue alone, and what a wrong lens does to the sensors'."""
    result = sk.estimate_height(REAL_WALK)
    yield "all cues", _shown(result)
    yield from ((f"{cue.name} alone", _shown(cue)) for cue in result.cues)
    for change in (-4, 4):
        walk = sk.measure_walk(REAL_WALK, result.walk.fov + change)
        heights = f"{walk.accelerometer_cm:.1f} and {walk.gps_cm:.1f}"
        yield f"accelerometer and GPS, with the lens {change:+} degrees off", heights


def handheld() -> Iterator[tuple[Any, ...]]:
    """Stand in for an accelerometer with the second derivative of ARKit's height."""
    labels = pd.read_csv(REAL_DATA / "handheld" / "labels.csv", index_col="person")
    for name in ("statue", "plaza", "playground"):
        poses = pd.read_csv(REAL_DATA / "handheld" / f"{name}.csv")
        times = np.arange(0, poses.time.max(), 0.01)
        force = CubicSpline(poses.time, poses.y)(times, 2) + g
        imu = pd.DataFrame({"time_s": times, "x": 0, "y": force, "z": 0})
        cues = sk.estimate_height(sk.Video(REAL_DATA / "handheld" / f"{name}.mp4", imu=imu)).cues
        shown = next((_shown(cue) for cue in cues if cue.name == "accelerometer"), "dropped")
        yield f"`{name}`", f"{labels.height_cm[name]} ± {labels.tolerance_cm[name]}", shown


@click.command()
@click.option("--seed", default=1, help="Thresholds were chosen on seed 0.")
def main(seed: int) -> None:
    """Print the tables."""
    sets = {
        name: sk.make_egoheights(**OUTDOORS, **gait, random_state=seed)
        for name, gait in GAITS.items()
    }
    _print_table((*HEADER, "MAE with no sensor", "Matched"), simulated(sets))
    _print_table(("Setting", "Wrong tables", "Matched"), false_matches(sets))
    if REAL_WALK.exists():
        _print_table(("`max-heromode.mp4`", "Height, cm"), gopro())
        _print_table(("Clip", "Truth, cm", "Accelerometer alone, cm"), handheld())


if __name__ == "__main__":
    main()
