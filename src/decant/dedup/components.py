"""Connected components over numbered documents, at four bytes a document, or eight if there are billions."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from decant.dedup.spill import spilled_zeros
from decant.kernels import inline, kernel

Nodes = NDArray[np.int64]

SCAN_NODES = 1 << 20
NARROW_NODES = 1 << 31
# A node's entry is the distance down to its parent, or one of these. Untouched zeros cost no memory.
_ALONE = 0
_ROOT = -1


class Forest:
    """Union-find in which a component's root is its least node, whatever the order of the edges."""

    def __init__(self, nodes: int, folder: Path) -> None:
        kind = np.int32 if nodes < NARROW_NODES else np.int64
        self._steps = spilled_zeros(nodes, kind, folder)
        self._hosts = spilled_zeros(nodes, kind, folder)  # for a root, the node that it hangs from, plus one
        self._attached = False

    def join(self, left: Nodes, right: Nodes) -> None:
        _join(self._steps, left, right)

    def attach(self, guests: Nodes, hosts: Nodes) -> None:
        """Hang each guest's component from the greatest of its hosts, which are not joined to each other by that.

        It comes after every `join`, and the edges must form no cycle of components.
        """
        self._attached = True
        self.join(guests, guests)
        np.maximum.at(self._hosts, self._roots(guests), (hosts + 1).astype(self._hosts.dtype))

    def members(self) -> Iterator[tuple[Nodes, Nodes]]:
        """Every node that has an edge, with the root of its cluster."""
        for nodes in self._scan(self._hosts) if self._attached else ():
            self.join(hosts := self._host_of(nodes), hosts)
        for nodes in self._scan(self._steps):
            roots = self._roots(nodes)
            while self._attached and len(hung := np.flatnonzero(self._hosts[roots])):
                roots[hung] = self._roots(self._host_of(roots[hung]))
            yield nodes, roots

    def _host_of(self, roots: Nodes) -> Nodes:
        return self._hosts[roots].astype(np.int64) - 1

    def _roots(self, nodes: Nodes) -> Nodes:
        roots = nodes.copy()
        _replace_by_roots(self._steps, roots)
        return roots

    @staticmethod
    def _scan(entries: Nodes) -> Iterator[Nodes]:
        for start in range(0, len(entries), SCAN_NODES):
            yield start + np.flatnonzero(entries[start : start + SCAN_NODES])


@kernel
def _join(steps: Nodes, left: Nodes, right: Nodes) -> None:
    for edge in range(len(left)):
        one, other = _root(steps, left[edge]), _root(steps, right[edge])
        steps[max(one, other)] = abs(one - other)
        steps[min(one, other)] = _ROOT


@kernel
def _replace_by_roots(steps: Nodes, nodes: Nodes) -> None:
    for index in range(len(nodes)):
        nodes[index] = _root(steps, nodes[index])


@inline
def _root(steps: Nodes, node: int) -> int:
    """Halves the path on its way."""
    while steps[node] > _ALONE:
        steps[node] += max(steps[node - steps[node]], _ALONE)
        node -= steps[node]
    return node
