"""Models written outside the package. docs/contributing.md shows the same two."""

import re
from pathlib import Path

import numpy as np
import pytest

import infocut
from infocut import InputError, fields
from infocut.estimators import Chain, Marginals
from infocut.networks import BornMachine


class JointTable:
    """A probability for every string of a few bits."""

    def fit(self, samples, *, rng):
        self.table = np.full((2,) * samples.shape[1], 0.5)
        np.add.at(self.table, tuple(samples.T), 1)
        self.table /= self.table.sum()

    def log_marginals(self, samples, masks):
        tables = (self.table.sum(axis=tuple(np.flatnonzero(~mask)), keepdims=True) for mask in masks)
        return np.log([np.broadcast_to(table, self.table.shape)[tuple(samples.T)] for table in tables])

    def sample(self, n_samples, *, rng):
        drawn = np.random.default_rng(rng).choice(self.table.size, n_samples, p=self.table.ravel())
        return np.transpose(np.unravel_index(drawn, self.table.shape))


class PreviousBit:
    """Each bit given the one before it in the order."""

    def fit(self, samples, orders, *, rng):
        self.orders, self.counts = orders, np.ones((*orders.shape, 2, 2))
        for counts, order in zip(self.counts, orders, strict=True):
            np.add.at(counts, self.cells(samples, order), 1)

    def log_conditionals(self, samples):
        chances = self.counts / self.counts.sum(axis=-1, keepdims=True)
        return np.log([own[self.cells(samples, order)] for own, order in zip(chances, self.orders, strict=True)])

    def cells(self, samples, order):
        previous = np.zeros_like(samples)
        previous[:, order[1:]] = samples[:, order[:-1]]
        return np.arange(len(order)), previous, samples


ESTIMATORS = [Marginals(JointTable()), Chain(model=PreviousBit())]


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_model_of_each_kind_gives_the_whole_curve(estimator):
    curve = infocut.scan(fields.markov_tree(8, flip=0.15).stream(20_000), estimator=estimator)
    assert curve.nats == pytest.approx(curve.exact_nats, rel=0.04)
    assert (abs(curve.nats - curve.exact_nats) < 3 * curve.stderr).all()
    entropy = np.log(2) - 7 * (0.15 * np.log(0.15) + 0.85 * np.log(0.85))
    assert curve.details["held_out_nll"] == pytest.approx(entropy, rel=0.03)
    assert not vars(estimator.model), "the user's own object was fitted"


def test_the_manual_shows_these_models():
    page = (Path(__file__).parents[2] / "docs" / "contributing.md").read_text()
    classes = re.findall(r"^class \w+:\n.*?(?=\n\n\n)", Path(__file__).read_text(), re.MULTILINE | re.DOTALL)
    assert [(code in page, code.count("\n") < 29) for code in classes] == [(True, True)] * 2


def test_marginals_take_a_condition():
    a, b = np.random.default_rng(0).integers(2, size=(2, 5000))
    estimator = Marginals(JointTable())
    assert estimator.estimate(a, b).nats == pytest.approx(0, abs=0.002)
    assert estimator.estimate_conditional(a, b, a ^ b).nats == pytest.approx(np.log(2), abs=0.01)


def test_a_born_machine_finds_the_parity_of_16_bits():
    bits = np.random.default_rng(0).integers(2, size=(20_000, 16))
    bits[:, -1] = bits[:, :-1].sum(axis=1) % 2
    curve = infocut.scan(bits, estimator=Marginals(BornMachine()))
    assert curve.nats == pytest.approx(np.full(15, np.log(2)), rel=0.03)


def test_a_born_machine_says_that_it_binned_the_values():
    curve = infocut.scan(fields.neighbor(4, -0.4).sample(2000), estimator=Marginals(BornMachine(levels=2)))
    assert "binned" in [note.kind for note in curve.notes]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Marginals(JointTable), "fit, log_marginals, sample"),
        (lambda: Marginals(PreviousBit()), "fit, log_marginals, sample"),
        (lambda: Chain(model=JointTable()), "fit, log_conditionals"),
        (lambda: Chain(model=PreviousBit(), n_epochs=3), "for the default model"),
    ],
)
def test_what_is_no_such_model_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize(("spoil", "message"), [(np.transpose, "of shape"), (lambda logs: logs - np.inf, "Smooth")])
def test_a_wrong_answer_names_the_method(spoil, message):
    class Spoiled(JointTable):
        def log_marginals(self, samples, masks):
            return spoil(super().log_marginals(samples, masks))

    with pytest.raises(InputError, match=f"Spoiled.log_marginals.*{message}"):
        infocut.scan(fields.markov_tree(4).sample(500), estimator=Marginals(Spoiled()))
