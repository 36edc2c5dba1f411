"""What the simulators share: checks of their parameters, and the folder that holds a set."""

import ast
import hashlib
import json
import os
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from numbers import Integral, Real
from pathlib import Path
from typing import Any, cast

import numpy as np
from platformdirs import user_cache_path
from sklearn.utils import check_random_state

from sk_egoheight._core.parallel import parallel_map
from sk_egoheight._utils.atomic import atomic_path
from sk_egoheight._utils.pairs import check_pair
from sk_egoheight.io._motion.record import FilePath
from sk_egoheight.io._tables.write import write_table
from sk_egoheight.io._video.writer import write_video

RECORD = "simulation.json"
_CRF = 22  # H.264's quality: artefacts like those of a consumer camera
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef)


def check_number(name: str, value: Any, low: float, high: float, whole: bool = False) -> Any:
    """Return `value` as a plain int or float, if it lies from `low` to `high`."""
    if not (isinstance(value, Integral if whole else Real) and low <= float(value) <= high):
        kind = "a whole number" if whole else "a number"
        raise ValueError(f"{name} must be {kind} from {low:g} to {high:g}, not {value!r}")
    return int(cast(int, value)) if whole else float(value)


def check_frame_size(size: Any) -> tuple[int, int]:
    """Return a (height, width) that can be encoded."""
    height, width = (
        check_number("size", side, 16, 4096, whole=True) for side in check_pair(size, "size")
    )
    if height % 2 or width % 2:
        raise ValueError(f"size must have even sides for H.264, not {(height, width)}")
    return height, width


def check_names(name: str, values: Any, allowed: tuple[str, ...]) -> tuple[str, ...]:
    """Return a choice of distinct names from `allowed`."""
    names = tuple(map(str, np.ravel(values)))
    if not names or len(set(names)) < len(names) or not set(names) <= set(allowed):
        raise ValueError(f"{name} takes {', '.join(allowed)}, each at most once, not {names}")
    return names


def check_seed(random_state: Any) -> int:
    """Return the whole number that stands for `random_state` in a record."""
    if not isinstance(random_state, Integral):
        random_state = check_random_state(random_state).randint(2**31 - 1)
    return check_number("random_state", random_state, 0, 2**64, whole=True)


@cache
def renderer_digest(renderer: str) -> str:
    """A digest of the code in the subpackage `renderer`, whatever its comments and layout."""
    sources = sorted((Path(__file__).parent / f"_{renderer}").glob("*.py"))
    code = "\n".join(_bare_code(path.read_bytes()) for path in sources)
    return hashlib.sha256(code.encode()).hexdigest()[:8]


def _bare_code(source: bytes) -> str:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, _DOCUMENTED) and ast.get_docstring(node):
            del node.body[0]
    return ast.unparse(tree)


def write_set(
    directory: FilePath | None,
    renderer: str,
    settings: Mapping[str, Any],
    videos: Mapping[str, Callable[[], Any]],
    tables: Mapping[str, Callable[[], Any]],
    n_jobs: int | None,
) -> Path:
    """Write what is missing of a set's `videos` and then its `tables`, and return their folder.

    Both map a file's name to what makes its content. A set is known by its `settings` and by the
    code of the subpackage `renderer`. With no `directory` it goes in the user's cache.
    """
    folder = _claim_folder(directory, renderer, settings, [*tables, *videos])

    def render(video: tuple[str, Callable[[], Any]]) -> None:
        name, frames = video
        write_video(folder / name, frames(), settings["fps"], crf=_CRF)

    missing = [(name, frames) for name, frames in videos.items() if not (folder / name).exists()]
    parallel_map(render, missing, n_jobs=n_jobs, label=f"Rendering {renderer}")
    for name, table in tables.items():
        if not (folder / name).exists():
            write_table(table(), folder / name)
    return folder


def _claim_folder(
    directory: FilePath | None, renderer: str, settings: Mapping[str, Any], names: Iterable[str]
) -> Path:
    """Return the folder for the files `names`, unless they belong to something else there."""
    text = json.dumps({**settings, "renderer": renderer_digest(renderer)}, indent=2) + "\n"
    key = hashlib.sha256(text.encode()).hexdigest()[:16]
    cached = user_cache_path("sk_egoheight") / renderer / key
    folder = cached if directory is None else Path(directory).expanduser()
    # Look before reading the record, which another run of this set writes before any file.
    taken = [name for name in names if os.path.lexists(folder / name)]
    if (folder / RECORD).exists():
        found = read_record(folder)
        if differing := [name for name, v in json.loads(text).items() if found.get(name) != v]:
            raise FileExistsError(
                f"{folder} holds {renderer} made with another {', '.join(differing)}; "
                "delete it or choose another directory"
            )
    elif taken:
        raise FileExistsError(
            f"{folder / taken[0]} exists and was not simulated; choose another directory"
        )
    else:
        folder.mkdir(parents=True, exist_ok=True)
        with atomic_path(folder / RECORD) as scratch:
            scratch.write_text(text)
    return folder


def read_record(folder: FilePath) -> dict[str, Any]:
    """Return the settings of the set in `folder`."""
    record = Path(folder) / RECORD
    try:
        return dict(json.loads(record.read_text()))
    except (ValueError, TypeError) as error:
        raise ValueError(f"{record} is not a record of a simulation: {error}") from error
