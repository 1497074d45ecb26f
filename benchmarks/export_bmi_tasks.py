"""Save samples of the 40 `benchmark-mi` tasks: python benchmarks/export_bmi_tasks.py FOLDER [SEED]

Run it in an environment of its own, with benchmark-mi, jax==0.4.33 and jaxlib==0.4.33.
"""

import sys
from pathlib import Path

import numpy as np
from bmi.benchmark import BENCHMARK_TASKS

if __name__ == "__main__":
    folder, seed = Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 0
    folder.mkdir(parents=True, exist_ok=True)
    for name, task in BENCHMARK_TASKS.items():
        x, y = task.sample(10_000, seed=seed)
        np.savez(folder / f"{name}.npz", x=np.asarray(x), y=np.asarray(y), nats=float(task.mutual_information))
