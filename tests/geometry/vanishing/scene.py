import cv2
import numpy as np
from scipy.spatial.transform import Rotation

LEFT, RIGHT, FLOOR, CEILING = -0.9, 1.4, 1.3, -1.2


def corridor(yaw=5, pitch=12, roll=3, fov=70, shape=(270, 480), fisheye=False, slats=False):
    """Draw a corridor with doors and floor joints, by other means than the package's renderer."""
    rows, columns = np.indices((2 * shape[0], 2 * shape[1]))
    focal = max(shape) / np.tan(np.radians(fov / 2))
    rays = np.dstack([columns + 0.5 - shape[1], rows + 0.5 - shape[0], np.full(rows.shape, focal)])
    if fisheye:  # Equidistant: the angle from the axis grows with the radius.
        radii = np.hypot(rays[..., 0], rays[..., 1])
        rays[..., 2] = radii / np.tan(radii / max(shape) * np.radians(fov / 2))
    rotation = Rotation.from_euler("YXZ", [yaw, -pitch, roll], degrees=True).as_matrix()
    x, y, z = np.moveaxis(rays @ rotation.T + 1e-9, -1, 0)
    to_wall, to_level = np.where(x < 0, LEFT, RIGHT) / x, np.where(y > 0, FLOOR, CEILING) / y
    reach = np.minimum(to_wall, to_level)
    x, y, z = x * reach, y * reach, np.minimum(z * reach, 12)
    wall = 190 - 60 * ((z % 1.2 < 0.5) & (y > -0.7) & (y < 0.9))
    if slats:
        wall = wall - 14 * ((z % 0.15 < 0.07) ^ (y % 0.2 < 0.1))
    level = 90 + 25 * (z % 1 < 0.5) + 15 * (x % 0.8 < 0.4)
    image = np.where(to_wall < to_level, wall, level).astype(np.uint8)
    return cv2.resize(image, shape[::-1], interpolation=cv2.INTER_AREA), rotation[2]
