"""Height in simulation, and real checks of its parts: `python -m benchmarks.geometry [PART]`."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import numpy as np
import pandas as pd
from sklearn.utils import Bunch

import sk_egoheight as sk
from benchmarks._data import REAL_DATA, REAL_WALK
from sk_egoheight.io._video.writer import write_video

PARTS = ("accuracy", "conditions", "invariance", "real")
HEADER = ("Setting", "Walks", "Refused", "MAE, cm", "Coverage", "Width, cm", "MAE of the mean")
LANDSCAPE: dict[str, Any] = {"size": (270, 480)}
CONDITIONS: dict[str, dict[str, Any]] = {
    "landscape": LANDSCAPE,
    "stabilised fisheye outdoors": {
        **LANDSCAPE, "place": "outdoors", "fov": 118, "distortion": 1, "stabilised": True,
    },
    "stops": {"stops": True},
    "right-angle turns": {"turns": True},
    "running": {"running": True},
    "tables beside the path": {**LANDSCAPE, "furniture": True},
    "a phone in a hand": {"mounts": ["hand"], "n_people": 6, "duration": 20},
}  # fmt: skip


def _print_table(header: tuple[str, ...], rows: Iterator[tuple[Any, ...]]) -> None:
    print("\n|", " | ".join(header), "|\n|---|" + "--:|" * (len(header) - 1))
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)


def _score(name: str, truth: np.ndarray, found: np.ndarray) -> tuple[Any, ...]:
    """Summarise rows of height, low and high, which are NaN where the walk was refused."""
    given = np.isfinite(found[:, 0])
    heights, intervals, wanted = found[given, 0], found[given, 1:], truth[given]
    return (
        *(name, len(truth), (~given).sum(), f"{np.abs(heights - wanted).mean():.1f}"),
        f"{100 * sk.interval_coverage(wanted, intervals):.0f} %",
        f"{sk.interval_width(intervals):.1f}",
        f"{np.abs(truth - truth.mean()).mean():.1f}",
    )


def _estimate(video: Any, **known: Any) -> list[float]:
    try:
        result = sk.estimate_height(video, **known)
    except sk.UnsupportedFootageError:
        return [np.nan] * 3
    return [result.height_cm, result.low_cm, result.high_cm]


def _untrained(data: Bunch, *known: str) -> np.ndarray:
    facts = data.frame[list(known)].astype(float).to_dict("records") or [{}] * len(data.videos)
    return np.array([_estimate(v.source, **f) for v, f in zip(data.videos, facts, strict=True)])


def _trained(method: str, train: Bunch, rows: np.ndarray, videos: np.ndarray) -> np.ndarray:
    pipeline = sk.make_height_pipeline(method)
    pipeline.fit(train.videos[rows], train.heights[rows], regressor__groups=train.groups[rows])
    found = np.column_stack(pipeline.predict(videos, return_interval=True))
    found[pipeline[-1].refusals(pipeline[:-1].transform(videos)).astype(bool)] = np.nan
    return found


def _by_person(method: str, data: Bunch, n_teachers: int = 9) -> np.ndarray:
    """Predict each person from the next `n_teachers` people."""
    people, found = np.unique(data.groups), np.empty((len(data.heights), 3))
    for i, person in enumerate(people):
        teachers = np.isin(data.groups, np.roll(people, -i)[1 : 1 + n_teachers])
        held = data.groups == person
        found[held] = _trained(method, data, teachers, data.videos[held])
    return found


def accuracy(hallway: Bunch, varied: Bunch) -> Iterator[tuple[Any, ...]]:
    everyone = np.ones(len(hallway.heights), bool)
    main = {
        "`auto`, by person, one hallway": (hallway, _by_person("auto", hallway)),
        "`auto`, by person, a new hallway per walk": (varied, _by_person("auto", varied)),
        "`auto`, trained in one hallway, tested in others": (
            varied,
            _trained("auto", hallway, everyone, varied.videos),
        ),
        "no training, field of view known": (varied, _untrained(varied, "fov")),
        "no training, speed known too": (varied, _untrained(varied, "fov", "speed")),
        "no training, no field of view": (varied, _untrained(varied)),
    }
    for name, (data, found) in main.items():
        yield _score(name, data.heights, found)
    truth = np.concatenate([data.heights for data, _ in main.values()])
    yield _score("**the six pooled**", truth, np.vstack([found for _, found in main.values()]))
    yield _score(
        "no training, speed but no field of view", varied.heights, _untrained(varied, "speed")
    )
    yield _score(
        "no training, distance and field of view",
        varied.heights,
        _untrained(varied, "fov", "distance"),
    )
    yield _score("no training, one hallway", hallway.heights, _untrained(hallway, "fov"))
    for place, data in (("one hallway", hallway), ("new hallways", varied)):
        yield _score(f"`geometry`, by person, {place}", data.heights, _by_person("geometry", data))
        yield _score(f"`auto`, three people, {place}", data.heights, _by_person("auto", data, 3))


def conditions() -> Iterator[tuple[Any, ...]]:
    for seed, (name, options) in enumerate(CONDITIONS.items(), start=70):
        options = {"n_people": 2, "place": "varied", "random_state": seed, **options}
        data = sk.make_egoheights(**options)
        yield _score(name, data.heights, _untrained(data, "fov"))
        known = "distance" if "mounts" in options else "speed"  # A hand has no steady speed.
        yield _score(f"{name}, {known} known", data.heights, _untrained(data, "fov", known))


def invariance(seed: int) -> Iterator[tuple[Any, ...]]:
    options: dict[str, Any] = {"n_people": 2, "place": "varied", "random_state": seed}
    data = sk.make_egoheights(**options)
    before = _untrained(data, "fov")[:, 0]
    changes = {
        "half the resolution": lambda video: (sk.read_frames(video, max_side=240)[0], 23),
        "re-encoded at CRF 26": lambda video: (sk.read_frames(video)[0], 26),
        "mirrored and re-encoded": lambda video: (sk.read_frames(video)[0][:, :, ::-1], 23),
    }
    after = {}
    with TemporaryDirectory() as folder:
        for name, change in changes.items():
            heights = []
            for i, video in enumerate(data.videos):
                frames, crf = change(video)
                path = Path(folder, f"{name} {i}.mp4")
                write_video(path, frames[:, :, : frames.shape[2] // 2 * 2], 30, crf=crf)
                heights.append(_estimate(path, fov=video.fov)[0])
            after[name] = np.array(heights)
    for rate in (24, 60):
        again = sk.make_egoheights(**options, fps=rate)
        after[f"filmed at {rate} fps"] = _untrained(again, "fov")[:, 0]
    for name, changed in after.items():
        moves = 100 * np.abs(changed / before - 1)
        yield (
            name,
            f"{np.nanmedian(moves):.1f} %",
            f"{np.nanmax(moves):.1f} %",
            np.isnan(moves).sum(),
            f"{(moves < 3).sum()} of {len(moves)}",
        )


def real() -> Iterator[tuple[Any, ...]]:
    walk = sk.estimate_height(REAL_WALK)
    yield "`max-heromode.mp4`: cadence, steps/s", 1.66, f"{walk.walk.cadence_hz:.3f}"
    folder = REAL_DATA / "hololens"
    floor = pd.read_csv(folder / "floor.csv")
    width = sk.probe_video(folder / "images").width
    fov = 2 * np.degrees(np.arctan(width / 2 / np.loadtxt(folder / "K.txt")[0, 0]))
    yield (
        "`hololens/`: field of view, degrees",
        f"{fov:.1f}",
        f"{sk.measure_walk(folder / 'images').fov:.1f}",
    )
    measured = sk.measure_walk(folder / "images", fov)
    misses = measured.pitches_deg - floor.pitch_down_deg.to_numpy()[measured.frame_indices]
    yield "its pitch: mean absolute error, degrees", "", f"{np.abs(misses).mean():.1f}"


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--hallway", help="The labels of walks in one hallway, instead of rendering them.")
@click.option("--varied", help="The labels of walks in a new hallway each.")
@click.option("--seed", default=21, help="Of the walks in new hallways.")
def main(parts: tuple[str, ...], hallway: str | None, varied: str | None, seed: int) -> None:
    """Print the tables in Markdown."""
    parts = parts or PARTS
    if "accuracy" in parts:
        one = sk.load_egoheights(hallway) if hallway else sk.make_egoheights()
        many = (
            sk.load_egoheights(varied)
            if varied
            else sk.make_egoheights(place="varied", random_state=seed)
        )
        _print_table(HEADER, accuracy(one, many))
    if "conditions" in parts:
        _print_table(HEADER, conditions())
    if "invariance" in parts:
        _print_table(
            ("Change", "Median move", "Largest", "Refused", "Under 3 %"), invariance(seed + 1)
        )
    if "real" in parts:
        _print_table(("Real footage", "Truth", "Found"), real())


if __name__ == "__main__":
    main()
