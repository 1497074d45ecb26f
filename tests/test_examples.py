"""Each example must show the lesson that it claims."""

import math
import runpy
from pathlib import Path

import pytest


def run_example(name):
    return runpy.run_path(str(Path(__file__).parents[1] / "examples" / f"{name}.py"))


def test_correlation_against_mi():
    results = run_example("correlation_against_mi")["results"]
    for name in ("parabola", "wave"):
        assert abs(results[name][0]) < 0.05 < 0.8 < results[name][1].nats
    assert results["none"][1].nats == pytest.approx(0, abs=0.02)


def test_histogram_against_ksg():
    errors = run_example("histogram_against_ksg")["errors"]
    assert errors["4 bins"] < -0.3 < 0.3 < errors["100 bins"]
    assert max(abs(error) for name, error in errors.items() if name.startswith("KSG")) < 0.08


def test_confounding():
    names = run_example("confounding")
    assert names["plain"].pvalue < 0.01 < 0.05 < names["conditional"].pvalue
    assert abs(names["conditional"].estimate.nats) < 0.05 < 0.5 < names["plain"].estimate.nats


def test_infonce_bound():
    names = run_example("infonce_bound")
    bounds = names["bounds"]
    assert list(bounds.values()) == sorted(bounds.values())
    assert all(bound < math.log(n_candidates) for n_candidates, bound in bounds.items())
    assert bounds[4096] == pytest.approx(names["truth"], abs=0.2)
