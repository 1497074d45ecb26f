import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import infocut
from infocut import InputError, fields
from infocut.estimators import KSG

DATA = fields.neighbor((5, 5), -0.2).sample(300)
COMMAND = [sys.executable, "-m", "infocut", "scan", "field:neighbor-strong", "--shape", "6x6", "--samples", "2500"]
COMMAND += ["--estimator", "ksg", "--repeats", "10", "--jobs", "1", "--json"]


@pytest.fixture
def fits(monkeypatch):
    """Each KSG fit so far."""
    calls, estimate = [], KSG.estimate
    monkeypatch.setattr(KSG, "estimate", lambda *given, **named: calls.append(1) or estimate(*given, **named))
    return calls


def scan(folder, data=DATA, **changes):
    return infocut.scan(data, **{"estimator": "ksg", "n_repeats": 2, "checkpoint": folder, **changes})


def stamps(folder):
    return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.glob("[!.]*")}


def stop_after(n_files, folder, how):
    process = subprocess.Popen([*COMMAND, "--checkpoint", folder], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    while len(list(folder.glob("*.json"))) < n_files and process.poll() is None:
        time.sleep(0.002)
    process.send_signal(how)
    return process.communicate(timeout=60)[1].decode(), process.returncode


@pytest.mark.long
def test_a_scan_killed_at_random_points_ends_on_the_same_numbers(run, tmp_path):
    folder, kept = tmp_path / "kept", {}
    for n_files in np.random.default_rng(0).integers(1, 8, size=2).cumsum():
        assert stop_after(n_files, folder, signal.SIGKILL)[1] == -signal.SIGKILL
        assert kept.items() <= stamps(folder).items()
        kept = stamps(folder)
    run(*COMMAND[3:], "--checkpoint", folder, "--output", tmp_path / "resumed.json")
    run(*COMMAND[3:], "--output", tmp_path / "whole.json")
    resumed, whole = (infocut.load(tmp_path / name) for name in ("resumed.json", "whole.json"))
    assert (resumed.nats.tolist(), resumed.stderr.tolist()) == (whole.nats.tolist(), whole.stderr.tolist())
    assert kept.items() < stamps(folder).items()


@pytest.mark.long
def test_ctrl_c_says_how_to_go_on(tmp_path):
    message, status = stop_after(3, tmp_path, signal.SIGINT)
    assert status == 130
    assert f"kept in {tmp_path}. Run the same command again" in message
    assert "Traceback" not in message


def test_only_missing_and_damaged_fits_are_redone(fits, tmp_path):
    whole = scan(tmp_path)
    lost, damaged, *_ = sorted(tmp_path.glob("estimator*.json"))
    lost.unlink()
    damaged.write_text(damaged.read_text()[:50])
    fits.clear()
    assert scan(tmp_path) == whole
    assert len(fits) == 2


@pytest.mark.parametrize("estimator", ["auto", "chain", "classifier"])
@pytest.mark.usefixtures("brief_training")
def test_every_kind_of_fit_is_stored(estimator, tmp_path):
    options = {"data": fields.markov_tree((4, 4)).stream(600), "estimator": estimator, "sizes": [2], "n_repeats": 1}
    options["effort"] = "quick"
    whole, kept = scan(tmp_path, control=True, **options), stamps(tmp_path)
    assert scan(tmp_path, control=True, **options) == whole == scan(None, control=True, **options)
    assert stamps(tmp_path) == kept


@pytest.mark.filterwarnings("ignore:.*No space")
@pytest.mark.parametrize("is_freed", [False, True])
def test_a_full_disk_loses_no_work(is_freed, fits, tmp_path, monkeypatch):
    def write_or_fail(descriptor):
        if len(fits) > 2 and not (is_freed and len(fits) > 4):
            raise OSError(28, "No space left on device")

    whole = scan(None)
    n_fits = len(fits)
    fits.clear()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", write_or_fail)
        with pytest.warns(UserWarning, match="No space left.*goes on"):
            cramped = scan(tmp_path)
    assert cramped.nats.tolist() == whole.nats.tolist()
    assert any("checkpoint lacks" in note for note in cramped.notes) != is_freed
    fits.clear()
    assert scan(tmp_path) == whole
    assert len(fits) == (0 if is_freed else n_fits - 2)


@pytest.mark.parametrize(
    ("change", "word"),
    [
        ({"data": np.where(np.arange(DATA.size).reshape(DATA.shape) == DATA.size - 1, 0, DATA)}, "data"),
        ({"estimator": KSG(k=7)}, "estimator"),
        ({"sizes": [1]}, "cuts"),
        ({"rng": 1}, "seed"),
        ({"n_repeats": 3}, "repeats"),
    ],
)
def test_another_run_is_refused_and_changes_nothing(change, word, tmp_path):
    scan(tmp_path)
    kept = stamps(tmp_path)
    with pytest.raises(InputError, match=f"made with other {word}"):
        scan(tmp_path, **change)
    assert stamps(tmp_path) == kept


def test_a_folder_of_other_files_is_refused(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        scan(tmp_path)
    with pytest.raises(InputError, match="cannot be the checkpoint"):
        scan(tmp_path / "thesis.tex")


def test_a_released_checkpoint_resumes(fits, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "format1-checkpoint", tmp_path / "kept")
    data = np.sin(np.arange(400.0).reshape(100, 4) ** 2).round(6)
    resumed = scan(tmp_path / "kept", data, n_repeats=1)
    assert len(fits) == 1
    assert resumed.nats == pytest.approx(scan(None, data, n_repeats=1).nats)
