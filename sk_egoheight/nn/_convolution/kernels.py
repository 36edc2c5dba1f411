"""Compiled loops of the first layer.

A clip is held in polyphase form (space-to-depth), `phases`: a ``(y, x, channel)`` image of half the
size whose channels are (time, row parity, column parity). The strided 17 x 17 kernel is then a
plain one of 9 x 9 taps. Each output step reads `depth` consecutive channels, `hop` after the last.
"""

import numpy as np

from sk_egoheight._utils.jit import kernel
from sk_egoheight.nn._convolution.lanes import NARROW, WIDE, add_product, load, store, zeros

TAPS = 9
FILTER_LANES = 32
POOL_STEPS = 13


@kernel(_nrt=False)
def _multiply(
    left: np.ndarray,
    right: np.ndarray,
    out: np.ndarray,
    starts: tuple[int, int, int],
    strides: tuple[int, int, int],
    sizes: tuple[int, int, int],
) -> None:
    """Set ``out = left @ right``, for matrices given by their starts and row strides.

    `sizes` is (rows, inner, columns), at least (4, 1, WIDE): the last tiles overlap the others.
    Unlike BLAS, this lets the rows of `left` overlap, as the windows of a convolution do.
    """
    rows, inner, columns = sizes
    left_stride, right_stride, out_stride = strides
    for column_tile in range(0, columns, WIDE):
        column = min(column_tile, columns - WIDE)
        for row_tile in range(0, rows, 4):
            row = min(row_tile, rows - 4)
            at = starts[0] + row * left_stride
            a = b = c = d = zeros(WIDE)
            for k in range(inner):
                values = load(right, starts[1] + k * right_stride + column, a)
                a = add_product(a, left, at + k, values)
                b = add_product(b, left, at + k + left_stride, values)
                c = add_product(c, left, at + k + 2 * left_stride, values)
                d = add_product(d, left, at + k + 3 * left_stride, values)
            at = starts[2] + row * out_stride + column
            store(out, at, a)
            store(out, at + out_stride, b)
            store(out, at + 2 * out_stride, c)
            store(out, at + 3 * out_stride, d)


@kernel(_nrt=False)
def split_phases(clips: np.ndarray, phases: np.ndarray) -> None:
    """Reorder (clip, t, y, x) into (clip, y/2, x/2, t and row parity), both as pairs of pixels."""
    for clip in range(clips.shape[0]):
        for y in range(phases.shape[1]):
            for t in range(clips.shape[1]):
                for x in range(phases.shape[2]):
                    phases[clip, y, x, 2 * t] = clips[clip, t, 2 * y, x]
                    phases[clip, y, x, 2 * t + 1] = clips[clip, t, 2 * y + 1, x]


@kernel(_nrt=False)
def _transform_rows(image: np.ndarray, along_x: np.ndarray, half: np.ndarray) -> None:
    """Transform (y, x, channel) along x into `half`, (frequency and re/im, y, channel)."""
    height, width, channels = image.shape
    strides, sizes = (width, channels, height * channels), (len(along_x), width, channels)
    for y in range(height):
        _multiply(along_x, image, half, (0, y * width * channels, y * channels), strides, sizes)


@kernel(_nrt=False)
def _transform_column(half: np.ndarray, along_y: np.ndarray, column: int, out: np.ndarray) -> None:
    """Finish the transform for one frequency along x, into `out`, (term, channel)."""
    terms, inner = along_y.shape
    channels = half.shape[2]
    starts = (0, column * inner * channels, 0)
    _multiply(along_y, half, out, starts, (inner, channels, channels), (terms, inner, channels))


@kernel(_nrt=False)
def transform_filters(
    taps: np.ndarray,
    along_x: np.ndarray,
    along_y: np.ndarray,
    half: np.ndarray,
    spectra: np.ndarray,
) -> None:
    """Transform (y, x, channel and filter) into `spectra`, (frequency, term, the same)."""
    _transform_rows(taps, along_x, half)
    for column in range(len(spectra)):
        _transform_column(half, along_y, column, spectra[column])


@kernel(_nrt=False)
def _pool(
    outputs: np.ndarray, phases: np.ndarray, hop: int, maxima: np.ndarray, argmax: np.ndarray
) -> None:
    """Take the maxima of (y, x, t, filter), and the start of each one's window in `phases`."""
    _, width, channels = phases.shape
    for cell_t in range(maxima.shape[0]):
        for cell_y in range(maxima.shape[1]):
            for cell_x in range(maxima.shape[2]):
                top, start = maxima[cell_t, cell_y, cell_x], argmax[cell_t, cell_y, cell_x]
                for lane in range(len(top)):
                    top[lane], start[lane] = -np.inf, 0
                for t in range(POOL_STEPS * cell_t, POOL_STEPS * (cell_t + 1)):
                    for corner in range(4):
                        y, x = 2 * cell_y + corner // 2, 2 * cell_x + corner % 2
                        values = outputs[y, x, t]
                        here = np.int32((y * width + x) * channels + t * hop)
                        for lane in range(FILTER_LANES):
                            value, old, old_start = values[lane], top[lane], start[lane]
                            wins = (value > old) | (value != value)
                            top[lane] = value if wins else old
                            start[lane] = here if wins else old_start


@kernel(_nrt=False)
def convolve_and_pool(
    phases: np.ndarray,
    spectra: np.ndarray,
    hop: int,
    matrices: tuple[np.ndarray, ...],
    scratch: tuple[np.ndarray, ...],
    maxima: np.ndarray,
    argmax: np.ndarray,
) -> None:
    """Fill `maxima` and `argmax`, (clip, t, y, x, filter), a clip and a frequency at a time."""
    along_x, along_y, back_y, back_x = matrices
    half, spectrum, products, partial, outputs = scratch
    columns, terms, size = spectra.shape
    channels, depth = phases.shape[3], size // FILTER_LANES
    height, width, steps, _ = outputs.shape
    run = steps * FILTER_LANES
    for clip in range(len(phases)):
        _transform_rows(phases[clip], along_x, half)
        for column in range(columns):
            _transform_column(half, along_y, column, spectrum)
            for term in range(terms):
                starts = (term * channels, (column * terms + term) * size, term * run)
                strides = (hop, FILTER_LANES, FILTER_LANES)
                _multiply(
                    spectrum, spectra, products, starts, strides, (steps, depth, FILTER_LANES)
                )
            starts = (0, 0, column * 2 * height * run)
            _multiply(
                back_y, products, partial, starts, (terms, run, run), (2 * height, terms, run)
            )
        for y in range(height):
            starts, strides = (0, y * run, y * width * run), (2 * columns, height * run, run)
            _multiply(back_x, partial, outputs, starts, strides, (width, 2 * columns, run))
        _pool(outputs, phases[clip], hop, maxima[clip], argmax[clip])


@kernel(_nrt=False)
def add_windows(
    phases: np.ndarray, argmax: np.ndarray, upstream: np.ndarray, gradient: np.ndarray
) -> None:
    """Add each maximum's window, times its upstream gradient, to `gradient`.

    That is (y, x, filter, channel); `argmax` and `upstream` are (filter, clip, cell). Whole vectors
    are read, so up to ``NARROW - 1`` values past the end of `phases` land in padding.
    """
    filters, clips, cells = argmax.shape
    _, height, width, channels = phases.shape
    depth = gradient.shape[3]
    for clip in range(clips):
        for tap in range(0, TAPS * TAPS, 3):
            pixel = (clip * height + tap // TAPS) * width + tap % TAPS
            for channel in range(0, depth, NARROW):
                for index in range(filters):
                    at, step = (tap * filters + index) * depth + channel, filters * depth
                    a = load(gradient, at, zeros(NARROW))
                    b, c = load(gradient, at + step, a), load(gradient, at + 2 * step, a)
                    for cell in range(cells):
                        start = pixel * channels + channel + argmax[index, clip, cell]
                        factor = (index * clips + clip) * cells + cell
                        a = add_product(a, upstream, factor, load(phases, start, a))
                        b = add_product(b, upstream, factor, load(phases, start + channels, a))
                        c = add_product(c, upstream, factor, load(phases, start + 2 * channels, a))
                    store(gradient, at, a)
                    store(gradient, at + step, b)
                    store(gradient, at + 2 * step, c)
