"""One angle through time, true and estimated."""

from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from sklearn.utils.validation import check_consistent_length, column_or_1d

from sk_egoheight._utils.quantiles import Z_90
from sk_egoheight.pose._rotations import wrap_degrees

_MIN_GAP = 2.5  # median frame intervals; one missing frame does not break the line


class AngleCurveDisplay:
    """One target of one sequence through time, as in Figure 2 of Zhao et al., with its band.

    Make one with :meth:`from_predictions`. Angles run on through ±180, and gaps stay open.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n,)
        The true and the estimated values.
    std : array-like of shape (n,), optional
        The estimate's deviation, drawn as a 90 % band.
    smoothed : array-like of shape (n,), optional
        The estimate after :func:`smooth_poses`.
    times : array-like of shape (n,), optional
        Seconds. Without them, the rows are numbered.
    unit : str, default="deg"
        Values in any other unit are not treated as angles.

    Attributes
    ----------
    ax_ : Axes
        What was drawn on.
    figure_ : Figure
        Its figure.

    Examples
    --------
    >>> from sk_egoheight import AngleCurveDisplay
    >>> display = AngleCurveDisplay.from_predictions([170, -170], [175, -175], std=[4, 4])
    >>> display.ax_.lines[0].get_ydata().tolist()
    [170.0, 190.0]
    """

    def __init__(
        self,
        y_true: Any,
        y_pred: Any,
        *,
        std: Any = None,
        smoothed: Any = None,
        times: Any = None,
        unit: str = "deg",
    ) -> None:
        check_consistent_length(y_true, y_pred, std, smoothed, times)
        self.y_true, self.y_pred, self.std, self.smoothed, self.times = (
            np.full(len(y_true), np.nan) if values is None else column_or_1d(values, dtype=float)
            for values in (y_true, y_pred, std, smoothed, times)
        )
        self.unit = unit

    @classmethod
    def from_predictions(
        cls,
        y_true: Any,
        y_pred: Any,
        *,
        name: str | None = None,
        ax: Axes | None = None,
        **curves: Any,
    ) -> Self:
        """Draw on `ax`, or on a new figure, with `name` as the title. `curves` are as above."""
        return cls(y_true, y_pred, **curves).plot(ax, name=name)

    def plot(self, ax: Axes | None = None, *, name: str | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        if ax is None:
            import matplotlib.pyplot as plt

            _, ax = plt.subplots(figsize=(7, 3), layout="constrained")
        timed = np.isfinite(self.times).all()
        times = self.times if timed else np.arange(len(self.times), dtype=float)
        curves = np.array([self.y_true, self.y_pred, self.smoothed])
        if self.unit == "deg":
            known = np.isfinite(self.y_true)
            curves[0, known] = np.unwrap(curves[0, known], period=360)
            reference = np.nan_to_num(curves[0])
            curves[1:] = reference + wrap_degrees(curves[1:] - reference)
        steps = np.diff(times)
        gaps = np.flatnonzero(steps > _MIN_GAP * np.median(steps if len(steps) else 0)) + 1
        times, true, raw, smoothed, half_width = np.insert(
            np.array([times, *curves, Z_90 * self.std]), gaps, np.nan, axis=1
        )
        ax.plot(times, true, color="0.1", linewidth=1.4, label="Truth", zorder=3)
        ax.plot(times, raw, color="C0", linewidth=0.9, label="Estimate")
        if np.isfinite(smoothed).any():
            ax.plot(times, smoothed, color="C1", linewidth=1.4, label="Smoothed", zorder=4)
        if np.isfinite(half_width).any():
            low, high = raw - half_width, raw + half_width
            ax.fill_between(times, low, high, color="C0", alpha=0.18, lw=0, label="90 % band")
        ax.set_xlabel("Time, s" if timed else "Frame")
        ax.set_ylabel({"deg": "Degrees", "m": "Metres"}.get(self.unit, self.unit))
        ax.set_title(name or "", parse_math=False)
        ax.margins(x=0, y=0.15)
        ax.legend(frameon=False, ncols=4, fontsize="x-small", loc="upper center", borderpad=0)
        self.ax_, self.figure_ = ax, ax.figure
        return self
