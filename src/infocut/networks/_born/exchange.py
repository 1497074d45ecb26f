"""A state to and from a quimb network, whose index k{j} is feature j."""

from typing import Any

import numpy as np

from infocut import graphs
from infocut.models import TensorTree, plain_bases
from infocut.networks._cells import MOST_LEVELS
from infocut.runtime import InputError, require_extra


def to_quimb(state: TensorTree) -> Any:
    require_extra("quimb", "quimb", "The export needs quimb")
    import quimb.tensor as qtn

    tree, tensors = state.tree, list(state.tensors)
    for site, merge in enumerate(tree.parents[: tree.n_sites]):
        leg = int(tree.children[merge, 1] == site)
        tensors[merge] = np.moveaxis(np.tensordot(state.bases[site], tensors[merge], (1, leg)), 0, leg)
    tensors = [tensor.copy() for tensor in tensors]
    if tree.is_mps and (np.diff(tree.order) == 1).all():
        # End tensors with three axes would make the chain periodic, and quimb 1.8 misreads all but its own order.
        first, *middle, last = (tensor.transpose(0, 2, 1) for tensor in tensors)
        return qtn.MatrixProductState([first[0], *middle, last[:, 0]])
    root, parts = tree.n_sites + len(tensors) - 1, []
    for item, (tensor, pair) in enumerate(zip(tensors, tree.children.tolist(), strict=True), tree.n_sites):
        legs = {leg: size for leg, size in zip((*pair, item), tensor.shape, strict=True) if 0 <= leg < root}
        names = [f"k{leg}" if leg < tree.n_sites else f"b{leg - tree.n_sites}" for leg in legs]
        tags = [f"I{leg}" for leg in legs if leg < tree.n_sites]
        parts.append(qtn.Tensor(tensor.reshape(list(legs.values())), names, tags))
    network = qtn.TensorNetwork(parts)
    network.mangle_inner_()
    return network


def from_quimb(chain: Any) -> TensorTree:
    require_extra("quimb", "quimb", "The import needs quimb")
    import quimb.tensor as qtn

    if not isinstance(chain, qtn.MatrixProductState) or chain.L < 2 or chain.num_tensors != chain.L:
        raise InputError("state must be a quimb MatrixProductState of two or more sites, with one tensor for each.")
    if chain.L > 2 and chain[0].bonds(chain[chain.L - 1]):
        raise InputError("The MPS is periodic. Give one with open ends.")
    tensors = []
    for site in range(chain.L):
        tensor = chain[site]
        left, right = (list(chain[i].bonds(chain[i + 1])) if 0 <= i < chain.L - 1 else [] for i in (site - 1, site))
        array = np.asarray(tensor.transpose(*left, chain.site_ind(site), *right).data)
        array = array.reshape(tensor.inds_size(left), chain.phys_dim(site), -1)
        tensors.append(array.astype(np.complex128) if array.imag.any() else array.real.astype(np.float64))
    levels = np.array([tensor.shape[1] for tensor in tensors])
    if levels.max() > MOST_LEVELS:
        raise InputError(f"A site has {levels.max():,} levels, past the limit of {MOST_LEVELS}.")
    with np.errstate(invalid="ignore"):
        state = TensorTree.of(graphs.mps(chain.L), plain_bases(levels), tensors)
    if not np.isfinite(state.tensors[-1]).all():
        raise InputError("The MPS must be finite, and not 0.")
    return state
