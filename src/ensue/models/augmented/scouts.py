"""Guess a batch's exit cells ahead of the main loop, which checks each guess.

One event's cell decides where the next is sought, so the main loop alone would wait for memory
twice at each event. Scouts walk many stretches of the batch in turn, and their waits overlap. A
scout starts without its context, but has the right one after a few events.
"""

from ensue.arrays import Codes
from ensue.compiled import helper, signed, unsigned
from ensue.data.alphabet import START
from ensue.models.augmented.ledger import EXIT, INITIAL, ROOT, UNKNOWN, Ledger, key_of
from ensue.models.keyed import fetch_row, fetch_slot, find

N_SCOUTS = 16
STRETCH = 64  # events
_OVERLAP = 6  # so that each corrects the first guesses of the next
BLOCK = N_SCOUTS * STRETCH
GUESSES = BLOCK + _OVERLAP + N_SCOUTS


@helper
def _likely_way(ledger: Ledger, way: int, symbol: int) -> int:
    """For a step that was never taken from this way, as when a scout has just set out."""
    owner = signed(ledger.ways.rows[way].state) if ledger.now[0].is_binomial else way
    return find(ledger.ways, owner, symbol) or find(ledger.ways, ROOT, symbol)


@helper
def scout(ledger: Ledger, symbols: Codes, first: int, guesses: Codes) -> None:
    """Fill `guesses` for a block of events. Its last places hold each scout's way."""
    if first + BLOCK + _OVERLAP >= len(symbols):
        return
    cells, ways = ledger.cells, guesses[GUESSES - N_SCOUTS :]
    ways[:] = ledger.now[0].way
    for step in range(STRETCH + _OVERLAP):
        for number in range(N_SCOUTS):
            symbol = symbols[unsigned(first + number * STRETCH + step)]
            fetch_row(cells, ways[number], key_of(EXIT, symbol))
        for number in range(N_SCOUTS):
            place = unsigned(number * STRETCH + step)
            event = unsigned(first) + place
            symbol, way = signed(symbols[event]), signed(ways[number])
            if symbol < 0:
                way = INITIAL if symbol == START else UNKNOWN
            elif step == 0 or symbol != symbols[event - unsigned(1)]:
                guesses[place] = cell = find(cells, way, key_of(EXIT, symbol))
                way = cells.rows[unsigned(cell)].target or _likely_way(ledger, way, symbol)
            ways[number] = way
            fetch_slot(cells, way, key_of(EXIT, symbols[event + unsigned(1)]))
