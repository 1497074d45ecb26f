import ctypes
import io
import json
import os
import signal
import sys
from pathlib import Path

import click
import numpy as np
import pytest

import infocut
from infocut.cli import main
from infocut.cli._main import commands
from infocut.runtime import progress_bar, without_bars
from infocut.runtime.jit import kernel

MI = ("mi", "t.csv", "x", "y")
SCAN = ("scan", "field:neighbor-strong", "--shape", "6x6", "--samples", 500, "--estimator", "gaussian")


def write_table(header):
    rows = np.random.default_rng(0).normal(size=(60, 2)).cumsum(axis=1)
    np.savetxt("t.csv", rows, delimiter=",", header=header, comments="", encoding="utf-8")


@pytest.fixture(autouse=True)
def _table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_table("x,y")


@pytest.mark.parametrize("name", commands.list_commands(click.Context(commands)))
def test_every_command_is_listed_and_takes_quiet(name, run):
    assert f"\n  {name} " in run("--help")[1]
    assert run(name, "--help")[1].count("--quiet") == 1


def test_the_version_and_an_unknown_command(run):
    assert run("--version") == (0, f"infocut, version {infocut.__version__}\n", "")
    assert run("scna")[0] == 2


def test_quiet_leaves_results_and_warnings(run):
    assert run(*MI, "-q")[1].startswith("MI = ")
    assert run(*MI, "-q", "--json")[2] == ""
    arguments = (*SCAN, "--repeats", 2, "--no-bias-correction", "--report", os.devnull)
    loud, quiet = run(*arguments)[1], run(*arguments, "--quiet")[1]
    for words, is_kept in (
        ("Law:", True),
        ("chance alone", True),
        ("ran once", False),
        ("Next:", False),
        ("Report:", False),
    ):
        assert (words in loud, words in quiet) == (True, is_kept)


def test_quiet_draws_no_bar(monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setitem(sys.modules, "rich.progress", None)
    with without_bars(), progress_bar("Work", 1) as advance:
        advance(1)
    with pytest.raises(ImportError), progress_bar("Work", 1):
        pass


def test_a_dash_is_standard_output_and_nothing_else_goes_there(run):
    assert json.loads(run(*MI, "-o", "-")[1])["nats"] == json.loads(run(*MI, "--json")[1])["nats"]
    status, out, err = run(*SCAN, "--no-bias-correction", "--csv", "-", "--output", "saved.json")
    assert (status, len(out.splitlines()), "chance alone" in err) == (0, 5, True)
    assert run("report", "saved.json", "--csv", "-")[1] == out
    assert run(*SCAN, "--csv", "-", "-o", "-")[:2] == run(*MI, "--json", "-o", "-")[:2] == (2, "")
    assert not Path("-").exists()
    assert run(*MI, "-o", "./-")[0] == 0
    assert infocut.load(Path("-").resolve()).n_samples == 60


def test_a_model_and_its_samples_can_go_to_standard_output(capsysbinary):
    main(["train", "t.csv", "--max-sweeps", "1", "-o", "-"])
    Path("model.npz").write_bytes(capsysbinary.readouterr().out)
    main(["sample", "model.npz", "-n", "3", "-o", "-"])
    header, *rows = capsysbinary.readouterr().out.splitlines()
    assert (header, len(rows)) == (b"x,y", 3)


def test_another_name_for_an_input_is_not_overwritten(run):
    os.link("t.csv", "alias.json")
    status, _, err = run(*MI, "-o", "alias.json")
    assert (status, "would be lost" in err) == (2, True)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no device that is always full")
@pytest.mark.parametrize("arguments", [MI, (*MI, "-q"), (*MI, "-q", "--json"), (*MI, "-q", "-o", "-"), ["--help"]])
def test_a_full_standard_output_is_one_line(arguments, run, monkeypatch):
    with Path("/dev/full").open("w") as full:
        monkeypatch.setattr(sys, "stdout", full)
        assert run(*arguments) == (1, "", "infocut: The output cannot be written: No space left on device.\n")


def test_a_name_that_standard_output_cannot_encode_is_escaped(run, monkeypatch):
    write_table("温度,é")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "cp1252"))
    assert run("mi", "t.csv", "温度", "é")[0] == 0
    assert rb"\u6e29\u5ea6, " + b"\xe9" in written.getvalue()


@kernel()
def interrupted(send):
    send(2)
    return np.zeros(1)


@pytest.mark.skipif(os.name != "posix", reason="it sends the signal through the C library")
def test_ctrl_c_inside_a_kernel_is_one_line_and_status_130(run, monkeypatch):
    send = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(("raise", ctypes.CDLL(None)))
    monkeypatch.setattr("infocut.cli._mi.mutual_information", lambda *_, **__: interrupted(send))
    # A process started in the background ignores the signal.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert run(*MI, "-q")[::2] == (130, "infocut: Interrupted.\n")
    finally:
        signal.signal(signal.SIGINT, previous)
