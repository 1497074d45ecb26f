"""Compiled neighbour searches in the maximum norm.

Counts compare distances, as in ``v - s[m] < radius``. Bisecting on ``v - radius`` rounds differently, and would count
the very neighbour that set the radius.
"""

import numpy as np

from infocut.data import Array, Floats, Ints
from infocut.runtime.jit import kernel


@kernel(fastmath=True, inline="always")
def _offer(nearest: Floats, distance: float) -> None:
    """Merge a distance into the sorted `nearest`, without branches: the processor could not predict them."""
    for place in range(len(nearest)):
        nearest[place], distance = min(nearest[place], distance), max(nearest[place], distance)


@kernel()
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


@kernel(inline="always")
def _locate(points: Floats, before: Array, scale: float, target: float) -> int:
    """About how many points lie below `target`. `before` counts the points below each cell of the grid."""
    cell = np.uint64(min(max((target - points[0]) * scale, 0.0), len(before) - 2.0))
    low, high = int(before[cell]), int(before[cell + np.uint64(1)])
    while high - low > 8:
        middle = (low + high) // 2
        low, high = (middle, high) if points[middle] < target else (low, middle)
    return (low + high) // 2


@kernel()
def _reach(points: Floats, i: int, radius: float, sign: int) -> int:
    """How many points on one side of point i are strictly within the radius."""
    near, far = 0, (len(points) - i if sign > 0 else i + 1)
    while far - near > 1:
        middle = (near + far) // 2
        near, far = (middle, far) if abs(points[i + sign * middle] - points[i]) < radius else (near, middle)
    return near


@kernel()
def count_on_line(line: Floats, starts: Ints, radii: Floats) -> Ints:
    """Points of its own sorted stretch strictly within each point's radius, itself included."""
    counts = np.empty(len(line), dtype=np.int64)
    for stretch in range(len(starts) - 1):
        first, end = starts[stretch], starts[stretch + 1]
        points, n_cells = line[first:end], 2 * (end - first)
        # The steps below would walk through a run of equal values once for each of its points.
        if (points[32::16] == points[:-32:16]).any():
            for i in range(len(points)):
                counts[first + i] = 1 + _reach(points, i, radii[first + i], 1) + _reach(points, i, radii[first + i], -1)
            continue
        # An even grid says where a value falls to within a few points, so bisection has little left to do.
        scale = n_cells / max(points[-1] - points[0], 1e-200)
        before = np.zeros(n_cells + 2, dtype=np.int32)
        for value in points:
            before[int((value - points[0]) * scale) + 1] += 1
        for cell in range(n_cells + 1):
            before[cell + 1] += before[cell]
        for i in range(len(points)):
            value, radius = points[i], radii[first + i]
            low = min(_locate(points, before, scale, value - radius), i)
            high = max(_locate(points, before, scale, value + radius), i + 1)
            # The last word goes to the distances themselves.
            while low > 0 and value - points[low - 1] < radius:
                low -= 1
            while low < i and value - points[low] >= radius:
                low += 1
            while high < len(points) and points[high] - value < radius:
                high += 1
            while high > i + 1 and points[high - 1] - value >= radius:
                high -= 1
            counts[first + i] = high - low
    return counts


@kernel(fastmath=True)
def radii_in_plane(x: Floats, y: Floats, by_x: Ints, by_y: Ints, k: int) -> Floats:
    """Distance to the k-th neighbour. Points are cut into strips by y, each sorted by x, and scanned outward."""
    n = len(x)
    width = max(int(2 * np.sqrt(n * max(k, 3) / 3)), k + 1)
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

    radii = np.empty(n)
    # The nearest of all is the point itself.
    nearest = np.empty(k + 1)
    # Points come in rising x, so the place to start in each strip only moves forward.
    cursors = np.empty(n_strips, dtype=np.int64)
    for home in range(n_strips):
        for strip in range(n_strips):
            cursors[strip] = strip * width
        for i in range(home * width, min(n, (home + 1) * width)):
            nearest[:] = 1e300
            for direction in (1, -1):
                strip = home if direction == 1 else home - 1
                while 0 <= strip < n_strips and max(bottoms[strip] - ys[i], ys[i] - tops[strip]) < nearest[k]:
                    first, end = strip * width, min(n, (strip + 1) * width)
                    while cursors[strip] < end and xs[cursors[strip]] < xs[i]:
                        cursors[strip] += 1
                    left, right = cursors[strip] - 1, cursors[strip]
                    while (left >= first and xs[i] - xs[left] < nearest[k]) or (
                        right < end and xs[right] - xs[i] < nearest[k]
                    ):
                        # A few steps between checks waste less time than the checks would.
                        for _ in range(2):
                            if right < end:
                                _offer(nearest, max(xs[right] - xs[i], abs(ys[right] - ys[i])))
                            if left >= first:
                                _offer(nearest, max(xs[i] - xs[left], abs(ys[left] - ys[i])))
                            left, right = left - 1, right + 1
                    strip += direction
            radii[source[i]] = nearest[k]
    return radii


@kernel(fastmath=True, inline="always")
def _widen(distances: Floats, column: Floats, value: float) -> None:
    for j in range(len(column)):
        distances[j] = max(distances[j], abs(column[j] - value))


@kernel(fastmath=True)
def search_all_pairs(columns: Floats, owners: Ints, ks: Ints, rows: Ints) -> Floats:
    """Shape (4, rows): the radius to neighbour ks[i], and the counts within it in (x, z), (y, z) and z.

    `columns` has shape (coordinates, samples), and `owners` gives each coordinate to x (0), y (1) or z (2).
    """
    n, group = columns.shape[1], 8
    found = np.zeros((4, len(rows)))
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
            found[0, start + g] = radius
            found[1, start + g], found[2, start + g], found[3, start + g] = n_xz, n_yz, n_z
    return found
