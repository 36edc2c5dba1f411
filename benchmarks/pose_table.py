"""The paper's Table 1 on renders of CMU motion capture: python -m benchmarks.pose_table."""

from collections.abc import Iterator

import click
import numpy as np
import pandas as pd
from sklearn.utils import Bunch

from benchmarks._data import REAL_DATA
from benchmarks._pose_methods import pose_methods
from sk_egoheight import evaluate_poses, make_poses
from sk_egoheight.evaluation._poses.splits import take_rows

ACTIONS = ("walk", "jog", "box")
_MOST_TRAINING_ROWS = 1500
_GUARD_SECONDS = 0.25
Masks = Iterator[tuple[np.ndarray, np.ndarray]]


def other_trials(data: Bunch, swap: bool) -> Masks:
    """Alternate each subject's trials between the sides. A lone trial is cut in two."""
    sides = np.full(len(data.poses), -1)
    for person in np.unique(data.groups):
        trials = np.unique(data.sequences[data.groups == person])
        for number, trial in enumerate(trials):
            rows = data.sequences == trial
            past_middle = data.times[rows] - data.times[rows].max() / 2
            halves = np.where(np.abs(past_middle) > _GUARD_SECONDS, past_middle > 0, -1)
            sides[rows] = number % 2 if len(trials) > 1 else halves
    yield sides == int(swap), sides == int(not swap)


def other_subjects(data: Bunch) -> Masks:
    """Leave each subject out."""
    for person in np.unique(data.groups):
        yield data.groups != person, data.groups == person


def score(data: Bunch, folds: Masks) -> pd.DataFrame:
    """Return each method's error and coverage, pooled over the frames of all folds."""
    tables, counts = [], []
    for train, test in folds:
        rows = np.flatnonzero(train)
        thinned = take_rows(data, rows[:: -(-len(rows) // _MOST_TRAINING_ROWS)])
        summary = evaluate_poses(thinned, pose_methods(True), test=take_rows(data, test)).summary()
        table = pd.DataFrame(summary["methods"] | summary["baselines"]).T
        tables.append(table[["error", "joint_error_cm", "coverage"]].astype(float))
        counts.append(test.sum())
    return sum(table * count for table, count in zip(tables, counts, strict=True)) / sum(counts)


@click.command(help=__doc__)
@click.option("--seed", default=1, help="Picks the room and the clothes. 0 was used for tuning.")
@click.option("--invented", is_flag=True, help="Use make_poses' own motions instead.")
def main(seed: int, invented: bool) -> None:
    if invented:
        data = make_poses(random_state=seed)
    else:
        index = pd.read_csv(REAL_DATA / "mocap" / "index.csv", dtype=str)
        motions = [REAL_DATA / "mocap" / name for name in index.file]
        data = make_poses(motions=motions, actions=index.action, random_state=seed)
    splits = {
        "Other trials": lambda part: other_trials(part, swap=seed % 2 == 1),
        "One subject left out": other_subjects,
    }
    parts = {action: take_rows(data, data.actions == action) for action in ACTIONS}
    for title, split in splits.items():
        scores = {action: score(part, split(part)) for action, part in parts.items()}
        table = pd.DataFrame({action: scores[action].error for action in ACTIONS})
        table = table.join(sum(scores.values()) / len(ACTIONS))
        table["of bow"] = table.error / table.error["bow"]
        coverage = {action: f"{scores[action].coverage['auto']:.1%}" for action in ACTIONS}
        print(f"{title}\n{table.round(3).to_string()}\nauto's coverage: {coverage}\n", flush=True)


if __name__ == "__main__":
    main()
