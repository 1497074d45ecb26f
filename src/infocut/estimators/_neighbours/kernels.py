"""Compiled neighbour searches in the maximum norm.

Counts compare distances, as in ``v - s[m] < radius``. Bisecting on ``v - radius`` rounds differently, and would count
the very neighbour that set the radius.
"""

import numba
import numpy as np

from infocut.core.arrays import Floats, Ints


@numba.njit(cache=True, nogil=True, inline="always")
def _offer(nearest: Floats, distance: float) -> None:
    """Put a distance that beats the last of the sorted `nearest` in its place."""
    place = len(nearest) - 1
    while place > 0 and nearest[place - 1] > distance:
        nearest[place] = nearest[place - 1]
        place -= 1
    nearest[place] = distance


@numba.njit(cache=True, nogil=True)
def radii_on_line(line: Floats, starts: Ints, k: int) -> Floats:
    """Distance to the k-th neighbour, or the farthest there is, within each sorted stretch of `line`."""
    radii = np.zeros(len(line))
    for stretch in range(len(starts) - 1):
        first, end = starts[stretch], starts[stretch + 1]
        for i in range(first, end):
            left, right = i - 1, i + 1
            for _ in range(min(k, end - first - 1)):
                if right == end or (left >= first and line[i] - line[left] <= line[right] - line[i]):
                    radii[i] = line[i] - line[left]
                    left -= 1
                else:
                    radii[i] = line[right] - line[i]
                    right += 1
    return radii


@numba.njit(cache=True, nogil=True)
def count_on_line(line: Floats, starts: Ints, radii: Floats) -> Ints:
    """Points of its own sorted stretch strictly within each point's radius, itself included."""
    counts = np.empty(len(line), dtype=np.int64)
    for stretch in range(len(starts) - 1):
        first, last = starts[stretch], starts[stretch + 1] - 1
        for i in range(first, last + 1):
            value, radius, step = line[i], radii[i], 8
            while (i - step >= first and value - line[i - step] < radius) or (
                i + step <= last and line[i + step] - value < radius
            ):
                step *= 8
            # Both ends are bisected at once and without branches, which the processor cannot predict here.
            low = high = i
            while step > 1:
                step //= 2
                below, above = max(low - step, first), min(high + step, last)
                low += (below - low) * (value - line[below] < radius)
                high += (above - high) * (line[above] - value < radius)
            counts[i] = high - low + 1
    return counts


@numba.njit(cache=True, nogil=True)
def radii_in_plane(x: Floats, y: Floats, by_x: Ints, by_y: Ints, k: int) -> Floats:
    """Distance to the k-th neighbour. Points are cut into strips by y, each sorted by x, and scanned outward."""
    n = len(x)
    width = max(int(2.5 * np.sqrt(n * max(k, 3) / 3)), k + 1)
    n_strips = (n + width - 1) // width
    strip_of = np.empty(n, dtype=np.int32)
    for place in range(n):
        strip_of[by_y[place]] = place // width
    free = np.arange(n_strips) * width
    xs, ys, source = np.empty(n), np.empty(n), np.empty(n, dtype=np.int64)
    for i in by_x:
        place = free[strip_of[i]]
        xs[place], ys[place], source[place] = x[i], y[i], i
        free[strip_of[i]] += 1
    bottoms, tops = np.empty(n_strips), np.empty(n_strips)
    for strip in range(n_strips):
        bottoms[strip], tops[strip] = y[by_y[strip * width]], y[by_y[min(n, (strip + 1) * width) - 1]]

    radii, nearest = np.empty(n), np.empty(k)
    # Points come in rising x, so the place to start in each strip only moves forward.
    cursors = np.empty(n_strips, dtype=np.int64)
    for home in range(n_strips):
        for strip in range(n_strips):
            cursors[strip] = strip * width
        for i in range(home * width, min(n, (home + 1) * width)):
            nearest[:] = np.inf
            for direction in (1, -1):
                strip = home if direction == 1 else home - 1
                while 0 <= strip < n_strips and max(bottoms[strip] - ys[i], ys[i] - tops[strip]) < nearest[k - 1]:
                    first, end = strip * width, min(n, (strip + 1) * width)
                    while cursors[strip] < end and xs[cursors[strip]] < xs[i]:
                        cursors[strip] += 1
                    left, right = cursors[strip] - 1, cursors[strip]
                    while left >= first or right < end:
                        if right < end:
                            distance = max(xs[right] - xs[i], abs(ys[right] - ys[i]))
                            if distance < nearest[k - 1] and right != i:
                                _offer(nearest, distance)
                            right = right + 1 if xs[right] - xs[i] < nearest[k - 1] else end
                        if left >= first:
                            distance = max(xs[i] - xs[left], abs(ys[left] - ys[i]))
                            if distance < nearest[k - 1]:
                                _offer(nearest, distance)
                            left = left - 1 if xs[i] - xs[left] < nearest[k - 1] else first - 1
                    strip += direction
            radii[source[i]] = nearest[k - 1]
    return radii


@numba.njit(cache=True, nogil=True, fastmath=True, inline="always")
def _widen(distances: Floats, column: Floats, value: float) -> None:
    for j in range(len(column)):
        distances[j] = max(distances[j], abs(column[j] - value))


@numba.njit(cache=True, nogil=True, fastmath=True)
def search_all_pairs(columns: Floats, owners: Ints, ks: Ints, rows: Ints) -> tuple[Floats, Ints]:
    """For `rows`: the radius to neighbour ks[i], and the counts within it in (x, z), (y, z) and z.

    `columns` has shape (coordinates, samples), and `owners` gives each coordinate to x (0), y (1) or z (2).
    """
    n, group = columns.shape[1], 8
    radii, counts = np.zeros(len(rows)), np.zeros((3, len(rows)), dtype=np.int64)
    distances = np.empty((group, 3, n))
    for start in range(0, len(rows), group):
        # A group of rows shares each column while it is in the cache.
        members = rows[start : start + group]
        distances[:] = 0.0
        for c in range(len(columns)):
            for g in range(len(members)):
                _widen(distances[g, owners[c]], columns[c], columns[c, members[g]])
        for g in range(len(members)):
            in_x, in_y, in_z = distances[g, 0], distances[g, 1], distances[g, 2]
            nearest = np.full(ks[members[g]] + 1, 1e300)
            radius = 1e300
            for j in range(n):
                distance = max(in_x[j], in_y[j], in_z[j])
                if distance < radius:
                    _offer(nearest, distance)
                    radius = nearest[-1]
            n_xz = n_yz = n_z = 0
            for j in range(n):
                near = in_z[j] < radius
                n_xz += near & (in_x[j] < radius)
                n_yz += near & (in_y[j] < radius)
                n_z += near
            radii[start + g] = radius
            counts[0, start + g], counts[1, start + g], counts[2, start + g] = n_xz, n_yz, n_z
    return radii, counts
