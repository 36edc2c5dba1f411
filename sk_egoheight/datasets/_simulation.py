"""What the simulators share: checks of their parameters, and the folder that holds a set."""

import ast
import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from functools import cache
from numbers import Integral, Real
from pathlib import Path
from typing import Any, cast

import numpy as np
from platformdirs import user_cache_path
from sklearn.utils import check_random_state

from sk_egoheight._utils.atomic import atomic_path
from sk_egoheight._utils.pairs import check_pair

RECORD = "simulation.json"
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


def claim_folder(
    directory: str | os.PathLike[str] | None,
    renderer: str,
    settings: Mapping[str, Any],
    names: Iterable[str],
) -> Path:
    """Return the folder for the files `names`, unless they belong to something else there.

    A set is known by its `settings` and by the code of the subpackage `renderer`. With no
    `directory` it goes in the user's cache.
    """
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


def read_record(folder: str | os.PathLike[str]) -> dict[str, Any]:
    """Return the settings of the set in `folder`."""
    record = Path(folder) / RECORD
    try:
        return dict(json.loads(record.read_text()))
    except (ValueError, TypeError) as error:
        raise ValueError(f"{record} is not a record of a simulation: {error}") from error
