"""One height a video, by geometry."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import sk_egoheight as sk
from sk_egoheight._core.parallel import parallel_map
from sk_egoheight.inference._answer import INPUT_FAULTS, Answer


def answer_from_geometry(
    videos: Sequence[Any], n_jobs: int | None = None, **references: Any
) -> list[Answer]:
    """Run `estimate_height` on each video."""
    return parallel_map(partial(_estimate, **references), videos, n_jobs=n_jobs, label="Walks")


def _estimate(video: Any, **references: Any) -> Answer:
    try:
        estimate = sk.estimate_height(video, **references)
    except INPUT_FAULTS as error:
        return Answer.failed(error)
    return Answer(estimate.height_cm, estimate.low_cm, estimate.high_cm, estimate=estimate)
