"""Parallel work that does not oversubscribe the cores."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import cv2
from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from joblib.parallel import get_active_backend
from threadpoolctl import threadpool_limits

from sk_egoheight._utils.progress import track
from sk_egoheight._utils.settings import SharedSetting
from sk_egoheight._utils.threads import concurrent_jobs, thread_budget

_opencv_threads = SharedSetting(cv2.getNumThreads, cv2.setNumThreads)


def on_cluster() -> bool:
    """Whether joblib now sends its work to Dask."""
    return type(get_active_backend()[0]).__name__.startswith("Dask")


def parallel_imap(
    function: Callable[[Any], Any],
    items: Sequence[Any],
    *,
    n_jobs: int | None = None,
    label: str = "Working",
) -> Iterator[Any]:
    """Yield `function(item)` in order, from threads unless another joblib backend is active."""
    if not items:
        return
    with parallel_config(prefer="threads"):
        workers = effective_n_jobs(n_jobs)
    jobs = min(workers, len(items))
    sharing = jobs * concurrent_jobs.get()
    with ExitStack() as limits:
        if jobs > 1:
            limits.enter_context(threadpool_limits(max(1, thread_budget() // jobs)))
        if workers > 1:
            run = Parallel(n_jobs, prefer="threads", return_as="generator")
            results = run(delayed(_run_job)(function, item, sharing) for item in items)
        else:
            results = (_run_job(function, item, sharing) for item in items)
        yield from track(results, label, len(items))


def parallel_map(function: Callable[[Any], Any], items: Iterable[Any], **options: Any) -> list[Any]:
    """Return `function(item)` for each item, as `parallel_imap` computes them."""
    return list(parallel_imap(function, list(items), **options))


def _run_job(function: Callable[[Any], Any], item: Any, sharing: int) -> Any:
    token = concurrent_jobs.set(sharing)
    try:
        with _opencv_threads.changed(partial(min, thread_budget())):
            return function(item)
    finally:
        concurrent_jobs.reset(token)
