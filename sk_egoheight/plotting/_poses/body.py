"""Frames with the true and the estimated body drawn over them."""

from collections.abc import Sequence
from typing import Any, Self

import cv2
import numpy as np
from sklearn.utils.validation import check_consistent_length

from sk_egoheight._core.rows import check_images, load_images
from sk_egoheight.io._video.images import set_channels, to_uint8
from sk_egoheight.io._video.source import Video
from sk_egoheight.plotting._poses.drawing import body_shapes, draw_shapes, fit_to_box
from sk_egoheight.pose._camera import CameraCalibration
from sk_egoheight.pose._skeleton import ANGLE_NAMES, Skeleton

_MAX_FRAMES = 24  # More are too small to read in one row.
_SHARP_SIDE = 1280  # Smaller frames are enlarged first, so that the lines stay thin.
_HALF_WINDOW = np.array([0.42, 0.6])  # Across and down, in heights of the body.


class PoseDisplay:
    """Frames with a body of cylinders over them, as in Figure 3 of Zhao et al.

    Make one with :meth:`from_predictions`. The left limbs are orange and the right ones blue.

    Parameters
    ----------
    frames : sequence of shape (n,)
        Up to 24 images, image paths or :class:`Frame` rows.
    y_true, y_pred : array-like of shape (n, n_targets) or None
        The upper and the lower row of the figure. Nothing is drawn for a pose with NaN.
    target_names : sequence of str, default=ANGLE_NAMES
        If they name the x, y and z of points, dots and sticks are drawn.
    camera : CameraCalibration, optional
        Draw through this calibration, with the pelvis at `roots` (n, 3).
    boxes : array-like of shape (n, 4), optional
        Without a camera, the body is fitted to these windows, or else to the whole image.
    azimuth : float, default=0
        Without a camera, the yaw in degrees at which a person faces the viewer.
    skeleton : Skeleton, optional
        The person's sizes.

    Attributes
    ----------
    ax_ : ndarray of Axes, of shape (n_rows, n)
        What was drawn on.
    figure_ : Figure
        Their figure.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import PoseDisplay
    >>> poses = np.zeros((1, 30))
    >>> PoseDisplay.from_predictions([np.zeros((64, 48))], poses, poses + 10).ax_.shape
    (2, 1)
    """

    def __init__(
        self,
        frames: Any,
        y_true: Any,
        y_pred: Any,
        *,
        target_names: Sequence[str] = ANGLE_NAMES,
        camera: CameraCalibration | None = None,
        roots: Any = None,
        boxes: Any = None,
        azimuth: float = 0.0,
        skeleton: Skeleton | None = None,
    ) -> None:
        self.frames = check_images(frames)
        if len(self.frames) > _MAX_FRAMES or isinstance(self.frames[0], Video):
            raise ValueError(f"choose at most {_MAX_FRAMES} single frames to draw")
        check_consistent_length(range(len(self.frames)), y_true, y_pred, roots, boxes)
        given = {"Truth": y_true, "Estimate": y_pred}
        self.poses = {name: np.asarray(y, float) for name, y in given.items() if y is not None}
        if {poses.shape[1:] for poses in self.poses.values()} != {(len(target_names),)}:
            raise ValueError(f"each pose needs {len(target_names)} values, one per target name")
        if camera is not None and roots is None:
            raise ValueError("drawing through a camera needs the roots of the bodies")
        self.target_names, self.skeleton = target_names, skeleton
        self.camera, self.roots = camera, np.asarray(roots, float)
        self.boxes = np.full((len(self.frames), 4), np.nan if boxes is None else boxes, float)
        self.azimuth = azimuth

    @classmethod
    def from_predictions(
        cls, frames: Any, y_true: Any, y_pred: Any, *, ax: Any = None, **view: Any
    ) -> Self:
        """Draw on a grid `ax` of shape (n_rows, n), or on a new figure. `view` is as above."""
        return cls(frames, y_true, y_pred, **view).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on a grid of axes, or on a new figure."""
        shape = len(self.poses), len(self.frames)
        if ax is None:
            import matplotlib.pyplot as plt

            size = 1.6 * shape[1] + 0.3, 2.25 * shape[0]
            _, ax = plt.subplots(*shape, figsize=size, layout="constrained")
        self.ax_ = np.reshape(ax, shape)
        for column, image in enumerate(load_images(self.frames, color=True)):
            self._plot_column(column, np.ascontiguousarray(set_channels(to_uint8(image), True)))
        for axes, name in zip(self.ax_[:, 0], self.poses, strict=True):
            axes.set_ylabel(name)
        self.figure_ = self.ax_[0, 0].figure
        return self

    def _plot_column(self, column: int, image: np.ndarray) -> None:
        box = self.boxes[column]
        if np.isnan(box).any():
            box = getattr(self.frames[column], "box", None) or (0, 0, *image.shape[1::-1])
        height, width = image.shape[:2]
        zoom = max(1, _SHARP_SIDE // max(height, width))
        image = cv2.resize(image, None, fx=zoom, fy=zoom)
        drawn = []
        for axes, poses in zip(self.ax_[:, column], self.poses.values(), strict=True):
            shown = image
            if np.isfinite(poses[column]).all():
                shapes = body_shapes(poses[column], self.target_names, self.skeleton)
                if self.camera is None:
                    pixels, depths = fit_to_box(shapes.points, box, self.azimuth)
                else:
                    pixels = self.camera.project(shapes.points + self.roots[column])
                    depths = shapes.points @ self.camera.rotation[2]
                shown = draw_shapes(image, (pixels + 0.5) * zoom - 0.5, depths, shapes.colours)
                drawn.append(pixels.reshape(-1, 2))
            axes.imshow(shown, extent=(-0.5, width - 0.5, height - 0.5, -0.5))
            axes.set(xticks=[], yticks=[], facecolor="0.85")
        if drawn and np.isfinite(drawn[0]).all():
            low, high = drawn[0].min(axis=0), drawn[0].max(axis=0)
            (x, y), (across, down) = (low + high) / 2, _HALF_WINDOW * (high - low).max()
            for axes in self.ax_[:, column]:
                axes.set(xlim=(x - across, x + across), ylim=(y + down, y - down))
