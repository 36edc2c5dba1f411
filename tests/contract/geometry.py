from sk_egoheight import (
    GeometricHeightRegressor,
    VanishingPointTransformer,
    Video,
    WalkGeometryTransformer,
)
from sk_egoheight._core.rows import ragged
from tests.geometry.corridor import film
from tests.geometry.tables import draw

INSTANCES = [
    VanishingPointTransformer(),
    WalkGeometryTransformer(appearance=True),
    GeometricHeightRegressor(columns=()),
]
REAL_ROWS = {
    "WalkGeometryTransformer": lambda: ragged(
        Video(film()[start : start + 14], fps=10, fov=70) for start in range(6)
    ),
    "GeometricHeightRegressor": lambda: draw(1)[0][:, -2:],
}
