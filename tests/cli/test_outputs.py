"""No command loses a row, an input or an output."""

import csv
import json
import os
import stat

import numpy as np
import pytest
import xlsxwriter
from PIL import Image

import infocut
from infocut import InputError
from infocut.cli import main
from infocut.io import read_table

FIELD = ("field:neighbor-strong", "--shape", "4x4", "--samples", "2000")


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("models"), np.random.default_rng(0)
    signs = rng.choice(["+ve", "-ve", "'=odd"], 300)
    lines = [f"Person {i},{sign},{rng.normal() + 9 * (sign == '+ve'):.2f}" for i, sign in enumerate(signs)]
    (folder / "train.csv").write_text("\n".join(["name,@sign,level", *lines]).replace("'", "''"))
    np.save(folder / "train.npy", rng.integers(2, size=(200, 1)).repeat(3, axis=1))
    for name, *options in (("born", "train.csv"), ("signs", "train.csv", "-t", "@sign"), ("bits", "train.npy")):
        main(["train", str(folder / options[0]), *options[1:], "--max-bond", "4", "-q", "-o", f"{folder / name}.npz"])
    return folder


def rows_of(text, separator=","):
    return list(csv.reader(text.splitlines(), delimiter=separator))


@pytest.mark.parametrize(("command", "model"), [("score", "born"), ("fill", "born"), ("predict", "signs")])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_every_row_comes_out_in_its_place(run, models, tmp_path, command, model, separator):
    text = "Results\n,,\nname,@sign,level\n,,\nA,+ve,9\n\n,,\nB,-ve,0\n  \nC,-ve,1\nD of E,,\n,,\n\n"
    (path := tmp_path / "rows.csv").write_text(text.replace(",", separator))
    status, out, err = run(command, models / f"{model}.npz", path)
    assert status == 0, err
    rows = rows_of(out, separator.replace("\t", ","))
    assert [row[0] for row in rows] == ["name", "", "A", "", "B", "C", "D of E"]
    assert all(row[-1] for row in rows)


def test_a_workbook_and_a_model_without_names_keep_empty_rows_too(run, models, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "rows.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate((["a", "b", "c"], [1, None, 1], [], [0, 0, None])):
            sheet.write_row(number, 0, row)
    status, out, err = run("fill", models / "bits.npz", tmp_path / "rows.xlsx", "--how", "mode")
    assert status == 0, err
    assert (len(rows := rows_of(out)), rows[1], rows[3]) == (4, ["1"] * 3, ["0"] * 3)


def test_our_own_output_reads_back_and_is_safe_in_a_spreadsheet(run, models, tmp_path):
    (tmp_path / "0.csv").write_text("name,@sign,level\n=A1,,9\nB\xa0C,-ve,0\nD,''=odd,0\n", encoding="utf-8")
    run("fill", models / "born.npz", tmp_path / "0.csv", "--how", "mode", "-o", tmp_path / "1.csv")
    filled = (tmp_path / "1.csv").read_text(encoding="utf-8")
    assert filled == "name,'@sign,level\n'=A1,'+ve,9\nB\xa0C,'-ve,0\nD,''=odd,0\n"
    assert run("fill", models / "born.npz", tmp_path / "1.csv")[1] == filled
    assert read_table(tmp_path / "1.csv").frame["@sign"].to_list() == ["+ve", "-ve", "'=odd"]
    _, out, err = run("score", models / "born.npz", tmp_path / "1.csv", "--json")
    assert min(row["log_likelihood"] for row in json.loads(out)) > -5
    assert "never seen" not in err


def test_json_spells_what_it_has_no_number_for(run, models, monkeypatch):
    monkeypatch.setattr("infocut.networks.BornMachine.score_samples", lambda self, X: np.full(len(X), -np.inf))
    out = run("score", models / "born.npz", models / "train.csv", "--json")[1]
    assert json.loads(out, parse_constant=pytest.fail)[0]["log_likelihood"] == "-inf"


def test_a_model_holds_no_name(models):
    assert not any(b"Person" in (models / f"{name}.npz").read_bytes() for name in ("born", "signs"))


def test_a_saved_scan_holds_no_sample_and_an_old_one_draws_none(tmp_path):
    data = infocut.fields.neighbor((4, 4), -0.2).sample(2000)
    curve = infocut.scan(data)
    assert not any(repr(value)[:12] in curve.to_json() for value in data[0].ravel().tolist())
    assert curve.preview.mean == pytest.approx(data.mean(axis=0))
    pages = []
    for sample in data[:2]:
        saved = json.loads(curve.to_json())
        saved["preview"] |= {"example": sample.tolist(), "mean": None}
        (tmp_path / "old.json").write_text(json.dumps(saved))
        infocut.report.write_report(infocut.load(tmp_path / "old.json"), tmp_path / "page.html")
        pages.append((tmp_path / "page.html").read_text(encoding="utf-8"))
    assert pages[0] == pages[1]


@pytest.mark.skipif(os.name != "posix", reason="it needs modes")
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_file_that_is_replaced_keeps_its_permissions(curve, tmp_path, mode):
    (path := tmp_path / "curve.json").touch()
    path.chmod(mode)
    curve.save(path)
    assert (stat.S_IMODE(path.stat().st_mode), infocut.load(path)) == (mode, curve)


@pytest.mark.parametrize(
    "arguments",
    [
        "scan photos --figure photos/deep/7.png",
        "scan photos --figure link.png",
        "compare photos photos/deep --report photos/deep/7.png",
        "scan books -o books/a.txt",
        "scan books --model lm -o lm/config.json",
        "scan photos --checkpoint ck -o ck/checkpoint.json",
        "design photos --checkpoint new -o new",
        "train photos --checkpoint ck -o ck/rows-network-0.npz",
        "fill absent.npz photos -o photos/deep/7.png",
        "train photos -o absent/model.npz",
        "train photos -o books/a.txt/model.npz",
        "train photos -o " + "long" * 100,
    ],
)
def test_an_output_that_would_cost_a_file_or_fail_is_refused_before_any_work(run, tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    for name in ("photos/deep/7.png", "books/a.txt", "lm/config.json", "ck/checkpoint.json"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text("not even readable")
    (tmp_path / "link.png").hardlink_to(tmp_path / "photos/deep/7.png")
    before = sorted(tmp_path.rglob("*"))
    status, _, err = run(*arguments.split())
    assert status == 2
    assert any(cause in err for cause in ("would be lost", "in the checkpoint", "cannot be written"))
    assert sorted(tmp_path.rglob("*")) == before


def test_a_result_may_be_written_again_beside_the_images(run, tmp_path):
    for i, image in enumerate(np.random.default_rng(0).integers(256, size=(30, 3, 3), dtype=np.uint8)):
        Image.fromarray(image).save(tmp_path / f"{i}.png")
    assert [run("scan", tmp_path, "--estimator", "gaussian", "-o", tmp_path / "r.json")[0] for _ in "12"] == [0, 0]


@pytest.mark.parametrize("failing", ["ScalingCurve.save", "Density.save"])
def test_one_output_that_fails_costs_no_other(run, tmp_path, monkeypatch, failing):
    def refuse(self, path):
        raise InputError(f"{path} cannot be written: the disk is full.")

    monkeypatch.setattr(f"infocut.scaling.{failing}", refuse)
    outputs = [word for flag in ("output", "save-density", "report", "csv") for word in (f"--{flag}", tmp_path / flag)]
    status, out, err = run("scan", *FIELD, *outputs)
    assert (status, len(list(tmp_path.iterdir()))) == (2, 3)
    assert "disk is full" in err
    assert "Law" in out
