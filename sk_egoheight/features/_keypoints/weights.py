"""Finding BlazePose's two files, in the user's folder or by one download."""

import hashlib
import os
from functools import cache
from pathlib import Path

import platformdirs

from sk_egoheight._utils.progress import progress_is_visible

DETECTOR, LANDMARKS = "pose_detection.tflite", "pose_landmark_full.tflite"
ADDRESS = "https://storage.googleapis.com/mediapipe-assets/"
SHA256 = {
    DETECTOR: "9ba9dd3d42efaaba86b4ff0122b06f29c4122e756b329d89dca1e297fd8f866c",
    LANDMARKS: "e9a5c5cb17f736fafd4c2ec1da3b3d331d6edbe8a0d32395855aeb2cdfd64b9f",
}
_TIMEOUT_SECONDS = 20


def read_weights(name: str) -> bytes:
    """Return the content of one network's file, whose checksum is the pinned one."""
    if folder := os.environ.get("EGOHEIGHT_MODELS"):
        return _read(Path(folder, name).expanduser())
    path = platformdirs.user_cache_path("sk_egoheight") / "models" / name
    try:
        return _read(path)
    except OSError:
        _download(path)
        return _read(path)


@cache
def _read(path: Path) -> bytes:
    if not path.is_file():
        raise OSError(f"{path}: no such file. {_instructions(path.parent)}")
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != SHA256[path.name]:
        raise OSError(f"{path}: damaged, or another version. {_instructions(path.parent)}")
    return content


def _download(path: Path) -> None:
    import pooch

    name, folder = path.name, path.parent
    downloader = pooch.HTTPDownloader(progressbar=progress_is_visible(), timeout=_TIMEOUT_SECONDS)
    try:
        pooch.retrieve(ADDRESS + name, SHA256[name], name, folder, downloader=downloader)
    except (OSError, ValueError) as error:
        cause = "its checksum is wrong" if type(error) is ValueError else type(error).__name__
        raise OSError(
            f"{ADDRESS}{name} could not be fetched ({cause}). {_instructions(folder)}, "
            "or into a folder that the environment variable EGOHEIGHT_MODELS names"
        ) from error


def _instructions(folder: Path) -> str:
    return f"Download {' and '.join(ADDRESS + name for name in SHA256)} into {folder}"
