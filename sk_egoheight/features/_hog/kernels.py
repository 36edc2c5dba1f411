"""The hot loops of the histogram of oriented gradients.

Indices are unsigned where it matters: a signed one may count from the end, which stops the
compiler from vectorising.
"""

from functools import lru_cache

import numpy as np

from sk_egoheight._utils.jit import kernel
from sk_egoheight.features._angles import TURN_ERROR, F, polar

BLOCK_NORMS = ("L1", "L1-sqrt", "L2", "L2-Hys")
_L1_SQRT, _L2, _L2_HYS = 1, 2, 3
_EPSILON, _HYS_CLIP = 1e-5, 0.2  # as in scikit-image
_UNSURE = 2**31  # Stands for the bin of a pixel that is too near an edge between two.
_ROOM_FOR_UNSURE = 4096  # pixels in a batch; with more, the kernel runs again
_COPIES = 4  # of each histogram, which neighbouring pixels vote in by turns
_VECTOR = 32  # values in one pass of a vectorised loop
U32, U64 = np.uint32, np.uint64


def cell_histograms(images: np.ndarray, cell: tuple[int, int], n_bins: int) -> np.ndarray:
    """Return each cell's mean gradient per orientation, of shape (n, rows, columns * bins).

    The kernel bins approximately, and sets aside the rare pixel that lies too near the edge of
    a bin. Those are binned here with scikit-image's own arithmetic, so that they fall alike.
    """
    n_images, height, width = images.shape
    cells = np.empty((n_images, height // cell[0], width // cell[1] * n_bins), F)
    # Read-only arrays are a type of their own, which would be compiled again.
    images = images.view()
    images.flags.writeable = False
    unsure = np.empty((_ROOM_FOR_UNSURE, 3))
    ties = _bins_of_ties(n_bins)
    count = _sum_votes(images, cell, n_bins, ties, cells, unsure)
    if count > len(unsure):
        unsure = np.empty((count, 3))
        _sum_votes(images, cell, n_bins, ties, cells, unsure)
    if count:
        first_slots, across, down = unsure[:count].T.copy()
        bins = _exact_bins(across, down, n_bins)
        votes = np.hypot(across, down) * (bins < n_bins) / (cell[0] * cell[1])
        np.add.at(cells.reshape(-1), first_slots.astype(int) + bins % n_bins, votes.astype(F))
    return cells


def _exact_bins(across: np.ndarray, down: np.ndarray, n_bins: int) -> np.ndarray:
    """One past the last bin means that the pixel casts no vote."""
    upper_edges = F(180 / n_bins) * np.arange(1, n_bins + 1, dtype=F)
    return np.searchsorted(upper_edges, np.rad2deg(np.arctan2(down, across)) % 180, "right")


@lru_cache
def _bins_of_ties(n_bins: int) -> tuple[np.uint32, ...]:
    """The bins of 45, 90 and 135 degrees, which images of whole numbers often hit exactly."""
    return tuple(_exact_bins(np.array([1.0, 0.0, -1.0]), np.ones(3), n_bins).astype(U32))


@kernel()
def _sum_votes(
    images: np.ndarray, cell: tuple, n_bins: int, ties: tuple, out: np.ndarray, unsure: np.ndarray
) -> int:
    """Fill `out`, list in `unsure` the cell and gradient of each pixel left out, and count them."""
    n_images, height, width = images.shape
    _, n_rows, n_slots = out.shape
    used = n_slots // n_bins * cell[1]
    bins_per_turn, margin = F(2 * n_bins), F(4 * n_bins * TURN_ERROR)
    share = F(1 / (cell[0] * cell[1]))
    rising, upright, falling = ties
    count = 0
    # Bytes become single precision when multiplied by this, and doubles stay doubles.
    one = F(1)
    across = np.full(width, images[0, 0, 0] * one)
    across[0] = across[width - 1] = 0
    lengths, slots, first_slots = np.empty(used, F), np.empty(used, U32), np.empty(used, U32)
    # Neighbours vote in separate copies of a histogram, so that none waits for the one before.
    votes = np.empty(_COPIES * n_slots, F)
    for x in range(used):
        first_slots[x] = x % _COPIES * n_slots + x // cell[1] * n_bins
    for image in range(n_images):
        for row in range(n_rows):
            for slot in range(len(votes)):
                votes[slot] = 0
            for y in range(row * cell[0], (row + 1) * cell[0]):
                reach = 1 if 0 < y < height - 1 else 0
                line = images[image, y]
                above, below = images[image, y - reach], images[image, y + reach]
                for x in range(width - 2):
                    across[x + 1] = line[x + 2] * one - line[x] * one
                flags = U32(0)
                for x in range(used):
                    down = below[x] * one - above[x] * one
                    right = -across[x] if down < 0 else across[x]
                    down = abs(down)
                    lengths[x], angle = polar(F(right), F(down))
                    place = angle * bins_per_turn
                    sure = abs(place - np.rint(place)) > margin
                    index = U32(np.int32(place)) if sure else U32(_UNSURE)
                    index = rising if right == down else index
                    index = falling if right == -down else index
                    index = upright if right == 0 else index
                    index = U32(0) if down == 0 else index
                    slots[x] = first_slots[x] + index
                    flags = U32(flags | index)
                for x in range(used if flags >= _UNSURE else 0):
                    if slots[x] >= _UNSURE:
                        entry = unsure[min(count, len(unsure) - 1)]
                        entry[0] = (image * n_rows + row) * n_slots + x // cell[1] * n_bins
                        entry[1] = across[x]
                        entry[2] = below[x] * one - above[x] * one
                        slots[x] = lengths[x] = 0
                        count += 1
                for x in range(used):
                    votes[slots[x]] += lengths[x]
            for slot in range(n_slots):
                total = F(0)
                for copy in range(_COPIES):
                    total += votes[U64(copy * n_slots + slot)]
                out[image, row, slot] = total * share
    return count


@kernel()
def _block_sums(
    planes: np.ndarray, row: int, block: tuple, caps: np.ndarray, out: np.ndarray
) -> None:
    """Sum the values of each block in a row of blocks, none counting for more than its cap."""
    for column in range(len(out)):
        out[column] = 0
    for line in range(row, row + block[0]):
        for index in range(planes.shape[1]):
            for offset in range(block[1]):
                for column in range(len(out)):
                    value = planes[U64(line), index, U64(column + offset)]
                    out[column] += value if value < caps[column] else caps[column]


@kernel()
def normalize_blocks(
    cells: np.ndarray, n_bins: int, block: tuple, norm: int, out: np.ndarray
) -> None:
    """Write the normalised blocks of `cells` (n, rows, columns * bins) into `out` (n, values)."""
    n_images, n_lines, n_slots = cells.shape
    n_columns = n_slots // n_bins - block[1] + 1
    run = block[1] * n_bins
    # Short loops are rounded up to whole vectors. What they spill is overwritten or never read.
    lanes, long_run = -(-n_columns // _VECTOR) * _VECTOR, -(-run // _VECTOR) * _VECTOR
    planes = np.zeros((n_lines, n_bins, lanes + block[1]), F)
    totals = np.empty((n_lines, 1, lanes + block[1]), F)
    sums, caps, scales = np.empty(lanes, F), np.empty(lanes, F), np.empty(lanes, F)
    for image in range(n_images):
        source, target = cells[image].reshape(-1), out[image]
        for line in range(n_lines):
            for index in range(n_bins):
                for column in range(n_slots // n_bins):
                    value = cells[image, line, U64(column * n_bins + index)]
                    planes[line, index, column] = value * value if norm >= _L2 else value
            for column in range(totals.shape[2]):
                totals[line, 0, column] = planes[line, 0, column]
            for index in range(1, n_bins):
                for column in range(totals.shape[2]):
                    totals[line, 0, column] += planes[line, index, column]
        place = 0
        for row in range(n_lines - block[0] + 1):
            for column in range(lanes):
                caps[column] = np.inf
            _block_sums(totals, row, block, caps, sums)
            if norm == _L2_HYS:
                for column in range(lanes):
                    scales[column] = sums[column] + F(_EPSILON**2)
                    caps[column] = F(_HYS_CLIP**2) * scales[column]
                _block_sums(planes, row, block, caps, sums)
                for column in range(lanes):
                    scales[column] = F(1) / np.sqrt(sums[column] + F(_EPSILON**2) * scales[column])
                    caps[column] = np.sqrt(caps[column])
            elif norm == _L2:
                for column in range(lanes):
                    scales[column] = F(1) / np.sqrt(sums[column] + F(_EPSILON**2))
            else:
                for column in range(lanes):
                    scales[column] = F(1) / (sums[column] + F(_EPSILON))
            for column in range(n_columns):
                cap, scale = caps[column], scales[column]
                for line in range(row, row + block[0]):
                    start = line * n_slots + column * n_bins
                    for k in range(min(long_run, len(target) - place, len(source) - start)):
                        value = source[U64(start + k)]
                        target[U64(place + k)] = (value if value < cap else cap) * scale
                    place += run
        if norm == _L1_SQRT:
            for k in range(len(target)):
                target[k] = np.sqrt(target[k])
