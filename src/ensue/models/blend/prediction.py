"""The walker's primitives, over a blend's memory."""

from typing import NamedTuple

import numpy as np

from ensue.arrays import Codes, Floats, Integers, running_total
from ensue.compiled import helper, kernel, signed
from ensue.data.alphabet import GAP, Alphabet
from ensue.models.blend import chain
from ensue.models.blend.ballot import new_ballot, slot_of
from ensue.models.blend.events import chance_of, hold_vote, n_unseen, total_of
from ensue.models.blend.memory import Memory
from ensue.models.blend.place import AFTER_GAP, NOVEL, begin, first_place, move
from ensue.models.predictor import Predictor
from ensue.models.walker import UNSHARED, Walker, add_mass, pick


class Tables(NamedTuple):
    memory: Memory
    background: Floats
    totals: Floats  # its running total


def predictor_of(memory: Memory, alphabet: Alphabet) -> Predictor:
    background = np.zeros(len(alphabet) + 1)
    _fill_background(memory, background[: len(background) - alphabet.closed])
    tables = Tables(memory, background, running_total(background, np.float64))
    return Predictor(WALKER, tables, alphabet, first_place(), None)


@kernel
def _fill_background(memory: Memory, out: Floats) -> None:
    """It sums to less than 1 if no symbol is unseen, which `total_of` allows for."""
    smoothing = chain.smoothing_of(memory)
    for code in range(len(out)):
        symbol = memory.symbols.rows[memory.ids[code]]
        sharers = 1 if symbol.count else n_unseen(memory)
        out[code] = chain.standing(smoothing, symbol) / smoothing.whole / sharers


@helper
def advance(tables: Tables, place: Codes, code: int) -> None:
    if code == GAP:
        begin(place, AFTER_GAP)
    else:
        move(place, signed(tables.memory.ids[code] or NOVEL))


@helper
def probabilities(tables: Tables, places: Codes, codes: Codes, out: Floats, work: Integers) -> None:
    memory, ballot = tables.memory, new_ballot()
    for event in range(len(codes)):
        smoothing = hold_vote(memory, places[event], ballot)
        symbol = signed(memory.ids[codes[event]] or NOVEL)
        out[event] = chance_of(memory, smoothing, places[event], ballot, symbol)


@helper
def spread(tables: Tables, place: Codes, mass: Floats, touched: Codes) -> tuple[int, float]:
    memory, ballot = tables.memory, new_ballot()
    smoothing, symbols = hold_vote(memory, place, ballot), memory.symbols.rows
    total, n_touched = total_of(memory, smoothing, ballot), 0
    weight, number = ballot.passed / total, symbols[place[0]].newest_pair
    while number:
        pair = memory.pairs.rows[number]
        if not ballot.slots[slot_of(ballot, signed(pair.key))]:
            own = chain.kept(smoothing, symbols[place[0]], pair.count) / total
            n_touched = add_mass(mass, touched, n_touched, symbols[pair.key].code, own)
        number = pair.sibling
    for number in range(1, ballot.n_candidates):
        code = symbols[ballot.symbols[number]].code
        mass[code] = (ballot.scores[number] / total - weight * tables.background[code]) or 1e-300
        touched[n_touched], n_touched = code, n_touched + 1
    return n_touched, weight


@helper
def identify(tables: Tables, place: Codes) -> int:
    return UNSHARED


@helper
def draw(tables: Tables, place: Codes, uniform: float) -> int:
    """Candidates come first, then the chain's pairs, then the background without the candidates."""
    memory, ballot = tables.memory, new_ballot()
    smoothing, symbols = hold_vote(memory, place, ballot), memory.symbols.rows
    point = uniform * total_of(memory, smoothing, ballot)
    for number in range(1, ballot.n_candidates):
        point -= ballot.scores[number]
        if point < 0:
            return signed(symbols[ballot.symbols[number]].code)
    number = symbols[place[0]].newest_pair
    while number:
        pair = memory.pairs.rows[number]
        if not ballot.slots[slot_of(ballot, signed(pair.key))]:
            point -= chain.kept(smoothing, symbols[place[0]], pair.count)
            if point < 0:
                return signed(symbols[pair.key].code)
        number = pair.sibling
    point, n_codes = point / ballot.passed, len(tables.background)
    skipped = 0.0
    while True:  # skip the candidates' shares up to the code found, until that finds no more
        code, passed = pick(tables.totals, 0, n_codes, point + skipped), 0.0
        for number in range(1, ballot.n_candidates):
            other = symbols[ballot.symbols[number]].code
            passed += tables.background[other] * (other <= code)
        if passed <= skipped:
            return code
        skipped = passed


WALKER = Walker(advance, probabilities, spread, identify, draw)
