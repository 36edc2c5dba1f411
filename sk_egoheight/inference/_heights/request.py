"""One video to be answered, with all that the user says about it."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from sk_egoheight.inference._outcome import INPUT_FAULTS
from sk_egoheight.io._video.source import Video, as_video

VIDEO_FACTS = ("fps", "fov", "speed", "distance", "imu")
# A fitted model takes a `Video`, which has no place for these.
GEOMETRY_ONLY = ("step_length", "ceiling", "path_width", "mount")


@dataclass(frozen=True)
class Request:
    """`known` holds arguments of `estimate_height`. With an `error`, nothing is measured."""

    name: str
    video: Video
    known: dict[str, Any] = field(default_factory=dict)
    error: str | None = None

    @classmethod
    def of(cls, source: Any, known: dict[str, Any], name: str | None = None) -> Self:
        """Join a video to what is known of it. A `Video`'s own facts come first."""
        video = None
        try:
            video = as_video(source)
            facts = {k: known[k] for k in VIDEO_FACTS if k in known and getattr(video, k) is None}
            rest = {k: value for k, value in known.items() if k not in VIDEO_FACTS}
            return cls(name or video.name, replace(video, **facts), rest)
        except INPUT_FAULTS as fault:
            return cls.failed(video.name if video else "frames in memory", fault, name)

    @classmethod
    def failed(cls, path: str, fault: object, name: str | None = None) -> Self:
        return cls(path if name is None else name, Video(path), error=str(fault))

    @property
    def span(self) -> dict[str, Any]:
        return {key: self.known.get(key) for key in ("start", "end")}
