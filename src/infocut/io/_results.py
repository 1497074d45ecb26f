"""Reading saved results."""

from typing import Any

from infocut.io._paths import input_path
from infocut.io._streams import naming
from infocut.measures import IndependenceTest
from infocut.networks import Design, SupervisedTraining, Training, load_network
from infocut.runtime import Estimate, PathLike, load_result
from infocut.scaling import Comparison, ScalingCurve
from infocut.selection import MIMatrix, Ranking, Selection
from infocut.study.results import Reproduction


def load(path: PathLike) -> Any:
    """Read a result or a model that its `save` method, or a command's ``--output`` or ``--json``, wrote."""
    path = input_path(path)
    with naming(str(path)), path.open("rb") as stream:
        is_archive = stream.read(2) == b"PK"
    if is_archive:
        return load_network(path)
    of_networks = (Design, Training, SupervisedTraining)
    of_scans = (ScalingCurve, Comparison, Reproduction)
    return load_result(path, (Estimate, IndependenceTest, MIMatrix, Ranking, Selection, *of_scans, *of_networks))
