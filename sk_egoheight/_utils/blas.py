"""Holding NumPy's or SciPy's linear algebra to one thread. Each wheel brings its own pool."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from threadpoolctl import ThreadpoolController

from sk_egoheight._utils.settings import SharedSetting


@contextmanager
def serial_numpy_blas() -> Iterator[None]:
    """Leave the cores to SciPy or scikit-learn, for code that alternates with them.

    A pool's idle threads spin, which makes two cores slower than one.
    """
    with _thread_counts(of_numpy=True).changed(lambda counts: [1] * len(counts)):
        yield


@contextmanager
def serial_scipy_blas() -> Iterator[None]:
    """For factorisations, whose threads wait for each other hundreds of times in a call.

    They spin as they wait, so on a busy machine two threads take up to 30 times as long as one.
    """
    with _thread_counts(of_numpy=False).changed(lambda counts: [1] * len(counts)):
        yield


@cache
def _blas_pools() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


@cache
def _thread_counts(of_numpy: bool) -> SharedSetting:
    pools = [
        pool
        for pool in _blas_pools()
        if bool({"numpy", "numpy.libs"} & set(Path(pool.filepath).parts[-3:])) == of_numpy
    ]

    def write(counts: list[int]) -> None:
        for pool, count in zip(pools, counts, strict=True):
            pool.set_num_threads(count)

    return SharedSetting(lambda: [pool.num_threads for pool in pools], write)
