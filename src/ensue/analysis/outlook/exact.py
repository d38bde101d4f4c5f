"""Answers by sparse linear algebra on the state graph."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ensue.analysis.outlook.answers import Estimate
from ensue.analysis.outlook.graph import Graph
from ensue.analysis.outlook.solving import solved
from ensue.arrays import Array, Floats, Integers
from ensue.models.quantiles import FUZZ

_MOST_WORK = 3e8  # matrix entries visited, in search of quantiles
_SETTLED = 1e-10


class Passage(NamedTuple):
    """The way from a node to the first of some stops."""

    is_live: Array  # the nodes on the way, from which a stop can still be reached
    visits: Floats  # to each live node, and once to the start
    is_sure: bool


class Exact:
    """Distributions are over codes. Each method also returns a standard error, which is 0."""

    def __init__(self, graph: Graph, node: int, n_symbols: int, end: int | None) -> None:
        self._graph, self._node, self._n_symbols, self._end = graph, node, n_symbols, end
        self._start = np.zeros(len(graph.symbols))
        self._start[node] = 1
        self._backwards = graph.matrix.T

    def ahead(self, n_steps: int) -> tuple[Floats, float]:
        where, is_end, ended = self._start, self._graph.symbols == self._end, 0.0
        for _ in range(n_steps):
            before, where = where, self._step(where)
            ended, where[is_end] = ended + where[is_end].sum(), 0
            if np.abs(where - before).sum() < 1e-17:
                break
        chances = self._by_symbol(where)
        if self._end is not None:
            chances[self._end] = ended
        return chances, 0.0

    def outcomes(self, stops: list[int]) -> tuple[Floats, float]:
        """For each code and then for "never": being the first stop, or the last before `END`."""
        is_stop = np.isin(self._graph.symbols, stops)
        passage = self._passage(is_stop)
        if stops == [self._end]:
            into = self._graph.matrix @ is_stop.astype(float)
            if self._graph.has_hub:
                into += self._graph.matrix[:, [-1]].toarray().ravel() * into[-1]
            chances = self._by_symbol(passage.visits * into)
            # A sequence that ends before it has an event has END itself as its outcome.
            chances[stops] = into[self._node] * (self._graph.symbols[self._node] < 0)
        else:
            chances = self._by_symbol(self._step(passage.visits) * is_stop)
        return np.append(chances, 0 if passage.is_sure else 1 - chances.sum()), 0.0

    def steps(self, stops: list[int], quantiles: list[float]) -> Estimate:
        is_stop = np.isin(self._graph.symbols, stops)
        passage = self._passage(is_stop)
        ever = 1.0 if passage.is_sure else self._step(passage.visits)[is_stop].sum()
        found = {p: math.nan if p <= ever * FUZZ else math.inf for p in quantiles}
        for step, to_come, ratio in self._arrivals(passage, is_stop, ever):
            for p in [p for p, value in found.items() if math.isnan(value)]:
                allowed = max(ever - p, 0) * FUZZ + 1e-14
                if to_come <= allowed:
                    found[p] = float(step)
                elif ratio:
                    found[p] = float(step + math.ceil(math.log(allowed / to_come, ratio)))
            if not any(map(math.isnan, found.values())):
                break
        return Estimate(float(passage.visits.sum()) if passage.is_sure else math.inf, found)

    def shares(self) -> tuple[Floats, float]:
        """Each recurrent class has its own balance, and counts by the chance to end up in it."""
        matrix, (group, is_recurrent) = self._graph.matrix, self._classes()
        entries = self._step(self._passage(is_recurrent).visits) * is_recurrent
        weights = np.bincount(group, entries)
        is_reached = is_recurrent & (weights[group] > 0)
        # The visits to each node between two to its class's anchor are in proportion to its share.
        nodes = np.flatnonzero(is_reached)
        nodes = nodes[np.argsort(-matrix.sum(axis=0)[nodes], kind="stable")]
        anchors = np.zeros(len(group))
        anchors[nodes[np.unique(group[nodes], return_index=True)[1]]] = 1
        visits = anchors + self._visits(self._backwards @ anchors, is_reached & (anchors == 0))
        visits[self._graph.symbols < 0] = 0
        totals = np.bincount(group, visits).clip(1e-300)
        return self._by_symbol(visits * (weights / totals)[group]), 0.0

    def classes(self) -> tuple[list[tuple[Integers, int]], Integers]:
        """Among what can be reached: each recurrent class's codes and period, and all the codes."""
        matrix, symbols = self._graph.matrix, self._graph.symbols
        group, is_recurrent = self._classes()
        is_reached = _reached(matrix, self._start > 0)
        nodes = np.flatnonzero(is_recurrent & is_reached)
        nodes = nodes[np.argsort(group[nodes], kind="stable")]
        _, firsts = np.unique(group[nodes], return_index=True)
        depths = csgraph.dijkstra(matrix, indices=nodes[firsts], unweighted=True, min_only=True)
        steps = matrix[nodes]
        lags = np.repeat(depths[nodes], np.diff(steps.indptr)) + 1 - depths[steps.indices]
        periods = np.gcd.reduceat(lags.astype(np.int64), steps.indptr[firsts])
        classes = [
            # Through the hub, a symbol can follow itself.
            (np.unique(symbols[each][symbols[each] >= 0]), 1 if symbols[each[-1]] < 0 else period)
            for each, period in zip(np.split(nodes, firsts[1:]), periods.tolist(), strict=True)
        ]
        return classes, np.unique(symbols[is_reached & (symbols >= 0)])

    def _step(self, where: Floats) -> Floats:
        after = self._backwards @ where
        if self._graph.has_hub:
            matrix, spread = self._graph.matrix, after[-1]
            row = slice(matrix.indptr[-2], None)
            after[matrix.indices[row]] += spread * matrix.data[row]
            after[-1] = 0
        return after

    def _passage(self, is_stop: Array) -> Passage:
        matrix, first = self._graph.matrix, self._backwards @ self._start
        is_on_way = _reached(sparse.diags_array(1.0 - is_stop) @ matrix, first > 0) & ~is_stop
        is_live = is_on_way & _reached(self._backwards.tocsr(), is_stop)
        visits = self._visits(first, is_live) + self._start
        if self._graph.has_hub:
            visits[-1] = 0
        return Passage(is_live, visits, bool((is_live == is_on_way).all()))

    def _visits(self, entries: Floats, is_inside: Array) -> Floats:
        """The expected visits to each node of a set, before it is left."""
        matrix, visits = self._graph.matrix, np.zeros(len(entries))
        uses_hub = self._graph.has_hub and is_inside[-1]
        inside = np.flatnonzero(is_inside[: len(entries) - uses_hub])
        system = sparse.eye_array(len(inside)) - matrix[inside][:, inside].T
        visits[inside] = solved(system, entries[inside])
        if uses_hub:  # its dense row would spoil the system, so its round trips are summed apart
            trip, background = np.zeros(len(entries)), matrix[[-1]].toarray()[0]
            trip[inside], trip[-1] = solved(system, background[inside]), 1
            escapes = (self._backwards @ trip)[~is_inside].sum()
            visits += trip * (entries[-1] + (self._backwards @ visits)[-1]) / escapes
        return visits.clip(0)

    def _arrivals(
        self, passage: Passage, is_stop: Array, ever: float
    ) -> Iterator[tuple[int, float, float | None]]:
        """After each step: the chance to arrive later, and its ratio, once that has settled."""
        where, to_come = self._start, ever
        for step in range(1, int(_MOST_WORK / (self._graph.matrix.nnz + 2000))):
            after = self._step(where)
            to_come, after = to_come - after[is_stop].sum(), after * passage.is_live
            ratio = after.sum() / where.sum()
            is_settled = (
                0 < ratio < 1 and np.abs(after - ratio * where).sum() < _SETTLED * after.sum()
            )
            yield step, to_come if ratio else 0.0, ratio if is_settled else None
            where = after

    def _classes(self) -> tuple[Array, Array]:
        """Each node's strongly connected component, and whether no step leaves that."""
        steps = self._graph.matrix.tocoo()
        _, group = csgraph.connected_components(self._graph.matrix, connection="strong")
        return group, ~np.isin(group, group[steps.row][group[steps.row] != group[steps.col]])

    def _by_symbol(self, amounts: Floats) -> Floats:
        return np.bincount(self._graph.symbols + 1, amounts, self._n_symbols + 2)[1:-1].astype(
            float
        )


def _reached(matrix: Any, is_source: Array) -> Array:
    if not is_source.any():
        return is_source
    matrix = matrix > 0
    sources = np.flatnonzero(is_source)
    return np.isfinite(csgraph.dijkstra(matrix, indices=sources, unweighted=True, min_only=True))
