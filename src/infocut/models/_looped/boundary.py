"""Contraction of a grid by boundary MPS, for many rows at once (Verstraete and Cirac, arXiv:cond-mat/0407066).

The lines above a line of the grid become one MPS, as do those below, and the strip of three is contracted exactly.
quimb's own boundary contraction takes one network at a time, and so would spend its time in Python.
"""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from infocut.data import Floats
from infocut.models._looped.exact import Visitor
from infocut.models._looped.rows import TINY, join, leading_vectors, rescaled

# Its tensors have the row as their last axis. A site's legs are (up, down, left, right), and a boundary's
# (left, site, right).
Line = list[Floats]
# What one site of one row costs, in powers of the side of its density matrix. Timed for sides from 8 to 64.
_WORK_A_SITE, _WORK_A_SQUARE, _WORK_A_CUBE = 1e4, 900, 8


class Boundary:
    """The same calls as `Exact`. `shapes` holds each site's (up, down, left, right), line by line."""

    def __init__(self, shapes: Sequence[Sequence[int]], width: int, bond: int) -> None:
        self._shapes, self._width, self.bond = shapes, width, bond
        # For two layers: what each tensor of one is multiplied by first.
        self.gauges: Sequence[Floats] = ()
        size = max(map(max, shapes))
        side = bond * size
        self.work = len(shapes) * (_WORK_A_SITE + _WORK_A_SQUARE * side**2 + _WORK_A_CUBE * side**3)
        self.entries = len(shapes) * (size**4 + 2 * bond * side) + 8 * width * side**2 * size

    def finer(self) -> "Boundary":
        finer = Boundary(self._shapes, self._width, 2 * self.bond)
        finer.gauges = self.gauges
        return finer

    def log_value(self, tensors: Sequence[Tensor]) -> Tensor:
        """ln |value| for each row. Each site's gradient is its environment in its own strip, over |value| there.

        So no gradient passes through a truncation, and none can learn what a truncation overlooks.
        """
        lines = self._lines(tensors)
        tops, logs = self._boundaries(lines)
        total = torch.from_numpy(logs)
        if not any(tensor.requires_grad for tensor in tensors):
            return total
        strips = zip(tops, lines, self._bottoms(lines), strict=False)
        for tensor, around in zip(tensors, (own for strip in strips for own in _environments(*strip)), strict=True):
            slopes = _by_rows(around)
            slopes = slopes / ((slopes * tensor.detach()).sum(1, keepdim=True).abs() + TINY)
            total = total + (slopes * (tensor - tensor.detach())).sum(1)
        return total

    def visit(self, tensors: Sequence[Tensor], wanted: Collection[int], visitor: Visitor) -> None:
        lines = self._lines(tensors)
        top = self._edge()
        for start, line, bottom in zip(
            range(0, max(wanted) + 1, self._width), lines, self._bottoms(lines), strict=False
        ):
            for site, around in enumerate(_environments(top, line, bottom), start):
                if site in wanted:
                    line[site - start] = self._site(site, visitor(site, _by_rows(around)))
            top = self._absorb(top, line)[0]

    def _site(self, site: int, tensor: Tensor) -> Floats:
        return np.ascontiguousarray(tensor.detach().numpy().T).reshape(*self._shapes[site], -1)

    def _lines(self, tensors: Sequence[Tensor]) -> list[Line]:
        sites = [self._site(*each) for each in enumerate(tensors)]
        return [sites[start : start + self._width] for start in range(0, len(sites), self._width)]

    def _edge(self) -> Line:
        return [np.ones((1, 1, 1, 1))] * self._width

    def _boundaries(self, lines: list[Line]) -> tuple[list[Line], Floats]:
        """The MPS above each line and below the last, and the logarithm of the norm that the last one has lost."""
        tops, logs = [self._edge()], np.zeros(1)
        for line in lines:
            top, lost = self._absorb(tops[-1], line)
            tops.append(top)
            logs = logs + lost
        return tops, logs

    def _bottoms(self, lines: list[Line]) -> list[Line]:
        return self._boundaries([[site.swapaxes(0, 1) for site in line] for line in lines[:0:-1]])[0][::-1]

    def _absorb(self, top: Line, line: Line) -> tuple[Line, Floats]:
        """The MPS times the line, cut back to the leading eigenvectors of each bond's reduced density matrix."""
        merged = [join("aub,udlr->aldbr", *pair) for pair in zip(top, line, strict=True)]
        merged = [own.reshape(len(own) * own.shape[1], own.shape[2], -1, own.shape[-1]) for own in merged]
        grams = [carried := np.ones((1, 1, 1))]
        for tensor in merged[:0:-1]:
            grams.append(rescaled(join("adc,edc->ae", join("adb,bc->adc", tensor, grams[-1]), tensor))[0])
        new, logs = [], np.zeros(1)
        for tensor, gram in zip(merged, reversed(grams), strict=True):
            block = join("ka,adb->kdb", carried, tensor)
            block = block.reshape(-1, *block.shape[2:])
            density = join("mc,nc->mn", join("mb,bc->mc", block, gram), block)
            kept = leading_vectors(density, min(self.bond, *block.shape[:2]))
            new.append(kept.reshape(-1, tensor.shape[1], *kept.shape[1:]))
            carried, scale = rescaled(join("mj,mb->jb", kept, block))
            logs = logs + np.log(scale)
        # What is left to carry is the sign.
        new[-1] = new[-1] * carried
        return new, logs


def _environments(top: Line, line: Line, bottom: Line) -> Iterator[Floats]:
    """Each site's in turn, up to a positive factor. A site that is replaced in `line` meanwhile counts for the rest."""
    right = left = np.ones((1, 1, 1, 1))
    belows = []
    for above, site, below in zip(top[::-1], line[::-1], bottom[::-1], strict=True):
        belows.append(join("cde,bre->cdbr", below, right))
        right = rescaled(join("cbul,aub->alc", join("cdbr,udlr->cbul", belows[-1], site), above))[0]
    for column, (above, below) in enumerate(zip(top, bottom, strict=True)):
        half = join("alc,aub->lcub", left, above)
        yield join("lcub,cdbr->udlr", half, belows.pop())
        left = rescaled(join("cbdr,cde->bre", join("lcub,udlr->cbdr", half, line[column]), below))[0]


def _by_rows(tensor: Floats) -> Tensor:
    return torch.from_numpy(tensor.reshape(-1, tensor.shape[-1]).T)
