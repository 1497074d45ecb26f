"""A trained state as a quimb network, whose index k{j} is feature j."""

from typing import Any

import numpy as np

from infocut.models import TensorTree
from infocut.runtime import require_extra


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
