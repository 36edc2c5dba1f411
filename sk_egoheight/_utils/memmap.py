"""Arrays that stay on disk without keeping a file open."""

import ctypes
import mmap
import os
import sys

import numpy as np


def detach(array: np.memmap) -> np.ndarray:
    """Map the same bytes again, read-only, with no file descriptor behind them.

    Before 3.13 Python holds a descriptor for each map, and a process may have as few as 256.
    """
    if sys.platform == "win32":  # Handles are not scarce there.
        return array
    region = np.asarray(_Region(str(array.filename)))
    return np.ndarray(array.shape, array.dtype, region, array.offset, array.strides)


class _Region:
    """The bytes of a file, mapped for as long as an array refers to them."""

    def __init__(self, path: str) -> None:
        libc = ctypes.CDLL(None, use_errno=True)
        libc.mmap.restype = ctypes.c_ssize_t
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            length, offset = ctypes.c_size_t(size), ctypes.c_int64(0)
            start = libc.mmap(None, length, mmap.PROT_READ, mmap.MAP_SHARED, file.fileno(), offset)
        if start == -1:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), path)
        self.__array_interface__ = {"shape": (size,), "typestr": "|u1", "data": (start, True)}
        self._unmap, self._extent = libc.munmap, (ctypes.c_void_p(start), length)

    def __del__(self) -> None:
        if hasattr(self, "_unmap"):
            self._unmap(*self._extent)
