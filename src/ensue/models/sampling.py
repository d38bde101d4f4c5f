"""Draw a sequence from a model: through a table if it has few states, else from its rows."""

from typing import NamedTuple

import numpy as np

from ensue.arrays import Array, Codes, Floats
from ensue.compiled import kernel, signed, unsigned
from ensue.models.predictor import Predictor

_MOST_STEPS = 1 << 14  # states times symbols, for a table
_LONG = 1 << 16  # draws that repay the table
_SLOTS = 256  # per state; each covers an equal share of the uniform numbers


class _Table(NamedTuple):
    """The steps of all states, end to end. State 0 is where the walk begins."""

    totals: Floats  # per step: the running total of its state's probabilities
    symbols: Codes
    leads_to: Array  # per step: the first slot of the next state
    first_step: Array  # per slot: the step that its least uniform number takes


def sample(predictor: Predictor, state: Codes, length: int, random: np.random.Generator) -> Array:
    """Up to `length` labels that follow a state."""
    alphabet = predictor.alphabet
    end = len(alphabet) - 1 if alphabet.ends else -1
    table = _tabulate(predictor, state) if length >= _LONG and not alphabet.ends else None
    labels = np.empty(0 if alphabet.ends else length, alphabet.symbols.dtype)
    codes, slot = np.empty(min(length, _LONG), np.int32), 0
    n_drawn, batch = 0, 64
    while n_drawn < length:
        uniforms = random.random(min(batch, length - n_drawn))
        if table is None:
            n_new = predictor.walker.generate(predictor.tables, state, uniforms, end, codes)
        else:
            n_new, slot = len(uniforms), _walk(table, slot, uniforms, codes)
        if n_drawn + n_new > len(labels):
            labels = np.resize(labels, 2 * (n_drawn + n_new))
        alphabet.symbols.take(codes[:n_new], out=labels[n_drawn : n_drawn + n_new], mode="clip")
        n_drawn, batch = n_drawn + n_new, min(4 * batch, _LONG)
        if n_new and codes[n_new - 1] == end:
            break
    return labels[:n_drawn]


def _tabulate(predictor: Predictor, state: Codes) -> _Table | None:
    """All that can be reached from a state, unless that is too much."""
    n_symbols = len(predictor.alphabet)
    states, numbers, targets = [state], {state.tobytes(): 0}, []
    every_symbol, one_each = np.arange(n_symbols, dtype=np.int32), np.arange(n_symbols + 1)
    for known in states:  # which grows
        if len(states) * n_symbols > _MOST_STEPS:
            return None
        for target in predictor.moved(np.tile(known, (n_symbols, 1)), every_symbol, one_each):
            targets.append(numbers.setdefault(target.tobytes(), len(states)))
            if targets[-1] == len(states):
                states.append(target)
    totals = predictor.distributions(np.array(states)).cumsum(axis=1)
    totals /= totals[:, -1:]  # so that no uniform number falls past the last possible step
    slots = np.arange(_SLOTS) / _SLOTS
    first_step = [
        number * n_symbols + np.searchsorted(row, slots, side="right")
        for number, row in enumerate(totals)
    ]
    return _Table(
        totals.ravel(),
        np.tile(every_symbol, len(states)),
        np.array(targets, np.uint32) * np.uint32(_SLOTS),
        np.concatenate(first_step).astype(np.uint16),
    )


@kernel
def _walk(table: _Table, first_slot: int, uniforms: Floats, out: Codes) -> int:
    """Take a step for each uniform number. Returns the first slot of the state reached."""
    here = unsigned(first_slot)
    for n in range(len(uniforms)):
        step = unsigned(table.first_step[here + unsigned(signed(uniforms[n] * _SLOTS))])
        while table.totals[step] <= uniforms[n]:
            step += unsigned(1)
        out[n] = table.symbols[step]
        here = unsigned(table.leads_to[step])
    return signed(here)
