"""Noticing a video that a table lists twice, which would put it on both sides of a split."""

import filecmp
import os
from contextlib import suppress
from functools import partial

from sk_egoheight.io._tables.table import Table
from sk_egoheight.io._video.images import list_images

_SAMPLE_BYTES = 4096


def repeated_videos(table: Table) -> list[Exception]:
    """Return a fault for each row whose file, or folder of frames, equals an earlier row's.

    Files are read whole only if their sizes and a sample from their middle are the same.
    """
    column = table.columns["video"]
    faults: list[Exception] = []
    earlier: dict[tuple[object, ...], list[tuple[int, list[str]]]] = {}
    for (row, cell), path in zip(table.cells[column].items(), table.paths(column), strict=True):
        with suppress(OSError, ValueError):  # Whoever opens the video says what is wrong with it.
            files = list_images(path) if os.path.isdir(path) else [path]
            sizes = tuple(map(os.path.getsize, files))
            if not all(sizes):  # Empty, or a pipe
                continue
            alike = earlier.setdefault((sizes, _sample(files[len(files) // 2])), [])
            for first, others in alike:
                is_same = all(map(os.path.samefile, files, others))
                if is_same or all(map(partial(filecmp.cmp, shallow=False), files, others)):
                    how = ", first" if is_same else ": it is a copy of the video"
                    faults.append(table.fault(row, f"{cell} is listed twice{how} in row {first}"))
                    break
            else:
                alike.append((row, files))
    return faults


def _sample(path: str) -> bytes:
    with open(path, "rb") as file:
        file.seek(os.path.getsize(path) // 2)
        return file.read(_SAMPLE_BYTES)
