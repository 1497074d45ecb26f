"""A scikit-learn classifier as the critic. Nothing here needs PyTorch."""

from typing import Any

import numpy as np
import scipy

from infocut.data import Array, Floats, Ints, split_off
from infocut.estimators._neural.readout import CriticValues, read_out

_TEST_SHARE = 0.25
_NEGATIVES_PER_SAMPLE = 8


def fit_and_read_out(model: Any, x: Array, y: Array, seed: int) -> CriticValues:
    from sklearn.base import clone

    generator = np.random.default_rng(seed)
    test, training = split_off(generator.permutation(len(x)), _TEST_SHARE)

    def paired(rows: Ints, shift: int) -> Array:
        return np.hstack([x[rows], y[np.roll(rows, shift)]])

    model = clone(model, safe=False)
    settings = model.get_params() if hasattr(model, "get_params") else {}
    if unseeded := [key for key, value in settings.items() if key.endswith("random_state") and value is None]:
        model.set_params(**dict.fromkeys(unseeded, int(generator.integers(2**31))))
    model.fit(np.vstack([paired(training, 0), paired(training, 1)]), np.repeat([1, 0], len(training)))

    def scores(shift: int) -> Floats:
        # Trees and neighbours give probabilities of exactly 0 and 1, which these samples cannot justify.
        least = len(training) ** -0.5
        return scipy.special.logit(np.clip(model.predict_proba(paired(test, shift))[:, 1], least, 1 - least))

    return read_out([(scores(0), np.column_stack([scores(s + 1) for s in range(_NEGATIVES_PER_SAMPLE)]))])
