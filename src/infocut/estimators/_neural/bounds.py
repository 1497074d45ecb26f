"""Lower bounds on MI that a critic is trained to raise."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import scipy

from infocut.estimators._neural.base import Learning
from infocut.estimators._neural.readout import LEARNING_NOTE, saturation
from infocut.estimators._neural.sources import Source
from infocut.runtime import Estimate, failure, find_device, repeatable_fit, whole_number


@dataclass(frozen=True, kw_only=True)
class MINE(Learning):
    """The Donsker-Varadhan bound (eq. 30) of a critic trained to raise it, on held-out samples. It needs PyTorch.

    I >= mean_joint T - ln mean_mismatched exp(T) (Belghazi et al., ICML 2018).

    Parameters
    ----------
    device : str
        A PyTorch device.
    """

    _name: ClassVar[str] = "mine"
    device: str = "cpu"

    def _learn(self, source: Source, seed: int) -> Estimate:
        from infocut.estimators._neural.fitting import fit

        with repeatable_fit(device := find_device(self.device)):
            values = fit("mine", source, device, seed).read_out()
        # This critic's scores are free up to a constant, so their mean says nothing.
        failures = replace(values, direct_nats=values.dv_nats).failures(True, len(source))
        return self._result(source, values.dv_nats, values.dv_stderr, LEARNING_NOTE, *failures)


@dataclass(frozen=True, kw_only=True)
class InfoNCE(Learning):
    """The bound ln N - loss of a critic trained by InfoNCE, on held-out samples. It needs PyTorch.

    I >= ln N + mean of ln(exp T(x, y) / sum_k exp T(x, y_k)) (van den Oord, Li and Vinyals, 2018).

    Parameters
    ----------
    n_candidates : int
        The most for N, the number of partners among which each held-out sample must find its own.
    device : str
        A PyTorch device.
    """

    _name: ClassVar[str] = "infonce"
    n_candidates: int = 1024
    device: str = "cpu"

    def __post_init__(self) -> None:
        whole_number(self.n_candidates, "n_candidates", minimum=2)

    def _learn(self, source: Source, seed: int) -> Estimate:
        from infocut.estimators._neural.fitting import fit

        bounds, most_candidates = [], 0
        with repeatable_fit(device := find_device(self.device)):
            trained = fit("infonce", source, device, seed)
            for joint, mismatched in trained.test_blocks(self.n_candidates):
                n_candidates = mismatched.shape[1] + 1
                bounds.append(
                    math.log(n_candidates) + joint - np.logaddexp(joint, scipy.special.logsumexp(mismatched, axis=1))
                )
                most_candidates = max(most_candidates, n_candidates)
        terms, ceiling = np.concatenate(bounds).astype(np.float64), math.log(most_candidates)
        failures = saturation(terms.mean(), len(source))
        if terms.mean() > max(ceiling - 2, ceiling / 2):
            cause = f"The bound is near its ceiling of ln N = {ceiling:.2f} nats."
            failures.append(failure("ceiling", cause, "Raise n_candidates, and add samples.", "Use --estimator chain."))
        stderr = terms.std(ddof=1) / math.sqrt(len(terms))
        return self._result(source, terms.mean(), stderr, LEARNING_NOTE, *failures, ceiling_nats=ceiling)
