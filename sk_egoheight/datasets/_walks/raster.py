"""The hot loop: painting textured rectangles into tiles of pixels.

Each pixel has its own ray, so any lens costs the same. The loops over a tile have a fixed length
and no branches, and texels are fetched in a loop of their own, so that the rest vectorises.
"""

import numpy as np
from numpy import float32 as f32
from numpy import int32 as i32

from sk_egoheight._utils.jit import kernel

TILE_HEIGHT, TILE_WIDTH = 8, 16
TILE = TILE_HEIGHT * TILE_WIDTH
MAX_BLUR = 6.0  # Pixels. An edge is spread over no more than this.
BACKGROUND = 150.0

_ZERO, _HALF, _ONE = f32(0), f32(0.5), f32(1)
_DEPTH_BIAS = 0.98  # The depth test passes this close, so that a door can lie in its wall's plane.
_OPAQUE_TEXEL = 80.0  # In a cut-out, darker texels are see-through.


@kernel()
def _locate(level: int, u: f32, v: f32, base: int, u_bits: int, v_bits: int) -> tuple:
    """Return a texel's index in the atlas, and the position within it."""
    v_level = i32(level >> 1)
    u = u * i32((127 - level) << 23).view(f32) - _HALF
    v = v * i32((127 - v_level) << 23).view(f32) - _HALF
    row, column = np.floor(u), np.floor(v)
    rows, columns = i32(1 << u_bits) >> level, i32(1 << v_bits) >> v_level
    both = i32(2 << (u_bits + v_bits))
    start = base + both - i32(both >> level)
    index = start + (i32(row) & i32(rows - 1)) * i32(columns) + (i32(column) & i32(columns - 1))
    return i32(index), u - row, v - column


@kernel()
def _blend(packed: int, u: f32, v: f32) -> f32:
    """Interpolate between the four texels that one word holds."""
    first, second = f32(i32(packed & 255)), f32(i32((packed >> 8) & 255))
    third, fourth = f32(i32((packed >> 16) & 255)), f32(i32((packed >> 24) & 255))
    near, far = first + v * (second - first), third + v * (fourth - third)
    return near + u * (far - near)


@kernel()
def _cover(before: f32, after: f32, sharpness: f32) -> f32:
    """Return the share of a pixel between two edges, from its distance inside each."""
    inside = min(before * sharpness, _HALF) + min(after * sharpness, _HALF)
    return max(inside, _ZERO)


@kernel()
def paint(
    order: np.ndarray,
    maps: np.ndarray,
    motions: np.ndarray,
    materials: np.ndarray,
    layouts: np.ndarray,
    atlas: np.ndarray,
    rays: np.ndarray,
    bounds: np.ndarray,
    luma: np.ndarray,
    owner: np.ndarray,
) -> None:
    """Paint the rectangles in `order` into `luma`, and their numbers into `owner`.

    `maps[q]` takes a ray to `(s, t, 1) / depth`, where s and t run from 0 to 1 over rectangle q,
    and `motions[q]` is its change while the shutter is open. `rays` is `(tiles, 3, TILE)`: x, y
    and the size of a pixel. `bounds` is `(5, tiles)`: centre x and y, half extents, pixel size.
    In `materials`, u and v are in texels of the finest level, and softness is a squared blur in
    pixels.
    """
    n_tiles = len(rays)
    inverse_depth = np.zeros((n_tiles, TILE), f32)
    clearance = np.empty(n_tiles, f32)
    work = np.empty(7 * TILE, f32)
    texels = np.empty(2 * TILE, i32)
    for q in order:
        sx, sy, s1, tx, ty, t1, wx, wy, w1 = maps[q]
        dsx, dsy, ds1, dtx, dty, dt1, dwx, dwy, dw1 = motions[q]
        u_start, v_start, u_span, v_span, gain, opacity, softness, cutout, solid = materials[q]
        base, u_bits, v_bits = layouts[q]
        kept = _ONE - cutout
        coarsest = f32(1 << min(u_bits, 2 * v_bits)) * f32(0.999)

        # These scale each edge's linear form to a distance from that edge.
        s_low, s_high = _ONE / np.hypot(sx, sy), _ONE / np.hypot(wx - sx, wy - sy)
        t_low, t_high = _ONE / np.hypot(tx, ty), _ONE / np.hypot(wx - tx, wy - ty)
        s_low, s_high = min(s_low, f32(1e12)), min(s_high, f32(1e12))
        t_low, t_high = min(t_low, f32(1e12)), min(t_high, f32(1e12))
        for k in range(n_tiles):
            x, y, half_x, half_y = bounds[0, k], bounds[1, k], bounds[2, k], bounds[3, k]
            a, b, w = sx * x + sy * y + s1, tx * x + ty * y + t1, wx * x + wy * y + w1
            e0 = (a + abs(sx) * half_x + abs(sy) * half_y) * s_low
            e1 = (w - a + abs(wx - sx) * half_x + abs(wy - sy) * half_y) * s_high
            e2 = (b + abs(tx) * half_x + abs(ty) * half_y) * t_low
            e3 = (w - b + abs(wx - tx) * half_x + abs(wy - ty) * half_y) * t_high
            clearance[k] = min(min(e0, e1), min(e2, e3)) + bounds[4, k] * f32(MAX_BLUR / 2)

        for k in range(n_tiles):
            if not clearance[k] > 0:
                continue
            for i in range(TILE):
                x, y, pixel = rays[k, 0, i], rays[k, 1, i], rays[k, 2, i]
                a, b, w = sx * x + sy * y + s1, tx * x + ty * y + t1, wx * x + wy * y + w1
                depth = _ONE / max(w, f32(1e-6))
                s, t = min(max(a * depth, _ZERO), _ONE), min(max(b * depth, _ZERO), _ONE)
                # The pixel's footprint and its motion blur, squared and not yet scaled by depth.
                gx, gy, hx, hy = sx - s * wx, sy - s * wy, tx - t * wx, ty - t * wy
                s_foot = (gx * gx + gy * gy) * pixel * pixel + f32(1e-20)
                t_foot = (hx * hx + hy * hy) * pixel * pixel + f32(1e-20)
                dw = dwx * x + dwy * y + dw1
                ds, dt = dsx * x + dsy * y + ds1 - s * dw, dtx * x + dty * y + dt1 - t * dw
                s_blur = min(softness + ds * ds / s_foot, f32(MAX_BLUR**2))
                t_blur = min(softness + dt * dt / t_foot, f32(MAX_BLUR**2))
                s_sharp = _ONE / np.sqrt(s_blur * pixel * pixel)
                t_sharp = _ONE / np.sqrt(t_blur * pixel * pixel)
                cover = _cover(a * s_low, (w - a) * s_high, s_sharp)
                cover *= _cover(b * t_low, (w - b) * t_high, t_sharp)

                # A level halves u and every second one halves v, as perspective does to a wall.
                u_foot = np.sqrt(s_foot * s_blur) * depth * u_span
                v_foot = t_foot * np.sqrt(t_blur) * (depth * v_span) * (depth * v_span)
                bits = f32(min(max(max(u_foot * f32(0.75), v_foot), _ONE), coarsest)).view(i32)
                level = i32((bits >> 23) - 127)
                u, v = u_start + s * u_span, v_start + t * v_span
                texels[i], work[i], work[TILE + i] = _locate(level, u, v, base, u_bits, v_bits)
                texels[TILE + i], work[2 * TILE + i], work[3 * TILE + i] = _locate(
                    i32(level + 1), u, v, base, u_bits, v_bits
                )
                work[4 * TILE + i] = f32(i32(bits & 0x7FFFFF)) * f32(2.0**-23)
                work[5 * TILE + i] = cover * opacity if w > 0 else _ZERO
                work[6 * TILE + i] = w * solid
            for i in range(2 * TILE):
                texels[i] = atlas[np.uint32(texels[i])]
            for i in range(TILE):
                fine = _blend(texels[i], work[i], work[TILE + i])
                coarse = _blend(texels[TILE + i], work[2 * TILE + i], work[3 * TILE + i])
                value = fine + work[4 * TILE + i] * (coarse - fine)
                filled = min(value * f32(1 / _OPAQUE_TEXEL) + kept, _ONE)
                near, before, number = work[6 * TILE + i], inverse_depth[k, i], owner[k, i]
                cover = work[5 * TILE + i] * f32(near >= before * f32(_DEPTH_BIAS))
                luma[k, i] += cover * (value * gain - filled * luma[k, i])
                mine = cover * filled > _HALF
                inverse_depth[k, i] = near if mine else before
                owner[k, i] = q if mine else number
