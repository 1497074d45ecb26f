"""Reading saved results."""

from typing import Any

from infocut.io._paths import input_path
from infocut.io._streams import naming
from infocut.runtime import Estimate, PathLike, load_result


def load(path: PathLike) -> Any:
    """Read a result, a model or a density that its `save` method, or a command's ``--output`` or ``--json``, wrote."""
    # Reading a table must not wait for every job to be imported.
    from infocut.measures import IndependenceTest, LagSearch, TransferEntropy
    from infocut.networks import Design, SupervisedTraining, Training, load_network
    from infocut.scaling import Comparison, ScalingCurve, Shells, load_density
    from infocut.selection import LagGraph, MIMatrix, Ranking, Selection
    from infocut.study.results import Reproduction

    path = input_path(path)
    with naming(str(path)), path.open("rb") as stream:
        start = stream.read(64)
    if start.startswith(b"PK"):
        # An archive opens with the name of its first member.
        return load_density(path) if b"objects.npy" in start else load_network(path)
    of_networks = (Design, Training, SupervisedTraining)
    of_pairs = (Estimate, IndependenceTest, TransferEntropy, LagSearch)
    of_scans = (ScalingCurve, Comparison, Shells, Reproduction)
    return load_result(path, (*of_pairs, LagGraph, MIMatrix, Ranking, Selection, *of_scans, *of_networks))
