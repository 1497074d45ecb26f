"""The default scan and the training report, on the states that tensor-network researchers study most."""

import numpy as np

import infocut
from benchmarks.common import curve_error, header, row
from benchmarks.quantum import Code, FermionChain, cluster_state, parity_bits
from infocut import cuts, fields
from infocut.networks import BornMachine

N = 20_000


def codes():
    header("Data", "Peak (nats)", "Best model", "Worst cut", "Cuts in the limits", "Least MPS bond")

    def scan(name, samples, truth):
        curve = infocut.scan(samples)
        held = np.mean((curve.low <= truth) & (truth <= curve.high))
        figures = f"{np.abs(curve.nats / truth - 1).max():.2%}", f"{held:.0%}", f"{curve.bonds[0].dimension:,}"
        row(name, f"{np.max(truth):.3f}", curve.models[0].name, *figures)

    for name, code in {
        "Toric code, 8x8": Code.toric(8),
        "Toric code, 12x12": Code.toric(12),
        "Random code, 32 free bits in 8x8": Code.random(32, (8, 8)),
    }.items():
        scan(name, code.sample(N), code.truth([cut.mask for cut in cuts.squares(code.shape)]))
    scan("Parity of 64 bits", *parity_bits(N, 64))
    scan("Parity of 32 bits, 5% noise", *parity_bits(N, 32, 0.05))


def chains():
    header("Sites", "Hoppings", "Filling", "Curve error", "Law", "Logarithm", "Period")
    for length, hoppings, filling in (
        (20, (1,), 1 / 2),
        (40, (1,), 1 / 2),
        (36, (1,), 1 / 3),
        (20, (1.4, 0.6), 1 / 2),
        (40, (1.4, 0.6), 1 / 2),
        (30, (1.3, 1.3, 0.6), 1 / 3),
    ):
        chain = FermionChain(length, hoppings, filling)
        curve = infocut.scan(samples := chain.sample(30_000))
        term = curve.fit["logarithm"]
        figures = f"{term.value:z.3f} ± {term.stderr:.3f}", f"{curve.fit.period:.2g}"
        error = f"{curve_error(curve.nats, chain.truth(samples)):.1%}"
        row(length, ", ".join(map(str, hoppings)), f"{filling:.2f}", error, curve.law.name, *figures)


def bonds(n_qubits=10):
    """Both states have a bond of 2 in any product basis."""
    generator = np.random.default_rng(0)
    bases = ["x", "y", "z", ("xz" * n_qubits)[:n_qubits], *map("".join, generator.choice([*"xyz"], (2, n_qubits)))]
    header("State", *bases)
    for name, state in (("GHZ", np.eye(2**n_qubits)[[0, -1]].sum(axis=0)), ("Cluster", cluster_state(n_qubits))):
        row(name, *(infocut.scan(fields.shots(state, basis).sample(N)).bonds[0].dimension for basis in bases))
    print()
    header("Training on", "Network", "Largest MI (nats)", "Worst bond", "Bonds too small")
    chain = FermionChain(40)
    training = BornMachine().fit(samples := chain.sample(N)).training_
    _against("XX chain of 40", training, chain.truth(samples)[training.tree.sides().sum(axis=1) - 1])
    for structure in ("mps", "tree"):
        training = BornMachine(structure).fit(Code.toric(8).sample(N)).training_
        _against("Toric code, 8x8", training, Code.toric(8).truth(training.tree.sides()))


def _against(name, training, truth):
    worst = np.max(np.abs(training.nats - truth) / np.maximum(truth, 0.1))
    row(name, training.kind, f"{truth.max():.2f}", f"{worst:.1%}", len(training.too_small))
