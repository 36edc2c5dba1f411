"""Writing files so that a reader never meets half of one."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_unfinished: set[Path] = set()


def check_replaceable(path: str | os.PathLike[str]) -> Path:
    """Return the file that `path` leads to. A rename would destroy a device or a pipe."""
    path = os.path.expanduser(path)
    if os.path.exists(path) and not os.path.isfile(path):
        raise OSError(f"{path}: an output must be a regular file")
    return Path(os.path.realpath(path))


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block finishes."""
    target = Path(path)
    destination = check_replaceable(target)
    # The suffix stays last, because writers choose their format by it.
    scratch = destination.with_name(f".partial-{secrets.token_hex(6)}{target.suffix}")
    _unfinished.add(scratch)
    try:
        yield scratch
        os.replace(scratch, destination)
    except OSError as error:
        if error.errno and error.filename in (None, str(scratch)):
            raise OSError(error.errno, error.strerror, str(target)) from error
        raise
    finally:
        scratch.unlink(missing_ok=True)
        _unfinished.discard(scratch)


def remove_unfinished() -> None:
    """Remove every thread's scratch files, for a process that is about to end."""
    for scratch in _unfinished.copy():
        with suppress(OSError):
            scratch.unlink()
