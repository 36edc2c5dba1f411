"""A video's height, or the reason why it has none."""

import math
from dataclasses import asdict, dataclass
from typing import Any

from sk_egoheight.geometry import HeightEstimate, WalkMeasurement
from sk_egoheight.inference._outcome import Outcome

_ALWAYS_RECORDED = ("height_cm", "low_cm", "high_cm", "refused", "error")
_WALK_FACTS = ("activity", "cadence_hz", "speed_over_height", "pitch_deg", "fov")
_NAMED_SHARE = 0.05  # of the estimate; a cue with less moves it by about a centimetre at most


@dataclass(frozen=True)
class Answer(Outcome):
    """A height in cm with its 90 % interval. `walk` is what the video showed, even if refused."""

    height_cm: float | None = None
    low_cm: float | None = None
    high_cm: float | None = None
    estimate: HeightEstimate | None = None
    walk: WalkMeasurement | None = None
    by_model: bool = False  # The estimate's cues are then for comparison, and gave no height.

    @property
    def rests_on(self) -> str | None:
        if self.by_model:
            return "trained model"
        cues = self.estimate.cues if self.estimate else ()
        return ", ".join(cue.name for cue in cues if cue.share >= _NAMED_SHARE) or None

    def as_record(self) -> dict[str, Any]:
        """Plain values for JSON, with None for what is not known."""
        record = {name: getattr(self, name) for name in _ALWAYS_RECORDED}
        record["rests_on"] = self.rests_on
        if self.estimate is not None:
            found = {**vars(self.estimate), "cues": [asdict(cue) for cue in self.estimate.cues]}
            walk = found.pop("walk")
            record |= found | {fact: getattr(walk, fact) for fact in _WALK_FACTS}
        return {k: None if isinstance(v, float) and math.isnan(v) else v for k, v in record.items()}
