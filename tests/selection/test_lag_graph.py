import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import infocut
from benchmarks.graphs import random_system
from infocut import InputError, lag_graph


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def remembering(values, memory=0.7):
    return lfilter([1], [1, -memory], values)


def between(graph):
    return sorted(link for link, q in zip(graph.links, graph.qvalues, strict=True) if link[0] != link[1] and q < 0.01)


@pytest.fixture
def chain(rng):
    shocks = rng.normal(size=(4, 1500))
    a = remembering(shocks[0])
    b = remembering(shocks[1] + 0.5 * np.roll(a, 1))
    return pd.DataFrame(
        {"a": a, "b": b, "c": remembering(shocks[2] + np.abs(np.roll(a, 2))), "y": shocks[3] + 0.5 * np.roll(b, 1)}
    )


CHAIN = [("a", "b", 1), ("a", "c", 2), ("b", "y", 1)]


def test_indirect_links_and_common_causes_are_left_out(chain, tmp_path):
    graph = lag_graph(chain, lags=3)
    assert between(graph) == CHAIN
    assert {("a", "a", 1), ("b", "b", 1), ("c", "c", 1)} < set(graph.links)
    # Given its own causes, b has a variance of 1.
    assert graph.nats[graph.links.index(("b", "y", 1))] == pytest.approx(np.log(1.25) / 2, abs=0.03)
    graph.save(tmp_path / "graph.json")
    assert infocut.load(tmp_path / "graph.json") == graph == lag_graph(chain, lags=3, n_jobs=1)
    assert len(graph.to_frame()) == len(graph.links) + len(graph.same_step)
    assert {text.get_text() for text in graph.plot().texts} >= {"a", "b", "c", "y", "1", "2"}


def test_gaps_units_and_the_order_of_rows_change_no_link(chain, rng):
    rough = chain.mask(rng.random(chain.shape) < 0.03) * [1e-200, 1, 1e200, 1] + [0, 1e9, 0, 0]
    rough.index = pd.period_range("1700Q1", periods=1500, freq="Q")
    assert between(lag_graph(rough.sample(frac=1, random_state=0), lags=[1, 2])) == CHAIN


def test_quarters_as_text_and_a_source_without_noise(rng):
    a, noise = rng.normal(size=(2, 400))
    quarters = [f"{1900 + i // 4}Q{1 + i % 4}" for i in range(400)]
    frame = pd.DataFrame({"quarter": quarters, "a": a, "b": np.roll(a, 1), "c": np.roll(a, 3) + noise})
    assert between(lag_graph(frame[::-1], lags=2, time="quarter")) == [("a", "b", 1), ("b", "c", 2)]


def test_labels_and_links_within_a_step(rng):
    a, b, c = rng.normal(size=(3, 800))
    graph = lag_graph({"a": a, "sky": np.where(np.roll(a, 2) + b > 0, "wet", "dry"), "c": a + c}, lags=2)
    assert (between(graph), graph.same_step) == ([("a", "sky", 2)], (("a", "c"),))


@pytest.mark.parametrize(("noise", "targets"), [(1, ["b"]), (0.001, ["b", "echo"])])
def test_a_link_that_passes_through_the_same_step(rng, noise, targets):
    a, b, c = rng.normal(size=(3, 1500))
    b += 0.5 * np.roll(a, 1)
    graph = lag_graph({"a": a, "b": b, "echo": b + noise * c}, lags=2)
    assert between(graph) == [("a", each, 1) for each in targets]


@pytest.mark.parametrize("shared", ["trend", "season", "year", "walks"])
def test_series_that_only_keep_time_together(rng, shared):
    steps, noise = np.arange(1200), rng.normal(size=(3, 1200))
    common = {"trend": (steps / 500) ** 2, "season": np.sin(steps * np.pi / 6), "year": np.sin(steps / 58.13)}
    series = noise.cumsum(axis=1) if shared == "walks" else noise + 2 * common[shared]
    assert between(lag_graph(series.T, lags=3)) == []


@pytest.mark.parametrize(("n_groups", "n_steps"), [(4, 300), (200, 8)])
def test_a_panel_whose_levels_go_together(rng, n_groups, n_steps):
    a, b, c = rng.normal(size=(3, n_groups, n_steps))
    series = np.array([a, b + 0.5 * np.roll(a, 1, axis=1), c]) + 2 * rng.normal(size=(n_groups, 1))
    frame = pd.DataFrame(series.reshape(3, -1).T, columns=list("abc")).assign(shop=np.arange(n_groups).repeat(n_steps))
    assert between(lag_graph(frame, lags=2, groups="shop")) == [("a", "b", 1)]


@pytest.mark.long
@pytest.mark.parametrize("is_linear", [True, False])
def test_false_discoveries_on_random_systems(rng, is_linear):
    false_shares, found_shares = [], []
    for _ in range(8):
        values, truth = random_system(rng, is_linear, n_series=6, n_steps=1000)
        found = {(int(source[1:]), int(target[1:]), lag) for source, target, lag in lag_graph(values, lags=3).links}
        false_shares.append(len(found - truth) / len(found))
        found_shares.append(len(found & truth) / len(truth))
    assert np.mean(false_shares) < 0.08
    assert np.mean(found_shares) > 0.7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lags": 0}, "lags"),
        ({"lags": 90}, "needs 120"),
        ({"alpha": 5}, "between 0 and 1"),
        ({"time": "dya"}, "no column 'dya'"),
        ({"time": np.arange(7)}, "must match"),
        ({"time": "a"}, "two series"),
        ({"groups": np.arange(100)}, "No link has 30 steps"),
    ],
)
def test_wrong_input(rng, options, message):
    with pytest.raises(InputError, match=message):
        lag_graph({"a": rng.normal(size=100), "b": rng.normal(size=100)}, **{"lags": 2, **options})
