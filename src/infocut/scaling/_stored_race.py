"""Reading the race in a checkpoint of release 0.1.0, whose networks can no longer be fitted."""

from collections.abc import Callable

from infocut.cuts import Cuts
from infocut.runtime import Checkpoint, remark, warning
from infocut.scaling._heat import EFFORTS, Heat
from infocut.scaling._race import Race

# That release's models, in its order, and those whose work it capped at a standard fit's.
_NAMES = ("site-networks", "shared-network", "hidden-tree", "mixture", "born-machine", "counts", "recurrent")
_CAPPED = ("site-networks", "counts")
_STILL_LEARNING = ("shared-network", "counts", "recurrent")
FINISHED_NOTE = warning(
    "old-checkpoint",
    "These are the values that release 0.1.0 stored. Its networks can read far too low on 8-bit and real values.",
    "Scan into a new checkpoint folder to fit today's.",
)
UNFINISHED_NOTE = remark(
    "old-checkpoint",
    "Release 0.1.0 began this checkpoint. Its files are kept, and models that have changed were refitted.",
)


class UnfinishedError(Exception):
    """The checkpoint lacks a fit."""


def holds_old_race(checkpoint: Checkpoint, label: str) -> bool:
    return any(checkpoint.get(f"{label}-{name}-{EFFORTS['quick'][0]:.3g}", Heat) for name in _NAMES[:2])


class StoredRace(Race):
    """It fits nothing."""

    @property
    def has_settled(self) -> bool:
        return self.winner[-1].name not in _STILL_LEARNING

    @property
    def optimism_share(self) -> float:
        return 1 / 4

    def _entrants(self) -> list[str]:
        return [name for name in _NAMES if self._checkpoint.get(self._key(name, EFFORTS["quick"][0]), Heat)]

    def _key(self, name: str, effort: float) -> str:
        return f"{self._label}-{name}-{min(effort, 1) if name in _CAPPED else effort:.3g}"

    def _round(
        self,
        names: list[str],
        effort: float,
        cuts: Cuts,
        advance: Callable[[float], None],
        suffix: str = "",
        twin_of: str | None = None,
    ) -> list[Heat]:
        heats = [heat for name in names if (heat := self._checkpoint.get(self._key(name, effort) + suffix, Heat))]
        if not names or len(heats) < len(names):
            raise UnfinishedError
        return heats
