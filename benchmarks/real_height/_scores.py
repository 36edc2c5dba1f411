"""Running `estimate_height` on a clip, and summarising what comes back."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import sk_egoheight as sk
from benchmarks.real_height._clips import Clip

SETTINGS = {"distance and fov": ("distance", "fov"), "fov alone": ("fov",), "nothing": ()}
REFUSAL_WORDS = 6  # Enough to tell the causes apart in a table's cell.
SCORES = ("Count", "Answered", "MAE, cm", "Coverage", "Median width, cm")


class Outcome(NamedTuple):
    """A height with its interval, a height alone, or a refusal, whose numbers are NaN."""

    height_cm: float = np.nan
    low_cm: float = np.nan
    high_cm: float = np.nan
    refusal: str = ""

    @property
    def answered(self) -> bool:
        return bool(np.isfinite(self.height_cm))

    def __str__(self) -> str:
        if not self.answered:
            return f"refused: {self.refusal}" if self.refusal else "fails"
        interval = f" ({self.low_cm:.0f} to {self.high_cm:.0f})" if np.isfinite(self.low_cm) else ""
        return f"{self.height_cm:.1f}{interval}"


def estimate(clip: Clip, setting: str) -> Outcome:
    """Run `estimate_height`, telling it only the facts that the setting names."""
    video = sk.Video(clip.video())
    try:
        found = sk.estimate_height(video, **{f: getattr(clip, f) for f in SETTINGS[setting]})
    except sk.UnsupportedFootageError as refusal:
        words = str(refusal).removeprefix(f"{video.name}: ").split()
        return Outcome(refusal=" ".join(words[:REFUSAL_WORDS]).rstrip(".,:;"))
    return Outcome(found.height_cm, found.low_cm, found.high_cm)


def constant_guess(clip: Clip, clips: Sequence[Clip]) -> Outcome:
    """Return the mean truth of the other whole clips, so a window never sees its own clip."""
    return Outcome(np.mean([other.height_cm for other in clips if other.name != clip.name]))


def score(truths: Sequence[float], outcomes: Sequence[Outcome]) -> tuple[str, ...]:
    """Return the cells under `SCORES`. All but the first two count answers only."""
    answered = np.array([outcome.answered for outcome in outcomes])
    found = np.array([outcome[:3] for outcome in outcomes])[answered]
    truth, intervals = np.asarray(truths)[answered], found[:, 1:]
    cells = [str(len(outcomes)), f"{100 * answered.mean():.0f} %"]
    if answered.any():
        cells.append(f"{np.abs(found[:, 0] - truth).mean():.1f}")
        if np.isfinite(intervals).all():
            cells.append(f"{100 * sk.interval_coverage(truth, intervals):.0f} %")
            cells.append(f"{np.median(np.diff(intervals)):.1f}")
    return (*cells, *[""] * (len(SCORES) - len(cells)))


def move(before: Outcome, after: Outcome) -> str:
    """Describe what a change to the footage did to the answer."""
    if not after.answered:
        return "**refused**" if before.answered else "still refused"
    if not before.answered:
        return f"now {after.height_cm:.0f} cm"
    return f"{100 * (after.height_cm / before.height_cm - 1):+.1f} %"
