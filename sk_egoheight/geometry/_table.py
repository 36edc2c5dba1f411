"""The row of numbers in which a measured walk passes from the transformer to the regressor."""

import math
from typing import Any

import numpy as np

from sk_egoheight.geometry._camera import Floats
from sk_egoheight.geometry._measurement import MEASURES, REFUSALS, WalkMeasurement
from sk_egoheight.geometry._scale.cues import Stated

_ACTIVITIES = ("unknown", "standing", "walking", "running")
_CODES = {"activity": len(_ACTIVITIES), "refusal": len(REFUSALS), "portrait": 2}  # values of each
_SENSORS = ("accelerometer_cm", "gps_cm")
_VALUES = (*MEASURES, *_SENSORS, "pitch_deg", "fov", "measured_fov", "sidestep_deg", "lift")
_ERRORS = (*MEASURES, *_SENSORS, "focal", "measured_fov")
COLUMNS = (
    *MEASURES,
    *("pitch_deg", "fov"),
    *(f"{name}_error" for name in (*MEASURES, "focal")),
    *_CODES,
    *("known_speed", "known_distance"),
    *("measured_fov", "measured_fov_error", "sidestep_deg", "lift"),
    *(f"{name}{suffix}" for name in _SENSORS for suffix in ("", "_error")),
)
_OR_APPEARANCE = "or columns=() for appearance alone"
_NEEDED = (*_CODES, "focal_error")


def to_row(walk: WalkMeasurement, stated: Stated, portrait: bool) -> Floats:
    cells = {name: getattr(walk, name) for name in _VALUES}
    cells |= {f"{name}_error": walk.errors.get(name) for name in _ERRORS}
    cells |= {"activity": _ACTIVITIES.index(walk.activity), "portrait": portrait}
    cells |= {"refusal": REFUSALS.index(walk.refusal)}
    cells |= {"known_speed": stated.speed, "known_distance": stated.distance}
    return np.array([cells[name] for name in COLUMNS], float)


def from_row(row: Floats) -> tuple[WalkMeasurement, Stated]:
    """Read a row of `COLUMNS`. A measure counts only with both its value and its error."""
    cells = {k: v for k, v in zip(COLUMNS, row.tolist(), strict=True) if not math.isnan(v)}
    errors = {
        name: cells[f"{name}_error"]
        for name in _ERRORS
        if f"{name}_error" in cells and (name in cells or name == "focal")
    }
    walk = WalkMeasurement(
        _ACTIVITIES[int(cells["activity"])],
        REFUSALS[int(cells["refusal"])],
        errors=errors,
        **{name: cells[name] for name in _VALUES if name in cells},
    )
    return walk, Stated(cells.get("known_speed"), cells.get("known_distance"))


def check_columns(columns: Any) -> list[str]:
    """Return the names that a `columns` parameter stands for."""
    names = list(COLUMNS if columns is None else columns)
    if unknown := [name for name in names if name not in COLUMNS]:
        raise ValueError(
            f"columns holds {unknown[0]!r}, which WalkGeometryTransformer does not give"
        )
    return names


def split_columns(table: Floats, names: list[str]) -> tuple[Floats, Floats]:
    """Return the geometry in the order of `COLUMNS`, and the other columns.

    `names` are those of the first columns. A measure that is left out is taken not to show.
    """
    if table.shape[1] < len(names):
        raise ValueError(
            f"X has {table.shape[1]} columns, where {len(names)} of WalkGeometryTransformer were "
            f'expected. Name those that it has, with columns= or set_output(transform="pandas"), '
            f"{_OR_APPEARANCE}"
        )
    if missing := [name for name in _NEEDED if name not in names]:
        raise ValueError(
            f"X needs WalkGeometryTransformer's {', '.join(missing)}, {_OR_APPEARANCE}"
        )
    padded = np.column_stack([table, np.full(len(table), np.nan)])
    places = [names.index(name) if name in names else -1 for name in COLUMNS]
    for name, count in _CODES.items():
        if not np.isin(table[:, names.index(name)], range(count)).all():
            raise ValueError(
                f"column {names.index(name)} of X is not the {name} of WalkGeometryTransformer, "
                "unscaled. Was a column dropped or scaled?"
            )
    return padded[:, places], np.delete(padded, [*places, -1], axis=1)
