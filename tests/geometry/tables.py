"""Tables as the transformer would give them, drawn straight from people and corridors."""

import numpy as np

from sk_egoheight.geometry._measurement import NO_FLOOR, WalkMeasurement
from sk_egoheight.geometry._scale.cues import Stated
from sk_egoheight.geometry._table import to_row

ODD_CORRIDOR = (228.0, 335.0, 190.0)  # door, ceiling and width, far from the usual


def draw(n_people, corridor=None, seed=0, portrait=False, look=0.0, refused=False):
    """Return rows with two columns of appearance, heights and people: six walks each."""
    rng = np.random.default_rng(seed)
    rows, heights = [], []
    for stature in rng.normal(171, 9, n_people):
        ratio = 39 * stature / 171 * rng.lognormal(0, 0.07)
        for height in stature * np.repeat([0.57, 0.73, 0.95], 2) * rng.lognormal(0, 0.03, 6):
            cadence = rng.uniform(1.6, 2.0)
            sizes = corridor or np.array([209, 275, 240]) * rng.lognormal(0, [0.035, 0.11, 0.2])
            step = ratio * cadence * rng.lognormal(0, 0.04)
            names = [f"{name}_over_height" for name in ("door", "ceiling", "width", "step")]
            ratios = np.array([*sizes, step]) / height * rng.lognormal(0, 0.012, 4)
            measures = dict(zip(names, ratios, strict=True))
            errors = dict.fromkeys([*names, "focal"], 0.012)
            walk = WalkMeasurement(
                "walking", None, cadence, bob=0.03 * ratios[3], errors=errors, **measures
            )
            walk = WalkMeasurement("walking", NO_FLOOR, cadence) if refused else walk
            appearance = np.array([np.log(height), look]) + rng.normal(0, 0.03, 2)
            rows.append([*to_row(walk, Stated(), portrait), *appearance])
            heights.append(height)
    return np.array(rows), np.array(heights), np.repeat(np.arange(n_people), 6)
