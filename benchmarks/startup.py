"""The time from a shell's prompt to an answer, with warm caches."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import header, row, timed

_N_RUNS = 7


def commands():
    # Without bytecode, every run would compile the modules again.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    header("Command", f"Seconds, median of {_N_RUNS}")
    with tempfile.TemporaryDirectory() as folder:
        pair = np.random.default_rng(0).normal(size=(100, 2)).cumsum(axis=1)
        np.savetxt(Path(folder, "pair.csv"), pair, delimiter=",", header="x,y", comments="")
        for name, arguments in {
            "`infocut --help`": ["-m", "infocut", "--help"],
            "`infocut mi`, 100 rows": ["-m", "infocut", "mi", Path(folder, "pair.csv"), "x", "y"],
            '`python -c "import sklearn.feature_selection"`': ["-c", "import sklearn.feature_selection"],
        }.items():
            command = [sys.executable, *arguments]
            _, *seconds = (timed(subprocess.check_output, command, env=environment)[1] for _ in range(1 + _N_RUNS))
            row(name, f"{np.median(seconds):.2f}")
