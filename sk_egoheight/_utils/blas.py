"""Holding NumPy's or SciPy's linear algebra to one thread. Each wheel brings its own pool."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

from threadpoolctl import ThreadpoolController

from sk_egoheight._utils.settings import SharedSetting


@contextmanager
def _serial_blas(of_numpy: bool) -> Iterator[None]:
    with _thread_counts(of_numpy).changed(lambda counts: [1] * len(counts)):
        yield


# For code that alternates with SciPy or scikit-learn: idle threads spin on their cores.
serial_numpy_blas = partial(_serial_blas, True)
# For factorisations, whose threads synchronise hundreds of times in a call. On a busy machine two
# threads take up to 30 times as long as one.
serial_scipy_blas = partial(_serial_blas, False)


@cache
def _thread_counts(of_numpy: bool) -> SharedSetting:
    pools = [
        pool
        for pool in ThreadpoolController().select(user_api="blas").lib_controllers
        if bool({"numpy", "numpy.libs"} & set(Path(pool.filepath).parts[-3:])) == of_numpy
    ]

    def write(counts: list[int]) -> None:
        for pool, count in zip(pools, counts, strict=True):
            pool.set_num_threads(count)

    return SharedSetting(lambda: [pool.num_threads for pool in pools], write)
