"""Reading saved results."""

from typing import Any

from infocut.core.estimate import Estimate
from infocut.core.files import PathLike
from infocut.core.saving import load_result
from infocut.measures import IndependenceTest
from infocut.scaling import ScalingCurve
from infocut.selection import MIMatrix, Ranking, Selection
from infocut.study.results import Reproduction


def load(path: PathLike) -> Any:
    """Read a result that its `save` method, or a command's ``--output`` or ``--json``, wrote."""
    return load_result(path, (Estimate, IndependenceTest, MIMatrix, Ranking, Selection, ScalingCurve, Reproduction))
