import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression

from infocut import mutual_information
from infocut.estimators import KSG
from infocut.numerics import neighbour_kernels as kernels
from infocut.numerics import neighbours as search
from infocut.numerics.spaces import Space


def distances(space):
    apart = np.where(space.labels[:, None] == space.labels, 0, np.inf)
    return np.max([apart, *(np.abs(column[:, None] - column) for column in space.coordinates)], axis=0)


def random_space(rng, n_samples, n_coordinates, n_labels):
    labels = rng.permutation(np.arange(n_samples) % n_labels)
    # With three labels, the first is a point mass.
    is_free = (labels > 0) | (n_labels < 3)
    return Space(
        labels, [rng.standard_t(2, n_samples) * is_free for _ in range(n_coordinates)], n_coordinates * is_free
    )


@pytest.mark.parametrize(("use_all_pairs", "most_rows"), [(False, 0), (True, 0), (True, 200)])
@given(
    layout=st.lists(st.tuples(st.integers(0, 2), st.integers(1, 3)), min_size=3, max_size=3),
    n_samples=st.integers(8, 200),
    k=st.integers(1, 5),
)
def test_every_search_matches_brute_force(use_all_pairs, most_rows, layout, n_samples, k, monkeypatch):
    monkeypatch.setattr(search, "MOST_ROWS", most_rows)
    monkeypatch.setattr(search, "_is_past_trees", lambda space: use_all_pairs and len(space.coordinates) > 0)
    rng = np.random.default_rng(n_samples)
    spaces = [random_space(rng, n_samples, *each) for each in layout]
    found = search.find_neighbourhoods(*spaces, k)
    in_x, in_y, in_z = map(distances, spaces)
    in_all = np.max([in_x, in_y, in_z], axis=0)
    for i in np.flatnonzero(~found.is_alone):
        reachable = np.sort(in_all[i][np.isfinite(in_all[i])])
        radius = reachable[min(k, len(reachable) - 1)]
        inside = [(row < radius) | (row == 0) for row in (in_x[i], in_y[i], in_z[i])]
        assert found.radii[i] == radius
        assert found.n_joint[i] == np.all(inside, axis=0).sum()
        assert found.n_xz[i] == (inside[0] & inside[2]).sum()
        assert found.n_yz[i] == (inside[1] & inside[2]).sum()
        assert found.n_z[i] == inside[2].sum()
    assert (found.is_alone == (np.isfinite(in_all).sum(axis=1) == 1)).all()


@given(st.integers(12, 1500), st.integers(1, 10), st.sampled_from([0, 1, 1000]), st.sampled_from([1, 15]))
def test_plane_and_line_kernels_match_brute_force_with_ties_too(n_samples, k, slope, decimals):
    x, noise = np.random.default_rng(n_samples).standard_t(1, (2, n_samples))
    x, y = np.round([x, slope * x + noise], decimals)
    in_x, by_x = np.abs(x[:, None] - x), np.argsort(x)
    radii = kernels.radii_in_plane(x, y, by_x, np.argsort(y), k)
    np.testing.assert_array_equal(radii, np.sort(np.maximum(in_x, np.abs(y[:, None] - y)))[:, k])
    counts = kernels.count_on_line(x[by_x], np.array([0, n_samples]), radii[by_x])
    np.testing.assert_array_equal(counts, np.maximum((in_x < radii[:, None]).sum(axis=1), 1)[by_x])


@pytest.mark.parametrize("k", [1, 3, 8])
@pytest.mark.parametrize("n_samples", [120, 3000])
def test_equals_scikit_learn_without_ties(k, n_samples):
    x, noise = np.random.default_rng(k).normal(size=(2, n_samples))
    y, labels = np.exp(x + 0.5 * noise), np.digitize(x + 0.5 * noise, [-0.3, 0.6])
    options = {"n_neighbors": k, "random_state": 0}
    assert KSG(k=k).estimate(x, y).nats == pytest.approx(mutual_info_regression(x[:, None], y, **options)[0], abs=1e-6)
    expected = mutual_info_classif(x[:, None], labels, **options)[0]
    assert KSG(k=k).estimate(x, labels).nats == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("estimator", ["auto", "ksg"])
def test_a_point_mass_shared_by_two_continuous_variables(estimator):
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 5000))
    is_on = rng.random(5000) < 0.5
    result = mutual_information(x * is_on, (0.8 * x + 0.6 * noise) * is_on, estimator=estimator)
    assert result.nats == pytest.approx(np.log(2) + 0.511 / 2, abs=0.03)
    assert result.notes == ()


@pytest.mark.parametrize(("share", "n_rows", "unit"), [(0.1, 8000, None), (0.3, 3000, 1e-6)])
def test_values_beside_a_large_point_mass_are_no_labels(share, n_rows, unit):
    rng = np.random.default_rng(1)
    pair = rng.normal(size=(2, n_rows)) * (rng.random(n_rows) < share)
    x, y = pair if unit is None else (pair / unit).round()
    entropy = -share * np.log(share) - (1 - share) * np.log(1 - share)
    assert mutual_information(x, y).nats == pytest.approx(entropy, abs=0.04)


@given(n_levels=st.integers(1, 40), seed=st.integers(0, 99))
def test_counts_through_runs_of_equal_values(n_levels, seed):
    rng = np.random.default_rng(seed)
    line, radii = np.sort(rng.integers(n_levels, size=300)) / 10, rng.integers(4, size=300) / 10
    expected = np.maximum((np.abs(line[:, None] - line) < radii[:, None]).sum(axis=1), 1)
    assert kernels.count_on_line(line, np.array([0, 300]), radii).tolist() == expected.tolist()
