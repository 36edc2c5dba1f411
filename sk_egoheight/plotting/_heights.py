"""Estimated against true heights, as a plot and as a report."""

import os
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.utils.validation import check_consistent_length

from sk_egoheight.evaluation._heights.evaluate import HeightEvaluation
from sk_egoheight.plotting._html import write_page

_MARGIN_CM = 8  # around the points


class HeightErrorDisplay:
    """Estimated against true heights. Make one with :meth:`from_predictions`.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n,)
        Heights in cm. A refused video's estimate is NaN.
    intervals : array-like of shape (n, 2), optional
        Drawn as bars.
    labels : array-like of shape (n,), optional
        Colours the points, for example by mount.

    Attributes
    ----------
    ax_ : Axes
        What was drawn on.
    figure_ : Figure
        Its figure.

    Examples
    --------
    >>> from sk_egoheight import HeightErrorDisplay
    >>> HeightErrorDisplay.from_predictions([100, 170], [104, 168]).ax_.get_title()
    'MAE 3.0 cm'
    """

    def __init__(self, y_true: Any, y_pred: Any, intervals: Any = None, labels: Any = None) -> None:
        check_consistent_length(y_true, y_pred, intervals, labels)
        self.y_true = np.asarray(y_true, float)
        self.y_pred = np.asarray(y_pred, float)
        self.intervals = None if intervals is None else np.asarray(intervals, float)
        self.labels = None if labels is None else np.asarray(labels, str)

    @classmethod
    def from_predictions(
        cls,
        y_true: Any,
        y_pred: Any,
        *,
        intervals: Any = None,
        labels: Any = None,
        name: str | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the heights on `ax`, or on a new figure, with `name` in the title."""
        return cls(y_true, y_pred, intervals, labels).plot(ax, name=name)

    def plot(self, ax: Axes | None = None, *, name: str | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        if ax is None:
            import matplotlib.pyplot as plt

            _, ax = plt.subplots(layout="constrained")
        heights = np.concatenate([self.y_true, self.y_pred])
        limits = np.nanmin(heights) - _MARGIN_CM, np.nanmax(heights) + _MARGIN_CM
        ax.plot(limits, limits, color="0.6", linewidth=1)
        if self.intervals is not None:
            ax.vlines(self.y_true, *self.intervals.T, color="0.78", linewidth=1)
        labels = np.full(len(self.y_true), "") if self.labels is None else self.labels
        names = list(dict.fromkeys(labels))
        points = [
            ax.scatter(self.y_true[labels == n], self.y_pred[labels == n], s=18, zorder=3)
            for n in names
        ]
        if self.labels is not None:
            for text in ax.legend(points, names, frameon=False, loc="upper left").get_texts():
                text.set_parse_math(False)
        errors = np.abs(self.y_pred - self.y_true)
        title = "all refused" if np.isnan(errors).all() else f"MAE {np.nanmean(errors):.1f} cm"
        ax.set_title(f"{name}: {title}" if name else title, parse_math=False)
        ax.set(xlim=limits, ylim=limits, aspect="equal")
        ax.set(xlabel="True height, cm", ylabel="Estimated height, cm")
        self.ax_, self.figure_ = ax, ax.figure
        return self


def write_height_report(
    evaluation: HeightEvaluation, path: str | os.PathLike[str], *, source: str = "Your videos"
) -> None:
    """Write an evaluation as one HTML page that needs no other file.

    Parameters
    ----------
    evaluation : HeightEvaluation
        From :func:`evaluate_heights`.
    path : path
        The page to write.
    source : str
        What the page calls the data.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import numpy as np
    >>> from sklearn.dummy import DummyRegressor
    >>> from sklearn.utils import Bunch
    >>> from sk_egoheight import evaluate_heights, write_height_report
    >>> data = Bunch(videos=np.zeros((2, 1, 8, 8)), heights=[100, 160], groups=["a", "b"])
    >>> evaluation = evaluate_heights(data, {"dummy": DummyRegressor()})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_height_report(evaluation, pathlib.Path(folder, "report.html"))
    """
    summary, predictions = evaluation.summary(), evaluation.predictions
    count = len(summary["methods"])
    columns = min(count, 3)
    rows = -(-count // columns)
    figure = Figure(figsize=(4.4 * columns, 4.4 * rows), layout="constrained")
    for number, name in enumerate(summary["methods"], 1):
        own = predictions[predictions.method == name]
        HeightErrorDisplay.from_predictions(
            own.height_cm,
            own.predicted_cm,
            intervals=own[["low_cm", "high_cm"]],
            labels=own.get("mount"),
            name=name,
            ax=figure.add_subplot(rows, columns, number),
        )
    refused = predictions.loc[predictions.refused != "", ["method", "video", "refused"]]
    write_page(
        path,
        "heights.html.jinja",
        source=source,
        summary=summary,
        scores=summary["methods"] | summary["baselines"],
        refusals=refused.to_numpy().tolist(),
        figure=figure,
    )
