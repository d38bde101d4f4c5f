"""A state's probabilities: first to stay or leave, by age; and then where to.

The arguments `without` leave one counted event out,
so that tuning measures the very formulas that predict.
"""

from typing import Any

from ensue.compiled import helper
from ensue.models.augmented.ledger import INITIAL, ROOT, UNKNOWN, ages_to_go
from ensue.models.augmented.machine import (
    ANY_AGE,
    ONE_AGE,
    OWN,
    POOLED,
    Machine,
    hazard_key,
    hazard_owner,
)
from ensue.models.keyed import find
from ensue.models.smoothing import LEAST

# The parameters have a column for each of three levels. For exits these are the root, first
# states and split ones. Then comes a row of hazard strengths for each scope.
DISCOUNT, STRENGTH, HAZARD_STRENGTH = range(3)


@helper
def leaving_odds(
    machine: Machine, state: int, age: int, without_left: int, without_stayed: int
) -> float:
    """Each count shrinks to a coarser one, and a state to the shape of its symbol's hazard."""
    facts = machine.facts[0]
    left, stayed = facts.left - without_left, max(facts.stayed - without_stayed, 0)
    odds = (left + 0.5) / (stayed + 0.5)
    above = (odds, odds, odds)
    for scope in range(1 + machine.rows[machine.states[state].first].is_split):
        owner, ratio, found = hazard_owner(machine, scope, state), 1.0, above
        for level in range(3 if age else 1):
            cell = machine.hazards.rows[find(machine.hazards, owner, hazard_key(scope, level, age))]
            prior = above[level] * ratio
            strength = machine.parameters[HAZARD_STRENGTH + scope, level] / (1 + prior)
            odds = cell.left - without_left + strength * prior
            odds /= max(cell.stayed - without_stayed, 0) + strength
            ratio, found = odds / above[level], (found[1], found[2], odds)
        above = found if age else (odds, odds, odds)
    surest = 16.0 * (left + stayed + 1)  # six shrinkings of the same counts overstate them
    return min(max(odds, 1 / surest), surest)


@helper
def stay_and_leave(machine: Machine, state: int, age: int) -> tuple[int, float, float]:
    """The state that predicts for this one, and its chances to stay and to leave."""
    state, stay, leave = at_rung_end(machine, state, age)
    stay, leave = along_rung(machine, age, stay, leave)
    return state, stay, leave


@helper
def along_rung(machine: Machine, age: int, stay: float, leave: float) -> tuple[float, float]:
    """The visits that leave from a rung are spread evenly over its ages."""
    later = leave * ages_to_go(age) if abs(age) < machine.facts[0].oldest else 0.0
    return (stay + later) / (1 + later), leave / (1 + later)


@helper
def at_rung_end(machine: Machine, state: int, age: int) -> tuple[int, float, float]:
    """As `stay_and_leave`, for the last of the ages that share a rung."""
    first = machine.states[state].first
    if age > 0 and not find(machine.hazards, first, hazard_key(POOLED, ONE_AGE, age)):
        # Windows that a run fills show its ages only as "at least".
        age = -age if find(machine.hazards, first, hazard_key(POOLED, ONE_AGE, -age)) else age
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
def level_of(state: Any, parent: Any) -> Any:
    """The column of the parameters for a state's exits."""
    return (state != ROOT) * (1 + (parent != ROOT))


@helper
def shares(machine: Machine, state: int, total: int, distinct: int) -> tuple[float, float, float]:
    """A row's discount, the share of each count that it keeps, and the share that it passes on."""
    level = level_of(state, machine.states[state].parent)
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
        discount, kept, passed = shares(machine, state, total, row.distinct - without)
        chance += weight * kept * max(count - discount, 0)
        weight = max(weight, LEAST) * passed
        if state == ROOT:
            break
        state = machine.states[state].parent
    return chance + weight / machine.facts[0].n_outcomes


@helper
def chance_of(machine: Machine, state: int, age: int, symbol: int) -> float:
    """Backing off gives the state's own symbol a little of the exits too."""
    state, stay, leave = stay_and_leave(machine, state, age)
    own = stay if symbol == machine.states[state].symbol else 0.0
    return own + leave * exit_chance(machine, state, symbol, 0)
