"""The main loop: count one event in the ledger (section 2.1 of the report)."""

import math
from collections.abc import Callable

from ensue.arrays import Codes, Floats
from ensue.compiled import helper, kernel, prefetch, signed, unsigned
from ensue.data.alphabet import START
from ensue.models.ages import rounded
from ensue.models.augmented import binomial
from ensue.models.augmented.chances import chance_of
from ensue.models.augmented.contexts import next_way
from ensue.models.augmented.ledger import (
    AGE,
    EXACT_AGES,
    EXIT,
    INITIAL,
    UNKNOWN,
    Ledger,
    age_of,
    ages_to_go,
    cell_of,
    finish,
    key_of,
    leave_trail,
    time_key,
)
from ensue.models.augmented.machine import Machine, credit_age, credit_exits
from ensue.models.augmented.scouts import BLOCK, scout
from ensue.models.keyed import is_crowded
from ensue.models.online import NEEDS_CARE


@helper
def _count(ledger: Ledger, symbol: int, time: float, weight: int, guess: int) -> int:
    """Move past an event. With a weight of 0 it is not counted. Returns the age cell used."""
    now, cells, rung = ledger.now[0], ledger.cells.rows, 0
    if not math.isnan(time):
        now.latest = time
    if now.step:
        way, age = ledger.ways.rows[unsigned(now.way)], age_of(now)
        key = key_of(AGE, rounded(age, EXACT_AGES))
        rung = cell_of(ledger, now.way, key, signed(way.first_rung))
        if age == now.keeps_ages:
            way.first_rung = rung
        if symbol == now.symbol:
            cells[unsigned(rung)].stays += weight
            cells[unsigned(now.step)].stays += weight
            now.events += weight
            cells[unsigned(rung)].finished += weight * (ages_to_go(age) == 0)
            now.length += 1 if now.length > 0 else -1
            return rung
        cells[unsigned(rung)].count += weight
        if weight and now.length > 0:
            finish(cells[unsigned(now.step)], now.length)
            _time_visit(ledger, not math.isnan(time))
    now.events += weight
    now.step = cell_of(ledger, now.way, key_of(EXIT, symbol), guess)
    step = cells[unsigned(now.step)]
    step.count += weight
    if now.is_binomial:
        state = signed(ledger.ways.rows[now.way].state)
        step.target = step.target or binomial.link_from(ledger, state, symbol)
    elif step.count & (step.count - 1) == 0 or not step.target:  # at each doubling
        step.target = next_way(ledger, now.way, symbol, max(step.count, 1))
    now.length, now.way, now.entered = (-1 if now.way == UNKNOWN else 1), step.target, time
    leave_trail(ledger, symbol)
    return rung


@helper
def _time_visit(ledger: Ledger, is_finished: bool) -> None:
    now = ledger.now[0]
    duration = now.latest - now.entered
    if duration < math.inf and (duration > 0 or is_finished):
        cell = ledger.cells.rows[cell_of(ledger, now.way, time_key(duration), signed(0))]
        cell.count += 1
        if is_finished:
            finish(cell, duration)


@helper
def _cut(ledger: Ledger, mark: int) -> None:
    """Stop following the present visit, for a `START` or a `GAP`."""
    now = ledger.now[0]
    if now.length > 0:
        _time_visit(ledger, False)
    if now.symbol != mark:
        leave_trail(ledger, mark)
    now.way, now.step, now.length = (INITIAL if mark == START else UNKNOWN), 0, 0
    now.entered, now.latest = math.nan, (math.nan if mark == START else now.latest)


@helper
def _count_live(ledger: Ledger, machine: Machine, symbol: int, time: float, guess: int) -> None:
    """Count an event in the machine too, as the binomial test and a stream's answers need."""
    now = ledger.now[0]
    way, age, stays = now.way, age_of(now), symbol == now.symbol
    state = signed(ledger.ways.rows[way].state)
    rung = _count(ledger, symbol, time, signed(1), guess)
    for counted in signed(UNKNOWN), state:
        credit_exits(machine, counted, symbol, signed(1))
        if stays or state == UNKNOWN:
            break
    if rung:
        credit_age(
            machine, state, age, 1 - stays, signed(stays), signed(stays and not ages_to_go(age))
        )
        if now.is_binomial and not stays:
            binomial.test(ledger, machine, way, rung)


@helper
def _needs_care(ledger: Ledger) -> bool:
    now = ledger.now[0]
    crowded = is_crowded(ledger.cells) | is_crowded(ledger.ways) | is_crowded(ledger.states)
    return crowded | (now.events >= now.review_at)


@helper
def _needs_live_care(ledger: Ledger, machine: Machine) -> bool:
    crowded = is_crowded(machine.links) | is_crowded(machine.hazards)
    return crowded | (ledger.now[0].split_reason > 0) | _needs_care(ledger)


@helper
def _step(
    ledger: Ledger, machine: Machine, symbol: int, time: float, weight: int, guess: int
) -> bool:
    _count(ledger, symbol, time, weight, guess)
    return _needs_care(ledger)


@helper
def _step_live(
    ledger: Ledger, machine: Machine, symbol: int, time: float, weight: int, guess: int
) -> bool:
    if weight:
        _count_live(ledger, machine, symbol, time, guess)
    else:
        _count(ledger, symbol, time, weight, guess)
    return _needs_live_care(ledger, machine)


def _batch_kernel(step: Callable[..., bool]) -> Callable[..., int]:
    @kernel
    def count_batch(
        ledger: Ledger,
        machine: Machine,
        symbols: Codes,
        times: Floats,
        first: int,
        last_only: bool,
        guesses: Codes,
    ) -> int:
        """Count events until they run out or Python is needed. Returns the next event.

        `START` follows each sequence. `times` is empty if there are none. With `last_only`, only
        each sequence's last event is counted.
        """
        last = len(symbols) - 1
        for block in range(first, len(symbols), BLOCK):
            scout(ledger, symbols, block, guesses)
            for event in range(block, min(block + BLOCK, len(symbols))):
                symbol = signed(symbols[unsigned(event)])
                if symbol < 0:
                    _cut(ledger, symbol)
                    needs_care = _needs_care(ledger)
                else:
                    time = times[unsigned(event)] if len(times) else math.nan
                    weight = signed(not last_only or symbols[min(event + 1, last)] == START)
                    guess = signed(guesses[unsigned(event - block)])
                    prefetch(ledger.cells.rows, guesses[unsigned(event - block + 8)])
                    needs_care = step(ledger, machine, symbol, time, weight, guess)
                if needs_care:
                    return event + 1
        return len(symbols)

    return count_batch


count_batch, count_batch_live = _batch_kernel(_step), _batch_kernel(_step_live)


@kernel
def observe(ledger: Ledger, machine: Machine, symbol: int, time: float) -> float:
    """Count an event, and return the surprise that it had; or leave that in `bits`."""
    now = ledger.now[0]
    state = signed(ledger.ways.rows[now.way].state)
    now.bits = 0.0 - math.log2(chance_of(machine, state, age_of(now), symbol))
    _count_live(ledger, machine, symbol, time, signed(0))
    return NEEDS_CARE if _needs_live_care(ledger, machine) else now.bits


@kernel
def cut(ledger: Ledger, mark: int) -> None:
    _cut(ledger, mark)
