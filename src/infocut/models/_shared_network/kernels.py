"""The network's passes on a CPU. A batch goes feature by feature, so its activations stay in the cache.

No activations are kept for later, because the running sum is linear: the gradient at a feature's embedding is its
value times the gradient at all later sums, which is the total less what came before.
"""

import numpy as np

from infocut.data import Array
from infocut.models._shared_network.arrays import (
    CLASS_SIZE,
    CUBICS,
    LEAST_LOG_SCALE,
    MOST_CONTRAST,
    MOST_DISTANCE,
    MOST_LOG_SCALE,
    N_CLASSES,
    N_NUMBERS,
    PRECISION,
    PREDICTION,
    SCORE,
    Batch,
    OrderLayout,
    Weights,
)
from infocut.numerics.scalar_kernels import Scalar, clip, compiled, f, fast_exp, inlined


@inlined
def _add(total: Array, addend: Array) -> None:
    """Over the length of `total`. Array expressions would allocate, and not be vectorised."""
    flat, added = total.reshape(-1), addend.reshape(-1)
    for i in range(len(flat)):
        flat[i] += added[i]


@compiled
def _zeros(n_rows: int, n_columns: int) -> Array:
    """Starting on a cache line, which makes small products a fifth faster."""
    room = np.zeros(n_rows * n_columns + 16, f)
    start = 16 - np.int64(room.ctypes.data) % 64 // 4
    return room[start : start + n_rows * n_columns].reshape(n_rows, n_columns)


@compiled
def _transposed(matrix: Array, room: Array) -> Array:
    """BLAS takes up to three times as long over a small product whose second factor it must turn itself."""
    out = room[: matrix.size].reshape(matrix.shape[1], matrix.shape[0])
    for j in range(len(out)):
        for i in range(len(matrix)):
            out[j, i] = matrix[i, j]
    return out


@inlined
def _sum_into(out: Array, one: Array, other: Array) -> None:
    for i in range(len(out)):
        out[i] = one[i] + other[i]


@inlined
def read_channel(numbers: Array, bins: Array, basis: Array, channel: int, feature: int, out: Array, row: int) -> None:
    """Here and in its callers' loops, views of rows would cost more in counting references than the work does."""
    if channel < N_NUMBERS:
        for b in range(out.shape[1]):
            out[row, b] = numbers[channel, feature, b]
    else:
        for b in range(out.shape[1]):
            out[row, b] = basis[channel - N_NUMBERS, np.uint32(bins[feature, b])]


@compiled
def _softmax(logits: Array, out: Array, top: Array, total: Array) -> None:
    """Down the columns, times `CLASS_SIZE`."""
    top[:] = -1e30
    total[:] = 0
    for k in range(len(logits)):
        own = logits[k]
        for b in range(len(top)):
            top[b] = max(top[b], own[b])
    for k in range(len(logits)):
        own, share = logits[k], out[k]
        for b in range(len(top)):
            share[b] = fast_exp(max(own[b] - top[b], f(-20)))
        _add(total, share)
    for k in range(len(logits)):
        share = out[k]
        for b in range(len(top)):
            share[b] *= f(CLASS_SIZE) / total[b]


@compiled
def _through_softmax(gradient: Array, shares: Array, mean: Array) -> None:
    """Turn the gradient at `_softmax`'s results into that at its logits."""
    mean[:] = 0
    for k in range(len(gradient)):
        own, share = gradient[k], shares[k]
        for b in range(len(mean)):
            mean[b] += own[b] * share[b] * f(1 / CLASS_SIZE)
    for k in range(len(gradient)):
        own, share = gradient[k], shares[k]
        for b in range(len(mean)):
            own[b] = (own[b] - mean[b]) * share[b]


@inlined
def _smooth_terms(
    mean: Scalar, log_scale: Scalar, cubic: Scalar, lower: Scalar, upper: Scalar, width: Scalar
) -> tuple[Scalar, Scalar, Scalar]:
    """The mass between the ends, and the derivatives of its negative log by the mean and the log-scale.

    A difference of two sigmoids is written as a product, which does not cancel.
    """
    precision = fast_exp(-clip(log_scale, LEAST_LOG_SCALE, MOST_LOG_SCALE))
    above = clip((upper - mean) * precision, -MOST_DISTANCE, MOST_DISTANCE)
    below = clip((mean - lower) * precision, -MOST_DISTANCE, MOST_DISTANCE)
    width = clip(width * precision, 1e-12, 2 * MOST_DISTANCE)
    bend_above, bend_below = cubic * above * above, cubic * below * below
    bend = bend_above + bend_below - cubic * above * below
    under = f(1) / (f(1) + fast_exp(-above * (f(1) + bend_above)))
    over = f(1) / (f(1) + fast_exp(-below * (f(1) + bend_below)))
    gap = width * (f(1) + bend)
    series = gap * (f(1) - gap * (f(1 / 2) - gap * (f(1 / 6) - gap * f(1 / 24))))
    inside = series if gap < f(0.1) else f(1) - fast_exp(-gap)
    pull_above = (f(1) - under) * (f(1) + f(3) * bend_above)
    pull_below = (f(1) - over) * (f(1) + f(3) * bend_below)
    squeeze = width * (f(1) - inside) / inside
    at_mean = (pull_above - pull_below + squeeze * f(3) * cubic * (above - below)) * precision
    at_log_scale = pull_above * above + pull_below * below + squeeze * (f(1) + f(3) * bend)
    is_free = (log_scale > f(LEAST_LOG_SCALE)) & (log_scale < f(MOST_LOG_SCALE))
    return under * over * inside, at_mean, at_log_scale * f(is_free)


@compiled
def _likelihood(batch: Batch, layout: OrderLayout, place: int, outputs: Array, work: Array, out: Array) -> None:
    """A mixture, weighted by a softmax. `outputs` become the gradient of the negative log of `out`.

    The components are the bins, point masses on the first sources' levels, and the smooth ones, whose means and
    log-scales follow the logits.
    """
    j, n_rows, n_fixed = layout.order[place], len(out), layout.n_bins + layout.n_copies
    n_smooth = (len(outputs) - n_fixed) // 3
    n_parts = n_fixed + n_smooth
    masses, top, total = work[:n_parts], work[-1], work[-2]
    levels, bins, within = batch.levels[j], batch.bins[j], batch.within[j]
    first_bin = bins[0] - bins[0] % layout.n_bins
    for k in range(layout.n_bins):
        mass, own = masses[k], np.int32(first_bin + k)
        for b in range(n_rows):
            mass[b] = within[b] * f(bins[b] == own)
    for k in range(layout.n_copies):
        mass, copied = masses[layout.n_bins + k], batch.levels[layout.sources[place, 1 + k]]
        for b in range(n_rows):
            mass[b] = levels[b] == copied[b]
    for k in range(n_smooth):
        mass, mean, log_scale = masses[n_fixed + k], outputs[n_parts + k], outputs[n_parts + n_smooth + k]
        lower, upper, width, cubic = batch.stretches[0, j], batch.stretches[1, j], batch.stretches[2, j], f(CUBICS[k])
        for b in range(n_rows):
            mass[b], mean[b], log_scale[b] = _smooth_terms(mean[b], log_scale[b], cubic, lower[b], upper[b], width[b])
    top[:], total[:], out[:] = -1e30, 0, 1e-35
    for k in range(n_parts):
        weight = outputs[k]
        for b in range(n_rows):
            top[b] = max(top[b], weight[b])
    for k in range(n_parts):
        weight, mass = outputs[k], masses[k]
        for b in range(n_rows):
            weight[b] = fast_exp(weight[b] - top[b])
            mass[b] *= weight[b]
        _add(total, weight)
        _add(out, mass)
    for b in range(n_rows):
        top[b], total[b] = f(1) / out[b], f(1) / total[b]
        out[b] *= total[b]
    for k in range(n_parts):
        weight, mass = outputs[k], masses[k]
        for b in range(n_rows):
            mass[b] *= top[b]
            weight[b] = weight[b] * total[b] - mass[b]
    for k in range(2 * n_smooth):
        slope, posterior = outputs[n_parts + k], masses[n_fixed + k % n_smooth]
        for b in range(n_rows):
            slope[b] *= posterior[b]
    # Products with numbers near the smallest are many times slower.
    flat = outputs.reshape(-1)
    for i in range(len(flat)):
        flat[i] = flat[i] if abs(flat[i]) > f(1e-12) else f(0)


@compiled
def first_layer(
    batch: Batch, layout: OrderLayout, w: Weights, place: int, patch: Array, first: Array, rows: Array
) -> None:
    """Fill `patch` with the inputs at a place, `first` with their weights, and `rows` with where those are kept."""
    j, own = layout.order[place], w.own_patch[layout.slots[place]]
    numbers, shared = batch.numbers, w.patch
    for i in range(1, len(patch)):
        column, channel = layout.reads[i - 1, 0], layout.reads[i - 1, 1]
        source = layout.sources[place, column]
        if channel == SCORE and source < len(layout.order):
            for b in range(patch.shape[1]):
                contrast = (numbers[SCORE, source, b] - numbers[PREDICTION, j, b]) * numbers[PRECISION, j, b]
                patch[i, b] = clip(contrast, -MOST_CONTRAST, MOST_CONTRAST) * f(0.5)
        else:
            read_channel(numbers, batch.bins, layout.basis, channel, source, patch, i)
        row = rows[i] = layout.key_rows[layout.keys[place, column], channel]
        for h in range(first.shape[1]):
            first[i, h] = shared[row, h]
    first[0] = 0
    _add(first[: len(own)], own)


@compiled
def sweep(batch: Batch, layout: OrderLayout, w: Weights, g: Weights, visits: Array, learn: bool) -> Array:
    """The likelihoods (visits, rows) at the rising places `visits` of the order. `learn` adds the gradient to `g`."""
    _, n_units, n_outputs = w.readout.shape
    _, depth, width = w.own_embedding.shape
    n_rows = batch.levels.shape[1]
    n_in = 1 + len(layout.reads)
    n_gates = w.gates.shape[1]
    likelihoods = np.empty((len(visits), n_rows), f)

    # Units: a constant, the patch, the hidden units, the products. Names that start with `at_` hold gradients.
    units = _zeros(n_units, n_rows)
    units[0] = 1
    patch, hidden, products = units[:n_in], units[n_in : n_in + width], units[n_in + width :].ravel()
    at_units = _zeros(n_units - n_in, n_rows)
    at_hidden, at_products = at_units[:width], at_units[width:].ravel()
    factors = _zeros(n_gates, n_rows)
    gate, signal = factors[: n_gates // 2].ravel(), factors[n_gates // 2 :].ravel()
    first, at_first = _zeros(n_in, width), _zeros(n_in, width)
    last, at_last = _zeros(n_units, n_outputs), _zeros(n_units, n_outputs)
    running, at_running = _zeros(width, n_rows), _zeros(width, n_rows)
    outputs = _zeros(n_outputs, n_rows)
    at_gates = _zeros(width, n_gates)
    spare = _zeros(width, n_rows)
    work = _zeros(n_outputs + 2, n_rows)
    turned = _zeros(n_rows, max(width, n_outputs)).ravel()
    rows = np.empty(n_in, np.int64)
    # The hidden units that are rectified, as flat views.
    rectified, at_rectified = hidden[N_CLASSES:].ravel(), at_hidden[N_CLASSES:].ravel()
    flat_spare, flat_running = spare[N_CLASSES:].ravel(), running[N_CLASSES:].ravel()

    # Features before the first visit enter by slot, in one product.
    pooled = np.zeros((len(w.own_embedding), depth, n_rows), f)
    latest = _zeros(depth, n_rows)
    at_embedding = _zeros(depth, width)
    visit = 0
    for place in range(visits[-1] + 1):
        j, slot, pattern = layout.order[place], layout.slots[place], layout.patterns[place]
        if place == visits[0]:
            np.dot(w.own_embedding.reshape(-1, width).T, pooled.reshape(-1, n_rows), running)
        if place == visits[visit]:
            first_layer(batch, layout, w, place, patch, first, rows)
            np.dot(first.T, patch, spare)
            _add(spare[:N_CLASSES], running)
            _softmax(spare[:N_CLASSES], hidden, work[0], work[1])
            for i in range(len(rectified)):
                rectified[i] = max(flat_spare[i] + flat_running[i], f(0))
            np.dot(w.gates[1:].T, hidden, factors)
            for h in range(n_gates):
                bias = w.gates[0, h] + w.own_gates[slot, 0, h]
                for b in range(n_rows):
                    factors[h, b] += bias
            for i in range(len(products)):
                products[i] = max(gate[i], f(0)) * signal[i]
            _sum_into(last.reshape(-1), w.readout[pattern].reshape(-1), w.own_readout[slot].reshape(-1))
            _add(last[0], layout.starts[slot])
            np.dot(last.T, units, outputs)
            _likelihood(batch, layout, place, outputs, work, likelihoods[visit])
            visit += 1

            if learn:
                np.dot(units, _transposed(outputs, turned), at_last)
                _add(g.readout[pattern], at_last)
                _add(g.own_readout[slot], at_last)
                np.dot(last[n_in:], outputs, at_units)
                for i in range(len(products)):
                    passed = at_products[i] * f(gate[i] > 0)
                    gate[i], signal[i] = passed * signal[i], passed * gate[i]
                for h in range(n_gates):
                    at_bias = f(0)
                    for b in range(n_rows):
                        at_bias += factors[h, b]
                    g.gates[0, h] += at_bias
                    g.own_gates[slot, 0, h] += at_bias
                np.dot(hidden, _transposed(factors, turned), at_gates)
                _add(g.gates[1:], at_gates)
                np.dot(w.gates[1:], factors, spare)
                _add(spare[:N_CLASSES], at_hidden)
                _through_softmax(spare[:N_CLASSES], hidden, work[0])
                for i in range(len(rectified)):
                    flat_spare[i] = (flat_spare[i] + at_rectified[i]) * f(rectified[i] > 0)
                _add(at_running, spare)
                np.dot(patch, _transposed(spare, turned), at_first)
                _add(g.own_patch[slot], at_first)
                for i in range(1, n_in):
                    row = rows[i]
                    for h in range(width):
                        g.patch[row, h] += at_first[i, h]

        for c in range(depth):
            centre, gain = layout.centres[c, j], layout.gains[c]
            read_channel(batch.numbers, batch.bins, layout.basis, layout.summed[c], j, latest, c)
            for b in range(n_rows):
                latest[c, b] = (latest[c, b] - centre) * gain
        _add(pooled[slot], latest)
        if visit:
            np.dot(w.own_embedding[slot].T, latest, spare)
            _add(running, spare)
            if learn:
                np.dot(latest, at_running.T, at_embedding)
                for c in range(depth):
                    for h in range(width):
                        g.own_embedding[slot, c, h] -= at_embedding[c, h]
    if learn:
        _add(g.own_embedding, np.dot(pooled.reshape(-1, n_rows), at_running.T))
    return likelihoods


@compiled
def count_below(thresholds: Array, values: Array) -> Array:
    """`np.searchsorted`, without the branches that make it slow on values in no order."""
    counts = np.zeros(len(values), np.uint32)
    for start in range(0, len(values) if len(thresholds) else 0, 256):
        own, some, left = counts[start : start + 256], values[start : start + 256], len(thresholds)
        while left > 1:
            half = np.uint32(left // 2)
            for i in range(len(own)):
                own[i] += half * np.uint32(thresholds[np.uint32(own[i] + half - 1)] < some[i])
            left -= left // 2
        for i in range(len(own)):
            own[i] += np.uint32(thresholds[own[i]] < some[i])
    return counts
