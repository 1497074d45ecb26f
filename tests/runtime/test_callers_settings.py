import joblib
import numpy as np
import pytest
import torch

from infocut import fields
from infocut.estimators import MINE, Chain, Classifier, InfoNCE
from infocut.models._site_networks import direction, windows
from infocut.runtime import parallel_map


@pytest.mark.usefixtures("brief_training")
@pytest.mark.parametrize("estimator", [Chain(n_epochs=1), Classifier(), MINE(), InfoNCE()], ids=lambda each: each._name)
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


class Float32Only(torch.Tensor):
    """Stands for a tensor on Apple's mps: all that is computed from it stays there, until it is moved to the CPU."""

    n_results = 0

    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        result = super().__torch_function__(function, types, args, kwargs)
        if isinstance(result, cls):
            cls.n_results += 1
            assert result.dtype != torch.float64, function
        return result.as_subclass(torch.Tensor) if function is torch.Tensor.cpu else result


@pytest.mark.parametrize("field", [fields.markov_tree(6), fields.preset("mixture", (3, 3))], ids=["labels", "classes"])
def test_the_chain_makes_no_float64_on_its_device(field, monkeypatch):
    window = windows.Window
    monkeypatch.setattr(direction, "CompiledNetworks", direction.Networks)
    monkeypatch.setattr(Float32Only, "n_results", 0)
    monkeypatch.setattr(windows, "Window", lambda *parts: window(*(part.as_subclass(Float32Only) for part in parts)))
    samples = field.sample(400).reshape(400, -1)
    assert np.isfinite(Chain(n_epochs=1).estimate(samples[:, :3], samples[:, 3:]).nats)
    assert Float32Only.n_results > 100


@pytest.mark.parametrize("backend", ["multiprocessing", "threading", "sequential"])
def test_every_back_end_of_joblib_serves(backend):
    with joblib.parallel_config(backend=backend, n_jobs=2):
        assert parallel_map(pow, [(2, 3), (3, 2)], n_jobs=None) == [8, 9]
