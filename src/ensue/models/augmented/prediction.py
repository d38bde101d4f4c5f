"""The primitives of prediction: first stay or leave, by age; and then where to.

A walker's state is a state of the machine and the age of its visit. The arguments `without`
leave one counted event out, so that tuning measures the very formulas that predict.
"""

import numpy as np

from ensue.arrays import Codes, Floats, Integers
from ensue.compiled import helper, kernel, signed
from ensue.data.alphabet import GAP, Alphabet
from ensue.models.augmented.ledger import EXACT_AGES, INITIAL, ROOT, UNKNOWN, rounded
from ensue.models.augmented.machine import ANY_AGE, OWN, Machine, hazard_key, hazard_owner
from ensue.models.keyed import find
from ensue.models.predictor import Predictor
from ensue.models.walker import Walker, add_mass

# The parameters have a column for each of three levels. For exits these are the root, first
# states and split ones. Then comes a row of hazard strengths for each scope.
DISCOUNT, STRENGTH, HAZARD_STRENGTH = range(3)

_LEAST = 1e-300  # a long chain of back-offs must not round a smoothed probability to 0


def predictor_of(machine: Machine, alphabet: Alphabet) -> Predictor:
    background = np.zeros(len(alphabet) + 1)
    _fill_background(machine, background[: len(background) - alphabet.closed])
    start = np.array([INITIAL, 0], np.int32)
    return Predictor(WALKER, machine._replace(background=background), alphabet, start, None)


@helper
def leaving_odds(
    machine: Machine, state: int, age: int, without_left: int, without_stayed: int
) -> float:
    """Each count shrinks to a coarser one, and a state to the shape of its symbol's hazard."""
    facts = machine.facts[0]
    left, stayed = facts.left - without_left, facts.stayed - without_stayed
    odds = (left + 0.5) / (stayed + 0.5)
    above = (odds, odds, odds)
    for scope in range(1 + machine.rows[machine.states[state].first].is_split):
        owner, ratio, found = hazard_owner(machine, scope, state), 1.0, above
        for level in range(3 if age else 1):
            cell = machine.hazards.rows[find(machine.hazards, owner, hazard_key(scope, level, age))]
            prior = above[level] * ratio
            strength = machine.parameters[HAZARD_STRENGTH + scope, level] / (1 + prior)
            odds = cell.left - without_left + strength * prior
            odds /= cell.stayed - without_stayed + strength
            ratio, found = odds / above[level], (found[1], found[2], odds)
        above = found if age else (odds, odds, odds)
    surest = 16.0 * (left + stayed + 1)  # six shrinkings of the same counts overstate them
    return min(max(odds, 1 / surest), surest)


@helper
def _stay_and_leave(machine: Machine, state: int, age: int) -> tuple[int, float, float]:
    """The state that predicts for this one, and its chances to stay and to leave."""
    if machine.facts[0].is_smoothed:
        if state <= INITIAL:
            return state, 0.0, 1.0
        odds = leaving_odds(machine, state, age, 0, 0)
        return state, 1 / (1 + odds), odds / (1 + odds)
    while state > INITIAL:
        for level in range(2 if age else 0, ANY_AGE - 1, -1):
            cell = machine.hazards.rows[find(machine.hazards, state, hazard_key(OWN, level, age))]
            trials = cell.left + cell.stayed
            if trials:
                return state, cell.stayed / trials, cell.left / trials
        state = machine.states[state].parent
    return (INITIAL if state == INITIAL and machine.rows[state].exits else UNKNOWN), 0.0, 1.0


@helper
def _shares(machine: Machine, state: int, total: int, distinct: int) -> tuple[float, float, float]:
    """A row's discount, the share of each count that it keeps, and the share that it passes on."""
    level = 0 if state == ROOT else 1 + (machine.states[state].parent != ROOT)
    discount, strength = machine.parameters[DISCOUNT, level], machine.parameters[STRENGTH, level]
    if total + strength == 0:
        return 0.0, 0.0, 0.0
    return discount, 1 / (total + strength), (strength + discount * distinct) / (total + strength)


@helper
def exit_chance(machine: Machine, state: int, symbol: int, without: int) -> float:
    chance, weight = 0.0, 1.0
    while weight > 0:
        link, row = machine.links.rows[find(machine.links, state, symbol)], machine.rows[state]
        count, total = link.count + link.support - without, row.total - without
        without = without if count == 0 else 0  # its support goes with it
        discount, kept, passed = _shares(machine, state, total, row.distinct - without)
        chance += weight * kept * max(count - discount, 0)
        weight = max(weight, _LEAST) * passed
        if state == ROOT:
            break
        state = machine.states[state].parent
    return chance + weight / machine.facts[0].n_outcomes


@helper
def chance_of(machine: Machine, state: int, age: int, symbol: int) -> float:
    """Backing off gives the state's own symbol a little of the exits too."""
    state, stay, leave = _stay_and_leave(machine, state, age)
    own = stay if symbol == machine.states[state].symbol else 0.0
    return own + leave * exit_chance(machine, state, symbol, 0)


@helper
def target_of(machine: Machine, state: int, symbol: int) -> int:
    while True:
        target = machine.links.rows[find(machine.links, state, symbol)].target
        if target or state == ROOT:
            return target or UNKNOWN
        state = machine.states[state].parent


@helper
def advance(machine: Machine, place: Codes, symbol: int) -> None:
    state, age, facts = signed(place[0]), place[1], machine.facts[0]
    if symbol == GAP:
        place[0], place[1] = UNKNOWN, 0
    elif symbol == machine.states[state].symbol:
        place[1] = min(age + (age > 0), facts.oldest)
    else:
        place[0] = target_of(machine, state, symbol)
        place[1] = facts.keeps_ages and state != UNKNOWN


@helper
def probabilities(
    machine: Machine, places: Codes, symbols: Codes, out: Floats, work: Integers
) -> None:
    for event in range(len(symbols)):
        state, age = signed(places[event, 0]), signed(places[event, 1])
        out[event] = chance_of(machine, state, age, signed(symbols[event]))


@helper
def spread(machine: Machine, place: Codes, mass: Floats, touched: Codes) -> tuple[int, float]:
    state, stay, weight = _stay_and_leave(machine, signed(place[0]), signed(place[1]))
    n_touched = add_mass(mass, touched, 0, machine.states[state].symbol, stay)
    while state != ROOT and weight > 0:
        row = machine.rows[state]
        discount, kept, passed = _shares(machine, state, row.total, row.distinct)
        number = row.oldest_link
        while number:
            link = machine.links.rows[number]
            amount = weight * kept * (link.count + link.support - discount)
            n_touched, number = add_mass(mass, touched, n_touched, link.key, amount), link.sibling
        state, weight = machine.states[state].parent, max(weight, _LEAST) * passed
    return n_touched, weight


@helper
def identify(machine: Machine, place: Codes) -> int:
    return (signed(place[0]) << 32) + rounded(signed(place[1]), EXACT_AGES)


@helper
def draw(machine: Machine, place: Codes, uniform: float) -> int:
    state, stay, leave = _stay_and_leave(machine, signed(place[0]), signed(place[1]))
    if uniform < stay:
        return signed(machine.states[state].symbol)
    uniform = (uniform - stay) / leave
    while True:
        row = machine.rows[state]
        discount, kept, passed = _shares(machine, state, row.total, row.distinct)
        number, drawn = row.oldest_link, signed(GAP)
        if uniform < 1 - passed or passed == 0:
            while number and uniform >= 0:  # the oldest links tend to be the likeliest
                link = machine.links.rows[number]
                if link.count + link.support:
                    uniform -= kept * (link.count + link.support - discount)
                    drawn = link.key
                number = link.sibling
            if drawn != GAP:
                return drawn
        uniform = max(uniform - (1 - passed), 0.0) / passed
        if state == ROOT:
            n_outcomes = machine.facts[0].n_outcomes
            return signed(min(uniform * n_outcomes, n_outcomes - 1))
        state = machine.states[state].parent


@kernel
def _fill_background(machine: Machine, out: Floats) -> None:
    for symbol in range(len(out)):
        out[symbol] = exit_chance(machine, signed(ROOT), symbol, 0)


WALKER = Walker(advance, probabilities, spread, identify, draw)
