"""Predicting a batch with a fitted model, so that a bad video costs only its own row."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sk_egoheight._core.base import VideoTransformer
from sk_egoheight._core.models import predict_with, steps_of, transform_through
from sk_egoheight._core.rows import list_rows
from sk_egoheight.inference._answer import INPUT_FAULTS, Answer
from sk_egoheight.io._video.errors import Refusal
from sk_egoheight.io._video.probe import check_video
from sk_egoheight.preprocessing._place import PlaceAwareTransformer

_OTHER_PLACE = Refusal(
    "the footage does not look like the training videos, and this model holds only for their "
    "place and light. Leave out the model, or fit one on walks in this place",
    "Leave out --model, or fit a model on walks in this place. The method auto carries further.",
)


def answer_with_model(
    model: Any, videos: Sequence[Any], familiar_only: bool = False
) -> list[Answer]:
    """Predict with a fitted height model. An evaluation also wants its errors in other places."""
    answers = {}
    for position, video in enumerate(videos):
        try:
            check_video(video)
        except INPUT_FAULTS as error:
            answers[position] = Answer.failed(error)
    readable = [position for position in range(len(videos)) if position not in answers]
    if readable:
        answers.update(
            zip(
                readable,
                _isolating(model, [videos[i] for i in readable], familiar_only),
                strict=True,
            )
        )
    return [answers[position] for position in range(len(videos))]


def _isolating(model: Any, videos: list[Any], familiar_only: bool) -> list[Answer]:
    """Halve a failing batch until each fault stands alone. The cache keeps what was done."""
    try:
        return _predict(model, videos, familiar_only)
    except INPUT_FAULTS as error:
        if len(videos) == 1:
            return [Answer.failed(error)]
    middle = len(videos) // 2
    return _isolating(model, videos[:middle], familiar_only) + _isolating(
        model, videos[middle:], familiar_only
    )


def _predict(model: Any, videos: list[Any], familiar_only: bool) -> list[Answer]:
    *transformers, last = steps_of(model)
    refusals = []

    def note_refusals(step: Any, output: Any) -> None:
        if isinstance(step, VideoTransformer):
            refusals.append([step._refusal(row) for row in list_rows(output)])
        if familiar_only and isinstance(step, PlaceAwareTransformer):
            refusals.append(
                [_OTHER_PLACE if step._is_unfamiliar(row) else None for row in list_rows(output)]
            )

    features = transform_through(transformers, videos, note_refusals)
    if hasattr(last, "refusals"):
        refusals.append(last.refusals(features))
    heights, intervals = predict_with(last, features, "return_interval")
    rows = np.column_stack([heights] if intervals is None else [heights, intervals])
    answers = [Answer(*row) for row in rows.astype(float).tolist()]
    missing = [not math.isfinite(answer.height_cm or 0) for answer in answers]
    refusals.append(["the model gives no height" if gap else None for gap in missing])
    return [
        Answer(refused=next(filter(None, reasons))) if any(reasons) else answer
        for answer, *reasons in zip(answers, *refusals, strict=True)
    ]
