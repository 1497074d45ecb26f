"""Models of tables, used as a pipeline would use them."""

import datetime
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import infocut
from infocut import InputError
from infocut.networks import BornMachine, MPSClassifier, MPSRegressor, nll_floor
from infocut.report import write_report


def r_squared(found, truth):
    return 1 - np.mean((found - truth) ** 2) / np.var(truth)


def quick(**options):
    return BornMachine(max_bond=4, max_sweeps=4, **options)


def test_real_columns_are_real_by_default_and_levels_ask_for_bins():
    a, noise = np.random.default_rng(0).normal(size=(2, 1500))
    table = np.c_[a, 2 * a + 0.3 * noise]
    hidden = np.c_[a, np.nan * a][1000:]
    for model, least, most in ((BornMachine(), 0.97, 1), (BornMachine(levels=2), 0.5, 0.7)):
        assert least < r_squared(model.fit(table[:1000]).fill(hidden, how="mean")[:, 1], table[1000:, 1]) < most


def test_a_design_of_a_table_is_one_of_its_real_values():
    table = np.random.default_rng(0).normal(size=(600, 4)).cumsum(axis=1)
    model = BornMachine(infocut.design(table, max_parameters=300), max_sweeps=4).fit(table)
    assert model.training_.n_parameters <= 300
    assert len(np.unique(model.sample(50))) == 200
    assert (
        nll_floor(table, max_bond=2) < BornMachine(max_bond=2, validation_fraction=0).fit(table).training_.training_nll
    )


@pytest.mark.parametrize("shape", [(8, 8), (64,)])
def test_images_keep_two_levels(shape):
    images = np.random.default_rng(0).random((100, *shape))
    assert set(BornMachine(max_bond=2, max_sweeps=1).fit(images).encoding_.levels) == {2}


def test_means_are_good_past_what_the_bonds_carry():
    rng = np.random.default_rng(3)
    factors = rng.normal(size=(900, 5))
    train, test = np.split(np.c_[factors, factors @ rng.normal(size=(5, 5))] + 0.05 * rng.normal(size=(900, 10)), [700])
    filled = quick().fit(train).fill(np.where(np.arange(10) == 6, np.nan, test), how="mean")
    assert r_squared(filled[:, 6], test[:, 6]) > 0.98


def test_means_follow_a_curve_that_no_line_does():
    a, noise = np.random.default_rng(3).normal(size=(2, 900))
    b = 2 * np.sin(2 * a) + 0.3 * noise
    filled = BornMachine().fit(np.c_[a, b][:500]).fill(np.c_[a, np.nan * a][500:], how="mean")
    assert r_squared(filled[:, 1], b[500:]) > 0.9


@pytest.mark.parametrize("levels", [None, 3])
def test_draws_stay_whole_and_never_negative(levels):
    rng = np.random.default_rng(0)
    counts = rng.geometric(0.05, 400) - 1
    frame = pl.DataFrame({"count": counts, "cost": rng.exponential(size=400), "bytes": 2**45 + counts * 1001})
    model = quick(levels=levels).fit(frame)
    for drawn in (model.sample(5000).to_numpy(), model.fill(np.full((5000, 3), np.nan)).to_numpy()):
        assert drawn.min() >= 0
        assert not (drawn[:, [0, 2]] % 1).any()
        assert drawn[:, 1].mean() == pytest.approx(1, abs=0.2)


@pytest.fixture(scope="module")
def pets():
    rng = np.random.default_rng(0)
    kind = rng.choice(["cat", "dog"], 300)
    days = pd.Timestamp("2020-01-01", tz="Asia/Tokyo") + pd.to_timedelta(rng.integers(900, size=300), "D")
    frame = pd.DataFrame(
        {
            "name": [f"pet-{i}" for i in range(300)],
            "kind": pd.Categorical(kind),
            "kilos": (rng.normal(size=300) + 20 * (kind == "dog")).astype(np.float32),
            "visits": pd.array(rng.integers(4, size=300), "Int64"),
            "barks": pd.array(kind == "dog", "boolean"),
            "born": days,
        },
        index=pd.Index(range(900, 600, -1), name="row"),
    )
    return frame, quick().fit(frame)


@pytest.mark.parametrize("how", ["draw", "mode"])
def test_a_frame_comes_back_with_its_kind_index_types_and_other_columns(pets, how):
    frame, model = pets
    whole = frame.head(6).assign(extra=[None, *range(5)]).iloc[:, ::-1]
    gaps = np.eye(6, 7, 1, bool)
    filled = model.fill(damaged := whole.mask(gaps), how=how)
    pd.testing.assert_frame_equal(filled.mask(gaps), damaged)
    assert filled.dtypes.equals(whole.dtypes)
    assert filled.isna().sum()[lambda counts: counts > 0].index.tolist() == ["extra", "name"]
    assert filled[["kind", "barks"]].equals(whole[["kind", "barks"]])

    polar = pl.DataFrame({name: [None if pd.isna(v) else v for v in own] for name, own in damaged.items()})
    polar = polar.with_columns(pl.col("kind").cast(pl.Enum(["dog", "cat"])))
    filled = model.fill(polar, how=how)
    assert filled.schema == polar.schema
    assert filled["barks"].to_list() == whole["barks"].tolist()
    assert filled.null_count().row(0) == (1, 0, 0, 0, 0, 0, 1)


def test_a_mean_is_not_cut_to_fit_a_column_of_whole_numbers(pets):
    frame, model = pets
    visits = pd.array([None, 2], "Int64")
    assert 1.1 < model.fill(frame.head(2).assign(visits=visits), how="mean")["visits"].iloc[0] < 1.9
    assert model.fill(frame.head(2).assign(kind=np.nan), how="mean")["kind"].tolist() == frame["kind"][:2].tolist()


def test_what_was_never_seen_scores_lowest_and_spares_the_other_rows(pets):
    frame, model = pets
    plain = model.score_samples(frame.drop(columns="name"))
    odd = frame.assign(kind=["eel", *frame["kind"][1:]], visits=[0, 40, *frame["visits"][2:]])
    with pytest.warns(UserWarning, match="1 of 300 samples hold a label.*'kind'"):
        scores = model.score_samples(odd)
    assert np.isfinite(scores).all()
    assert scores.argmin() == 0
    assert scores[1] < plain[1] - 10
    np.testing.assert_allclose(scores[2:], plain[2:])
    with pytest.warns(UserWarning, match="never seen"):
        filled = model.fill(odd.assign(kilos=np.nan))
    assert (filled["kind"].iloc[0], filled["kilos"].isna().sum()) == ("eel", 0)


def test_a_model_warns_of_an_empty_column_and_of_rows_far_outside(pets):
    frame, model = pets
    regressor = MPSRegressor(2, n_epochs=1).fit(frame[["kilos", "kind"]], frame["visits"].to_numpy(float))
    for call in (model.score_samples, regressor.predict):
        with pytest.warns(UserWarning, match="'kilos': It has no value"):
            call(frame.assign(kilos=np.nan))
    with pytest.warns(UserWarning, match="3 of 300 rows lie far outside.*'kilos'"):
        regressor.predict(frame.assign(kilos=[90, -50, 200, *frame["kilos"][3:]]))


@pytest.mark.parametrize("origin", [2**60, -(2**62), 2**63 + 5])
def test_whole_numbers_too_long_for_a_float_are_read_exactly_in_any_batch(origin):
    steps = np.random.default_rng(0).integers(100, size=300)
    frame = pl.DataFrame({"tick": [origin + int(step) for step in steps], "late": steps >= 50})
    regressor, born = MPSRegressor(2).fit(frame[["tick"]], steps), quick().fit(frame)
    gappy = pl.concat([frame[7:9], pl.DataFrame({"tick": [None], "late": [True]}, schema=frame.schema)])
    assert regressor.predict(gappy)[:2] == pytest.approx(steps[7:9], abs=2)
    assert born.score_samples(gappy)[:2] == pytest.approx(born.score_samples(frame)[7:9])
    assert 65 < born.fill(gappy, how="mean")["tick"][2] - origin < 85


def test_a_grid_of_another_shape_is_refused_and_flat_rows_are_not():
    images = np.random.default_rng(0).integers(2, size=(60, 4, 6))
    born, classifier = quick().fit(images), MPSClassifier(2, n_epochs=1).fit(images, images[:, 0, 0])
    for call in (born.score_samples, born.fill, classifier.predict):
        with pytest.raises(InputError, match="6x4, and were 4x6"):
            call(images.swapaxes(1, 2))
        np.testing.assert_array_equal(call(images.reshape(60, 24)), call(images))


def test_a_wild_cell_is_named_and_decides_no_model():
    a, noise = np.random.default_rng(0).normal(size=(2, 500))
    table = np.c_[a, a + 0.1 * noise]
    table[7, 1] = -9999
    born, regressor = quick().fit(table), MPSRegressor(2).fit(table[:, :1], table[:, 1])
    assert born.fill([[-2, np.nan]], how="mean")[0, 1] == pytest.approx(-2, abs=0.3)
    assert regressor.predict([[-2]]) == pytest.approx(-2, abs=0.1)
    assert born.score_samples(table).argmin() == 7
    for model in (born, regressor):
        assert any("-9999 in row 7" in note for note in model.training_.notes)


def mixed_table(rng, kinds, n_rows):
    cause = rng.normal(size=n_rows)
    columns = {"who": [f"Q{rng.integers(10**9)}-{i}" for i in range(n_rows)]}
    for j, kind in enumerate(kinds):
        value = cause + rng.normal(size=n_rows)
        cells = {
            "real": value * 10.0 ** rng.integers(-3, 6),
            "amount": np.exp(value) * (value > 0),
            "count": rng.poisson(np.exp(value / 2 + 1)),
            "flag": value > 0,
            "label": np.array(["=a", "+ve", "Ünï", "x y"])[np.digitize(value, [-1, 0, 1])],
            "day": np.array([datetime.date(2020, 1, 1) + datetime.timedelta(int(40 * each)) for each in value]),
        }[kind].tolist()
        columns[f"{kind}{j}"] = [None if rng.random() < 0.15 else cell for cell in cells]
    return columns, cause


@settings(max_examples=5)
@given(
    kinds=st.lists(st.sampled_from(["real", "amount", "count", "flag", "label", "day"]), min_size=2, max_size=5),
    n_rows=st.integers(30, 400),
    library=st.sampled_from([pd, pl]),
    seed=st.integers(0, 999),
)
def test_rows_stand_alone_fills_can_be_scored_and_names_stay_out(tmp_path_factory, kinds, n_rows, library, seed):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("mixed")
    columns, target = mixed_table(rng, kinds, n_rows)

    def rows(chosen):
        return library.DataFrame({name: [cells[i] for i in chosen] for name, cells in columns.items()})

    def answers(chosen):
        filled = born.fill(rows(chosen), how="mean")
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return np.c_[born.score_samples(rows(chosen)), regressor.predict(rows(chosen)), born.score_samples(filled)]

    frame = rows(range(n_rows))
    born, regressor = BornMachine(max_bond=3, max_sweeps=2).fit(frame), MPSRegressor(2, n_epochs=1).fit(frame, target)
    whole = answers(range(n_rows))
    for part in np.split(rng.permutation(n_rows), [1, 2, 5]):
        np.testing.assert_allclose(answers(part), whole[part], rtol=1e-5, atol=1e-5)
    assert (whole[:, 2] > -300).all()
    assert (born.score_samples(born.fill(frame)) > -300).all()

    born.training_._awaiting(None)
    results = [born.training_, regressor.training_, infocut.rank_features(frame, target)]
    for number, each in enumerate([born, regressor, *results]):
        each.save(folder / str(number))
    write_report(results, folder / "report.html")
    saved = b"".join(path.read_bytes() for path in folder.iterdir()) + born._repr_html_().encode()
    assert not any(name.encode() in saved for name in columns["who"])
    assert infocut.load(folder / "0").fill(frame, how="mean").equals(born.fill(frame, how="mean"))
