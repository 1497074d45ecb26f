"""What the estimators that train a model share."""

from abc import abstractmethod

from infocut.core.arrays import Array
from infocut.core.estimate import Estimate
from infocut.core.observations import Observations
from infocut.estimators._base import BuiltIn, by_chain_rule
from infocut.estimators._neural.runtime import find_device


class Learning(BuiltIn):
    device: str

    @abstractmethod
    def _learn(self, found: Observations, x: Array, y: Array, seed: int) -> Estimate: ...

    def _least_samples(self, found: Observations) -> int:
        return 200

    def _require_runtime(self) -> None:
        find_device(self.device)

    def _measure(self, found: Observations, seed: int) -> Estimate:
        if found.is_conditional:
            return by_chain_rule(self, found, seed)
        return self._learn(found, found.x.as_numbers(), found.y.as_numbers(), seed)
