from pathlib import Path

import matplotlib
import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import infocut
from infocut.cli import main
from infocut.runtime import warning

matplotlib.use("agg")
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the real data sets are not in ../shared/data")
    return SHARED_DATA


@pytest.fixture(autouse=True)
def no_model_fails(monkeypatch, request):
    """A scan goes on without a model that fails, which would hide its bugs from every test."""

    def make_note(kind, cause, *remedies):
        assert kind != "model-failed" or "model_that_fails" in request.node.name, cause
        return warning(kind, cause, *remedies)

    monkeypatch.setattr("infocut.fitting._halving.warning", make_note)


@pytest.fixture(autouse=True)
def quick_training_reports(monkeypatch, request):
    if "standard_report" not in request.node.name:
        monkeypatch.setattr("infocut.networks._born.bonds._EFFORT", "quick")


@pytest.fixture
def brief_training(monkeypatch):
    """For tests of what surrounds a fit, and not of how good it is."""
    monkeypatch.setattr("infocut.estimators._neural.recipes._LEAST_STEPS", 60)
    monkeypatch.setattr("infocut.estimators._neural.recipes._USUAL_EPOCHS", 1)
    monkeypatch.setattr("infocut.models._shared_network.training._MAX_STEPS", 300)


@pytest.fixture(scope="session")
def uncompiled_quimb():
    """quimb compiles for half a minute when first used, and tensors this small gain nothing by it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("numba.config.DISABLE_JIT", True)
        import quimb.tensor  # noqa: F401


@pytest.fixture
def pair():
    """1,000 draws of two normals with correlation 0.8, whose MI is 0.511 nats."""
    x, noise = np.random.default_rng(7).normal(size=(2, 1000))
    # Making the sample's own correlation 0.8 leaves only the estimators' errors to test.
    x = (x - x.mean()) / x.std()
    noise -= noise.mean() + x * np.mean(x * noise)
    return x, 0.8 * x + 0.6 * noise / noise.std()


@pytest.fixture(scope="session")
def curve():
    return infocut.scan(infocut.fields.neighbor((12, 12), -0.2).stream(20_000))


@pytest.fixture
def run(capsys):
    """Run the command line, and return its exit status, standard output and standard error."""

    def call(*arguments):
        status = 0
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return (status, *capsys.readouterr())

    return call
