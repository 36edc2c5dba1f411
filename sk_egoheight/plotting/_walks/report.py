"""The report on many videos: each one's answer, and what it rests on."""

import io
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from sk_egoheight._utils.progress import track
from sk_egoheight.geometry import WalkMeasurement
from sk_egoheight.inference._heights.answer import Answer
from sk_egoheight.io._video.errors import advice_for
from sk_egoheight.io._video.source import Video, as_video
from sk_egoheight.plotting._html import write_page
from sk_egoheight.plotting._walks.charts import draw_cues, draw_heights, draw_path
from sk_egoheight.plotting._walks.stills import draw_stills
from sk_egoheight.plotting._walks.text import disagrees, fov_text, height_text

_CHART_PIXELS, _DPI = (992, 448), 96
_CHART_COLOURS = 64  # A palette makes the file a third of the size.
# Left, bottom, width and height, as shares of the chart. A fitted layout takes twice as long.
_BOXES = {
    "path": (0.05, 0.06, 0.27, 0.87),
    "heights": (0.38, 0.62, 0.61, 0.31),
    "cues": (0.49, 0.06, 0.34, 0.37),
}


@dataclass(frozen=True)
class _Entry:
    """What the page says of one video."""

    video: Video
    answer: Answer

    @property
    def walk(self) -> WalkMeasurement:
        estimate = self.answer.estimate
        return estimate.walk if estimate else self.answer.walk or WalkMeasurement()

    @property
    def reason(self) -> str:
        """The refusal or the error, without the name that it starts with."""
        message = self.answer.refused or self.answer.error or ""
        return message.removeprefix(f"{self.video.name}: ")

    @property
    def disagreeing(self) -> list[str]:
        estimate = self.answer.estimate
        return [cue.name for cue in estimate.cues if disagrees(cue, estimate)] if estimate else []

    def chart(self) -> bytes | None:
        """Return the path, the height over time and the cues as a PNG, if there are any."""
        estimate = self.answer.estimate
        if not (len(self.walk.path) or (estimate and estimate.cues)):
            return None
        figure = Figure((_CHART_PIXELS[0] / _DPI, _CHART_PIXELS[1] / _DPI), _DPI)
        draw_path(figure.add_axes(_BOXES["path"]), self.walk, self.answer.height_cm)
        draw_heights(figure.add_axes(_BOXES["heights"]), self.walk, self.answer.height_cm)
        if estimate:
            draw_cues(figure.add_axes(_BOXES["cues"]), estimate, shares=not self.answer.by_model)
        pixels, size = FigureCanvasAgg(figure).print_to_buffer()
        figure.clear()  # Its cycles would otherwise pile up until a full garbage collection.
        image, png = Image.frombytes("RGBA", size, pixels).convert("RGB"), io.BytesIO()
        image.quantize(_CHART_COLOURS, Image.Quantize.MAXCOVERAGE).save(png, "png")
        return png.getvalue()


def write_walk_report(
    videos: Sequence[Any],
    answers: Sequence[Answer],
    path: str | os.PathLike[str],
    *,
    n_jobs: int | None = None,
    memory: Any = None,
) -> None:
    """Write one page that needs no other file: a table of the answers, and a section for each.

    `n_jobs` videos are decoded at once, and `memory` keeps the drawn frames between runs.
    """
    entries = [_Entry(as_video(v), answer) for v, answer in zip(videos, answers, strict=True)]
    stills = draw_stills([(e.video, e.walk) for e in entries], n_jobs=n_jobs, memory=memory)
    write_page(
        path,
        "walks.html.jinja",
        entries=entries,
        sections=track(zip(entries, stills, strict=True), "Writing the report", len(entries)),
        chart_pixels=_CHART_PIXELS,
        height_text=height_text,
        fov_text=fov_text,
        advice_for=advice_for,
    )
