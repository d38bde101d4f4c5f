"""One event: hold the vote, and then learn from what came."""

import math
from typing import Any

from ensue.arrays import Codes
from ensue.compiled import helper, kernel, shared_helper, signed
from ensue.data.alphabet import START
from ensue.models.blend import attention, chain, contexts, echoes, mixer
from ensue.models.blend.ballot import MAX_SOURCES, clear, new_ballot, slot_of
from ensue.models.blend.chain import Smoothing
from ensue.models.blend.memory import Memory
from ensue.models.blend.place import AFTER_GAP, AT_START, begin, move
from ensue.models.blend.rows import WIDEST
from ensue.models.keyed import add, append, is_crowded
from ensue.models.online import NEEDS_CARE

ENTRY_ROOM = 2 * MAX_SOURCES * WIDEST  # more than one event can take


@shared_helper
def hold_vote(memory: Memory, place: Codes, ballot: Any) -> Smoothing:
    clear(ballot)
    attention.share_out(memory, place, ballot)
    contexts.find_rows(memory, place, ballot)
    attention.fetch(memory, place, ballot)
    contexts.cast(memory, ballot)
    echoes.cast(memory, place, ballot)
    attention.cast(memory, place, ballot)
    smoothing = chain.smoothing_of(memory)
    chain.price(memory, smoothing, signed(place[0]), ballot)
    mixer.mix(memory, ballot)
    return smoothing


@helper
def total_of(memory: Memory, smoothing: Smoothing, ballot: Any) -> float:
    """The ballot's total, without the share of unseen symbols if the alphabet has none."""
    is_complete = n_unseen(memory) == 0
    return ballot.total - is_complete * ballot.passed * smoothing.novel / smoothing.whole


@helper
def n_unseen(memory: Memory) -> int:
    return memory.now[0].n_outcomes - memory.now[0].n_seen


@helper
def chance_of(
    memory: Memory, smoothing: Smoothing, place: Codes, ballot: Any, symbol: int
) -> float:
    number = ballot.slots[slot_of(ballot, symbol)]
    score = (
        ballot.scores[number]
        if number
        else chain.chance(memory, smoothing, signed(place[0]), symbol)
    )
    if not memory.symbols.rows[symbol].count:
        score /= max(n_unseen(memory), 1)
    return score / total_of(memory, smoothing, ballot)


@helper
def _id_of(memory: Memory, code: int) -> int:
    """A symbol's id. A new one gets it here, with its rows for attention."""
    if not memory.ids[code]:
        symbol = memory.ids[code] = append(memory.symbols)
        record = memory.symbols.rows[symbol]
        record.code, record.first_row = code, memory.rows.used[0]
        for row in range(attention.N_ROWS):
            add(memory.rows, -1 - row, symbol)
    return signed(memory.ids[code])


@helper
def _learn(memory: Memory, symbol: int) -> None:
    now, ballot = memory.now[0], new_ballot()
    smoothing = hold_vote(memory, memory.place, ballot)
    now.bits = 0.0 - math.log2(chance_of(memory, smoothing, memory.place, ballot, symbol))
    mixer.learn(memory, ballot, signed(ballot.slots[slot_of(ballot, symbol)]))
    contexts.learn(memory, ballot, symbol)
    frequency = (memory.symbols.rows[symbol].count + 0.5) / (now.events + 1)
    attention.learn(memory, ballot, symbol, frequency)
    chain.learn(memory, smoothing, signed(memory.place[0]), symbol)


@helper
def _needs_care(memory: Memory) -> bool:
    is_full = memory.entries.used[0] + ENTRY_ROOM > len(memory.entries.rows)
    return is_full | is_crowded(memory.rows) | is_crowded(memory.pairs) | is_crowded(memory.symbols)


@kernel
def learn_batch(memory: Memory, codes: Codes, first: int, stop: int, last_only: bool) -> int:
    """Learn until `stop`, or until a table is crowded. Returns the next event."""
    for event in range(first, stop):
        code = signed(codes[event])
        if code < 0:
            begin(memory.place, AT_START if code == START else AFTER_GAP)
            memory.now[0].marks += 1
            continue
        symbol = _id_of(memory, code)
        if not last_only or codes[min(event + 1, len(codes) - 1)] == START:
            _learn(memory, symbol)
        move(memory.place, symbol)
        if _needs_care(memory):
            return event + 1
    return stop


@kernel
def observe(memory: Memory, batch_of_one: Codes, code: int, time: float) -> float:
    """Learn from an event, and return the surprise that it had; or leave that in `bits`."""
    batch_of_one[0] = code
    last_only = code < 0  # false; a literal would compile the kernel a second time
    learn_batch(memory, batch_of_one, signed(0), signed(1), last_only)
    return NEEDS_CARE if _needs_care(memory) else memory.now[0].bits
