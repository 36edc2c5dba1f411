"""Running the parts trial by trial, so that a second run takes up where the first stopped."""

import shutil
from pathlib import Path

import pandas as pd
from sklearn.utils import Bunch

from benchmarks.study._parts import PARTS, Settings
from benchmarks.study._trials import backgrounds_of, make_trials
from sk_egoheight._core.fingerprint import fingerprint
from sk_egoheight._utils.atomic import atomic_path
from sk_egoheight._utils.progress import track
from sk_egoheight.io._tables.write import write_table
from sk_egoheight.io._video.source import as_video

_TRIALS, _RESULT = "trials", "predictions.csv"


def claim(folder: Path, data: Bunch) -> None:
    """Make sure that the folder holds no results for other videos or labels."""
    videos = list(map(as_video, data.videos))
    digest = fingerprint([videos, data.heights, data.groups, data.mounts, data.backgrounds])
    record = folder / "data.digest"
    if not record.exists():
        if folder.is_dir() and any(folder.iterdir()):
            raise ValueError(f"{folder}: it holds other files. Choose an empty or new --output")
        folder.mkdir(parents=True, exist_ok=True)
        with atomic_path(record) as scratch:
            scratch.write_text(digest)
    if record.read_text() != digest:
        raise ValueError(
            f"{folder}: its results are for other videos or labels. Choose another --output"
        )


def run_part(name: str, data: Bunch, settings: Settings, folder: Path, redo: bool = False) -> None:
    """Run the trials of one part that are not on disk, and join them in its table."""
    part, kept = PARTS[name], folder / name / _TRIALS
    if redo and kept.exists():
        shutil.rmtree(kept)
    kept.mkdir(parents=True, exist_ok=True)
    choices = [getattr(settings, key) for key in part.depends_on]
    trials = [
        trial
        for source in ("all", *backgrounds_of(data))
        for trial in make_trials(
            data, source, settings.network_folds if source in part.costly_on else None
        )
    ]
    tables = []
    for trial in track(trials, name):
        path = kept / f"{fingerprint([trial.trained_on, trial.train, trial.test, choices])}.csv"
        if not path.exists():
            write_table(pd.concat(part.run(trial, settings)), path)
        tables.append(pd.read_csv(path))
    write_table(pd.concat(tables), folder / name / _RESULT)


def load_predictions(folder: Path, data: Bunch) -> pd.DataFrame:
    """Every finished part's rows, with each video's `person` and `mount`, and the `split`."""
    paths = [folder / name / _RESULT for name in PARTS]
    rows = pd.concat([pd.read_csv(path) for path in paths if path.exists()], ignore_index=True)
    rows["person"] = data.groups[rows.video]
    rows["mount"] = None if data.mounts is None else data.mounts[rows.video]
    tested_on = data.backgrounds[rows.video] if backgrounds_of(data) else "all"
    crosses = (rows.trained_on != "all") & (rows.trained_on != tested_on)
    rows["split"] = rows.trained_on.mask(crosses, rows.trained_on + " to " + tested_on)
    rows.loc[rows.same_people, "split"] += ", same people"
    return rows
