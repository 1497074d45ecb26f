"""Every job reads columns alike, whatever holds them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from scipy import sparse

import infocut
from infocut import InputError
from infocut.networks import Encoding, MPSClassifier

rng = np.random.default_rng(0)
X = rng.integers(3, size=(300, 3)).astype(float)
Y = (X[:, 0] > 0).astype(int)
CONTAINERS = {
    "list": np.ndarray.tolist,
    "pandas": lambda values: pd.DataFrame(values, columns=["x0", "x1", "x2"]),
    "sparse pandas": lambda values: CONTAINERS["pandas"](values).astype(pd.SparseDtype(float, 0)),
    "nullable pandas": lambda values: CONTAINERS["pandas"](values).astype("Int64"),
    "polars": lambda values: pl.DataFrame(values, schema=["x0", "x1", "x2"], nan_to_null=True),
    "scipy": sparse.csr_array,
    "tensor": torch.tensor,
    "masked": lambda values: np.ma.array(np.nan_to_num(values, nan=-999), mask=np.isnan(values)),
}


@pytest.fixture(autouse=True)
def _short_training(monkeypatch):
    monkeypatch.setattr("infocut.networks._supervised.training._LEAST_STEPS", 20)


@pytest.mark.parametrize("container", CONTAINERS)
def test_each_job_gets_what_it_would_from_an_array(container):
    held = CONTAINERS[container](X)
    assert infocut.mutual_information(held, Y) == infocut.mutual_information(X, Y)
    assert infocut.rank_features(held, Y) == infocut.rank_features(X, Y)
    assert Encoding.fit(held, 3).encode(held).tolist() == X.tolist()
    chances = (MPSClassifier(2, n_epochs=1).fit(each, Y).predict_proba(each) for each in (held, X))
    assert next(chances) == pytest.approx(next(chances), abs=1e-5)


@pytest.mark.parametrize("container", CONTAINERS)
def test_each_job_sees_a_gap(container):
    values = X.copy()
    values[:30, 0] = np.nan
    held = CONTAINERS[container](values)
    assert infocut.mutual_information(held, Y).nats == infocut.mutual_information(X[30:], Y[30:]).nats
    assert infocut.rank_features(held, Y, missing="drop").n_samples.tolist() == [270, 300, 300]
    assert (Encoding.fit(held, 3).encode(held) < 0).tolist() == np.isnan(values).tolist()
    chances = (MPSClassifier(2, n_epochs=1).fit(each, Y).predict_proba(each) for each in (held, values))
    assert next(chances) == pytest.approx(next(chances), abs=1e-5)


def test_two_columns_of_one_name():
    frame = pd.DataFrame(X, columns=["a", "a", "b"])
    assert infocut.mutual_information(frame, Y) == infocut.mutual_information(X, Y)
    assert infocut.rank_features(frame, Y).nats.tolist() == infocut.rank_features(X, Y).nats.tolist()
    with pytest.raises(InputError, match="Two columns are named 'a'"):
        infocut.design(frame)
