"""The walker's primitives. A *place* is a state of the machine, and the age of its visit."""

from typing import NamedTuple

import numpy as np

from ensue.arrays import Codes, Floats, Integers, running_total
from ensue.compiled import helper, kernel, signed, unsigned
from ensue.data.alphabet import GAP, Alphabet
from ensue.models.augmented.chances import (
    DISCOUNT,
    along_rung,
    at_rung_end,
    exit_chance,
    level_of,
    shares,
    stay_and_leave,
)
from ensue.models.augmented.ledger import INITIAL, ROOT, UNKNOWN
from ensue.models.augmented.machine import ONE_AGE, OWN, Machine, hazard_key, in_rows, weights_of
from ensue.models.keyed import fetch_row, fetch_slot, find
from ensue.models.predictor import Predictor
from ensue.models.smoothing import LEAST
from ensue.models.walker import Walker, add_mass, pick


class Tables(NamedTuple):
    machine: Machine
    background: Floats
    totals: Floats  # the running total of what the links keep of their counts


def predictor_of(machine: Machine, alphabet: Alphabet) -> Predictor:
    """For a machine that will count no more."""
    machine = in_rows(machine)
    links, parents = machine.links.filled, machine.states["parent"]
    levels = level_of(links["owner"], parents[links["owner"]])
    kept = np.maximum(weights_of(links) - machine.parameters[DISCOUNT, levels], 0)
    return _predictor(machine, alphabet, running_total(kept, np.float64))


def passing_predictor(machine: Machine, alphabet: Alphabet) -> Predictor:
    """Quick to make, and only for listing distributions until the machine's next event."""
    return _predictor(machine, alphabet, np.zeros(0))


def _predictor(machine: Machine, alphabet: Alphabet, totals: Floats) -> Predictor:
    background = np.zeros(len(alphabet) + 1)
    _fill_background(machine, background[: len(background) - alphabet.closed])
    start = np.array([INITIAL, 0], np.int32)
    return Predictor(WALKER, Tables(machine, background, totals), alphabet, start, None)


@kernel
def _fill_background(machine: Machine, out: Floats) -> None:
    for symbol in range(len(out)):
        out[symbol] = exit_chance(machine, signed(ROOT), symbol, signed(0))


@helper
def advance(tables: Tables, place: Codes, symbol: int) -> None:
    machine, state, age = tables.machine, signed(place[0]), signed(place[1])
    if symbol == GAP:
        place[0], place[1] = UNKNOWN, 0
    elif symbol == machine.states[unsigned(state)].symbol:
        place[1] += (signed(age > 0) - signed(age < 0)) * (abs(age) < machine.facts[0].oldest)
    else:
        place[1] = machine.facts[0].keeps_ages * (-1 if state == UNKNOWN else 1)
        while True:
            target = machine.links.rows[unsigned(find(machine.links, state, symbol))].target
            if target or state == ROOT:
                break
            state = machine.states[state].parent
        place[0] = target  # ROOT, after a symbol that has no state


@helper
def probabilities(
    tables: Tables, places: Codes, symbols: Codes, out: Floats, work: Integers
) -> None:
    """As `chance_of`, but remembering. Threads that race here write the same values."""
    machine = tables.machine
    for event in range(len(symbols)):
        fetch_slot(machine.links, places[event, 0], symbols[event])
    for event in range(len(symbols)):
        fetch_row(machine.links, places[event, 0], symbols[event])
    for event in range(len(symbols)):
        state, age = signed(places[event, 0]), signed(places[event, 1])
        number = find(machine.hazards, state, hazard_key(OWN, ONE_AGE, age))
        hazard, symbol = machine.hazards.rows[unsigned(number)], signed(symbols[event])
        stay, leave = hazard.stay, hazard.leave
        if not (stay > 0 and leave > 0):
            state, stay, leave = at_rung_end(machine, state, age)
            if number and state == places[event, 0]:
                hazard.stay, hazard.leave = stay, leave
        stay, leave = along_rung(machine, age, stay, leave)
        number = find(machine.links, state, symbol)
        chance = machine.links.rows[unsigned(number)].chance
        if not chance:
            chance = exit_chance(machine, state, symbol, signed(0))
            if number:
                machine.links.rows[number].chance = chance
        out[event] = stay * (symbol == machine.states[unsigned(state)].symbol) + leave * chance


@helper
def spread(tables: Tables, place: Codes, mass: Floats, touched: Codes) -> tuple[int, float]:
    machine = tables.machine
    state, stay, weight = stay_and_leave(machine, signed(place[0]), signed(place[1]))
    n_touched = add_mass(mass, touched, 0, machine.states[state].symbol, stay)
    while state != ROOT and weight > 0:
        row = machine.rows[state]
        discount, kept, passed = shares(machine, state, row.total, signed(row.distinct))
        number = row.first_link
        while number:
            link = machine.links.rows[number]
            amount = weight * kept * (link.count + link.support - discount)
            n_touched, number = add_mass(mass, touched, n_touched, link.key, amount), link.sibling
        state, weight = machine.states[state].parent, max(weight, LEAST) * passed
    return n_touched, weight


@helper
def identify(tables: Tables, place: Codes) -> int:
    return (signed(place[0]) << 32) + place[1]


@helper
def draw(tables: Tables, place: Codes, uniform: float) -> int:
    machine = tables.machine
    state, stay, leave = stay_and_leave(machine, signed(place[0]), signed(place[1]))
    if uniform < stay:
        return signed(machine.states[state].symbol)
    uniform = (uniform - stay) / leave
    while True:
        row = machine.rows[state]
        _, kept, passed = shares(machine, state, row.total, signed(row.distinct))
        if row.total and (uniform < 1 - passed or passed == 0):
            number = pick(tables.totals, row.first_link, row.last_link + 1, uniform / kept)
            return signed(machine.links.rows[number].key)
        uniform = max(uniform - (1 - passed), 0.0) / passed
        if state == ROOT:
            n_outcomes = machine.facts[0].n_outcomes
            return signed(min(uniform * n_outcomes, n_outcomes - 1))
        state = machine.states[state].parent


WALKER = Walker(advance, probabilities, spread, identify, draw)
