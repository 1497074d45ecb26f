"""Born machines for quantum researchers: tomography, circuits, conserved totals, and speed beside a peer."""

import time
from unittest import mock

import numpy as np
from qiskit import qasm2, transpile
from qiskit.quantum_info import Statevector

from benchmarks.common import header, row, shared_arrays, timed
from benchmarks.quantum import FermionChain
from benchmarks.tomography import as_quimb, cluster_mps, ghz_mps, half_entropy, measure, random_mps
from infocut import fields
from infocut.networks import BornMachine


def _tomography(name, cores, n_shots, seed):
    shots, bases = measure(cores, n_shots, seed)
    model, seconds = timed(BornMachine(random_state=seed).fit, shots, bases=bases)
    fidelity = abs(model.to_quimb().H @ as_quimb(cores)) ** 2
    error = model.entanglement()[len(cores) // 2 - 1] / half_entropy(cores) - 1
    warnings = ", ".join(note.kind for note in model.notes)
    row(
        name,
        f"{n_shots:,}",
        f"{fidelity:.4f}",
        f"{error:+.1%}",
        model.training_.bonds.max(),
        warnings,
        f"{seconds:.0f}",
    )


def tomography(seeds=(10, 11)):
    header("State", "Shots", "Fidelity", "Half cut's entanglement", "Largest bond", "Warnings", "Seconds")
    for seed in seeds:
        _tomography("GHZ of 12, with a phase", ghz_mps(12, seed), 50_000, seed)
        _tomography("Cluster of 12", cluster_mps(12), 50_000, seed)
        _tomography("Random MPS of 12, bond 4", random_mps(12, 4, seed), 50_000, seed)
    _tomography("Random MPS of 40, bond 4", random_mps(40, 4, seeds[0]), 200_000, seeds[0])


def circuits():
    header("Model", "Layers", "Stated fidelity", "Simulated from its OpenQASM", "CX gates", "Seconds")
    shots, bases = measure(random_mps(12, 4), 20_000)
    ising = fields.transverse_ising(16, 1.5)
    chain = BornMachine().fit(ising.sample(50_000))
    for name, model, layers in (
        ("Complex MPS of 12, bond 4", BornMachine.from_quimb(as_quimb(random_mps(12, 4))), [None]),
        ("Complex tree of 12", BornMachine("tree", 8, max_sweeps=6).fit(shots, bases=bases), [None]),
        ("Ising chain of 16, from 50,000 shots", chain, [1, 4]),
        ("Complex MPS of 16, bond 4", BornMachine.from_quimb(as_quimb(random_mps(16, 4))), [1, 4]),
    ):
        state = model.to_quimb().to_dense([f"k{j}" for j in range(model.n_features_in_)]).ravel()
        for max_layers in layers:
            circuit, seconds = timed(model.to_circuit, max_layers)
            plain = transpile(circuit, basis_gates=["u3", "cx"], optimization_level=1)
            prepared = Statevector(qasm2.loads(qasm2.dumps(plain))).data
            values = (f"{each:.6f}" for each in (circuit.metadata["fidelity"], abs(np.vdot(prepared, state)) ** 2))
            row(name, max_layers or "Exact", *values, plain.count_ops()["cx"], f"{seconds:.1f}")
            if model is chain:
                row(
                    "Against the true ground state", "", "", f"{abs(prepared @ np.sqrt(ising._table)) ** 2:.6f}", "", ""
                )


def totals():
    header("XX chain", "Model", "Total", "Samples that break it", "Test NLL", "Largest bond", "Seconds")
    for length, filling, structure in ((40, 1 / 2, "mps"), (24, 1 / 2, "tree"), (30, 1 / 3, "mps")):
        train, test = np.split(FermionChain(length, filling=filling).sample(40_000), [30_000])
        kept = timed(BornMachine(structure).fit, train)
        with mock.patch("infocut.networks._born.machine.conserved_sum", return_value=None):
            free = timed(BornMachine(structure).fit, train)
        for name, (model, seconds) in (("Kept", kept), ("Not kept", free)):
            broken = np.mean(model.sample(100_000).sum(axis=1) != train[0].sum())
            sizes = f"{-model.score(test):.4f}", model.training_.bonds.max(), f"{seconds:.0f}"
            row(f"{length} sites, {filling:.0%} filled", structure, name, f"{broken:.3%}", *sizes)


def _peer(train, test, bond, rate, most_seconds):
    """TensorKrowch's MPS under Adam. Yields the CPU seconds of training and the test NLL, after each epoch."""
    import tensorkrowch as tk
    import torch

    torch.manual_seed(0)
    torch.set_num_threads(1)
    train, test = (torch.eye(2)[torch.as_tensor(each.astype(int))] for each in (train, test))
    mps = tk.models.MPS(train.shape[1], 2, bond, init_method="randn_eye", std=0.01)
    # It starts as ours does, at independent features. From its own start it ends far higher.
    for node, chances in zip(mps.mats_env, train.mean(dim=0), strict=True):
        node.tensor.data[:, 0] -= torch.eye(bond)
        node.tensor.data += torch.eye(bond)[:, None] * (chances[:, None] + 1e-4).sqrt()
    order = {"inline_input": False, "inline_mats": True}
    mps.trace(train[:1], **order)
    optimiser = torch.optim.Adam(mps.parameters(), rate)
    schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, factor=0.5, patience=1)

    def nll(rows):
        first, *others = mps.tensors
        density = first.T @ first
        for tensor in others:
            density = torch.tensordot(tensor, torch.tensordot(density, tensor, 1), ([0, 1], [0, 1]))
        return density.log() - 2 * (mps(rows, **order).abs() + 1e-30).log().mean()

    seconds = 0
    while seconds < most_seconds:
        start = time.process_time()
        for batch in torch.randperm(len(train)).split(256):
            optimiser.zero_grad()
            nll(train[batch]).backward()
            optimiser.step()
        seconds += time.process_time() - start
        with torch.no_grad():
            schedule.step(value := float(nll(test)))
        yield seconds, value


def peer(names=("plants", "baudio"), bond=16, most_seconds=40):
    """The peer gets the better of two rates, and its judging is not timed. Ours is the whole of `fit`."""
    header("Table", "Test NLL to reach", "TensorKrowch (s)", "infocut (s)", "Ratio", "infocut's default fit")
    BornMachine().fit(shared_arrays("nltcs.npz")["train"][:500])
    for name in names:
        data = shared_arrays(f"twenty/{name}.npz")
        train, test = data["train"], data["test"]
        theirs = [each for rate in (1e-3, 4e-3) for each in _peer(train, test, bond, rate, most_seconds)]
        ours = []
        for max_sweeps in (1, 2, 3, 5, 30):
            start = time.process_time()
            model = BornMachine(max_bond=bond, max_sweeps=max_sweeps).fit(train)
            ours.append((time.process_time() - start, -model.score(test)))
        target = 1.002 * max(min(nll for _, nll in runs) for runs in (theirs, ours))
        slow, fast = (min(seconds for seconds, nll in runs if nll <= target) for runs in (theirs, ours))
        row(
            name,
            f"{target:.2f}",
            f"{slow:.1f}",
            f"{fast:.1f}",
            f"{slow / fast:.1f}",
            "{1:.2f} in {0:.1f} s".format(*ours[-1]),
        )
