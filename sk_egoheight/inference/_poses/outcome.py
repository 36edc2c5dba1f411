"""What is said and written of a video's poses, whichever kind of model estimated them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from sk_egoheight.inference._answer import Outcome
from sk_egoheight.io._video.source import Video


def frame_labels(video: Video, times: np.ndarray, has_person: np.ndarray) -> dict[str, Any]:
    """Return the columns with which a table of poses starts."""
    return {
        "video": video.name,
        "status": np.where(has_person, "ok", "no person"),
        "frame": pd.array(range(len(times)), "Int64"),
        "time": times,
    }


@dataclass(frozen=True)
class PoseOutcome(Outcome, ABC):
    """A video's poses, or the reason why it has none."""

    video: Video

    @property
    @abstractmethod
    def has_person(self) -> np.ndarray:
        """Whether each frame has a pose. It is empty for a video that failed."""

    @abstractmethod
    def _frame_rows(self) -> pd.DataFrame: ...

    def refused_if_empty(self) -> Self:
        if self.has_person.any():
            return self
        return replace(self, refused=f"{self.video.name}: no person was found in any frame")

    def summary(self) -> dict[str, Any]:
        return {
            "video": self.video.name,
            "frames": len(self.has_person),
            "frames_with_a_person": int(self.has_person.sum()),
            "refused": self.refused,
            "error": self.error,
        }

    def to_frame(self) -> pd.DataFrame:
        """A row a frame, or a single row that says what went wrong."""
        if not len(self.has_person):
            return pd.DataFrame({"video": [self.video.name], "status": self.error or self.refused})
        return self._frame_rows()
