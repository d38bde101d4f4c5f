"""`Census`: the ledger's plain counts, summed by state and by link."""

from functools import cached_property

import numpy as np

from ensue.arrays import Array, Integers, running_total
from ensue.counts.steps import Steps
from ensue.models.augmented.learner import AugmentedLearner
from ensue.models.augmented.ledger import (
    AGE,
    CELL,
    EXIT,
    ROOT,
    TIME,
    kind_of,
    value_of,
)
from ensue.models.predictor import Predictor


def summed(cells: Array, groups: Array, n_groups: int) -> Array:
    """One cell for each group, with its members' counts and their joint moments."""
    sums = np.zeros(n_groups, CELL)
    for field in "count", "stays", "finished":
        sums[field] = np.bincount(groups, cells[field], n_groups)
    shares = cells["finished"] / np.maximum(sums["finished"], 1)[groups]
    sums["mean"] = np.bincount(groups, shares * cells["mean"], n_groups)
    between = cells["finished"] * (cells["mean"] - sums["mean"][groups]) ** 2
    sums["spread"] = np.bincount(groups, cells["spread"] + between, n_groups)
    return sums


class Census:
    def __init__(self, learner: AugmentedLearner, predictor: Predictor) -> None:
        self.learner, self.predictor = learner, predictor
        self.ways, self.states = learner.ledger.ways.filled, learner.ledger.states.filled

    def two_links(self) -> Array:
        """Cells whose owner is the state before a visit, and whose key is the link out of it."""
        exits = self._exits
        sources = self.ways["owner"][exits["owner"]]
        if not self.learner.rules.is_binomial:
            sources = self.ways["state"][sources]
        elements = self._elements(exits, sources, self._link_of_exit)
        excess = self._excess(elements)
        if excess["count"].any():
            for field in "count", "stays", "finished", "spread":
                elements[field] -= excess[field]
            parts = np.append(elements, excess)
            parts = parts[parts["count"] + parts["stays"] > 0]
            elements = self._elements(parts, parts["owner"], parts["key"])
        return elements

    def steps(self) -> Steps:
        """Links and stays, summed over the states of each symbol."""
        links, symbols = self.links, self.states["symbol"]
        before = np.append(symbols[links["owner"]], symbols)
        counts = np.append(links["count"], self.ages["stays"])
        return Steps.summed(before, np.append(links["key"], symbols), counts, self.learner.alphabet)

    @cached_property
    def observed(self) -> Array:
        """For each state, whether any event has followed it."""
        return self.ages["count"] + self.ages["stays"] > 0

    def was_ever_left(self, state: int) -> bool:
        """Whether any visit to a state's symbol has been seen to end."""
        symbols = self.states["symbol"]
        return bool(self.ages["count"][symbols == symbols[state]].any())

    def timed(self, state: int, least: int) -> Array:
        """A state's time cells, or all of its symbol's if it has too few finished visits."""
        cells = self._time_cells
        states, symbols = self.ways["state"][cells["owner"]], self.states["symbol"]
        is_enough = self.times["finished"][state] >= least
        cells = cells[states == state if is_enough else symbols[states] == symbols[state]]
        keys, groups = np.unique(cells["key"], return_inverse=True)
        sums = summed(cells, groups, len(keys))
        sums["key"] = keys
        return sums

    def _elements(self, cells: Array, sources: Array, links: Array) -> Array:
        """Cells summed by the state before, as their owner, and the link out, as their key."""
        pairs = sources.astype(np.int64) * len(self.links) + links
        pairs, groups = np.unique(pairs, return_inverse=True)
        elements = summed(cells, groups, len(pairs))
        elements["owner"], elements["key"] = np.divmod(pairs, len(self.links))
        return elements

    def _excess(self, elements: Array) -> Array:
        """The share of each element that its link in cannot account for, with no owner.

        Visits from before a context was watched seem to come from a shorter context's state.
        """
        links, owners = self.links, elements["owner"].astype(np.int64)
        ins, firsts, groups = np.unique(
            owners << 32 | links["owner"][elements["key"]], return_index=True, return_inverse=True
        )
        paths = (links["owner"].astype(np.int64) << 32 | links["target"]).tolist()
        entered = dict(zip(paths, links["count"].tolist(), strict=True))
        totals = np.bincount(groups, elements["count"])
        unexplained = (totals - [entered.get(path, 0) for path in ins.tolist()]).clip(0)
        shares = (unexplained / totals.clip(1))[groups] * (owners != ROOT)
        passed = running_total(elements["count"])
        before, after = (ends - passed[firsts][groups] for ends in (passed[:-1], passed[1:]))
        excess = elements.copy()
        excess["owner"], excess["count"] = ROOT, np.rint(after * shares) - np.rint(before * shares)
        for field in "stays", "finished":
            excess[field] = np.rint(elements[field] * excess["count"] / elements["count"].clip(1))
        excess["spread"] *= excess["finished"] / elements["finished"].clip(1)
        return excess

    def _cells(self, kind: int) -> Array:
        cells = self.learner.ledger.cells.filled
        return cells[(kind_of(cells["key"]) == kind) & (cells["count"] + cells["stays"] > 0)]

    def _by_state(self, cells: Array) -> Array:
        return summed(cells, self.ways["state"][cells["owner"]], len(self.states))

    @cached_property
    def _exits(self) -> Array:
        return self._cells(EXIT)

    @cached_property
    def _time_cells(self) -> Array:
        cells = self.learner.closed_ledger().cells.filled
        return cells[kind_of(cells["key"]) == TIME]

    @cached_property
    def times(self) -> Array:
        return self._by_state(self._time_cells)

    @cached_property
    def ages(self) -> Array:
        return self._by_state(self._cells(AGE))

    @cached_property
    def visits(self) -> Array:
        return summed(self.links, self.links["target"], len(self.states))

    @cached_property
    def leaving(self) -> Array:
        return summed(self.links, self.links["owner"], len(self.states))

    @cached_property
    def _link_of_exit(self) -> Integers:
        exits = self._exits
        states = self.ways["state"][exits["owner"]].astype(np.int64)
        return np.unique(states << 32 | exits["key"], return_inverse=True)[1]

    @cached_property
    def links(self) -> Array:
        """Cells whose owner and target are states, and whose key is a symbol; in that order."""
        exits, groups = self._exits, self._link_of_exit
        links = summed(exits, groups, groups.max() + 1)
        links["owner"][groups] = self.ways["state"][exits["owner"]]
        links["key"][groups] = value_of(exits["key"])
        places = np.column_stack([links["owner"], np.zeros(len(links), np.int32)])
        moved = self.predictor.moved(places, links["key"].copy(), np.arange(len(links) + 1))
        links["target"] = moved[:, 0]
        return links

    @cached_property
    def links_by_state(self) -> tuple[Integers, Integers]:
        """Where each state's links begin, and an order that puts its commonest first."""
        owners = self.links["owner"]
        firsts = np.searchsorted(owners, np.arange(len(self.states) + 1))
        return firsts, np.lexsort([-self.links["count"], owners])
