"""What the estimators that train a model share."""

from abc import abstractmethod

from infocut.core.estimate import Estimate
from infocut.core.observations import Observations
from infocut.estimators._base import BuiltIn, by_chain_rule
from infocut.estimators._neural.runtime import find_device
from infocut.estimators._neural.sources import InMemory, Source


class Learning(BuiltIn):
    device: str

    @abstractmethod
    def _learn(self, source: Source, seed: int) -> Estimate: ...

    @property
    def _can_stream(self) -> bool:
        return True

    def _least_samples(self, found: Observations) -> int:
        return 200

    def _require_runtime(self) -> None:
        find_device(self.device)

    def _measure(self, found: Observations, seed: int) -> Estimate:
        if found.is_conditional:
            return by_chain_rule(self, found, seed)
        return self._learn(InMemory(found.x.as_numbers(), found.y.as_numbers()), seed)
