import subprocess
import sys

import pytest


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)


@pytest.mark.parametrize("start", ["import infocut", "from infocut.cli import main; main(['--help'])"])
def test_starting_loads_no_heavy_library(start):
    heavy = {"torch", "numba", "sklearn", "polars", "matplotlib"}
    result = python(f"import sys; {start}; print(sorted({heavy} & set(sys.modules)))")
    assert result.stdout.splitlines()[-1] == "[]"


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
