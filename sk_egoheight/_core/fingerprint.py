"""Cache keys, which change with the input, the parameters and the algorithm."""

import os
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cv2
import joblib
import numpy as np
import xxhash

from sk_egoheight.io._video.images import list_images
from sk_egoheight.io._video.source import Frame, Video, file_signature

_PLAIN = (str, bytes, int, float, np.generic, type(None))


def fingerprint(value: Any) -> str:
    """A digest of a value's content. Files count in a `Video`, `Frame` or `Path`; code never."""
    return fingerprints([value])[0]


def fingerprints(values: Iterable[Any]) -> list[str]:
    """Digest many values, looking only once at a video that several of them share."""
    sources: dict[str | int, tuple[Any, str]] = {}

    def digest(value: Any) -> str:
        return xxhash.xxh3_128_hexdigest(repr(outline(value)).encode(errors="backslashreplace"))

    def outline(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            if value.dtype == object:
                return value.shape, [digest(item) for item in value.flat]
            content = xxhash.xxh3_128_hexdigest(np.ascontiguousarray(value).data)
            return value.shape, value.dtype.str, content
        if isinstance(value, _PLAIN):
            return value
        if isinstance(value, Frame):
            return outline(value.video), int(value.index), value.box
        if isinstance(value, Video):
            source = value.source
            key = source if isinstance(source, str) else id(source)
            if key not in sources:  # Holding the source keeps its id from being reused.
                sources[key] = source, digest(_files(key) if isinstance(key, str) else source)
            numbers = {fact: float(x) for fact, x in value.facts.items() if fact != "imu"}
            imu = _files(value.imu) if isinstance(value.imu, str) else outline(value.imu)
            return sources[key][1], numbers, imu
        if isinstance(value, dict):
            return [(key, outline(value[key])) for key in sorted(value, key=repr)]
        if isinstance(value, list | tuple):
            return [outline(item) for item in value]
        if isinstance(value, Path):
            return str(value), file_signatures(value)
        if hasattr(value, "_cache_params"):
            return type(value).__module__, type(value).__qualname__, outline(value._cache_params())
        return joblib.hash(value)

    return [digest(value) for value in values]


@cache
def installed_algorithms() -> str:
    """A digest of this package's source and of its decoder and OpenCV, for entries on disk."""
    digest = xxhash.xxh3_128(f"{version('av')} {cv2.__version__}".encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()


def file_signatures(path: str | os.PathLike[str]) -> tuple[Any, ...]:
    """What changes when a file does, or the files in a folder. A name on a model hub has none."""
    files = [Path(path), *sorted(Path(path).glob("*"))]
    return tuple(file_signature(str(file)) for file in files if file.is_file())


def _files(path: str) -> str:
    return repr([file_signature(f) for f in (list_images(path) if os.path.isdir(path) else [path])])
