import subprocess
import sys
import time

import numpy as np
import pytest

import infocut
from infocut import InputError, fields
from infocut.networks import BornMachine, MPSClassifier
from infocut.runtime import Checkpoint

BITS = fields.markov_tree((2, 3)).sample(600)
GAPPY = np.where(np.random.default_rng(0).random(BITS.shape) < 0.1, np.nan, BITS)
REALS = np.random.default_rng(0).normal(size=(200, 3)).cumsum(axis=1)
JOBS = {
    "gaps": lambda **own: BornMachine("tree", 4, max_sweeps=6).fit(GAPPY, **own).score_samples(BITS),
    "blurred": lambda **own: BornMachine("design", 4, n_components=2, max_sweeps=3).fit(REALS, **own).sample(20),
    "peps": lambda **own: BornMachine("peps", max_sweeps=4).fit(GAPPY[:, :, :2], **own).score_samples(BITS[:, :, :2]),
    "classifier": lambda **own: MPSClassifier(2).fit(BITS, BITS[:, 0, 0] ^ BITS[:, 1, 2], **own).training_.history,
    "design": lambda **own: [each.trial_nlls[-1] for each in infocut.design(BITS, **own).candidates],
}


@pytest.mark.parametrize("job", JOBS)
def test_work_that_is_stopped_again_and_again_ends_as_an_unbroken_run(job, tmp_path, monkeypatch):
    put, stored, stops = Checkpoint.put, [], set()

    def put_and_stop(self, name, piece):
        put(self, name, piece)
        stored.append(name)
        if len(stored) in stops:
            raise KeyboardInterrupt

    monkeypatch.setattr("infocut.runtime.stages._STORING_SHARE", 1e9)
    monkeypatch.setattr(Checkpoint, "put", put_and_stop)
    # Another thread would go on after the stop, as none does after a kill.
    monkeypatch.setattr("joblib.Parallel", lambda **_: lambda calls: (run(*own) for run, own, _ in calls))
    unbroken = JOBS[job](checkpoint=tmp_path / "unbroken")
    n_pieces = len(stored)
    stored.clear()
    stops.update({1, n_pieces // 2, n_pieces - 1})
    for _ in stops:
        with pytest.raises(KeyboardInterrupt):
            JOBS[job](checkpoint=tmp_path / "broken")
    np.testing.assert_array_equal(JOBS[job](checkpoint=tmp_path / "broken"), unbroken)
    assert len(stored) == n_pieces


def test_a_checkpoint_refuses_other_work(tmp_path):
    BornMachine(max_sweeps=2).fit(BITS, checkpoint=tmp_path)
    with pytest.raises(InputError, match="other max_sweeps"):
        BornMachine(max_sweeps=3).fit(BITS, checkpoint=tmp_path)
    with pytest.raises(InputError, match="other data"):
        BornMachine(max_sweeps=2).fit(1 - BITS, checkpoint=tmp_path)


@pytest.mark.long
@pytest.mark.parametrize("options", [[], ["--structure", "design", "--components", "2"], ["--target", "y"]])
def test_a_train_that_is_killed_three_times_gives_the_model_of_an_unbroken_run(options, tmp_path):
    rng, bits = np.random.default_rng(0), fields.ising((8, 8)).sample(20_000)
    np.savez(
        tmp_path / "data.npz", x=np.where(rng.random(bits.shape) < 0.01, np.nan, bits), y=bits[:, 0, 0] * bits[:, 7, 7]
    )
    program = "from infocut.cli import main; main()"
    command = [sys.executable, "-c", program, "train", "data.npz", "--key", "x", "-q", *options, "-o"]
    start = time.monotonic()
    subprocess.run([*command, "unbroken.npz"], cwd=tmp_path, check=True)
    seconds = time.monotonic() - start
    for share in rng.uniform(0.2, 0.35, 3):
        with pytest.raises(subprocess.TimeoutExpired):
            subprocess.run([*command, "broken.npz", "--checkpoint", "kept"], cwd=tmp_path, timeout=share * seconds)
    assert list((tmp_path / "kept").glob("*.npz"))
    subprocess.run([*command, "broken.npz", "--checkpoint", "kept"], cwd=tmp_path, check=True)
    np.testing.assert_array_equal(*(np.load(tmp_path / f"{name}.npz")["weights"] for name in ("unbroken", "broken")))
