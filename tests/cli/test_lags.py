import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

import infocut


@pytest.fixture(autouse=True)
def frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rain, noise = np.random.default_rng(0).normal(size=(2, 300))
    return pd.DataFrame({"<b>rain": rain, "river": np.roll(rain, 2) + 0.5 * noise})


def search(run, frame, *flags):
    frame.to_csv("t.csv", index=False)
    status, out, err = run("lags", "t.csv", "-t", "River", "--lags", "2", "-o", "out.json", *flags)
    assert status == 0, err
    return infocut.load("out.json"), out


def only_link(graph):
    (link,) = (each for each in graph.tested if each.qvalue < 0.001 and each.source != each.target)
    return link.lag, link.n_samples


def test_both_directions_and_a_report(run, frame, tmp_path):
    result, out = search(run, frame.assign(row=range(300)), "--report", "r.html", "--csv", "o.csv")
    assert "river is driven by <b>rain at lag 2" in out
    assert {(link.source, link.target) for link in result.tested} >= {("river", "<b>rain"), ("<b>rain", "river")}
    assert pd.read_csv("o.csv")[["source", "target", "lag"]].values.tolist() == [["<b>rain", "river", 2]]
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert ("<b>" in page, "driven by &lt;b&gt;rain" in page, "data:image/svg" in page) == (False, True, True)


def test_only_direct_causes_drive_the_target(run):
    a, b, c, y = np.random.default_rng(1).normal(size=(4, 1000))
    b += np.roll(a, 1)
    pd.DataFrame({"a": a, "b": b, "c": c + np.roll(a, 1), "y": y + np.roll(b, 1)}).to_csv("t.csv", index=False)
    assert "y is driven by b at lag 1\n" in run("lags", "t.csv", "-t", "y")[1]
    assert run("lags", "t.csv", "-o", "all.json")[0] == 0
    assert sorted(infocut.load("all.json").links) == [("a", "b", 1), ("a", "c", 1), ("b", "y", 1)]
    assert run("lags", "t.csv", "--given", "a", "-o", "given.json")[0] == 0
    assert infocut.load("given.json").links == (("b", "y", 1),)


@pytest.mark.parametrize(
    ("step", "zone", "more"),
    [
        ("D", None, []),
        ("MS", None, []),
        ("B", None, ["working-days"]),
        ("B", "Asia/Tokyo", ["working-days"]),
        ("B", "Europe/London", ["working-days"]),
    ],
)
def test_unsorted_and_missing_times(run, frame, step, zone, more):
    rough = frame.assign(day=pd.date_range("1990-01-01", periods=300, freq=step, tz=zone)).drop([100, 101, 200])
    result, _ = search(run, rough.sample(frac=1, random_state=0))
    assert [note.kind for note in result.notes if "day" in note.columns] == ["unsorted", "missing-times", *more]
    assert only_link(result) == (2, 298 - 4 - 2)


@pytest.mark.parametrize("spelling", ["{0}Q{1}", "{0}-q{1}", "Q{1} {0}"])
def test_quarters_are_times(run, frame, spelling):
    quarters = frame.assign(quarter=[spelling.format(1950 + i // 4, 1 + i % 4) for i in range(300)])
    assert only_link(search(run, quarters.sample(frac=1, random_state=0))[0]) == (2, 298)


def test_an_infinite_cell_is_a_gap(run, frame):
    frame.iloc[40, 0] = np.inf
    result, _ = search(run, frame)
    assert (only_link(result), [note.kind for note in result.notes]) == ((2, 297), ["infinite"])


def test_times_that_repeat_need_a_group(run, frame):
    panel = frame.assign(step=np.tile(range(100), 3), site=np.repeat(list("abc"), 100)).sort_values("step")
    panel.to_csv("t.csv", index=False)
    status, _, err = run("lags", "t.csv", "-t", "river", "--time", "step")
    assert (status, "--group" in err) == (2, True)
    assert only_link(search(run, panel, "--time", "step", "--group", "site")[0]) == (2, 294)


@pytest.mark.parametrize("name", ["^a.*$", "*"])
@pytest.mark.parametrize("kind", ["number", "label", "date"])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_name_is_never_a_pattern(run, frame, name, kind, suffix):
    rain, path = frame.pop("<b>rain"), f"t.{suffix}"
    cells = {
        "number": rain.abs(),
        "label": np.where(rain > 0, "wet", "dry"),
        "date": pd.date_range("2000", periods=300),
    }
    table = frame.assign(**{name: cells[kind], "also": rain})
    pl.DataFrame(table.to_dict("list")).write_parquet(path) if suffix == "parquet" else table.to_csv(path, index=False)
    commands = [
        ["rank", "-t", "river"],
        ["select", "-t", name],
        ["mi", name, "river"],
        ["mi", "also", "river"],
        ["lags"],
    ]
    commands += [["rank", "-t", "river", "--weight" if kind == "number" else "--group", name]]
    for command, *rest in commands:
        status, out, err = run(command, path, *rest)
        assert status == 0, err
        assert name in out + err or "also" in rest


def test_whole_rows_decide_what_mi_takes_for_copies(run):
    rng = np.random.default_rng(0)
    plans = pd.DataFrame(rng.normal(size=(400, 2)), columns=["rate", "fee"]).iloc[np.arange(2400) % 400]
    plans.assign(id=range(2400), income=rng.normal(size=2400)).to_csv("loans.csv", index=False)
    plans.assign(id=range(2400), income=plans["rate"] ** 2).to_csv("copies.csv", index=False)
    loans, copies = (json.loads(run("mi", each, "rate", "fee", "--json")[1]) for each in ("loans.csv", "copies.csv"))
    assert (loans["nats"], copies["nats"]) == pytest.approx((np.log(400), 0), abs=0.08)
    assert ("--group" in loans["notes"][0], copies["n_samples"]) == (True, 400)


@pytest.mark.parametrize(
    "command", [["mi", "<b>rain", "river"], ["rank", "-t", "river"], ["select", "-t", "river", "-k1"]]
)
def test_groups_weights_and_gaps(run, frame, command):
    frame["<b>rain"] = frame["<b>rain"].where(frame["river"] < 0.5)
    rows = {"groups": np.arange(300) // 5, "weights": np.linspace(1, 2, 300).round(6)}
    frame.assign(site=rows["groups"], w=rows["weights"]).to_csv("t.csv", index=False)
    _, out, _ = run(command[0], "t.csv", *command[1:], "--group", "site", "--weight", "w", "--keep-gaps", "--json")
    function = {"mi": infocut.mutual_information, "rank": infocut.rank_features}.get(command[0])
    expected = (function or infocut.selection.select_features)(
        frame[["<b>rain"]], frame["river"], missing="keep", **rows
    )
    field = "nats" if function else "relevance_nats"
    assert json.loads(out)[field] == pytest.approx(getattr(expected, field))


def test_a_report_of_one_mi(run, frame, tmp_path):
    frame.assign(wet=frame["river"] > 0).to_csv("t.csv", index=False)
    assert run("mi", "t.csv", "wet", "river", "--test", "block", "--report", "r.html", "-o", "o.json")[0] == 0
    assert np.sum(infocut.load("o.json").estimate._counts["counts"], axis=0).tolist() == [50] * 6
    assert run("report", "o.json", "-o", "again.html")[0] == 0
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert ("How river goes with wet" in page, page) == (True, (tmp_path / "again.html").read_text(encoding="utf-8"))
