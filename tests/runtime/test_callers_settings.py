import joblib
import numpy as np
import pytest
import torch

from infocut import fields
from infocut.estimators import MINE, Chain, Classifier, InfoNCE
from infocut.runtime import parallel_map


@pytest.mark.usefixtures("brief_training")
@pytest.mark.parametrize(
    "estimator", [Chain(n_epochs=1, device="cpu:0"), Classifier(), MINE(), InfoNCE()], ids=lambda each: each._name
)
def test_pytorchs_default_dtype_and_autocast_change_nothing(estimator):
    x, y = np.hsplit(fields.neighbor(4, -0.4).sample(300), 2)
    usual = estimator.estimate(x, y)
    torch.set_default_dtype(torch.float64)
    try:
        with torch.autocast("cpu"):
            assert estimator.estimate(x, y) == usual
            assert (torch.get_default_dtype(), torch.is_autocast_enabled("cpu")) == (torch.float64, True)
    finally:
        torch.set_default_dtype(torch.float32)


class Recorder(torch.overrides.TorchFunctionMode):
    """Notes the type of every tensor that is made."""

    def __init__(self):
        super().__init__()
        self.dtypes = set()

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        self.dtypes.add(getattr(result, "dtype", None))
        return result


@pytest.mark.parametrize("field", [fields.markov_tree(6), fields.preset("mixture", (3, 3))], ids=["labels", "values"])
def test_the_chain_makes_no_float64_on_its_device(field):
    """Apple's mps has none."""
    samples = field.sample(400).reshape(400, -1)
    with Recorder() as recorder:
        assert np.isfinite(Chain(n_epochs=1, device="cpu:0").estimate(samples[:, :3], samples[:, 3:]).nats)
    assert torch.float32 in recorder.dtypes
    assert torch.float64 not in recorder.dtypes


@pytest.mark.parametrize("backend", ["multiprocessing", "threading", "sequential"])
def test_every_back_end_of_joblib_serves(backend):
    with joblib.parallel_config(backend=backend, n_jobs=2):
        assert parallel_map(pow, [(2, 3), (3, 2)], n_jobs=None) == [8, 9]
