"""Every remedy that a message names exists."""

import ast
import re
from pathlib import Path

import click
import pytest

import infocut
from infocut.cli._main import commands

SOURCE = Path(infocut.__file__).parent
CONTEXT = click.Context(commands)
FLAGS = {
    name: {flag for each in commands.get_command(CONTEXT, name).params for flag in each.opts + each.secondary_opts}
    for name in commands.list_commands(CONTEXT)
}
TREES = {path: ast.parse(path.read_text(encoding="utf-8")) for path in SOURCE.rglob("*.py")}


def sentences():
    for path, tree in TREES.items():
        docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        for node in set(ast.walk(tree)) - docstrings:
            if isinstance(node, ast.Constant) and isinstance(node.value, str) and " " in node.value:
                yield path.name, node.value


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z0-9-]*", text))


def test_every_flag_is_real_and_belongs_to_the_command_that_is_named():
    for name, text in sentences():
        assert flags_in(text) <= set().union(*FLAGS.values()), name
        for command, rest in re.findall(r"infocut (\w+)((?: --[a-z-]+)+)", text):
            assert flags_in(rest) <= FLAGS[command], name


def test_every_argument_is_real():
    nodes = [node for tree in TREES.values() for node in ast.walk(tree)]
    public = [node for node in nodes if isinstance(node, ast.FunctionDef) and not re.match("_[a-z]", node.name)]
    names = {each.arg for node in public for each in (*node.args.args, *node.args.kwonlyargs)}
    names |= {node.target.id for node in nodes if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name)}
    pattern = r"(?:^|[ (])([a-z_]+)=(?!=)|(?:[Pp]ass|[Gg]ive|[Rr]aise|[Ll]ower|[Ss]et) ([a-z]+_[a-z_]+)"
    for name, text in sentences():
        if "<" not in text:
            assert {"".join(found) for found in re.findall(pattern, text)} <= names, name


@pytest.mark.parametrize("command", ["scan", "compare --by y", "rank -t y", "lags", "mi x y", "train", "score", "fill"])
@pytest.mark.parametrize("cells", [[*map(str, range(29)), "oops"], ["01/02/2020", "03/04/2020"] * 15])
def test_a_tables_fault_names_only_flags_of_the_command_at_hand(run, tmp_path, command, cells):
    (path := tmp_path / "t.csv").write_text("x,y\n" + "".join(f"{cell},{i % 2}\n" for i, cell in enumerate(cells)))
    name, *rest = command.split()
    model = [tmp_path / "model.npz"] * (name in ("score", "fill"))
    if model:
        import polars as pl

        infocut.networks.BornMachine(max_sweeps=1).fit(pl.DataFrame({"x": [0, 1] * 9, "y": [0, 1] * 9})).save(*model)
    status, _, err = run(name, *model, path, *rest)
    assert status == 2
    assert set() < flags_in(err) <= FLAGS[name]


def test_a_cache_that_cannot_be_written_is_no_failed_download(run, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("INFOCUT_CACHE", str(tmp_path / "file" / "cache"))
    monkeypatch.setenv("INFOCUT_MIRROR", "http://127.0.0.1:9")
    assert "cannot be written. Set INFOCUT_CACHE" in run("scan", "mnist")[2]


def test_a_gpu_out_of_memory_is_named(run, monkeypatch):
    import torch

    def exhaust(*arguments, **options):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    monkeypatch.setattr(torch.nn.Linear, "forward", exhaust)
    status, _, err = run(
        "scan", "field:neighbor-weak", "--shape", "3x3", "--samples", "500", "--estimator", "classifier", "--jobs", "1"
    )
    assert (status, "GPU has run out of memory" in err) == (2, True)
