"""Asking a fitted model for one video's height, under the check of the footage."""

import math
import os
from collections.abc import Callable
from contextlib import nullcontext
from copy import copy
from dataclasses import replace
from functools import partial
from threading import Lock
from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.utils.validation import check_is_fitted

from sk_egoheight._core.base import RowTransformer
from sk_egoheight._core.models import predict_with, steps_of
from sk_egoheight._core.refusals import refusals_of
from sk_egoheight._core.rows import list_rows
from sk_egoheight.geometry import HeightEstimate, WalkMeasurement
from sk_egoheight.inference._heights.answer import Answer
from sk_egoheight.inference._heights.camera import camera_refusal
from sk_egoheight.inference._heights.footage import check_footage, excerpt
from sk_egoheight.inference._heights.request import Request
from sk_egoheight.inference._model_files import check_regressor, open_model
from sk_egoheight.inference._outcome import INPUT_FAULTS
from sk_egoheight.io._video.probe import check_video
from sk_egoheight.pipelines._lens import measured_lens
from sk_egoheight.preprocessing._familiarity.base import PlaceAwareTransformer

# Videos are read side by side. Other steps take turns, since they may not be safe in threads.
_turns = Lock()


def ask_model(model: Any, video: Any) -> Answer:
    """Predict with a fitted height model."""
    *transformers, last = steps_of(model)
    features, reasons = [video], []
    try:
        check_video(video)
        for step in transformers:
            with nullcontext() if isinstance(step, RowTransformer) else _turns:
                features = step.transform(features)
            if isinstance(step, PlaceAwareTransformer):
                [row] = list_rows(features)
                reasons += [step._refusal(row), *refusals_of(features)]
        with _turns:
            reasons.extend(last.refusals(features) if hasattr(last, "refusals") else ())
            heights, intervals = predict_with(last, features, "return_interval")
    except INPUT_FAULTS as fault:
        return Answer.failed(fault)
    [found] = np.column_stack([heights] if intervals is None else [heights, intervals])
    if any(reasons) or not math.isfinite(found[0]):
        return Answer(refused=next(filter(None, reasons), "the model gives no height"))
    return Answer(*found.astype(float).tolist())


def checked_model(model: Any, insist: bool, memory: Any) -> Callable[[Request], Answer]:
    """Return the function that answers a request with a fitted model, or with its file."""
    if isinstance(model, str | os.PathLike):
        model, _ = open_model(os.fspath(model), "height", memory=memory)
    check_regressor(model, "model")
    check_is_fitted(model)
    given = {"insist": insist or None, "n_jobs": 1, "memory": memory}
    steps = [_with_settings(step, given) for step in steps_of(model)]
    # Measuring as the model's own steps do lets them find the result in the cache.
    settings = {
        name: next(filter(None, (getattr(step, name, None) for step in steps)), default)
        for name, default in {
            "fov": None,
            "priors": None,
            "insist": insist,
            "memory": memory,
        }.items()
    }
    return partial(_answer, make_pipeline(*steps), **settings)


def _with_settings(step: Any, settings: dict[str, Any]) -> Any:
    """Return a copy with these parameters and its lens, so that the caller's stays as it is."""
    own = {k: value for k, value in settings.items() if value is not None and k in vars(step)}
    if not (changes := own | measured_lens(step)):
        return step
    step = copy(step)
    vars(step).update(changes)
    return step


def _answer(model: Any, request: Request, fov: float | None, **settings: Any) -> Answer:
    """Return the model's height, with geometry's findings beside it."""
    request = replace(request, video=replace(request.video, fov=request.video.fov or fov))
    if not (checked := check_footage(request, **settings)).answered:
        return checked
    try:
        found = ask_model(model, excerpt(request))
    except INPUT_FAULTS as fault:
        return Answer.failed(fault)
    walk = checked.walk or WalkMeasurement()
    if found.height_cm is None:
        return replace(found, walk=walk)
    if reason := camera_refusal(model[0], request.video, walk):
        return Answer(refused=reason, walk=walk)
    low, high = found.low_cm or math.nan, found.high_cm or math.nan
    cues = checked.estimate.cues if checked.estimate else ()
    estimate = HeightEstimate(found.height_cm, low, high, cues=cues, walk=walk)
    return replace(found, estimate=estimate, walk=walk, by_model=True)
