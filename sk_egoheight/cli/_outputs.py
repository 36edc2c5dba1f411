"""The guards that keep an output from destroying what the user cannot make again."""

import os
import re
from collections.abc import Iterable
from typing import Any

import click

from sk_egoheight._utils.atomic import check_replaceable
from sk_egoheight._utils.text import printable

_SNIFFED_BYTES = 64


class _Output(click.Path):
    """A file that replaces only one of its own kind, known by its name or its first bytes.

    A shell expands `--report walk*.mp4` so that the first video becomes the output.
    """

    def __init__(self, kind: str, suffixes: tuple[str, ...], opening: bytes) -> None:
        super().__init__(dir_okay=False, writable=True)
        self.kind, self.suffixes, self.opening = kind, suffixes, re.compile(opening, re.I | re.S)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = os.path.realpath(super().convert(value, param, ctx))
        if os.path.isfile(path) and not os.fsdecode(path).lower().endswith(self.suffixes):
            with open(path, "rb") as file:
                opening = file.read(_SNIFFED_BYTES)
            if opening and not self.opening.match(opening):
                cause = f"this is not {self.kind}, and would be overwritten"
                raise click.ClickException(f"{printable(value)}: {cause}")
        return value


TABLE_FILE = _Output("a table", (".csv", ".tsv", ".xlsx"), rb"(video|method|start),")
REPORT_FILE = _Output("an HTML page", (".html", ".htm"), rb"\s*<!doctype html")
MODEL_FILE = _Output("a model", (".model",), rb'.{4}\0{4}\{"')  # safetensors: a length, then JSON
VIDEO_FILE = _Output("a video", (".mp4", ".mkv", ".mov"), rb"(?!)")


def check_video_output(path: str, n_inputs: int) -> None:
    if n_inputs != 1 or not path.lower().endswith(VIDEO_FILE.suffixes):
        raise click.UsageError("--video draws one VIDEO into an .mp4, .mkv or .mov file")


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[Any]) -> None:
    """Before the long work, refuse outputs that cannot be written or would replace an input."""
    paths = [str(check_replaceable(path)) for path in outputs if path]
    sources = [os.path.realpath(path) for path in inputs if path and os.path.exists(path)]
    for path in paths:
        folder = os.path.dirname(path)
        if paths.count(path) > 1:
            raise ValueError(f"{path}: given for two outputs")
        if not os.path.isdir(folder) or not os.access(folder, os.W_OK):
            raise ValueError(f"{path}: its folder does not exist or cannot be written")
        if os.path.exists(path) and any(
            os.path.samefile(source, path) or (source == folder and _is_frame(path))
            for source in sources
        ):
            raise ValueError(f"{path}: this is an input, and would be overwritten")


def _is_frame(path: str) -> bool:
    from sk_egoheight.io._video.images import is_image_path

    return is_image_path(path)
