"""Evaluating height methods on people that they have not seen."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain, takewhile
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from sk_egoheight._core.base import RowTransformer
from sk_egoheight._core.metadata import fit_by_group
from sk_egoheight._core.models import steps_of
from sk_egoheight._core.parallel import parallel_map
from sk_egoheight._core.rows import list_rows, ragged
from sk_egoheight._utils.faults import raise_together
from sk_egoheight.evaluation._folds import Fold, Methods, resolve_methods, run_folds
from sk_egoheight.evaluation._heights.scores import absolute_errors, score_method
from sk_egoheight.evaluation._heights.splits import height_folds
from sk_egoheight.evaluation._intervals import differences
from sk_egoheight.inference._heights import footage
from sk_egoheight.inference._heights.answer import Answer
from sk_egoheight.inference._heights.model import ask_model
from sk_egoheight.inference._heights.request import Request
from sk_egoheight.io._video.errors import VideoError
from sk_egoheight.io._video.source import as_video
from sk_egoheight.pipelines._height import make_height_pipeline

BASELINES = ("mean", "mean of the mount")


@dataclass(frozen=True)
class HeightEvaluation:
    """The result of :func:`evaluate_heights`.

    Attributes
    ----------
    predictions : DataFrame
        One row for each method or baseline and each tested video: ``method``, ``video``,
        ``person``, ``mount`` (if known), the true ``height_cm``, ``predicted_cm``, ``low_cm``,
        ``high_cm``, and why it was ``refused``, if it was.
    split : str
        How the videos were divided, in description.

    Examples
    --------
    >>> import pandas as pd
    >>> from sk_egoheight import HeightEvaluation
    >>> rows = {"method": "mine", "person": ["a", "b"], "height_cm": [100, 170]}
    >>> rows |= {"predicted_cm": [104, 168], "low_cm": None, "high_cm": None}
    >>> HeightEvaluation(pd.DataFrame(rows), "by person").summary()["mae_cm"]
    3.0
    """

    predictions: pd.DataFrame
    split: str

    def summary(self) -> dict[str, Any]:
        """Pooled scores, as ``egoheight evaluate --json`` prints them.

        The first method's scores stand at the top level, beside ``methods``, ``baselines`` and
        the ``differences`` in MAE between methods. Intervals of an MAE are 95 %
        intervals over people.
        """
        rows = dict(iter(self.predictions.groupby("method", sort=False)))
        scores = {name: score_method(part) for name, part in rows.items()}
        methods = [name for name in rows if name not in BASELINES]
        errors = {name: absolute_errors(rows[name]).to_numpy(float) for name in methods}
        return {
            "method": methods[0],
            "split": self.split,
            "people": int(self.predictions.person.nunique()),
            **scores[methods[0]],
            "methods": {name: scores[name] for name in methods},
            "baselines": {name: scores[name] for name in BASELINES if name in scores},
            "differences": differences(errors, rows[methods[0]].person, "_cm"),
        }


def evaluate_heights(
    data: Any,
    methods: Methods = "auto",
    *,
    split: str = "person",
    same_people: bool = False,
    check_footage: bool | None = None,
    **options: Any,
) -> HeightEvaluation:
    """Predict each video with models that never saw its person, beside two baselines.

    The baselines predict the mean of the training heights, and their mean for the same mount.
    Each estimator is given the training people as `groups`.

    Parameters
    ----------
    data : Bunch
        As :func:`load_egoheights` returns it.
    methods : str, sequence of str, or dict, default="auto"
        Methods of :func:`make_height_pipeline`, or your own estimators by name.
    split : str, default="person"
        "person" leaves one person out. "static-to-dynamic" and "dynamic-to-static" also train
        on one background and test on the other.
    same_people : bool, default=False
        Across backgrounds, train on everyone, as the paper does.
    check_footage : bool, optional
        Refuse the videos that show no single walk, as :func:`predict_heights` does. By default
        this is done for methods given by name, and not for your own estimators.
    **options
        `random_state`, `n_jobs`, `memory` and `device` for :func:`make_height_pipeline`. Your
        own estimators take none; with `check_footage`, the check takes `n_jobs` and `memory`.

    Returns
    -------
    HeightEvaluation
        The held-out predictions and their scores.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.dummy import DummyRegressor
    >>> from sklearn.utils import Bunch
    >>> from sk_egoheight import evaluate_heights
    >>> data = Bunch(videos=np.zeros((3, 1, 8, 8)), heights=[100, 130, 160], groups=["a", "b", "c"])
    >>> evaluate_heights(data, {"median": DummyRegressor(strategy="median")}).summary()["mae_cm"]
    30.0
    """
    if check_footage is None:
        check_footage = not isinstance(methods, Mapping)
    work = {name: options.get(name) for name in ("n_jobs", "memory")}
    if check_footage and isinstance(methods, Mapping):
        options = {name: value for name, value in options.items() if name not in work}
    methods = resolve_methods(methods, make_height_pipeline, options, BASELINES)
    folds = height_folds(data, split, same_people)
    videos = ragged(list_rows(data.videos))
    labels = pd.DataFrame({"video": [as_video(v).name for v in videos], "person": data.groups})
    if data.get("mounts") is not None:
        labels["mount"] = data.mounts
    labels["height_cm"] = np.asarray(data.heights, float)

    for model in methods.values():
        _warm_cache(model, videos[np.unique(np.concatenate([part for f in folds for part in f]))])
    tested = np.concatenate([test for _, test in folds])
    checks = _checked(videos[tested], **work) if check_footage else [Answer()] * len(tested)
    answers = {
        name: [c if c.refused else own for c, own in zip(checks, chain(*parts), strict=True)]
        for name, parts in run_folds(partial(_fit_predict, videos, labels), methods, folds).items()
    }
    for train, test in folds:
        known = labels.iloc[train]
        mean = known.height_cm.mean()
        answers.setdefault("mean", []).extend([Answer(mean)] * len(test))
        if "mount" in labels:
            means = known.groupby("mount").height_cm.mean()
            by_mount = [Answer(means.get(mount, mean)) for mount in labels.mount.iloc[test]]
            answers.setdefault("mean of the mount", []).extend(by_mount)
    tables = [_as_rows(name, labels.iloc[tested], found) for name, found in answers.items()]
    people = "the same people on both sides" if same_people else "one person left out"
    description = people if split == "person" else f"{split.replace('-to-', ' to ')}, {people}"
    return HeightEvaluation(pd.concat(tables, ignore_index=True), description)


def _warm_cache(model: Any, videos: np.ndarray) -> None:
    """Fill the cache for all videos at once, so that a bad one stops the run before training."""
    for step in takewhile(lambda step: isinstance(step, RowTransformer), steps_of(model)):
        videos = clone(step).fit_transform(videos)


def _checked(videos: np.ndarray, n_jobs: int | None, memory: Any) -> list[Answer]:
    """Check the footage once for all methods. Only its refusals count."""
    requests = [Request.of(video, {}) for video in videos]
    check = partial(footage.check_footage, memory=memory)
    checked = parallel_map(check, requests, n_jobs=n_jobs, label="Checking the footage")
    return [Answer(refused=answer.refused) for answer in _without_errors(checked)]


def _without_errors(answers: list[Answer]) -> list[Answer]:
    raise_together([VideoError(answer.error) for answer in answers if answer.error])
    return answers


def _fit_predict(videos: np.ndarray, labels: Any, name: str, model: Any, fold: Fold) -> Any:
    train, test = fold
    known = labels.iloc[train]
    fit_by_group(model, videos[train], known.height_cm.to_numpy(), known.person.to_numpy())
    return _without_errors([ask_model(model, video) for video in videos[test]])


def _as_rows(method: str, tested: pd.DataFrame, answers: list[Answer]) -> pd.DataFrame:
    heights = np.array([(a.height_cm, a.low_cm, a.high_cm) for a in answers], float)
    rows = tested.assign(predicted_cm=heights[:, 0], low_cm=heights[:, 1], high_cm=heights[:, 2])
    rows.insert(0, "method", method)
    return rows.assign(refused=[answer.refused or "" for answer in answers]).sort_index()
