"""`Reading`: a census as tables for a person."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ensue.arrays import Array
from ensue.data.alphabet import GAP, START, Label
from ensue.models.augmented.census import Census
from ensue.models.augmented.ledger import (
    BY_DWELL,
    BY_EXITS,
    FIRST,
    INITIAL,
    ON_THE_WAY,
    ROOT,
)

Record = dict[str, Any]

_REASONS = {BY_EXITS: "exits", BY_DWELL: "dwell", ON_THE_WAY: "path"}


class Reading:
    """States are numbered from 1 by birth. State 0 is the start, and -1 the time after a gap."""

    def __init__(self, census: Census) -> None:
        self._census, self._is_binomial = census, census.learner.rules.is_binomial
        self._labels = [
            *census.predictor.alphabet.symbols.tolist(),
            None,
            None,
        ]  # for START and GAP

    def states(self, limit: int | None) -> list[Record]:
        census = self._census
        exits, (first_links, by_count) = census.ages["count"], census.links_by_state
        events = census.visits["count"] + census.visits["stays"]
        records, is_timed = [], census.times["count"].any()
        for state in INITIAL + 1 + np.argsort(-events[INITIAL + 1 :], kind="stable")[:limit]:
            stays, likeliest = census.ages["stays"][state], None
            if exits[state]:
                likeliest = census.links[by_count[first_links[state]]]
            record = self._identity(state) | {
                "visits": int(census.visits["count"][state]),
                "events": int(events[state]),
                **_moments("dwell", census.visits[state]),
                **(_moments("time", census.times[state]) if is_timed else {}),
                "stay_probability": _ratio(stays, stays + exits[state]),
                "exit": None if likeliest is None else self._labels[likeliest["key"]],
                "exit_share": None
                if likeliest is None
                else _ratio(likeliest["count"], exits[state]),
                "observed": bool(census.observed[state]),
            }
            records.append(record)
        return records

    def links(self, limit: int | None) -> list[Record]:
        census = self._census
        trials = census.ages["count"] + census.ages["stays"]
        trials[: INITIAL + 1] = census.leaving["count"][: INITIAL + 1]
        return [
            {
                **self._path(source=link["owner"], target=link["target"]),
                "probability": _ratio(link["count"], trials[link["owner"]]),
                **_sums(link),
            }
            for link in _commonest(census.links, limit)
        ]

    def two_links(self, limit: int | None) -> list[Record]:
        records = []
        for element in _commonest(self._census.two_links(), limit):
            link = self._census.links[element["key"]]
            path = self._path(source=element["owner"], state=link["owner"], target=link["target"])
            records.append(path | _sums(element))
        return records

    def splits(self, limit: int | None) -> list[Record]:
        records = []
        for number in np.flatnonzero(self._census.states["reason"] != FIRST)[:limit]:
            state = self._census.states[number]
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

    def _identity(self, state: int) -> Record:
        symbol = self._labels[self._census.states["symbol"][state]]
        is_context = not self._is_binomial
        history = self._history(self._census.states["way"][state]) if is_context else (None, symbol)
        return {"state": _shown(state), "symbol": symbol, "history": history}

    def _history(self, way: int) -> tuple[Label, ...]:
        """A way's visits, oldest first. As in any history, None is a past that is unknown."""
        ways, codes = self._census.ways, []
        if self._is_binomial:
            codes = [self._census.states["symbol"][ways["owner"][way]], ways["key"][way]]
        while way != ROOT and not self._is_binomial:
            codes, way = [ways["key"][way], *codes], ways["owner"][way]
        return tuple(self._labels_of(codes[1:] if codes[0] == START else [GAP, *codes]))

    def _labels_of(self, codes: Iterable[int]) -> list[Label]:
        return [self._labels[code] for code in codes]

    def _path(self, **states: int) -> Record:
        labels = self._labels_of(self._census.states["symbol"][list(states.values())])
        numbers = {name: _shown(state) for name, state in states.items()}
        return numbers | {f"{name}_symbol": s for name, s in zip(states, labels, strict=True)}

    def _difference(self, state: int, origin: int, reason: int) -> str:
        """How a state now differs from the one that it was split from."""
        census = self._census
        if reason == ON_THE_WAY:
            return "remembers the way to a later split"
        if reason == BY_DWELL:
            ours, theirs = census.visits["mean"][[state, origin]]
            return f"lasts {ours:.3g} events on average, against {theirs:.3g}"
        firsts, shares = census.links_by_state[0], []
        for owner in state, origin:
            links = census.links[firsts[owner] : firsts[owner + 1]]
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
