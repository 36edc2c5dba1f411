"""Heights for many videos, by geometry or by a fitted model."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from sk_egoheight._core.parallel import parallel_imap
from sk_egoheight.geometry._scale.priors import Priors, check_priors
from sk_egoheight.inference._heights.answer import Answer
from sk_egoheight.inference._heights.footage import answer_from_geometry
from sk_egoheight.inference._heights.inputs import list_requests
from sk_egoheight.inference._heights.request import GEOMETRY_ONLY, Request

if TYPE_CHECKING:
    import pandas as pd

_NUMBERS = ("height_cm", "low_cm", "high_cm", "stature_cm", "speed", "cadence_hz")
_COLUMNS = ("video", *_NUMBERS[:3], "rests_on", *_NUMBERS[3:], "activity", "refused", "error")


def predict_heights(
    videos: Any,
    model: Any = None,
    *,
    fov: float | None = None,
    fps: float | None = None,
    speed: float | None = None,
    distance: float | None = None,
    step_length: float | None = None,
    ceiling: float | None = None,
    path_width: float | None = None,
    mount: str | None = None,
    imu: Any = None,
    start: float | None = None,
    end: float | None = None,
    priors: Priors | None = None,
    insist: bool = False,
    n_jobs: int | None = None,
    memory: Any = None,
) -> "pd.DataFrame":
    """Give each of many videos a height, a refusal or an error, as ``egoheight predict`` does.

    One bad file or row costs only its own row. A model is asked only where the footage shows a
    single walk, whatever its method, and the networks and "hog" only in the place and with the
    lens that they were trained on.

    Parameters
    ----------
    videos : path, Video, DataFrame, or a list of them
        Videos, folders of videos, and tables. A folder with no video file in it or beneath it
        holds frames. A table has a ``video`` column, and may have a column for each of the
        parameters from `fov` to `end`. Frames in memory go in a list or a `Video`.
    model : estimator or path, optional
        A fitted height model, or its file. By default :func:`estimate_height` answers.
    fov, fps, speed, distance, imu : optional
        As for :class:`Video`, for each video whose own row or `Video` does not give them.
    step_length, ceiling, path_width, mount, priors : optional
        As for :func:`estimate_height`. They work only without a `model`.
    start, end : float, optional
        Seconds into each video, to use only what lies between.
    insist : bool, default=False
        Keep what you state even where the footage flatly contradicts it.
    n_jobs : int, optional
        Videos to work on at once.
    memory : path, optional
        A folder that keeps each video's measures, so that a rerun resumes.

    Returns
    -------
    DataFrame
        One row a video, in order: ``video``, ``height_cm``, the 90 % interval ``low_cm`` to
        ``high_cm``, what the answer ``rests_on``, ``stature_cm``, ``speed``, ``cadence_hz``,
        ``activity``, why the footage was ``refused``, and the ``error`` in a file or a row.
        ``start`` and ``end`` follow ``video`` if any row has them. What does not apply is missing.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import predict_heights
    >>> table = predict_heights([np.zeros((5, 90, 160), np.uint8), "gone.mp4"], fps=10)
    >>> table.height_cm.tolist(), table.refused[0], table.error[1]
    ([nan, nan], 'frames in memory: no travel: ...', 'gone.mp4: no such file or folder')
    """
    sizes = dict(zip(GEOMETRY_ONLY, (step_length, ceiling, path_width, mount), strict=True))
    for name, value in (sizes | {"priors": priors}).items():
        if model is not None and value is not None:
            raise ValueError(f"{name} works only without a model")
    facts = {"fov": fov, "fps": fps, "speed": speed, "distance": distance, "imu": imu}
    requests = list_requests(videos, start=start, end=end, **facts, **sizes)
    answers = answer_heights(
        requests, model, priors=priors, insist=insist, n_jobs=n_jobs, memory=memory
    )
    return heights_table([as_record(*pair) for pair in zip(requests, answers, strict=True)])


def answer_heights(
    requests: Sequence[Request],
    model: Any,
    *,
    priors: Priors | None,
    insist: bool,
    n_jobs: int | None,
    memory: Any,
) -> Iterator[Answer]:
    """Yield the answers in order, each as soon as it is known."""
    answer: Callable[[Request], Answer]
    if model is None:
        answer = partial(
            answer_from_geometry, priors=check_priors(priors), insist=insist, memory=memory
        )
    else:
        from sk_egoheight.inference._heights.model import checked_model  # It loads scikit-learn.

        answer = checked_model(model, insist, memory)
    return parallel_imap(answer, requests, n_jobs=n_jobs, label="Walks")


def as_record(request: Request, answer: Answer) -> dict[str, Any]:
    span = {name: seconds for name, seconds in request.span.items() if seconds is not None}
    return {"video": request.name, **span, **answer.as_record()}


def heights_table(records: list[dict[str, Any]]) -> "pd.DataFrame":
    import pandas as pd

    span = ["start", "end"] if any({"start", "end"} & record.keys() for record in records) else []
    table = pd.DataFrame(records, columns=[_COLUMNS[0], *span, *_COLUMNS[1:]])
    return table.astype(dict.fromkeys(_NUMBERS, float))
