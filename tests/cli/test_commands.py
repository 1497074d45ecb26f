import json
import shlex

import numpy as np
import pytest

import infocut
from infocut import cuts, fields

SMALL_FIELD = ("scan", "field:neighbor-strong", "--shape", "12x12", "--samples", 20_000)


@pytest.fixture(autouse=True)
def images(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = fields.neighbor((8, 8), -0.2).sample(1000)
    np.save("flat.npy", data.reshape(-1, 64))
    return data


def test_table_verdict_and_files(run, tmp_path):
    status, out, err = run(*SMALL_FIELD, "--report", "r.html", "--output", "r.json")
    assert (status, err) == (0, "")
    saved = infocut.load("r.json")
    for words in ("Law: boundary", f"{saved.nats[3]:.4f}", f"{saved.exact_nats[3]:.4f}", "PEPS", "a guide"):
        assert words in out
    assert run("report", "r.json", "--output", "again.html")[0] == 0
    assert (tmp_path / "again.html").read_bytes() == (tmp_path / "r.html").read_bytes()


def test_json_is_the_librarys_result_and_its_command_repeats_it(run, images):
    _, out, _ = run(
        "scan",
        "flat.npy",
        "--shape",
        "8x8",
        "--cuts",
        "rows",
        "--estimator",
        "gaussian",
        "--copula",
        "--no-bias-correction",
        "--json",
    )
    saved = json.loads(out)
    estimator = infocut.estimators.Gaussian(copula=True, bias_correction=False)
    assert saved["nats"] == pytest.approx(infocut.scan(images, "rows", estimator=estimator).nats)
    assert run(*shlex.split(saved["settings"]["command"])[1:])[1] == out


@pytest.mark.parametrize("shape", ["8x8", "8X8", "8,8", "(8, 8)", "8 x 8", "8\u00d78"])
@pytest.mark.parametrize(("text", "sizes"), [("1:3", [1, 2, 3]), ("1:5:2", [1, 3, 5]), ("6, 1-2", [1, 2, 6])])
def test_shapes_and_sizes_as_people_type_them(run, shape, text, sizes):
    saved = json.loads(run("scan", "flat.npy", "--shape", shape, "--sizes", text, "--json")[1])
    assert (saved["shape"], saved["sizes"]) == ([8, 8], sizes)


def test_masks_from_a_file(run, images):
    np.save("masks.npy", [cut.mask for cut in cuts.columns((8, 8))])
    saved = json.loads(run("scan", "flat.npy", "--shape", "8x8", "--cuts", "masks.npy", "--json")[1])
    assert saved["nats"] == pytest.approx(infocut.scan(images, "columns").nats)


@pytest.mark.usefixtures("brief_training")
def test_classifier_shows_both_equations_and_its_notes(run):
    status, out, _ = run("scan", "flat.npy", "--shape", "8x8", "--estimator", "Classifier", "--sizes", 2)
    assert status == 0
    for words in ("Eq. 29", "Eq. 30", "Note: A trained model finds only"):
        assert words in out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("scan", "Missing argument"),
        ("scan nowhere.npy", "nowhere.npy cannot be read"),
        ("scan field:nearby", "neighbor-strong"),
        ("scan field:neighbor --coupling -0.3", "between -0.251474"),
        ("scan field:neighbor-weak --crop 8", "is for files"),
        ("scan field:neighbor-weak --samples 100 --estimator gaussian", "at least 786 samples"),
        ("scan field:neighbor-weak --shape 500x500", "limit"),
        ("scan flat.npy field:neighbor-weak", "cannot be"),
        ("scan flat.npy --coupling 0.1", "built-in field"),
        ("scan flat.npy --shape big", "such as 28x28"),
        ("scan flat.npy --sizes 5:1", "rising range"),
        ("scan flat.npy --sizes 64", "1 to 63"),
        ("scan flat.npy --sizes 1:999999999", "No grid"),
        ("scan flat.npy --cuts circles", "squares"),
        ("scan flat.npy --cuts flat.npy", "flat.npy: masks must"),
        ("scan flat.npy --estimator ksgg", "gaussian"),
        ("scan flat.npy --estimator classifier --copula", "--copula cannot"),
        ("scan flat.npy --epochs 3", "with the auto estimator. It goes with --estimator chain."),
        ("scan flat.npy --estimator gaussian --device cpu", "--device cannot"),
        ("scan flat.npy --channel-axis last", "--channel-axis"),
        ("scan flat.npy --output flat.npy", "would be lost"),
        ("scan flat.npy --report missing/r.html", "cannot be written"),
        ("report flat.npy", "not a saved infocut result"),
    ],
)
def test_wrong_input_is_one_line_and_status_2(run, arguments, cause):
    status, out, err = run(*arguments.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


def test_a_files_name_cannot_drive_the_terminal(run, images):
    name = "[red]a\x1b[2J\nb.npy"
    missing = run("scan", name)[2]
    np.save(name, images)
    for text in (missing, run("scan", name)[1]):
        assert r"[red]a\x1b[2J\nb.npy" in text
        assert "\x1b" not in text
