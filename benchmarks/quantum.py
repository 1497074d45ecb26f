"""Shots of quantum states with their exact MI, written apart from the product. The tests use them too."""

import numpy as np


def _rank(matrix):
    basis = []
    for row in matrix:
        value = int.from_bytes(np.packbits(row).tobytes())
        for other in basis:
            value = min(value, value ^ other)
        basis += [value] * bool(value)
    return len(basis)


class Code:
    """Uniform over the sums of the rows of a binary matrix, so that each entropy is ln 2 times a rank."""

    def __init__(self, generators):
        self.shape = generators.shape[1:]
        self._rows = generators.reshape(len(generators), -1).astype(np.uint8)

    @classmethod
    def random(cls, n_free, shape, seed=0):
        return cls(np.random.default_rng(seed).integers(2, size=(n_free, *shape)))

    @classmethod
    def toric(cls, side):
        """Each black square of a checkerboard on a torus flips its four corners."""
        square = np.pad(np.ones((2, 2), int), (0, side - 2))
        return cls(
            np.array([np.roll(square, place, (0, 1)) for place in np.ndindex(side, side) if sum(place) % 2 == 0])
        )

    def sample(self, n, seed=0):
        free = np.random.default_rng(seed).integers(2, size=(n, len(self._rows))).astype(np.float32)
        return (free @ self._rows % 2).astype(np.uint8).reshape(n, *self.shape)

    def truth(self, masks):
        flat = np.reshape(masks, (len(masks), -1))
        ranks = [_rank(self._rows[:, own]) + _rank(self._rows[:, ~own]) - _rank(self._rows) for own in flat]
        return np.log(2) * np.array(ranks)


def parity_bits(n, length, noise=0.0, seed=0):
    """Samples of even parity but for the `noise`, and the MI across any cut."""
    generator = np.random.default_rng(seed)
    bits = generator.integers(2, size=(n, length))
    bits[:, -1] = bits[:, :-1].sum(axis=1) % 2 ^ (generator.random(n) < noise)
    return bits, np.log(2) + np.log(noise**noise * (1 - noise) ** (1 - noise))


def cluster_state(n_qubits):
    bits = np.arange(2**n_qubits)[:, None] >> np.arange(n_qubits) & 1
    return (-1.0) ** (bits[:, 1:] * bits[:, :-1]).sum(axis=1)


class FermionChain:
    """The occupations of an open XX chain's ground state, which are a determinantal process."""

    def __init__(self, length, hoppings=(1,), filling=0.5):
        above = np.diag(np.resize(hoppings, length - 1), 1)
        orbitals = np.linalg.eigh(-above - above.T)[1][:, : round(length * filling)]
        self._kernel = orbitals @ orbitals.T

    @staticmethod
    def _walk(kernel, n, choose):
        """Conditioning on a site is a Schur complement. Yields each site's values and their log-probabilities."""
        kernels = np.tile(kernel, (n, 1, 1))
        for site in range(len(kernel)):
            values = choose(site, kernels[:, 0, 0])
            signed = kernels[:, 0, 0] - 1 + values
            yield values, np.log(np.abs(signed))
            kernels = kernels[:, 1:, 1:] - kernels[:, 1:, :1] * kernels[:, :1, 1:] / signed[:, None, None]

    def sample(self, n, seed=0):
        generator = np.random.default_rng(seed)

        def draw(count):
            steps = self._walk(self._kernel, count, lambda _, chances: generator.random(count) < chances)
            return np.column_stack([values for values, _ in steps])

        return np.vstack([draw(count) for count in np.diff(np.r_[0:n:500, n])]).astype(np.uint8)

    def truth(self, samples):
        """Across each prefix, as a mean over the samples."""

        def prefixes(kernel, rows):
            return np.cumsum([logs.sum() for _, logs in self._walk(kernel, len(rows), lambda j, _: rows[:, j])])

        parts = np.array_split(samples, 1 + len(samples) // 500)
        forward = sum(prefixes(self._kernel, part) for part in parts)
        backward = sum(prefixes(self._kernel[::-1, ::-1], part[:, ::-1]) for part in parts)
        return (forward[-1] - forward[:-1] - backward[-2::-1]) / len(samples)
