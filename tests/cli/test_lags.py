import json

import numpy as np
import pandas as pd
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


def test_both_directions_and_a_report(run, frame, tmp_path):
    result, out = search(run, frame.assign(row=range(300)), "--report", "r.html", "--csv", "o.csv")
    assert "<b>rain leads river most, at lag 2" in out
    assert (result.qvalues[:, 0] <= 0.05).tolist() == [True, False]
    assert pd.read_csv("o.csv")[["source", "lag"]].values.tolist() == [[name, lag] for name in frame for lag in (1, 2)]
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert ("<b>" in page, "&lt;b&gt;rain leads" in page, "data:image/svg" in page) == (False, True, True)


@pytest.mark.parametrize(("step", "more"), [("D", []), ("MS", []), ("B", ["working-days"])])
def test_unsorted_and_missing_times(run, frame, step, more):
    rough = frame.assign(day=pd.date_range("1960-01-01", periods=300, freq=step)).drop([100, 101, 200])
    result, _ = search(run, rough.sample(frac=1, random_state=0))
    assert [note.kind for note in result.notes if "day" in note.columns] == ["unsorted", "missing-times", *more]
    assert (result.to_target[0].best_lag, result.to_target[0].n_samples) == (2, 298 - 4 - 3)


def test_times_that_repeat_need_a_group(run, frame):
    panel = frame.assign(step=np.tile(range(100), 3), site=np.repeat(list("abc"), 100)).sort_values("step")
    panel.to_csv("t.csv", index=False)
    status, _, err = run("lags", "t.csv", "-t", "river", "--time", "step")
    assert (status, "--group" in err) == (2, True)
    result, _ = search(run, panel, "--time", "step", "--group", "site")
    assert (result.to_target[0].best_lag, result.to_target[0].n_samples) == (2, 294)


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
