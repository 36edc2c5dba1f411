"""Emptying the caches."""

from typing import Any

from sk_egoheight._core.cache import clear_memory_cache
from sk_egoheight._core.disk import cache_folder, delete_entries


def clear_cache(memory: Any = None) -> None:
    """Free the frames, features and measures that this process keeps in memory.

    Parameters
    ----------
    memory : path or joblib.Memory, optional
        Also delete the entries in this cache folder. Its other files are left alone.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import FrameSampler, clear_cache
    >>> videos = [np.zeros((30, 48, 27), np.uint8)]
    >>> [frames] = FrameSampler().transform(videos)
    >>> FrameSampler().transform(videos)[0] is frames
    True
    >>> clear_cache()
    >>> FrameSampler().transform(videos)[0] is frames
    False
    """
    clear_memory_cache()
    if folder := cache_folder(memory):
        delete_entries(folder)
