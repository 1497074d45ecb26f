import re
import runpy
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import infocut

HEAVY = ("torch", "transformers", "numba", "sklearn", "matplotlib")


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)


def loaded_by(code, modules):
    return python(f"import sys; {code}; print(sorted({modules} & set(sys.modules)))").stdout.splitlines()[-1]


@pytest.mark.parametrize("start", ["import infocut", "from infocut.cli import main; main(['--help'])"])
def test_starting_loads_no_library_but_click(start):
    assert loaded_by(start, {"numpy", "polars", "rich"}) == "[]"


def test_measuring_a_small_table_loads_neither_scipys_parts_nor_numba(tmp_path):
    (path := tmp_path / "t.csv").write_text(
        "x,y,u,v\n" + "".join(f"{i**0.5},{i % 7.3},a{i % 2},b{i % 3}\n" for i in range(100))
    )
    start = f"from infocut.cli import main; [main(['mi', {str(path)!r}, *pair]) for pair in ('xy', 'xu', 'uv')]"
    assert loaded_by(start, {"scipy.special", "scipy.linalg", "scipy.sparse", "infocut.models", *HEAVY}) == "[]"


def test_importing_every_job_loads_no_heavy_library():
    assert loaded_by("from infocut import *", {"polars", "scipy.stats", *HEAVY}) == "[]"


def test_every_public_name_is_there_and_no_other():
    assert all(hasattr(infocut, name) for name in (*dir(infocut), *infocut.__all__, "scaling"))
    assert not hasattr(infocut, "Auto")


def test_without_pytorch_all_else_runs_and_the_network_says_how_to_install():
    result = python(
        """
import sys
class NoTorch:
    def find_spec(self, name, *rest):
        if name == "torch":
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, NoTorch())
from infocut.cli import main
scan = ["scan", "field:neighbor-strong", "--shape", "12x12"]
main(scan)
import infocut, numpy as np
from sklearn.naive_bayes import GaussianNB
for estimator in ("auto", infocut.estimators.Classifier(GaussianNB())):
    infocut.mutual_information(*np.random.default_rng(0).normal(size=(2, 500, 2)), estimator=estimator)
main([*scan, "--estimator", "classifier"])
"""
    )
    assert "Law: boundary" in result.stdout
    assert result.returncode == 2
    (line,) = result.stderr.splitlines()
    assert "pip install torch" in line


@pytest.mark.parametrize(
    ("importer", "imported", "is_barred"),
    [
        ("p.a.x", "p.b._y", True),
        ("p.a.x", "p.b._y.z", True),
        ("p.b.x", "p.b._y._z", True),
        ("p.b._x.w", "p.b._y.z", False),
        ("p.a", "p.b.y", False),
    ],
)
def test_the_import_contract_knows_what_is_private(importer, imported, is_barred):
    contracts = runpy.run_path(str(Path(__file__).with_name("import_contracts.py")))
    assert contracts["is_trespass"](importer, imported) == is_barred


def test_no_two_classes_share_a_name():
    sources = [path.read_text(encoding="utf-8") for path in (Path(__file__).parents[1] / "src").rglob("*.py")]
    names = Counter(name.lstrip("_") for text in sources for name in re.findall(r"^class (\w+)", text, re.MULTILINE))
    assert names.most_common(1)[0][1] == 1, names.most_common(3)
