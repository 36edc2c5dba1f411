"""Which frames train and which test. Neighbouring frames are near copies, so never at random."""

import numpy as np
from sklearn.utils import Bunch

from sk_egoheight.evaluation._folds import Fold, leave_one_out

BY_RECORDING = "whole recordings left out"
_MAX_FOLDS = 5
# The gap between tested and training frames: seconds, but at most this share of a short recording.
_GUARD_SECONDS, _GUARD_SHARE = 0.25, 0.05
_PER_ROW = ("frames", "poses", "groups", "sequences", "takes", "actions", "times", "roots")


def take_rows(data: Bunch, rows: np.ndarray) -> Bunch:
    """Return the data set with only these frames."""
    return Bunch(**{key: value[rows] if key in _PER_ROW else value for key, value in data.items()})


def join_sets(train: Bunch, test: Bunch) -> tuple[Bunch, Fold]:
    """Return one data set, and the fold that divides it again."""
    if (list(train.target_names), train.unit) != (list(test.target_names), test.unit):
        raise ValueError("the training and test sets have different targets")
    rows = {key: np.concatenate([train[key], test[key]]) for key in _PER_ROW}
    numbers = np.arange(len(rows["poses"]))
    return Bunch(**test | rows), (numbers[: len(train.poses)], numbers[len(train.poses) :])


def pose_folds(data: Bunch, split: str) -> tuple[list[Fold], str]:
    """Return the folds, and the split in words."""
    n_people, n_takes = len(set(data.groups)), len(set(data.takes))
    if split == "auto":
        split = "person" if n_people > 1 else "sequence" if n_takes > 1 else "stretch"
    if split == "stretch":
        return _stretches(data), "a stretch of each recording left out"
    if split not in ("person", "sequence"):
        raise ValueError(f"split must be 'auto', 'person', 'sequence' or 'stretch', not {split!r}")
    if (n_people if split == "person" else n_takes) < 2:
        raise ValueError(f"leaving a {split} out needs at least two; split by stretch instead")
    if split == "person":
        return leave_one_out(data.groups), "one person left out"
    return leave_one_out(_fold_of_takes(data)), BY_RECORDING


def _fold_of_takes(data: Bunch) -> np.ndarray:
    """Assign takes to folds in rotation, so that repeats of an action go to different folds."""
    _, first, inverse = np.unique(data.takes, return_index=True, return_inverse=True)
    order = np.lexsort((first, data.actions[first], data.groups[first]))
    return np.argsort(order)[inverse] % _MAX_FOLDS


def _stretches(data: Bunch) -> list[Fold]:
    """Test each fifth of every take in turn, keeping the frames just beside it out of training."""
    position, guard = np.empty((2, len(data.poses)))
    for sequence in np.unique(data.sequences):
        rows = np.flatnonzero(data.sequences == sequence)
        seconds = np.ptp(data.times[rows])
        position[rows] = (np.arange(len(rows)) + 0.5) / len(rows)
        guard[rows] = min(_GUARD_SHARE, _GUARD_SECONDS / seconds) if seconds > 0 else _GUARD_SHARE
    folds = []
    for number in range(_MAX_FOLDS):
        beyond = np.abs(position - (number + 0.5) / _MAX_FOLDS) - 0.5 / _MAX_FOLDS
        tested = (position * _MAX_FOLDS).astype(int) == number
        folds.append((np.flatnonzero(beyond > guard), np.flatnonzero(tested)))
    if min(len(part) for fold in folds for part in fold) < 2:
        raise ValueError(f"{len(position)} frames are too few to leave out stretches")
    return folds
