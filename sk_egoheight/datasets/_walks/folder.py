"""Rebuilding the walks of a folder, for tests and benchmarks that need the truth."""

import os

from sk_egoheight.datasets._simulation import read_record
from sk_egoheight.datasets._walks.settings import check_settings
from sk_egoheight.datasets._walks.walk import Walk, plan_walks

_OFF_UNLESS_RECORDED = {"furniture": False, "stairs": False, "imu": False}  # in older records


def load_walks(folder: str | os.PathLike[str]) -> list[Walk]:
    """Return the walks that `make_egoheights` wrote to `folder`, in the order of its table."""
    return list(plan_walks(check_settings(**_OFF_UNLESS_RECORDED | read_record(folder))))
