"""Which videos train and which test."""

from typing import Any

import numpy as np

from sk_egoheight.evaluation._folds import Fold, leave_one_out


def height_folds(data: Any, split: str, same_people: bool) -> list[Fold]:
    """Leave one person out, within "person" or across backgrounds as in "static-to-dynamic"."""
    groups = np.asarray(data.groups)
    may_train = may_test = np.ones(len(groups), bool)
    if split != "person":
        source, separator, target = split.lower().partition("-to-")
        if not separator or source == target:
            raise ValueError(f"split must be 'person' or like 'static-to-dynamic', not {split!r}")
        backgrounds = np.asarray(data.get("backgrounds"), object)
        for name in (source, target):
            if name not in backgrounds:
                raise ValueError(f"the split {split} needs videos whose background is {name}")
        may_train, may_test = backgrounds == source, backgrounds == target
    if same_people:
        if split == "person":
            raise ValueError("the same people can be on both sides only across backgrounds")
        return [(np.flatnonzero(may_train), np.flatnonzero(may_test))]
    folds = [
        (train[may_train[train]], test[may_test[test]])
        for train, test in (leave_one_out(groups) if len(set(groups)) > 1 else ())
        if may_test[test].any()
    ]
    if not folds or any(len(train) == 0 for train, _ in folds):
        raise ValueError("leaving one person out needs videos of at least two people")
    return folds
