"""From paths, folders and tables to one request a video."""

import os
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from natsort import natsorted, ns

from sk_egoheight.inference._heights.request import Request
from sk_egoheight.inference._outcome import INPUT_FAULTS
from sk_egoheight.io._tables.names import TABLE_SUFFIXES
from sk_egoheight.io._video.images import is_image_path
from sk_egoheight.io._video.source import Video

# Not .lrv, which is a GoPro's small copy of the video beside it.
_VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mts", ".m2ts", ".ts", ".mpg", ".mpeg"),
    *(".wmv", ".asf", ".flv", ".3gp", ".3g2", ".ogv", ".mxf", ".dv", ".y4m", ".h264", ".hevc"),
    *(".264", ".h265", ".265", ".mjpeg", ".mjpg"),
)


def list_requests(videos: Any, **known: Any) -> list[Request]:
    """Expand folders and tables. `known` serves each video that does not say otherwise."""
    known = {name: value for name, value in known.items() if value is not None}
    is_one = isinstance(videos, str | os.PathLike) or _is_data_frame(videos)
    return [
        request for each in ([videos] if is_one else videos) for request in _expand(each, known)
    ]


def _is_data_frame(value: Any) -> bool:
    """Tell without importing pandas, which would slow the answer for a single video."""
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def _expand(source: Any, known: dict[str, Any]) -> Iterable[Request]:
    if _is_data_frame(source):
        from sk_egoheight.inference._heights.tables import requests_in_frame

        return requests_in_frame(source, known)
    if isinstance(source, Video) or not isinstance(source, str | os.PathLike):
        return [Request.of(source, known)]
    path = Video(source).name
    try:
        if os.path.isdir(path):
            return [Request.of(video, known) for video in _videos_in(path)]
        if path.lower().endswith(TABLE_SUFFIXES):
            from sk_egoheight.inference._heights.tables import requests_in_file

            return requests_in_file(path, known)
    except INPUT_FAULTS as fault:
        return [Request.failed(path, fault)]
    return [Request.of(path, known)]


def _videos_in(folder: str) -> list[str]:
    """Return the video files at any depth. Only where there are none do images count as frames."""
    tree = list(_walk(folder))
    videos = [
        os.path.join(place, name)
        for place, names in tree
        for name in names
        if name.lower().endswith(_VIDEO_SUFFIXES)
    ]
    with_frames = [place for place, names in tree if any(map(is_image_path, names))]
    if not (videos or with_frames):
        raise ValueError(f"{folder}: the folder holds no videos and no images")
    found = videos or ([folder] if folder in with_frames else with_frames)
    return natsorted(found, alg=ns.PATH | ns.IGNORECASE)


def _walk(folder: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each folder with its files, but for hidden ones such as macOS's `._` and `.Trashes`."""
    os.listdir(folder)  # `os.walk` would take a folder that cannot be read for an empty one.
    for place, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield place, [name for name in names if not name.startswith(".")]
