import itertools
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from infocut import InputError, graphs
from infocut.models._looped.layout import tensor_shapes
from infocut.models._looped.state import LoopedState
from infocut.models._looped.training import train_looped

torch = pytest.importorskip("torch")
pytest.importorskip("cotengra")

from infocut.models._looped import choice, layers  # noqa: E402

# A triangle with a double bond and a tail, beside a site on its own.
_ODD_GRAPH = graphs.Network(5, 6, np.array([[0, 1], [1, 2], [2, 0], [0, 1], [2, 5], [3, 5]]))
_MIXED = [(3, 2), (1, 1), (2, 2), (4, 3), (2, 2), (2, 2), (2, 1), (2, 2), (2, 2)]
# The graph, the grid, the bond, each site's (levels, dimension), and a boundary bond that loses nothing.
CASES = {
    "peps": (graphs.peps((3, 3)), (3, 3), 2, [(2, 2)] * 9, None),
    "boundary": (graphs.peps((3, 3)), (3, 3), 2, _MIXED, 16),
    "mera": (graphs.mera(8), (8,), 3, [(2, 2)] * 8, None),
    "mixed mera": (graphs.mera((2, 4)), (2, 4), 2, _MIXED[:8], None),
    "cube": (graphs.peps((2, 2, 2)), (2, 2, 2), 2, [(2, 2)] * 8, None),
    "odd": (_ODD_GRAPH, (5,), 2, _MIXED[:5], None),
}


def random_state(graph, grid, bond, sites, boundary_bond=None, mean=0.3):
    generator = np.random.default_rng(0)
    bases = [np.linalg.qr(generator.normal(size=site))[0] if site != (2, 2) else np.eye(2) for site in sites]
    dims = [dim for _, dim in sites]
    shapes = tensor_shapes(graph, graphs.usable_sizes(graph, bond, dims), dims)
    return LoopedState(graph, grid, bases, [generator.normal(mean, size=shape) for shape in shapes], boundary_bond)


def table_of(state):
    """Every probability, by one call of NumPy's einsum."""
    operands, n_sites = [], state.graph.n_sites
    for index, tensor in enumerate(state.tensors):
        legs = (n_sites + np.flatnonzero((state.graph.bonds == index).any(axis=1))).tolist()
        if index < n_sites:
            tensor = np.tensordot(state.bases[index], tensor, 1) if tensor.size else state.bases[index]
        operands += [tensor, [index] * (index < n_sites) + legs]
    squares = np.einsum(*operands, range(n_sites), optimize=("greedy", 10**7)) ** 2
    return squares / squares.sum()


def every_row(table):
    return np.indices(table.shape, np.int16).reshape(table.ndim, -1)


def drawn_from(table, n, seed=0):
    return every_row(table)[:, np.random.default_rng(seed).choice(table.size, n, p=table.ravel())]


def with_gaps(codes, share):
    return np.where(np.random.default_rng(1).random(codes.shape) < share, np.int16(-1), codes)


def restricted(table, row):
    agrees = (every_row(table) == row[:, None]) | (row[:, None] < 0)
    return table * agrees.all(axis=0).reshape(table.shape)


def fit_pvalue(codes, table):
    seen = np.bincount(np.ravel_multi_index(codes, table.shape), minlength=table.size)
    expected = codes.shape[1] * table.ravel() / table.sum()
    assert not seen[expected == 0].any()
    # Rare cells are pooled.
    order = np.argsort(expected)
    cells = np.unique(expected[order].cumsum() // 20, return_inverse=True)[1]
    seen, expected = (np.bincount(cells, each[order]) for each in (seen, expected))
    return stats.chisquare(seen[expected > 0], expected[expected > 0]).pvalue


@pytest.fixture(scope="module", params=CASES)
def case(request):
    state = random_state(*CASES[request.param])
    return state, table_of(state)


@pytest.fixture(params=["gaps listed", "two layers"])
def either_way(request, monkeypatch):
    def listed(self, codes):
        return np.where(codes < 0, self.levels[:, None], 1).prod(axis=0)

    if request.param == "two layers":
        monkeypatch.setattr(layers, "_MOST_COMPLETIONS", 1)
    else:
        monkeypatch.setattr(layers.Layers, "_n_completions", listed)


def test_probabilities_are_those_of_enumeration(case):
    state, table = case
    found = np.exp(state.log_probabilities(every_row(table)))
    np.testing.assert_allclose(found, table.ravel(), atol=1e-12)
    assert found.sum() == pytest.approx(1)
    assert state.truncation_nats < 1e-9
    assert state.log_probabilities(every_row(table)[:, :0]).shape == (0,)


def test_gaps_are_summed_out_and_predicted(case, either_way):
    state, table = case
    codes = with_gaps(drawn_from(table, 12), np.linspace(0, 1, 12))
    joints = np.array([restricted(table, row) for row in codes.T])
    marginals = joints.reshape(12, -1).sum(axis=1)
    np.testing.assert_allclose(state.log_probabilities(codes), np.log(marginals), atol=1e-8)
    found = dict(state.conditionals(codes))
    assert sorted(found) == list(range(table.ndim))
    for site, probabilities in found.items():
        truth = np.moveaxis(joints, 1 + site, 1).reshape(12, table.shape[site], -1).sum(axis=2) / marginals[:, None]
        np.testing.assert_allclose(probabilities[codes[site] < 0], truth[codes[site] < 0], atol=1e-8)
        assert np.isfinite(probabilities).all()


def test_samples_follow_the_probabilities(case):
    state, table = case
    assert (
        fit_pvalue(state.completed(np.full((table.ndim, 2000), -1, np.int16), np.random.default_rng(0)), table) > 1e-3
    )


def test_gaps_are_drawn_given_the_rest(case, either_way):
    state, table = case
    rows = drawn_from(table, 2)
    rows[::2, 0] = rows[:4, 1] = -1
    drawn = state.completed(np.tile(rows, 400), np.random.default_rng(0))
    for index, row in enumerate(rows.T):
        assert fit_pvalue(drawn[:, index::2], restricted(table, row)) > 1e-3


@pytest.mark.usefixtures("uncompiled_quimb")
def test_quimb_gets_the_normalised_amplitudes():
    state = random_state(*CASES["mixed mera"])
    amplitudes = state.to_quimb().contract(output_inds=[f"k{site}" for site in range(8)], optimize="greedy").data
    np.testing.assert_allclose(amplitudes**2, table_of(state), atol=1e-12)


def test_the_truncation_error_tells_how_wrong_a_boundary_mps_is():
    arguments = graphs.peps((5, 6)), (5, 6), 2, [(2, 2)] * 30
    exact = random_state(*arguments, mean=0.8)
    codes = exact.completed(np.full((30, 40), -1, np.int16), np.random.default_rng(1))
    assert (exact.contraction, exact.truncation_nats) == ("exact", 0)
    errors = []
    for bond in (2, 4, 16):
        state = random_state(*arguments, bond, mean=0.8)
        errors.append(abs(state.log_probabilities(codes) - exact.log_probabilities(codes)).mean())
        assert state.contraction == f"boundary MPS of bond {bond}"
        assert errors[-1] / 4 - 1e-4 < state.truncation_nats < 10 * errors[-1] + 1e-4
    assert errors[0] > 0.01
    assert errors[-1] < 1e-3


@pytest.mark.parametrize("grid", [(300,), (15, 15)])
@pytest.mark.parametrize("scale", [1e-4, 1e4])
def test_hundreds_of_sites_neither_underflow_nor_overflow(grid, scale):
    graph, n_sites = graphs.peps(grid), int(np.prod(grid))
    shapes = tensor_shapes(graph, [2] * len(graph.bonds), [2] * n_sites)
    tensors = [scale * np.multiply.outer([1, 100], np.ones(shape[1:])) for shape in shapes]
    state = LoopedState(graph, grid, [np.eye(2)] * n_sites, tensors, boundary_bond=2)
    codes = np.zeros((n_sites, 2), np.int16)
    codes[25:, 1] = -1
    np.testing.assert_allclose(state.log_probabilities(codes), -np.log(10_001) * np.array([n_sites, 25]))


def ising_table(grid):
    spins = 2 * np.indices((2,) * int(np.prod(grid))) - 1
    weights = np.exp(0.4 * sum(spins[i] * spins[j] for i, j in graphs.peps(grid).bonds) + 0.3 * spins[0])
    return weights / weights.sum()


def trained(graph, grid, codes, max_sweeps=3, bases=None, bond=2, n_held_out=300):
    bases = bases or [np.eye(2)] * graph.n_sites
    held_out, training = np.hsplit(codes, [n_held_out])
    return train_looped(graph, grid, bases, bond, training, held_out, max_sweeps, np.random.default_rng(0))


def divergence(table, state):
    return stats.entropy(table.ravel(), table_of(state).ravel())


@pytest.mark.parametrize("is_imputed", [False, True])
def test_training_recovers_a_field_from_rows_with_gaps(is_imputed, monkeypatch):
    monkeypatch.setattr("infocut.models._looped.training._MOST_AMPLITUDES_A_ROW", 0 if is_imputed else np.inf)
    table = ising_table((2, 3))
    codes = with_gaps(drawn_from(table, 4000), 0.4)
    result = trained(graphs.peps((2, 3)), (2, 3), codes)
    # The start, counted with the gaps filled at random, is 0.3 nats away.
    assert divergence(table, result.state) < 0.03
    assert min(result.history) == pytest.approx(-result.state.log_probabilities(codes[:, :300]).mean(), abs=1e-3)


def test_training_by_boundary_mps_takes_the_steps_of_exact_training(monkeypatch):
    monkeypatch.setattr("infocut.models._looped.training._STEPS_A_SWEEP", (10, 10))
    codes = drawn_from(table := ising_table((3, 3)), 3000)
    codes[4] = 1 - codes[8]
    exact = trained(graphs.peps((3, 3)), (3, 3), codes, 1)
    monkeypatch.setattr(choice, "planned", lambda *_: None)
    truncated = trained(graphs.peps((3, 3)), (3, 3), codes, 1)
    assert truncated.state.contraction.startswith("boundary MPS")
    assert truncated.history == pytest.approx(exact.history, abs=1e-3)
    assert divergence(table_of(exact.state), truncated.state) < 1e-4 < divergence(table, truncated.state)


def test_a_mera_learns_a_chain_with_the_parameters_that_its_graph_counts():
    table, graph = ising_table((8,)), graphs.mera(8)
    result = trained(graph, (8,), drawn_from(table, 5000), n_held_out=0)
    assert divergence(table, result.state) < 0.03
    assert sum(tensor.size for tensor in result.state.tensors) == graph.n_parameters(2)


@pytest.mark.parametrize("build", [graphs.peps, graphs.mera])
def test_training_works_through_bases(build):
    smooth = np.linalg.qr(np.vander(np.linspace(-1, 1, 6), 2))[0]
    bases, ramp = [smooth, np.eye(3), np.eye(1), smooth], np.linspace(0.1, 1, 6)
    amplitudes = np.einsum(
        "ia,ja,la->ijl", np.c_[ramp, ramp[::-1]], [[1, 0.1], [0.5, 0.5], [0.1, 1]], np.c_[ramp, ramp[::-1]]
    )
    table = amplitudes[:, :, None] ** 2 / np.sum(amplitudes**2)
    assert divergence(table, trained(build(4), (4,), drawn_from(table, 5000), bases=bases).state) < 0.02


@pytest.mark.parametrize(("n_rows", "bond"), list(itertools.product([1, 20], [1, 2])))
def test_a_constant_is_learnt_from_few_rows(n_rows, bond):
    codes = np.tile(np.int16([[0], [1], [1], [0]]), n_rows)
    state = trained(graphs.peps((2, 2)), (2, 2), codes, 1, bond=bond, n_held_out=0).state
    assert pickle.loads(pickle.dumps(state)).log_probabilities(codes)[0] > -0.05


@pytest.mark.long
def test_results_do_not_depend_on_the_process_or_on_torch_settings():
    script = (
        "import sys, numpy as np, infocut.models._looped.training as t; from infocut import graphs\n"
        "assert not {'torch', 'quimb', 'cotengra'} & set(sys.modules)\n"
        "import torch; torch.set_default_dtype(torch.float16); torch.set_grad_enabled(False)\n"
        "codes = np.random.default_rng(0).integers(2, size=(16, 9), dtype=np.int16)\n"
        "print(t.train_looped(graphs.peps((4, 4)), (4, 4), [np.eye(2)] * 16, 2, codes, codes[:, :0], 1, "
        "np.random.default_rng(0)).history)"
    )
    environment = os.environ | {"PYTHONHASHSEED": "1"}
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True, env=environment
    )
    codes = np.random.default_rng(0).integers(2, size=(16, 9), dtype=np.int16)
    assert printed.stdout.strip() == str(trained(graphs.peps((4, 4)), (4, 4), codes, 1, n_held_out=0).history)


@pytest.mark.parametrize(
    ("build", "grid", "bond"),
    [
        (graphs.peps, (14, 14), 16),
        (graphs.peps, (128, 128), 2),
        (graphs.peps, (12, 12, 12), 2),
        (graphs.mera, (28, 28), 2),
        (graphs.mera, (32,), 10**30),
    ],
)
def test_what_would_not_fit_is_refused_at_once(build, grid, bond):
    graph = build(grid)
    with pytest.raises(InputError, match="use an MPS or a tree"):
        trained(graph, grid, np.zeros((graph.n_sites, 10), np.int16), bond=bond, n_held_out=0)


def test_tensors_of_the_wrong_shape_are_refused():
    state = random_state(*CASES["peps"])
    with pytest.raises(InputError, match="do not fit"):
        LoopedState(state.graph, (3, 3), [np.eye(3)] * 9, state.tensors)
