"""How often a model fitted in one hallway refuses that hallway, other places and other lenses.

python -m benchmarks.familiarity FOLDER, in which the simulated walks and their features are kept.
No threshold was chosen on these seeds.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.dummy import DummyRegressor
from sklearn.pipeline import make_pipeline

import sk_egoheight as sk
from benchmarks._data import REAL_DATA
from sk_egoheight._core.base import orientation

_HALLWAYS = {301: (180, 320), 302: (320, 180), 303: (180, 320), 304: (320, 180)}
_LENSES = {45: 0, 90: 0, 118: 0.6}  # each field of view, and its distortion
# A person has six rows, in which the static and the dynamic background take turns.
_TRAINING_ROWS = {
    "1 walk": [np.s_[0:1], np.s_[9:10], np.s_[16:17]],
    "1 person, 3 walks": [np.s_[0:6:2], np.s_[7:12:2]],
    "1 person, 6 walks": [np.s_[0:6], np.s_[6:12]],
    "3 or 5 people": [np.s_[:18], np.s_[18:]],
    "3 or 5 people, nobody passing": [np.s_[:18:2], np.s_[18::2]],
}
_SHORTEST_HALF = 4  # seconds, which is one clip


def _walks(folder: Path, seed: int, name: str = "", **options: Any) -> Any:
    options = {"duration": 8, "size": _HALLWAYS[seed], "random_state": seed} | options
    return sk.make_egoheights(folder / f"h{options['random_state']}{name}", **options)


def _other_hallways(folder: Path, seed: int) -> Any:
    return _walks(folder, seed, n_people=5, place="varied", random_state=305 + seed % 2)


def _real_walks() -> list[sk.Video]:
    files = [*REAL_DATA.glob("walks/*.mp4"), *REAL_DATA.glob("handheld/*.mp4")]
    files += REAL_DATA.glob("handheld/no-truth/*")
    return [*map(sk.Video, sorted(files)), sk.Video(REAL_DATA / "office", fps=10)]


def _models(folder: Path) -> dict[str, Any]:
    """The refusals of the networks are those of their first step."""
    clips = sk.OpticalFlowStacker(memory=folder)
    return {
        "hog": sk.make_height_pipeline("hog", memory=folder),
        "networks": make_pipeline(clips, sk.VideoRegressor(DummyRegressor())),
    }


def _simulated(folder: Path) -> Iterator[tuple[str, str, str, Any]]:
    """Yield the training set, the kind of footage, the model, and errors with NaN if refused."""
    for seed in _HALLWAYS:
        own, others = _walks(folder, seed, n_people=8), _other_hallways(folder, seed)
        real = [v for v in _real_walks() if orientation(v) == orientation(own.videos[0])]
        for (size, sets), (name, model) in product(_TRAINING_ROWS.items(), _models(folder).items()):
            for rows in sets:
                model.fit(own.videos[rows], own.heights[rows])
                new = ~np.isin(own.groups, own.groups[rows])
                yield size, "same place", name, model.predict(own.videos[new]) - own.heights[new]
                yield size, "other hallways", name, model.predict(others.videos) - others.heights
                yield size, "real clips", name, model.predict(real)


def _real(folder: Path) -> Iterator[tuple[str, str, str, Any]]:
    """Fit on one half of a real clip, and predict its other half and the other clips."""
    clips = []
    for video in _real_walks():
        info = sk.probe_video(video)
        if info.duration >= 2 * _SHORTEST_HALF:
            frames = sk.read_frames(video, max_side=160)[0]
            clips.append([sk.Video(half, fps=info.fps) for half in np.array_split(frames, 2)])
    for halves, (name, model), side in product(clips, _models(folder).items(), (0, 1)):
        model.fit([halves[side]], [150])
        alike = [c[side] for c in clips if orientation(c[0]) == orientation(halves[0])]
        yield "half a real clip", "same place", name, model.predict([halves[1 - side]])
        others = [half for half in alike if half is not halves[side]]
        yield "half a real clip", "real clips", name, model.predict(others)


def _errors(folder: Path) -> Iterator[dict[str, Any]]:
    """Fit on five people, and score three others with the check off."""
    for seed in _HALLWAYS:
        own = _walks(folder, seed, n_people=8)
        tests = {"same place and lens": own, "other hallways": _other_hallways(folder, seed)}
        for fov, distortion in _LENSES.items():
            lens = {"fov": fov, "distortion": distortion, "backgrounds": ["static"]}
            tests[f"{fov} degrees"] = _walks(folder, seed, f"_{fov}", n_people=3, **lens)
        options = {"check_scene": False, "random_state": 0, "memory": folder}
        models = {name: sk.make_height_pipeline(name, **options) for name in ("hog", "two-stream")}
        for model in (models := models | {"mean": DummyRegressor()}).values():
            model.fit(own.videos[18:], own.heights[18:])
        unstated = [replace(video, fov=None) for video in own.videos[18:]]
        checked = sk.make_height_pipeline("hog", memory=folder).fit(unstated, own.heights[18:])
        for kind, data in tests.items():
            rows = np.flatnonzero(data.backgrounds == "static")[:9]
            videos = [replace(video, fov=None) for video in data.videos[rows]]
            row = {"footage": kind}
            for name, model in models.items():
                row[f"{name}, MAE"] = np.abs(model.predict(videos) - data.heights[rows]).mean()
            table = sk.predict_heights(videos, checked)
            yield row | {"predict_heights refuses": table.height_cm.isna().mean()}


def main(folder: Path) -> None:
    rows = pd.concat(
        pd.DataFrame({"training": size, "footage": kind, "model": name, "error": np.abs(found)})
        for size, kind, name, found in [*_simulated(folder), *_real(folder)]
    )
    rows["refused"] = rows.error.isna()
    counts = rows.groupby(["training", "footage", "model"], sort=False).refused
    print(counts.agg(refused="sum", trials="size").unstack().to_string(), flush=True)
    hog = rows.query("model == 'hog' and training == '3 or 5 people' and footage != 'real clips'")
    print("MAE of what hog answers", hog.groupby("footage").error.mean().round(1), flush=True)
    print(pd.DataFrame(_errors(folder)).groupby("footage", sort=False).mean().round(2).to_string())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
