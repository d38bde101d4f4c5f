"""`Reading`: what a learner knows, as tables for a person. Its figures are plain counts."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from ensue.arrays import Array, Integers, running_total
from ensue.counts.steps import Steps
from ensue.data.alphabet import GAP, START, Label
from ensue.models.augmented.learner import AugmentedLearner
from ensue.models.augmented.ledger import (
    AGE,
    BY_DWELL,
    BY_EXITS,
    CELL,
    EXIT,
    FIRST,
    INITIAL,
    ON_THE_WAY,
    ROOT,
    TIME,
    kind_of,
    value_of,
)
from ensue.models.predictor import Predictor

Record = dict[str, Any]

_REASONS = {BY_EXITS: "exits", BY_DWELL: "dwell", ON_THE_WAY: "path"}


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


class Reading:
    """States are numbered from 1 by birth. State 0 is the start, and -1 the time after a gap."""

    def __init__(self, learner: AugmentedLearner, predictor: Predictor) -> None:
        self.learner, self.predictor = learner, predictor
        self._ways, self._states = learner.ledger.ways.filled, learner.ledger.states.filled
        self._labels = [*predictor.alphabet.symbols.tolist(), None, None]  # for START and GAP

    def states(self, limit: int | None) -> list[Record]:
        exits, (first_links, by_count) = self._ages["count"], self._links_by_state
        events = self._visits["count"] + self._visits["stays"]
        records, is_timed = [], self._times["count"].any()
        for state in INITIAL + 1 + np.argsort(-events[INITIAL + 1 :], kind="stable")[:limit]:
            stays, likeliest = self._ages["stays"][state], None
            if exits[state]:
                likeliest = self._links[by_count[first_links[state]]]
            record = self._identity(state) | {
                "visits": int(self._visits["count"][state]),
                "events": int(events[state]),
                **_moments("dwell", self._visits[state]),
                **(_moments("time", self._times[state]) if is_timed else {}),
                "stay_probability": _ratio(stays, stays + exits[state]),
                "exit": None if likeliest is None else self._labels[likeliest["key"]],
                "exit_share": None
                if likeliest is None
                else _ratio(likeliest["count"], exits[state]),
                "observed": bool(self.observed[state]),
            }
            records.append(record)
        return records

    def links(self, limit: int | None) -> list[Record]:
        trials = self._ages["count"] + self._ages["stays"]
        trials[: INITIAL + 1] = self._leaving["count"][: INITIAL + 1]
        return [
            {
                **self._path(source=link["owner"], target=link["target"]),
                "probability": _ratio(link["count"], trials[link["owner"]]),
                **_sums(link),
            }
            for link in _commonest(self._links, limit)
        ]

    def two_links(self, limit: int | None) -> list[Record]:
        exits = self._exits
        sources = self._ways["owner"][exits["owner"]]
        if not self.learner.rules.is_binomial:
            sources = self._ways["state"][sources]
        elements = self._elements(exits, sources, self._link_of_exit)
        excess = self._excess(elements)
        if excess["count"].any():
            for field in "count", "stays", "finished", "spread":
                elements[field] -= excess[field]
            parts = np.append(elements, excess)
            parts = parts[parts["count"] + parts["stays"] > 0]
            elements = self._elements(parts, parts["owner"], parts["key"])
        records = []
        for element in _commonest(elements, limit):
            link = self._links[element["key"]]
            path = self._path(source=element["owner"], state=link["owner"], target=link["target"])
            records.append(path | _sums(element))
        return records

    def splits(self, limit: int | None) -> list[Record]:
        records = []
        for number in np.flatnonzero(self._states["reason"] != FIRST)[:limit]:
            state = self._states[number]
            facts = {
                "history": self._history(state["way"]),
                "split_from": _shown(state["origin"]),
                "at_event": int(state["born"]),
                "reason": _REASONS[state["reason"]],
                "evidence": float(state["evidence"]),
                "difference": self._difference(number, state["origin"], state["reason"]),
            }
            records.append(self._identity(number) | facts)
        return records

    def steps(self) -> Steps:
        """Links and stays, summed over the states of each symbol."""
        links, symbols = self._links, self._states["symbol"]
        before = np.append(symbols[links["owner"]], symbols)
        counts = np.append(links["count"], self._ages["stays"])
        return Steps.summed(before, np.append(links["key"], symbols), counts, self.learner.alphabet)

    @cached_property
    def observed(self) -> Array:
        """For each state, whether any event has followed it."""
        return self._ages["count"] + self._ages["stays"] > 0

    def was_ever_left(self, state: int) -> bool:
        """Whether any visit to a state's symbol has been seen to end."""
        symbols = self._states["symbol"]
        return bool(self._ages["count"][symbols == symbols[state]].any())

    def timed(self, state: int, least: int) -> Array:
        """A state's time cells, or all of its symbol's if it has too few finished visits."""
        cells = self._time_cells
        states, symbols = self._ways["state"][cells["owner"]], self._states["symbol"]
        is_enough = self._times["finished"][state] >= least
        cells = cells[states == state if is_enough else symbols[states] == symbols[state]]
        keys, groups = np.unique(cells["key"], return_inverse=True)
        sums = summed(cells, groups, len(keys))
        sums["key"] = keys
        return sums

    def _elements(self, cells: Array, sources: Array, links: Array) -> Array:
        """Cells summed by the state before, as their owner, and the link out, as their key."""
        pairs = sources.astype(np.int64) * len(self._links) + links
        pairs, groups = np.unique(pairs, return_inverse=True)
        elements = summed(cells, groups, len(pairs))
        elements["owner"], elements["key"] = np.divmod(pairs, len(self._links))
        return elements

    def _excess(self, elements: Array) -> Array:
        """The share of each element that its link in cannot account for, with no owner.

        Visits from before a context was watched seem to come from a shorter context's state.
        """
        links, owners = self._links, elements["owner"].astype(np.int64)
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
        return summed(cells, self._ways["state"][cells["owner"]], len(self._states))

    @cached_property
    def _exits(self) -> Array:
        return self._cells(EXIT)

    @cached_property
    def _time_cells(self) -> Array:
        cells = self.learner.closed_ledger().cells.filled
        return cells[kind_of(cells["key"]) == TIME]

    @cached_property
    def _times(self) -> Array:
        return self._by_state(self._time_cells)

    @cached_property
    def _ages(self) -> Array:
        return self._by_state(self._cells(AGE))

    @cached_property
    def _visits(self) -> Array:
        return summed(self._links, self._links["target"], len(self._states))

    @cached_property
    def _leaving(self) -> Array:
        return summed(self._links, self._links["owner"], len(self._states))

    @cached_property
    def _link_of_exit(self) -> Integers:
        exits = self._exits
        states = self._ways["state"][exits["owner"]].astype(np.int64)
        return np.unique(states << 32 | exits["key"], return_inverse=True)[1]

    @cached_property
    def _links(self) -> Array:
        """Cells whose owner and target are states, and whose key is a symbol; in that order."""
        exits, groups = self._exits, self._link_of_exit
        links = summed(exits, groups, groups.max() + 1)
        links["owner"][groups] = self._ways["state"][exits["owner"]]
        links["key"][groups] = value_of(exits["key"])
        places = np.column_stack([links["owner"], np.zeros(len(links), np.int32)])
        moved = self.predictor.moved(places, links["key"].copy(), np.arange(len(links) + 1))
        links["target"] = moved[:, 0]
        return links

    @cached_property
    def _links_by_state(self) -> tuple[Integers, Integers]:
        """Where each state's links begin, and an order that puts its commonest first."""
        owners = self._links["owner"]
        firsts = np.searchsorted(owners, np.arange(len(self._states) + 1))
        return firsts, np.lexsort([-self._links["count"], owners])

    def _identity(self, state: int) -> Record:
        symbol = self._labels[self._states["symbol"][state]]
        is_context = not self.learner.rules.is_binomial
        history = self._history(self._states["way"][state]) if is_context else (None, symbol)
        return {"state": _shown(state), "symbol": symbol, "history": history}

    def _history(self, way: int) -> tuple[Label, ...]:
        """A way's visits, oldest first. As in any history, None is a past that is unknown."""
        ways, codes = self._ways, []
        if self.learner.rules.is_binomial:
            codes = [self._states["symbol"][ways["owner"][way]], ways["key"][way]]
        while way != ROOT and not self.learner.rules.is_binomial:
            codes, way = [ways["key"][way], *codes], ways["owner"][way]
        return tuple(self._labels_of(codes[1:] if codes[0] == START else [GAP, *codes]))

    def _labels_of(self, codes: Iterable[int]) -> list[Label]:
        return [self._labels[code] for code in codes]

    def _path(self, **states: int) -> Record:
        labels = self._labels_of(self._states["symbol"][list(states.values())])
        numbers = {name: _shown(state) for name, state in states.items()}
        return numbers | {f"{name}_symbol": s for name, s in zip(states, labels, strict=True)}

    def _difference(self, state: int, origin: int, reason: int) -> str:
        """How a state now differs from the one that it was split from."""
        if reason == ON_THE_WAY:
            return "remembers the way to a later split"
        if reason == BY_DWELL:
            ours, theirs = self._visits["mean"][[state, origin]]
            return f"lasts {ours:.3g} events on average, against {theirs:.3g}"
        firsts, shares = self._links_by_state[0], []
        for owner in state, origin:
            links = self._links[firsts[owner] : firsts[owner + 1]]
            counts = links["count"] / max(links["count"].sum(), 1)
            shares.append(dict(zip(links["key"].tolist(), counts.tolist(), strict=True)))
        own, other = shares
        if not own:
            return "has no exits left"
        code = max(own, key=lambda code: own[code] - other.get(code, 0))
        return (
            f"goes on to {self._labels[code]!r} {own[code]:.0%}, against {other.get(code, 0):.0%}"
        )


def _shown(state: int) -> int | None:
    return None if state == ROOT else int(state) - INITIAL


def _commonest(cells: Array, limit: int | None) -> Array:
    return cells[np.argsort(-cells["count"], kind="stable")[:limit]]


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _moments(name: str, cell: Any) -> Record:
    mean = float(cell["mean"]) if cell["finished"] else None
    variance = _ratio(cell["spread"], max(cell["finished"] - 1, 0))
    return {f"{name}_mean": mean, f"{name}_variance": variance}


def _sums(cell: Any) -> Record:
    return {
        "count": int(cell["count"]),
        "events": int(cell["count"] + cell["stays"]),
        "finished": int(cell["finished"]),
        "squares": float(cell["spread"] + cell["finished"] * cell["mean"] ** 2),
        **_moments("dwell", cell),
    }
