"""Doing the work on each row once, however many folds and grid points ask for it."""

import dataclasses
import os
import threading
import warnings
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from cachetools import LRUCache

from sk_egoheight._core.disk import MISSING, SUBFOLDER, cache_folder, load_entry, store_entry
from sk_egoheight._core.fingerprint import fingerprint, fingerprints, installed_algorithms
from sk_egoheight._core.parallel import parallel_imap
from sk_egoheight._utils.faults import CacheWarning

BatchKey = Callable[[int, Any], Hashable]
_BYTES_PER_ENTRY = 512  # for its key and Python objects, beside the arrays
_LARGEST_SHARE = 1 / 4  # of the memory cache; a larger value would evict too many others
_lock = threading.Lock()
_entries: LRUCache = LRUCache(
    int(os.environ.get("EGOHEIGHT_CACHE_MB", 2048)) * 2**20, getsizeof=lambda entry: entry[1]
)


def clear_memory_cache() -> None:
    """Forget what this process has computed."""
    with _lock:
        _entries.clear()


def is_worth_caching(n_bytes: int) -> bool:
    """Whether a value this large leaves the memory cache room for its like."""
    return n_bytes <= _entries.maxsize * _LARGEST_SHARE


def map_cached(
    function: Callable[..., Any],
    rows: Sequence[Any],
    params: Mapping[str, Any] | None = None,
    *,
    n_jobs: int | None = None,
    memory: Any = None,
    label: str = "Reading videos",
    batch_by: BatchKey | None = None,
    key: Any = None,
) -> list[Any]:
    """Return `function(row, **params)` for each row, computing only what is not known yet.

    Results are shared, so their arrays are read-only. With `batch_by(position, row)`, the rows
    that agree on it go to `function` together as a list, and it returns one result for each.
    `function` counts by its name, so it is one of this package's, defined at the top of a module.
    `params` count by their content, unless a `key` stands for them.
    """
    params = dict(params or {})
    folder = cache_folder(memory)
    job = fingerprint((function, params if key is None else key, folder and installed_algorithms()))
    # An entry's name is its path, where there is a folder.
    prefix = os.path.join(folder, SUBFOLDER, job, "") if folder else job
    names = [prefix + row for row in fingerprints(rows)]

    results = {name: _recall(name, on_disk=folder is not None) for name in dict.fromkeys(names)}
    missing = {n: row for n, row in zip(names, rows, strict=True) if results[n] is MISSING}
    batches = _batches(missing, batch_by)
    compute = partial(_compute, function, params, batch_by is not None, folder is not None)
    outcomes = parallel_imap(compute, batches, n_jobs=n_jobs, label=label)
    for (unstored, fault), batch in zip(outcomes, batches, strict=True):
        if fault:
            note = f"{folder}: {fault}, so some results are not cached there"
            warnings.warn(note, CacheWarning, stacklevel=1)
        for name in batch:
            value = _remember(name, unstored[name]) if name in unstored else _recall(name, True)
            if value is MISSING:
                raise OSError(f"{folder}: a worker's result is not here. Is the folder shared?")
            results[name] = value
    return [results[name] for name in names]


def map_uncached(
    function: Callable[..., Any],
    rows: Sequence[Any],
    params: Mapping[str, Any],
    *,
    batch_by: BatchKey | None = None,
    **options: Any,
) -> list[Any]:
    """Do what `map_cached` does, but compute every row."""
    compute = partial(_compute, function, params, batch_by is not None, False)
    outcomes = parallel_imap(compute, _batches(dict(enumerate(rows)), batch_by), **options)
    results = {position: value for values, _ in outcomes for position, value in values.items()}
    return [results[position] for position in range(len(rows))]


def _batches(rows: dict[Any, Any], batch_by: BatchKey | None) -> list[dict[Any, Any]]:
    """Split named rows into those that are computed together."""
    batches: dict[Hashable, dict[Any, Any]] = {}
    for position, (name, row) in enumerate(rows.items()):
        batches.setdefault(batch_by(position, row) if batch_by else position, {})[name] = row
    return list(batches.values())


def _compute(
    function: Callable[..., Any],
    params: Mapping[str, Any],
    batched: bool,
    on_disk: bool,
    batch: dict[Any, Any],
) -> tuple[dict[Any, Any], str | None]:
    """Return the results that are not on disk, by name, and why the disk refused them if it did."""
    rows = list(batch.values())
    values = function(rows, **params) if batched else [function(rows[0], **params)]
    unstored = dict(zip(batch, values, strict=True))
    try:
        for name in batch if on_disk else ():
            store_entry(Path(name), unstored[name])
            del unstored[name]
    except OSError as error:
        return unstored, error.strerror or str(error)
    return unstored, None


def _recall(name: str, on_disk: bool) -> Any:
    with _lock:
        entry = _entries.get(name)
    if entry is not None:
        return entry[0]
    value = load_entry(Path(name)) if on_disk else MISSING
    return value if value is MISSING else _remember(name, value)


def _remember(name: str, value: Any) -> Any:
    size = _BYTES_PER_ENTRY + _freeze(value)
    if size <= _entries.maxsize:
        with _lock:
            _entries[name] = value, size
    return value


def _freeze(value: Any) -> int:
    """Make every array inside the value read-only, and count their bytes."""
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
        return sum(map(_freeze, value.flat)) if value.dtype == object else value.nbytes
    if dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        value = list(value.values())
    return sum(map(_freeze, value)) if isinstance(value, list | tuple) else 0
