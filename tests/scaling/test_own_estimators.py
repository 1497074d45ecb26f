"""What a scan asks of an estimator, and when a checkpoint believes that it is the same one."""

import json
import subprocess
import sys
import threading

import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import infocut
from infocut import Estimate, InputError, fields
from infocut.estimators import Capabilities, Classifier

DATA = fields.markov_tree(3).sample(400)


class Fixed:
    def __init__(self, nats=1.0):
        self._nats = nats

    def estimate(self, x, y, *, rng, weights=None):
        nats = self._nats if weights is None else weights.sum()
        return Estimate(nats=nats, stderr=0.1, n_samples=len(x), estimator="fixed")


class Calling:
    def __init__(self, function):
        self.function = function

    def estimate(self, x, y, *, rng):
        return Fixed(self.function()).estimate(x, y, rng=rng)


def local_class(nats):
    class Local:
        def estimate(self, x, y, *, rng):
            return Fixed(nats).estimate(x, y, rng=rng)

    return Local()


def owned(nats):
    estimator = Fixed(nats)
    estimator.owner = Calling(estimator)
    return estimator


def pipeline(scale):
    return Classifier(make_pipeline(FunctionTransformer(lambda rows: rows * scale), GaussianNB()))


@pytest.mark.parametrize("estimator", ["counts", "gaussian", "ksg", Fixed()])
def test_repeats_do_not_shrink_an_error_that_they_share(estimator):
    once, often = (infocut.scan(DATA, estimator=estimator, n_repeats=n) for n in (1, 9))
    assert often.stderr == pytest.approx(once.stderr)


def test_repeats_do_not_make_up_an_error():
    assert infocut.scan(fields.neighbor(3, -0.4).sample(400), estimator="histogram", n_repeats=3).stderr is None


def test_an_estimator_is_taken_at_its_word(monkeypatch):
    calls, estimator = [], Calling(lambda: calls.append(1) or 1.0)
    estimator.capabilities = Capabilities(is_random=False)
    infocut.scan(DATA, estimator=estimator, n_repeats=5)
    assert len(calls) == 2
    with pytest.raises(InputError, match="takes no weights"):
        infocut.mutual_information([0, 1], [0, 1], estimator=Fixed(), weights=[2, 3])
    monkeypatch.setattr(Fixed, "capabilities", Capabilities(weights=True), raising=False)
    assert infocut.mutual_information([0, 1], [0, 1], estimator=Fixed(), weights=[2, 3]).nats == 5


@pytest.mark.parametrize("make", [Fixed, lambda nats: Calling(lambda: nats), local_class, owned, pipeline])
def test_a_checkpoint_tells_closures_and_private_state_apart(make, tmp_path):
    first = infocut.scan(DATA, estimator=make(1.0), checkpoint=tmp_path)
    assert infocut.scan(DATA, estimator=make(1.0), checkpoint=tmp_path).nats.tolist() == first.nats.tolist()
    with pytest.raises(InputError, match="other estimator"):
        infocut.scan(DATA, estimator=make(2.0), checkpoint=tmp_path)


def test_what_cannot_be_looked_into_runs_but_does_not_resume(tmp_path):
    estimator = Fixed()
    estimator._lock = threading.Lock()
    assert infocut.scan(DATA, estimator=estimator, checkpoint=tmp_path).nats.tolist() == [1, 1]
    with pytest.raises(InputError, match="other estimator"):
        infocut.scan(DATA, estimator=estimator, checkpoint=tmp_path)


@pytest.mark.long
def test_a_script_resumes_until_its_code_or_its_constants_change(tmp_path):
    def run(constant, formula):
        script = f"""
import infocut
SCALE = {constant}
class Mine:
    def estimate(self, x, y, *, rng):
        print("fitted")
        return infocut.Estimate(nats={formula}, stderr=None, n_samples=9, estimator="mine")
infocut.scan([[0, 1], [1, 0], [1, 1]], estimator=Mine(), checkpoint={str(tmp_path)!r})
"""
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
        return done.stdout, "other estimator" in done.stderr

    runs = [run(1, "SCALE"), run(1, "SCALE"), run(2, "SCALE"), run(1, "-SCALE")]
    assert runs == [("fitted\n", False), ("", False), ("", True), ("", True)]


@pytest.mark.parametrize(("estimator", "resumes"), [(Calling(float), True), (Fixed(), False)])
def test_a_checkpoint_without_a_digest_resumes_only_if_nothing_is_hidden(estimator, resumes, tmp_path):
    whole, manifest = infocut.scan(DATA, estimator=estimator, checkpoint=tmp_path), tmp_path / "checkpoint.json"
    saved = json.loads(manifest.read_text())
    del saved["settings"]["estimator contents"]
    manifest.write_text(json.dumps(saved))
    if resumes:
        assert infocut.scan(DATA, estimator=estimator, checkpoint=tmp_path) == whole
    else:
        with pytest.raises(InputError, match="other estimator"):
            infocut.scan(DATA, estimator=estimator, checkpoint=tmp_path)
