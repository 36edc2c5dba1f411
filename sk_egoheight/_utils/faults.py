"""Reporting what is wrong with the input."""

from collections.abc import Sequence

_MAX_LISTED = 100  # faults; a longer list would bury the first


class UnusedColumnWarning(UserWarning):
    """A column of a table looks like a known one, and is not used."""


class CacheWarning(UserWarning):
    """A result was computed, but could not be written to the cache folder."""


def raise_together(faults: Sequence[Exception]) -> None:
    """Raise one error that lists every fault, of their own type where they share one."""
    if len(faults) == 1:
        raise faults[0]
    if faults:
        lines = [f"{len(faults)} faults in the input:", *map(str, faults[:_MAX_LISTED])]
        if len(faults) > _MAX_LISTED:
            lines.append(f"and {len(faults) - _MAX_LISTED} more")
        kinds = {type(fault) for fault in faults}
        raise (kinds.pop() if len(kinds) == 1 else ValueError)("\n  ".join(lines))
