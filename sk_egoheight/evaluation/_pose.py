"""Evaluating pose methods on people, recordings or stretches that they have not seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import Bunch

from sk_egoheight._core.models import fit_by_group
from sk_egoheight._core.parallel import on_cluster, parallel_map
from sk_egoheight.evaluation._pose_scores import mean_pose, score_poses, varying_targets
from sk_egoheight.evaluation._pose_splits import join_sets, pose_folds, take_rows
from sk_egoheight.evaluation._splits import Fold
from sk_egoheight.inference._poses.estimates import PoseEstimates, cropper_of, estimate_poses
from sk_egoheight.inference._poses.videos import pose_table
from sk_egoheight.io._video.errors import UnsupportedFootageError
from sk_egoheight.pipelines._pose import make_pose_pipeline

BASELINE = "mean pose"
SMOOTHED = "{}, smoothed"


@dataclass(frozen=True)
class PoseEvaluation:
    """The result of :func:`evaluate_poses`.

    Attributes
    ----------
    data : Bunch
        The tested frames, with their true poses.
    predictions : dict of ndarray of shape (n, n_targets)
        For each method, its smoothed form and the baseline. NaN where no person was found.
    deviations : dict of ndarray of shape (n, n_targets)
        For each method. NaN if it gives none.
    boxes : ndarray of shape (n, 4)
        Where the first method found the person.
    split : str
        How the frames were divided, in words.
    refusals : list of str
        Why whole videos were left out, if any were.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> from tempfile import TemporaryDirectory
    >>> from sk_egoheight import evaluate_poses, make_poses
    >>> small = {"duration": 1, "fps": 5, "size": (60, 80)}
    >>> with TemporaryDirectory() as folder:
    ...     data = make_poses(folder, n_subjects=1, actions=["box"], **small)
    ...     evaluation = evaluate_poses(data, {"median": DummyRegressor(strategy="median")})
    >>> {name: poses.shape for name, poses in evaluation.predictions.items()}
    {'median': (10, 30), 'mean pose': (10, 30)}
    """

    data: Bunch
    predictions: dict[str, np.ndarray]
    deviations: dict[str, np.ndarray]
    boxes: np.ndarray
    split: str
    refusals: list[str]

    def summary(self) -> dict[str, Any]:
        """Pooled scores, as ``egoheight pose evaluate --json`` prints them.

        The first method's scores stand at the top level, beside ``methods`` and ``baselines``.
        ``error`` is the angular error, or for points the joint position error, in ``unit``.
        ``coverage`` is that of the 90 % bands, over the targets that vary.
        """
        scores = {
            name: score_poses(self.data, predicted, self.deviations.get(name))
            for name, predicted in self.predictions.items()
        }
        first, baseline = next(iter(scores)), scores.pop(BASELINE)
        return {
            "method": first,
            "split": self.split,
            "frames": len(self.data.poses),
            "sequences": len(set(self.data.sequences)),
            "people": len(set(self.data.groups)),
            "angular": bool(self.data.angular),
            "unit": self.data.unit,
            "targets": len(self.data.target_names),
            "constant_targets": int((~varying_targets(self.data)).sum()),
            **scores[first],
            "methods": scores,
            "baselines": {BASELINE: baseline},
            "refusals": self.refusals,
        }

    def to_frame(self) -> pd.DataFrame:
        """One row per frame for the truth, each method and the baseline."""
        data = self.data
        labels = {"video": data.sequences, "person": data.groups, "action": data.actions}
        labels |= {"frame": [frame.index for frame in data.frames], "time": data.times}
        tables = [
            pose_table(
                {"method": name, **labels}, data.target_names, poses, self.deviations.get(name)
            )
            for name, poses in ({"truth": data.poses} | self.predictions).items()
        ]
        return pd.concat(tables, ignore_index=True)


def evaluate_poses(
    data: Bunch,
    methods: str | Sequence[str] | Mapping[str, Any] = "auto",
    *,
    split: str = "auto",
    test: Bunch | None = None,
    smooth: bool = True,
    **options: Any,
) -> PoseEvaluation:
    """Predict each frame with models that never saw its neighbours, beside the mean pose.

    Frames in which no person is found, and videos that the cropper refuses, are counted and
    not scored. Each estimator is given the training people or recordings as `groups`.

    Parameters
    ----------
    data : Bunch
        As :func:`load_poses`, :func:`load_humaneva` or :func:`make_poses` returns it.
    methods : str, sequence of str, or dict, default="auto"
        Methods of :func:`make_pose_pipeline`, or your own estimators by name.
    split : {"auto", "person", "sequence", "stretch"}, default="auto"
        Leave out each person, whole recordings in up to five folds, or each fifth of every
        recording. Views of one take stay together. "auto" takes the first that the data allow.
    test : Bunch, optional
        Train once on all of `data` and score on this, instead of splitting.
    smooth : bool, default=True
        Also score each method after :func:`smooth_poses`, if it gives deviations.
    **options
        `crop`, `random_state`, `n_jobs` and `memory` for :func:`make_pose_pipeline`, if `methods`
        are names.

    Returns
    -------
    PoseEvaluation
        The held-out predictions and their scores.

    Examples
    --------
    >>> import numpy as np, pathlib, tempfile
    >>> from sklearn.dummy import DummyRegressor
    >>> from sk_egoheight import evaluate_poses, load_poses
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     table = pathlib.Path(folder, "poses.csv")
    ...     _ = table.write_text("frame,knee_deg\\n" + "".join(f"{i},{i}\\n" for i in range(20)))
    ...     data = load_poses(np.zeros((20, 8, 8)), table, fps=10)
    >>> zero = DummyRegressor(strategy="constant", constant=[0])
    >>> summary = evaluate_poses(data, {"zero": zero}).summary()
    >>> summary["split"], summary["error"]
    ('a stretch of each recording left out', 9.5)
    """
    if not isinstance(methods, Mapping):
        names = [methods] if isinstance(methods, str) else methods
        methods = {n: make_pose_pipeline(n, angular=data.angular, **options) for n in names}
    elif options:
        raise ValueError(f"{', '.join(options)} cannot be applied to your own estimators")
    if not methods or {BASELINE, "truth"} & set(methods):
        raise ValueError(f"methods must name at least one, and neither {BASELINE!r} nor 'truth'")
    if test is None:
        folds, words = pose_folds(data, split)
    else:
        data, fold = join_sets(data, test)
        folds, words = [fold], "a separate test set"
    if not np.isfinite(data.poses).all():
        raise ValueError("some frames have no true pose; load only those that do")
    usable, refusals = _screen(next(iter(methods.values())), data)

    run = partial(_run_fold, methods=methods, data=data, usable=usable)
    results = parallel_map(run, folds, n_jobs=-1 if on_cluster() else 1, label="Folds")
    tested = np.unique(np.concatenate([rows for _, rows in folds]))
    data = take_rows(data, tested)
    found = {name: PoseEstimates.empty(*data.poses.shape) for name in results[0]}
    # Smoothing stops at a fold's edge, since the next fold's model has trained on these frames.
    pieces = np.unique(data.sequences, return_inverse=True)[1] * len(folds)
    for number, (fold, result) in enumerate(zip(folds, results, strict=True)):
        rows = np.searchsorted(tested, fold[1])
        pieces[rows] += number
        for name, part in result.items():
            found[name].put(rows, part)

    predictions = {}
    for name, each in found.items():
        predictions[name] = each.mean
        smoothed = each.smoothed(data.times, pieces, data.angular) if smooth else None
        if smoothed is not None:
            predictions[SMOOTHED.format(name)] = smoothed
    deviations = {name: found[name].std for name in methods}
    boxes = next(iter(found.values())).boxes
    return PoseEvaluation(data, predictions, deviations, boxes, words, refusals)


def fit_poses(model: Any, data: Bunch, for_strangers: bool) -> Any:
    """Fit, calibrating the deviations on people left out, or else on recordings left out."""
    by_person = for_strangers and len(set(data.groups)) > 1
    return fit_by_group(model, data.frames, data.poses, data.groups if by_person else data.takes)


def _screen(model: Any, data: Bunch) -> tuple[np.ndarray, list[str]]:
    """Crop every video once, before any training. Return the usable rows, and the refusals."""
    usable = np.ones(len(data.poses), bool)
    refusals: list[str] = []
    if (cropper := cropper_of(model)) is None:
        return usable, refusals
    cropper = clone(cropper).fit(data.frames)
    try:
        cropper.locate(data.frames)
    except UnsupportedFootageError:
        for sequence in dict.fromkeys(data.sequences):
            try:
                cropper.locate(data.frames[data.sequences == sequence])
            except UnsupportedFootageError as error:
                usable &= data.sequences != sequence
                refusals.append(str(error))
        if not usable.any():
            raise
    return usable, refusals


def _run_fold(
    fold: Fold, methods: Mapping[str, Any], data: Bunch, usable: np.ndarray
) -> dict[str, PoseEstimates]:
    train, test = fold
    if not usable[train].any():
        raise UnsupportedFootageError("with the refused videos left out, a fold has no training")
    known, asked = take_rows(data, train[usable[train]]), usable[test]
    strangers = set(known.groups).isdisjoint(data.groups[test])
    found = {n: PoseEstimates.empty(len(test), known.poses.shape[1]) for n in (*methods, BASELINE)}
    if asked.any():
        for name, model in methods.items():
            fitted = fit_poses(clone(model), known, strangers)
            found[name].put(asked, estimate_poses(fitted, data.frames[test[asked]]))
        answered = next(iter(found.values())).answered
        found[BASELINE].mean[answered] = mean_pose(known.poses, data.angular)
    return found
