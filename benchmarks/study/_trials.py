"""Which videos train and which test, and the rows in which predictions are kept."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Bunch

from sk_egoheight import bin_heights
from sk_egoheight.evaluation._heights.splits import height_folds

BACKGROUNDS = ("static", "dynamic")
HEIGHT = 0
"""In the column `classes`, marks a prediction in cm."""


def backgrounds_of(data: Bunch) -> tuple[str, ...]:
    """The paper's two backgrounds, if at least two people walked in each."""
    people = (set(data.groups[data.backgrounds == name]) for name in BACKGROUNDS)
    return BACKGROUNDS if data.backgrounds is not None and min(map(len, people)) > 1 else ()


def class_labels(data: Bunch) -> dict[int, np.ndarray]:
    """Each video's class among 3 (its mount, where every video has one), 5 and 11."""
    labels = {count: bin_heights(data.heights, count) for count in (5, 11)}
    if data.mounts is None or "" in data.mounts or len(set(data.mounts)) != 3:
        return labels
    return {3: pd.factorize(data.mounts)[0], **labels}


@dataclass(frozen=True)
class Trial:
    """One training set, and every video that may test it, of either background."""

    data: Bunch
    trained_on: str
    same_people: bool
    train: np.ndarray
    test: np.ndarray

    def within_background(self) -> "Trial":
        """The same trial, tested only on the background that it trains on."""
        if self.trained_on == "all":
            return self
        return replace(self, test=self.test[self.data.backgrounds[self.test] == self.trained_on])

    def rows(self, method: str, classes: int, predicted: Any, **columns: Any) -> pd.DataFrame:
        """One row per tested video. A refused video's prediction is NaN."""
        truth = self.data.heights if classes == HEIGHT else class_labels(self.data)[classes]
        return pd.DataFrame(
            {
                "method": method,
                "kernel": "none",
                "training_frames": 0,
                "classes": classes,
                "trained_on": self.trained_on,
                "same_people": self.same_people,
                "video": self.test,
                "truth": truth[self.test],
                "predicted": predicted,
                "frames": np.nan,
                "frames_right": np.nan,
            }
            | columns
        )

    def class_rows(
        self, method: str, classes: int, predicted: Any, per_frame: Any, **columns: Any
    ) -> pd.DataFrame:
        """Rows that also count how many of each video's frames or clips are right."""
        truth = class_labels(self.data)[classes][self.test]
        right = [np.sum(found == label) for found, label in zip(per_frame, truth, strict=True)]
        frames = list(map(len, per_frame))
        return self.rows(method, classes, predicted, frames=frames, frames_right=right, **columns)

    def height_rows(
        self, method: str, heights: Any, per_frame: Any = None
    ) -> Iterator[pd.DataFrame]:
        """A regressor's heights, and the classes in which they fall."""
        heights = np.asarray(heights, float)
        yield self.rows(method, HEIGHT, heights)
        for classes in class_labels(self.data):
            binned = self._bin(heights, classes)
            if per_frame is None:
                yield self.rows(f"{method}, binned", classes, binned)
            else:
                frames = [self._bin(values, classes) for values in per_frame]
                yield self.class_rows(f"{method}, binned", classes, binned, frames)

    def _bin(self, heights: np.ndarray, classes: int) -> np.ndarray:
        answered = np.nan_to_num(heights).clip(min=1)
        if classes == 3:
            # The thresholds lie midway, by ratio, between the training people's mounts.
            known = pd.Series(np.log(self.data.heights[self.train]))
            centres = known.groupby(class_labels(self.data)[3][self.train]).mean()
            gaps = np.abs(np.log(answered[:, None]) - centres.to_numpy())
            binned = centres.index.to_numpy()[gaps.argmin(axis=1)]
        else:
            binned = bin_heights(answered, classes)
        return np.where(np.isnan(heights), np.nan, binned)


def make_trials(data: Bunch, trained_on: str, n_folds: int | None) -> list[Trial]:
    """Hold out each person in turn, or each of `n_folds` sets of people.

    One background also trains on everyone, for the other to test, as the paper has it.
    """
    people = pd.factorize(data.groups)[0]
    folds = height_folds(Bunch(groups=people % n_folds if n_folds else people), "person", False)
    if trained_on == "all":
        return [Trial(data, trained_on, False, train, test) for train, test in folds]
    (other,) = set(BACKGROUNDS) - {trained_on}
    (everyone,) = height_folds(data, f"{trained_on}-to-{other}", same_people=True)
    return [
        *(
            Trial(data, trained_on, False, np.intersect1d(train, everyone[0]), test)
            for train, test in folds
        ),
        Trial(data, trained_on, True, *everyone),
    ]
