"""A learner in a model file: its rules, its place in the open sequence, and its ledger."""

import math
from dataclasses import asdict

import numpy as np

from ensue.compiled import kernel, signed
from ensue.data.alphabet import START, Alphabet
from ensue.models.augmented import tuning
from ensue.models.augmented.learner import AugmentedLearner, Rules
from ensue.models.augmented.ledger import (
    AGE,
    CELL,
    EXIT,
    FIRST,
    INITIAL,
    MAX_DEPTH,
    OLDEST,
    ON_THE_WAY,
    ROOT,
    STATE,
    TIME,
    TRAIL,
    WAY,
    Ledger,
    blank_ledger,
    kind_of,
    value_of,
)
from ensue.models.file import Contents, require, within
from ensue.models.keyed import find, table_of

_TABLES = {"ways": WAY, "cells": CELL, "states": STATE}
_DERIVED = ("newest_cell", "first_rung", "sibling", "shorter")
_COUNTERS = ("events", "visits", "way", "step", "symbol", "length")
_TIMES = ("entered", "latest")
_MOST = 2**53


def store(learner: AugmentedLearner, contents: Contents) -> None:
    ledger, now = learner.ledger, learner.ledger.now[0]
    place = {name: int(now[name]) for name in _COUNTERS}
    times = {name: None if math.isnan(now[name]) else float(now[name]) for name in _TIMES}
    contents.facts |= {"rules": asdict(learner.rules), "now": place | times}
    contents.arrays |= {"smoothing": learner.machine.parameters, "trail": ledger.trail}
    for name in _TABLES:
        contents.add_records(name, getattr(ledger, name).filled, _DERIVED)


def restore(contents: Contents, alphabet: Alphabet) -> AugmentedLearner:
    rules, parameters = Rules(**contents.facts["rules"]), contents.array("smoothing", np.float64, 2)
    require(tuning.are_valid(parameters) and parameters.any() == bool(rules.smoothing), "smoothing")
    blank, tables = blank_ledger(), []
    for name, fields in _TABLES.items():
        rows, fixed = contents.records(name, fields, _DERIVED), getattr(blank, name)
        require(np.array_equal(rows[: len(fixed.filled)], fixed.filled), name)
        tables.append(table_of(rows))
    ledger = Ledger(blank.now, contents.array("trail", np.int32), *tables)
    for name in (*_COUNTERS, *_TIMES):
        value = contents.facts["now"][name]
        ledger.now[name] = math.nan if value is None and name in _TIMES else value
    _check_structure(ledger, len(alphabet), rules.is_binomial)
    _check_counts(ledger, len(alphabet), rules.is_binomial)
    _thread(ledger)
    return AugmentedLearner(rules, alphabet, ledger, parameters)


def _check_structure(ledger: Ledger, n_symbols: int, is_binomial: bool) -> None:
    """Every pointer stays in its table, and every chain of them ends."""
    ways, states = ledger.ways.filled, ledger.states.filled
    numbers, added = np.arange(len(ways)), ways[INITIAL + 1 :]
    require(within(ways["suffix"][1:], 0, 1 if is_binomial else numbers[1:]), "ways")
    require(within(ways["owner"][1:], 0, len(states) if is_binomial else numbers[1:]), "ways")
    require(within(added["state"], INITIAL + 1, len(states)), "ways")
    require(within(added["key"], 0, n_symbols) and ways["depth"].max() <= MAX_DEPTH, "ways")
    require((added["depth"] == ways["depth"][added["suffix"]] + 1).all(), "ways")
    require((states["symbol"][ways["state"]] == ways["key"]).all(), "ways")
    require(all(within(states[f], 0, len(states)) for f in ("first", "parent")), "states")
    require(within(states["way"], 0, len(ways)), "states")
    require(
        is_binomial or np.array_equal(ways["state"][states["way"]], range(len(states))), "states"
    )
    require((states["symbol"] == ways["key"][states["way"]]).all(), "states")
    require(within(states["reason"], FIRST, ON_THE_WAY + 1), "states")
    limit = np.arange(1, len(states)) if is_binomial else len(states)
    require(within(states["origin"][1:], 0, limit), "states")
    ancestors = states["parent"]
    require(
        ((ancestors == ROOT) | (states["symbol"][ancestors] == states["symbol"])).all(), "states"
    )
    for _ in range(MAX_DEPTH):
        ancestors = states["parent"][ancestors]
    require(not ancestors.any(), "states")
    now = ledger.now
    require(len(ledger.trail) == TRAIL and within(ledger.trail, START, n_symbols), "trail")
    require(within(now["way"], 1, len(ways)) and now["symbol"] == ways["key"][now["way"]], "place")
    require(within(now["step"], 0, len(ledger.cells.filled)), "place")
    require((now["step"] > 0) == (now["way"] > INITIAL), "place")
    require(all(within(now[name], 0, _MOST) for name in ("events", "visits")), "place")


def _check_counts(ledger: Ledger, n_symbols: int, is_binomial: bool) -> None:
    """As many visits left each way by age as by exit, and all events are counted."""
    cells, n_ways = ledger.cells.filled[1:], len(ledger.ways.filled)
    kinds, values, owners = kind_of(cells["key"]), value_of(cells["key"]), cells["owner"]
    require(within(owners, 1, n_ways) and within(kinds, EXIT, TIME + 1), "cells")
    values = np.where(kinds == AGE, np.abs(values), values)
    require(within(values, 0, np.array([n_symbols, OLDEST + 1, 1 << 16])[kinds]), "cells")
    require(within(cells["target"], 0, n_ways), "cells")
    require(all(within(cells[f], 0, _MOST) for f in ("count", "stays", "finished")), "cells")
    require(within(cells["mean"], 0, np.inf) and within(cells["spread"], 0, np.inf), "cells")
    exits = cells[kinds == EXIT]
    arrives = ledger.ways.filled["key"][exits["target"]] == value_of(exits["key"])
    require((arrives | ((exits["target"] == 0) & (not is_binomial))).all(), "cells")
    by_exit, by_age = (
        np.bincount(owners, cells["count"] * (kinds == k), n_ways) for k in (EXIT, AGE)
    )
    require(np.array_equal(by_exit[INITIAL + 1 :], by_age[INITIAL + 1 :]), "cells")
    n_events = exits["count"].sum(dtype=float) + exits["stays"].sum(dtype=float)
    require(0 < n_events == ledger.now["events"][0], "cells")


@kernel
def _thread(ledger: Ledger) -> None:
    """Set the pointers between cells, which the file leaves out."""
    for number in range(1, ledger.cells.used[0]):
        cell = ledger.cells.rows[number]
        way = ledger.ways.rows[cell.owner]
        cell.sibling, way.newest_cell = way.newest_cell, number
        cell.shorter = find(ledger.cells, signed(way.suffix), signed(cell.key))
