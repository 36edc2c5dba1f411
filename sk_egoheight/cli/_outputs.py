"""The guards that keep an output from destroying what the user cannot make again."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import click

from sk_egoheight._utils.atomic import check_replaceable
from sk_egoheight._utils.text import printable
from sk_egoheight.pipelines._methods import OUTPUT_TABLE_SUFFIXES, POSE_SUFFIXES

_SNIFFED_BYTES = 256  # enough for the signatures below
_SAFETENSORS = re.compile(rb'.{4}\0{4}\{"', re.S)  # a length, then JSON

overwrite_option = click.option(
    "--overwrite",
    is_flag=True,
    is_eager=True,  # The outputs are checked as they are parsed.
    expose_value=False,
    callback=lambda context, _, given: context.meta.update(overwrite=given),
    help="Let an output replace a file of its kind that is not an earlier result.",
)


class _Output(click.Path):
    """A file that replaces only an earlier result, known by its `signature`.

    A shell expands `--report walk*.mp4` so that the first video becomes the output. With
    --overwrite, any file that has one of the `suffixes` may go.
    """

    def __init__(self, kind: str, suffixes: tuple[str, ...], signature: bytes) -> None:
        super().__init__(dir_okay=False, writable=True)
        self.kind, self.suffixes = kind, suffixes
        self.signature = re.compile(signature, re.I | re.S)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        value = super().convert(os.path.expanduser(value), param, ctx)
        path = os.path.realpath(value)
        is_taken = os.path.isfile(path) and os.path.getsize(path)
        if not is_taken or self.signature.match(_first_bytes(path)):
            return value
        if not path.lower().endswith(self.suffixes):
            cause = f"this is not {self.kind}, and would be overwritten"
        elif ctx and ctx.meta.get("overwrite"):
            return value
        else:
            cause = "this may be your own file, and would be overwritten. To allow it, --overwrite"
        raise click.ClickException(f"{printable(value)}: {cause}")


def _first_bytes(path: str) -> bytes:
    """Return a file's start with commas for tabs; or what shows who wrote a binary one."""
    try:
        if path.lower().endswith(VIDEO_FILE.suffixes):
            from sk_egoheight.io._video.writer import is_redrawn

            return b"redrawn" if is_redrawn(path) else b""
        if path.lower().endswith(".xlsx"):
            from sk_egoheight.io._tables.rows import read_sheets

            return ",".join(read_sheets(path)[0].top[0]).encode()
        with open(path, "rb") as file:
            start = file.read(_SNIFFED_BYTES)
        return _weights_format(path) if _SAFETENSORS.match(start) else start.replace(b"\t", b",")
    except (ValueError, OSError, IndexError):
        return b""


def _weights_format(path: str) -> bytes:
    """Return what the header of a safetensors file calls its format. Any network may be in one."""
    from safetensors import SafetensorError, safe_open

    with suppress(SafetensorError), safe_open(path, "numpy") as file:
        return f"weights of {(file.metadata() or {}).get('format')}".encode()
    return b""


# The headers of poses, predictions, heights or segments, and joint angles. Labels have none.
_RESULTS = (
    rb"video,status(,frame,|\s|$)|method,video,person,action,frame,time,"
    rb"|(\w+,)+high_cm,(\w+,)*refused\b"
    rb"|(frame,|time,)*left_hip_flexion,left_hip_abduction,left_knee_flexion,left_shoulder_"
)
# BVH has no place for a name, but only ours has a spine of no length straight below the neck.
_MOTIONS = (
    rb"|(PathFileType|Coordinates)\b.*[,=]sk_egoheight\n"
    rb"|HIERARCHY\nROOT Hips[^J]+JOINT Spine\W+OFFSET( 0.0000){3}\n[^J]+JOINT Neck"
)
# A report allows itself nothing but its own images.
_REPORTS = rb"<!doctype html>.*default-src 'none'; img-src data:;"

TABLE_FILE = _Output("a table", OUTPUT_TABLE_SUFFIXES, _RESULTS)
POSE_FILE = _Output("a table or motion", POSE_SUFFIXES, _RESULTS + _MOTIONS)
REPORT_FILE = _Output("an HTML page", (".html", ".htm"), _REPORTS)
MODEL_FILE = _Output("a model", (".model",), rb"weights of sk_egoheight$")
VIDEO_FILE = _Output("a video", (".mp4", ".mkv", ".mov"), rb"redrawn$")


def check_video_output(path: str, n_inputs: int) -> None:
    if n_inputs != 1 or not path.lower().endswith(VIDEO_FILE.suffixes):
        raise click.UsageError("--video draws one VIDEO into an .mp4, .mkv or .mov file")


def check_pose_output(path: str | None, n_inputs: int = 1) -> None:
    if path is not None and not path.lower().endswith(POSE_SUFFIXES):
        raise click.UsageError(f"{printable(path)}: -o writes {', '.join(POSE_SUFFIXES)}")
    if path is not None and n_inputs > 1 and not path.lower().endswith(OUTPUT_TABLE_SUFFIXES):
        raise click.UsageError(f"{printable(path)}: this format holds the poses of one VIDEO")


def _is_image(path: str) -> bool:
    from sk_egoheight.io._video.images import is_image_path  # OpenCV is slow to import.

    return is_image_path(path)


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[Any]) -> None:
    """Before the long work, refuse outputs that cannot be written or would replace an input.

    An input is a path, None, or a `Video`, whose IMU table then counts too.
    """
    paths = [str(check_replaceable(path)) for path in outputs if path]
    files = [file for each in inputs for file in (each, getattr(each, "imu", None)) if file]
    sources = [os.path.realpath(f) for f in map(os.path.expanduser, files) if os.path.exists(f)]
    for path in paths:
        folder = os.path.dirname(path)
        if paths.count(path) > 1:
            raise ValueError(f"{path}: given for two outputs")
        if not os.path.isdir(folder) or not os.access(folder, os.W_OK):
            raise ValueError(f"{path}: its folder does not exist or cannot be written")
        if os.path.exists(path) and any(
            os.path.samefile(source, path) or (source == folder and _is_image(path))
            for source in sources
        ):
            raise ValueError(f"{path}: this is an input, and would be overwritten")
