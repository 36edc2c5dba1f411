"""A fitted height model under the check of the footage, with geometry's findings beside it."""

import math
import os
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from joblib import effective_n_jobs
from sklearn.pipeline import make_pipeline
from sklearn.utils.validation import check_is_fitted

from sk_egoheight._core.models import steps_of
from sk_egoheight._core.parallel import parallel_imap
from sk_egoheight.geometry._height import HeightEstimate
from sk_egoheight.geometry._measurement import WalkMeasurement
from sk_egoheight.inference._answer import INPUT_FAULTS, Answer
from sk_egoheight.inference._camera import camera_refusal
from sk_egoheight.inference._footage import check_footage, excerpt
from sk_egoheight.inference._height_models import answer_with_model
from sk_egoheight.inference._model_files import check_regressor, open_model
from sk_egoheight.inference._request import Request


def answer_checked(
    model: Any, requests: Sequence[Request], *, insist: bool, n_jobs: int | None, memory: Any
) -> Iterator[Answer]:
    """Yield the answers in order. The model takes as many videos at once as there are workers."""
    if isinstance(model, str | os.PathLike):
        model, _ = open_model(os.fspath(model), "height", n_jobs=n_jobs, memory=memory)
    check_regressor(model, "model")
    check_is_fitted(model)
    given = {"insist": insist or None, "n_jobs": n_jobs, "memory": memory}
    steps = [_with_settings(step, given) for step in steps_of(model)]
    # Measuring as the model's own steps do lets them find the result in the cache.
    settings = {name: _setting(steps, name, given.get(name)) for name in ("priors", "memory")}
    check = partial(check_footage, insist=_setting(steps, "insist", insist), **settings)
    if fov := _setting(steps, "fov", None):
        requests = [replace(r, video=replace(r.video, fov=r.video.fov or fov)) for r in requests]
    checks = zip(
        requests, parallel_imap(check, requests, n_jobs=n_jobs, label="Walks"), strict=True
    )
    pipeline = make_pipeline(*steps)
    while batch := list(islice(checks, effective_n_jobs(n_jobs))):
        yield from _answer_batch(pipeline, batch)


def _with_settings(step: Any, settings: dict[str, Any]) -> Any:
    """Return a copy with these parameters, so that the caller's model stays as it is."""
    own = {k: value for k, value in settings.items() if value is not None and k in vars(step)}
    return copy(step).set_params(**own) if own else step


def _setting(steps: list[Any], name: str, default: Any) -> Any:
    return next(filter(None, (getattr(step, name, None) for step in steps)), default)


def _answer_batch(model: Any, batch: list[tuple[Request, Answer]]) -> list[Answer]:
    answers, videos = [checked for _, checked in batch], {}
    for position, (request, checked) in enumerate(batch):
        try:
            if checked.answered:
                videos[position] = excerpt(request)
        except INPUT_FAULTS as fault:
            answers[position] = Answer.failed(fault)
    predictions = answer_with_model(model, list(videos.values()), familiar_only=True)
    for position, predicted in zip(videos, predictions, strict=True):
        walk = answers[position].walk or WalkMeasurement()
        if predicted.answered and (reason := camera_refusal(model[0], videos[position], walk)):
            predicted = Answer(refused=reason)
        answers[position] = _beside_geometry(predicted, answers[position])
    return answers


def _beside_geometry(predicted: Answer, checked: Answer) -> Answer:
    if predicted.height_cm is None:
        return replace(predicted, walk=checked.walk)
    estimate = HeightEstimate(
        predicted.height_cm,
        predicted.low_cm or math.nan,
        predicted.high_cm or math.nan,
        cues=checked.estimate.cues if checked.estimate else (),
        walk=checked.walk or WalkMeasurement(),
    )
    return replace(predicted, estimate=estimate, walk=checked.walk, by_model=True)
