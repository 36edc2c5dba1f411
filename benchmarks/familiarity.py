"""How often a model fitted in one hallway refuses that hallway, other places and other lenses.

python -m benchmarks.familiarity FOLDER, in which the simulated walks are kept. No threshold was
chosen on these seeds.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.dummy import DummyRegressor
from sklearn.pipeline import make_pipeline

import sk_egoheight as sk
from benchmarks._data import REAL_DATA
from sk_egoheight._core.base import orientation
from sk_egoheight.inference._heights.model import ask_model

_HALLWAYS = {301: (180, 320), 302: (320, 180), 303: (180, 320), 304: (320, 180)}
_TRAINING_PEOPLE = (slice(0, 3), slice(3, 8))


def _real_walks() -> list[sk.Video]:
    files = [*REAL_DATA.glob("walks/*.mp4"), *REAL_DATA.glob("handheld/*.mp4")]
    files += REAL_DATA.glob("handheld/no-truth/*")
    return [*map(sk.Video, sorted(files)), sk.Video(REAL_DATA / "office", fps=10)]


def _trials(folder: Path, seed: int) -> Iterator[tuple[str, str, Any, Any]]:
    """Yield the model, the kind of footage, each video's estimate and its true height."""

    def walks(name: str, random_state: int = seed, **options: Any) -> Any:
        design = {"duration": 8, "size": _HALLWAYS[seed], "random_state": random_state}
        return sk.make_egoheights(folder / name, **design, **options)

    own, other_seed = walks(f"h{seed}", n_people=8), 305 + seed % 2
    others = walks(f"v{other_seed}", other_seed, n_people=5, place="varied")
    real = [v for v in _real_walks() if orientation(v) == orientation(own.videos[0])]
    for people in _TRAINING_PEOPLE:
        train = np.isin(own.groups, np.unique(own.groups)[people])
        # The refusals of the networks are those of their first step.
        models = {"networks": make_pipeline(sk.OpticalFlowStacker(), DummyRegressor())}
        models["hog"] = sk.make_height_pipeline("hog")
        for name, model in models.items():
            model.fit(own.videos[train], own.heights[train])
            for kind, videos, heights in [
                ("same hallway", own.videos[~train], own.heights[~train]),
                ("other hallways", others.videos, others.heights),
                ("real", real, np.nan),
            ]:
                answers = [ask_model(model, video, familiar_only=True) for video in videos]
                yield name, kind, [answer.height_cm for answer in answers], heights
    for kind, data in [
        ("same lens", own),
        ("90 degrees", walks(f"h{seed}_90", n_people=1, fov=90)),
        ("118 degrees", walks(f"h{seed}_118", n_people=1, fov=118, distortion=0.6)),
    ]:
        unstated = [replace(video, fov=None) for video in data.videos[:6]]
        yield (
            "hog",
            f"{kind}, unstated",
            sk.predict_heights(unstated, model).height_cm,
            data.heights[:6],
        )


def main(folder: Path) -> None:
    rows = pd.concat(
        pd.DataFrame(
            {"model": name, "footage": kind, "found": np.array(found, float), "true": true}
        )
        for seed in _HALLWAYS
        for name, kind, found, true in _trials(folder, seed)
    )
    rows = rows.assign(refused=rows.found.isna(), error=(rows.found - rows.true).abs())
    table = rows.groupby(["model", "footage"], sort=False).agg(
        trials=("refused", "size"), refused=("refused", "sum"), mae_cm=("error", "mean")
    )
    table.loc["networks", "mae_cm"] = np.nan
    print(table.round(1))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
