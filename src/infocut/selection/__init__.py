"""Ranking and choosing the columns of a table by their MI with a target, and the causes of each of some series."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from infocut.runtime.lazy import on_first_use
from infocut.selection._compatible import mutual_info_classif, mutual_info_regression
from infocut.selection._lag_graph import find_links, lag_graph
from infocut.selection._links import LagGraph
from infocut.selection._matrix import MOST_MATRIX_COLUMNS, mutual_information_matrix
from infocut.selection._problem import original_rows
from infocut.selection._ranking import rank_features
from infocut.selection._results import MIMatrix, Ranking, Selection
from infocut.selection._select import CRITERIA, select_features

if TYPE_CHECKING:
    from infocut.selection._selectors import MISelector, MRMRSelector

__all__ = [
    "MIMatrix",
    "MISelector",
    "MRMRSelector",
    "Ranking",
    "Selection",
    "mutual_info_classif",
    "mutual_info_regression",
    "mutual_information_matrix",
    "rank_features",
    "select_features",
]
# The selectors extend scikit-learn's classes, which take a second to import.
__getattr__ = on_first_use(__name__, {"_selectors": ["MISelector", "MRMRSelector"]})
