"""MI, entropy and tests of independence, from samples of any variables."""

from infocut.measures._auto import Auto, neighbour_count, swinging_side
from infocut.measures._entropy import entropy
from infocut.measures._independence import IndependenceTest, independence_test, permutation_pvalue
from infocut.measures._information import mutual_information, run
from infocut.measures._lags import LagSearch
from infocut.measures._steps import even_steps
from infocut.measures._transfer import MOST_LAGS, TransferEntropy, searched_lags, transfer_entropy

__all__ = [
    "IndependenceTest",
    "TransferEntropy",
    "entropy",
    "independence_test",
    "mutual_information",
    "transfer_entropy",
]
