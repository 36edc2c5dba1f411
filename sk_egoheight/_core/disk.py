"""Cache entries on disk, which processes and machines can share."""

import atexit
import os
import shutil
import threading
from functools import cache
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import xxhash

from sk_egoheight._utils.atomic import atomic_path
from sk_egoheight._utils.memmap import detach

MISSING: Any = object()
SUBFOLDER = "sk_egoheight"
_CHECKSUM_BYTES = 16
_BYTES_WORTH_MAPPING = 2**19  # Less is read whole, since a process may hold only so many maps.
_DIGEST = "[0-9a-f]" * 32


def cache_folder(memory: Any) -> Path | None:
    """The folder that a `memory` parameter names: None, a path or a `joblib.Memory`."""
    location = memory.location if isinstance(memory, joblib.Memory) else memory
    if location is None:
        return None
    if not isinstance(location, str | os.PathLike):
        raise ValueError(f"memory must be None, a folder or a joblib.Memory, not {memory!r}")
    return Path(location).expanduser().absolute()


def store_entry(path: Path, value: Any) -> None:
    """Write the value, followed by a checksum."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _write_lock(), atomic_path(path) as scratch:
        joblib.dump(value, scratch)
        checksum = xxhash.xxh3_128_digest(np.memmap(scratch, mode="r").data)
        with scratch.open("ab") as file:
            file.write(checksum)


def load_entry(path: Path) -> Any:
    """Return the value, or MISSING if it is absent or damaged. A large array stays on disk."""
    try:
        content = np.memmap(path, mode="r").data
    except (FileNotFoundError, ValueError):  # An empty file cannot be mapped.
        return MISSING
    if xxhash.xxh3_128_digest(content[:-_CHECKSUM_BYTES]) != content[-_CHECKSUM_BYTES:]:
        return MISSING
    if len(content) >= _BYTES_WORTH_MAPPING:
        value = joblib.load(path, mmap_mode="r")
        if isinstance(value, np.memmap):
            return detach(value)
    return joblib.load(path)


def delete_entries(folder: Path) -> None:
    """Delete only what the cache wrote: its subfolder may share a name with a clone's source."""
    for job in folder.glob(f"{SUBFOLDER}/{_DIGEST}"):
        shutil.rmtree(job)


@cache
def _write_lock() -> threading.RLock:
    """Python stops worker threads wherever they are when it exits, as after Ctrl-C.

    Once a process has begun to write, it takes this lock on its way out, so no entry is left half.
    """
    lock = threading.RLock()
    atexit.register(lock.acquire)
    return lock
