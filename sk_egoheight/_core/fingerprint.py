"""Cache keys, which change with the input, the parameters and the algorithm."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import cv2
import joblib
import numpy as np
import xxhash

from sk_egoheight.io._video.images import list_images
from sk_egoheight.io._video.probe import file_signature
from sk_egoheight.io._video.source import Frame, Video

_PLAIN = (str, bytes, int, float, np.generic, type(None))
_LIBRARIES = ("sk_egoheight.", "sklearn.", "torch.", "torchvision.", "transformers.")


def fingerprint(value: Any) -> str:
    """A digest of a value's content. Files count only inside a `Video` or a `Frame`."""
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
        if isinstance(value, FunctionType):
            return _function_outline(value)
        if hasattr(value, "_cache_params"):
            return _class_outline(type(value)), outline(value._cache_params())
        return joblib.hash(value)

    return [digest(value) for value in values]


@cache
def installed_algorithms() -> str:
    """A digest of this package's source and of its decoder and OpenCV, for entries on disk."""
    digest = xxhash.xxh3_128(f"{version('av')} {cv2.__version__}".encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()


def _files(path: str) -> str:
    return repr([file_signature(f) for f in (list_images(path) if os.path.isdir(path) else [path])])


def _class_outline(kind: type) -> list[Any]:
    """Users edit and redefine their own subclasses, so the code of those counts too."""
    theirs = [c for c in kind.__mro__ if not c.__module__.startswith(_LIBRARIES)]
    members = [
        (name, _read_outline(member, ()))
        for c in theirs
        for name, member in vars(c).items()
        if isinstance(member, FunctionType) or not name.startswith("__")
    ]
    return [kind.__module__, kind.__qualname__, members]


def _function_outline(function: FunctionType, within: tuple[int, ...] = ()) -> tuple[Any, ...]:
    """The code, and for a user's function what it reads: two lambdas may differ only in that."""
    code, module = function.__code__, function.__module__ or ""
    read: list[Any] = []
    if not module.startswith(_LIBRARIES):
        named = [function.__globals__.get(name) for name in _names(code)]
        read = [v for v in named if not isinstance(v, FunctionType) or v.__module__ == module]
        read += [function.__defaults__, function.__kwdefaults__]
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # The variable has no value yet.
                read.append(cell.cell_contents)
    inside = (*within, id(function))
    return module, function.__qualname__, _code_outline(code), _read_outline(read, inside)


def _read_outline(value: Any, within: tuple[int, ...]) -> Any:
    """Data and functions count. Other objects are tools, which need not even pickle."""
    if id(value) in within:
        return None
    if isinstance(value, FunctionType):
        return _function_outline(value, within)
    if isinstance(value, list | tuple | dict):
        items = list(value.items() if isinstance(value, dict) else value)
        return [_read_outline(item, (*within, id(value))) for item in items]
    if isinstance(value, np.ndarray):
        return fingerprint(value)
    return value if isinstance(value, _PLAIN) else None


def _names(code: CodeType) -> list[str]:
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return [*code.co_names, *(name for part in inner for name in _names(part))]


def _code_outline(code: CodeType) -> tuple[Any, ...]:
    constants = [
        _code_outline(constant)
        if isinstance(constant, CodeType)
        else sorted(map(repr, constant))
        if isinstance(constant, frozenset)
        else constant
        for constant in code.co_consts
    ]
    return code.co_code, code.co_names, constants
