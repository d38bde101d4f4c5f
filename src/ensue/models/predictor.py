"""`Predictor`: a fitted model in terms of codes and states, below labels and input checks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ensue.arrays import Codes, Floats, Integers, ragged_range, running_total
from ensue.compiled import entry_point
from ensue.data.alphabet import GAP, Alphabet, Label
from ensue.data.sequences import Sequences
from ensue.models.walker import BATCH, UNSHARED, WORK_ROWS, SparseRows, Walker
from ensue.parallel import SPAN, in_parallel, spans


@dataclass(frozen=True, eq=False)
class Predictor:
    walker: Walker
    tables: Any
    alphabet: Alphabet
    start: Codes  # the state at the start of a sequence
    memory: int | None  # the number of latest events that settle the state, if any number does

    def surprises(self, sequences: Sequences) -> Floats:
        """The bits of each code, with 0 at a gap."""
        bits = np.empty(len(sequences.codes))
        self._along(sequences, lambda span, states, codes: self.measure(states, codes, bits[span]))
        return bits

    def ranks(self, sequences: Sequences, events: Integers, k: int) -> tuple[Integers, Floats]:
        """For some codes, by rising index: their place among the k likeliest from 0, or else k.

        Also gives the probability of the likeliest.
        """

        def rank(span: slice, states: Codes, symbols: Codes) -> tuple[Integers, Floats]:
            here = events[slice(*np.searchsorted(events, [span.start, span.stop]))] - span.start
            likeliest, chances = self.top(states[here], k)
            is_hit = (likeliest == symbols[here, None]) & (chances > 0)
            return np.where(is_hit.any(axis=1), is_hit.argmax(axis=1), k), chances[:, 0]

        places, chances = zip(*self._along(sequences, rank), strict=True)
        return np.concatenate(places), np.concatenate(chances)

    def _along(self, sequences: Sequences, work: Callable[[slice, Codes, Codes], Any]) -> list[Any]:
        """Call `work` on threads, with each span, the states before its codes, and the codes."""
        recoding, offsets = self.alphabet.recoding(sequences.alphabet), sequences.offsets

        def work_on(piece: tuple[slice, Codes]) -> Any:
            span, state = piece
            symbols = recoding.take(sequences.codes[span])
            starts = offsets[slice(*np.searchsorted(offsets, [span.start, span.stop]))]
            return work(span, self.trace(state, symbols, starts - span.start), symbols)

        pieces, state = [], self.start
        for span in spans(len(sequences.codes), SPAN // max(4, len(state) // 4)):
            pieces.append((span, state))
            if span.stop < len(sequences.codes):
                state = self._state_at_stop(sequences, recoding, span, state)
        return in_parallel(work_on, pieces)

    def trace(self, state: Codes, symbols: Codes, starts: Integers) -> Codes:
        """The state before each symbol. A new sequence begins at each of `starts`."""
        states = np.empty((len(symbols) + 1, len(state)), np.int32)
        states[0] = state
        self.walker.trace(self.tables, self.start, symbols, np.append(starts, -1), states)
        return states[:-1]

    def _state_at_stop(
        self, sequences: Sequences, recoding: Codes, span: slice, state: Codes
    ) -> Codes:
        """The state after a span, from the one before it and as few events as settle it."""
        first = sequences.offsets[np.searchsorted(sequences.offsets, span.stop) - 1]
        if self.memory is not None:
            first = max(first, span.stop - self.memory)
        symbols = recoding.take(sequences.codes[max(first, span.start) : span.stop])
        states = np.array([state if first < span.start else self.start])
        return self.moved(states, symbols, np.array([0, len(symbols)]))[0]

    def measure(self, states: Codes, symbols: Codes, out: Floats) -> Floats:
        """Write the bits of each symbol in its state."""
        work = np.empty((WORK_ROWS, BATCH), np.int64)
        self.walker.score(self.tables, states, np.maximum(symbols, 0), out, work)
        out[symbols == GAP] = 1
        with np.errstate(divide="ignore"):
            return np.subtract(0, np.log2(out, out=out), out=out)

    def states_after(self, histories: Sequences) -> Codes:
        """The state after each history. A closing `END` is no part of a history."""
        codes, starts, stops = histories.codes, histories.offsets[:-1], histories.offsets[1:]
        alphabet = histories.alphabet
        if alphabet.ends and len(codes):
            stops = stops - ((stops > starts) & (codes[stops - 1] == alphabet.end))
        lengths = np.minimum(stops - starts, len(codes) if self.memory is None else self.memory)
        recoding = self.alphabet.recoding(Alphabet(alphabet.labels))
        symbols = recoding[codes[ragged_range(stops - lengths, lengths)]]
        return self.moved(np.tile(self.start, (len(lengths), 1)), symbols, running_total(lengths))

    def state_after_known(self, history: Any) -> Codes | None:
        """A short cut for a plain list of the model's own labels."""
        if type(history) is not list or set(map(type, history)) != {self.alphabet.kind}:
            return None
        codes = list(map(self.alphabet.index.get, history))
        return None if None in codes else self.state_after(np.array(codes, np.int32))

    def state_after(self, codes: Codes) -> Codes:
        """As a batch of one state."""
        return self.moved(self.start[None].copy(), codes, np.array([0, len(codes)]))

    def past_gap(self, states: Codes) -> None:
        """Move one state, in place, past a missing value."""
        self.moved(states, np.array([GAP], np.int32), np.arange(2))

    def observer(self) -> tuple[Callable[..., float], tuple[Any, ...]]:
        """`observe(tables, states, *scratch, code)` moves one state and gives the code's bits."""
        scratch = np.empty(1, np.int32), np.empty(1), np.empty((WORK_ROWS, 1), np.int64)
        return entry_point(
            self.walker.observe, self.tables, self.start[None].copy(), *scratch, 0
        ), scratch

    def moved(self, states: Codes, symbols: Codes, offsets: Integers) -> Codes:
        """Move each state, in place, past its own run of symbols."""
        self.walker.follow(self.tables, symbols, offsets, states)
        return states

    def distributions(self, states: Codes) -> Floats:
        out = np.empty((len(states), len(self.alphabet)))

        def fill(span: slice) -> None:
            self.walker.distribute(self.tables, states[span], *self._scratch(), out[span])

        in_parallel(fill, self._spans(states))
        return out

    def sparse_rows(self, states: Codes, room: int) -> SparseRows | None:
        """The states' distributions, new symbol included; None if they need more room."""
        starts, weights = np.zeros(len(states) + 1, np.int64), np.empty(len(states))
        rows = SparseRows(starts, np.empty(room, np.int32), np.empty(room), weights)
        if self.walker.unfold(self.tables, states, *self._scratch(), rows) < len(states):
            return None
        return rows._replace(symbols=rows.symbols[: starts[-1]], masses=rows.masses[: starts[-1]])

    def draw(self, states: Codes, random: np.random.Generator) -> Codes:
        """Draw a known symbol for each state, and move the state past it, in place."""
        symbols = np.empty(len(states), np.int32)
        self.walker.step(self.tables, states, random.random(len(states)), symbols)
        while len(again := np.flatnonzero(symbols == len(self.alphabet))):
            moved, drawn = states[again], np.empty(len(again), np.int32)
            self.walker.step(self.tables, moved, random.random(len(again)), drawn)
            states[again], symbols[again] = moved, drawn
        return symbols

    def top(self, states: Codes, k: int) -> tuple[Integers, Floats]:
        """Each state's k likeliest codes, and their probabilities."""
        if len(states) < 64:
            return self._top(states, k)
        numbers = np.empty(len(states), np.int64)  # each distinct distribution is ranked once
        in_parallel(
            lambda s: self.walker.number(self.tables, states[s], numbers[s]), spans(len(states))
        )
        numbers = numbers + (numbers == UNSHARED) * np.arange(len(states))
        _, firsts, places = np.unique(numbers, return_index=True, return_inverse=True)
        symbols, chances = self._top(states[firsts], k)
        return symbols[places], chances[places]

    def _top(self, states: Codes, k: int) -> tuple[Integers, Floats]:
        shape = (len(states), min(k, len(self.alphabet)))
        symbols, chances = np.empty(shape, np.int64), np.empty(shape)
        order = self._by_background

        def fill(span: slice) -> None:
            outputs = symbols[span], chances[span]
            self.walker.rank(self.tables, states[span], *self._scratch(), order, *outputs)

        in_parallel(fill, self._spans(states))
        return symbols, chances

    def likeliest(self, states: Codes, k: int) -> dict[Label, float]:
        """The first state's k likeliest labels, leaving out the impossible ones."""
        symbols, chances = self.top(states, k)
        labels = self.alphabet.symbols[symbols[0]].tolist()
        return {label: p for label, p in zip(labels, chances[0].tolist(), strict=True) if p > 0}

    @cached_property
    def _by_background(self) -> Integers:
        return np.argsort(-self.tables.background[:-1], kind="stable")

    def _scratch(self) -> tuple[Floats, Codes]:
        return np.zeros(len(self.alphabet) + 1), np.empty(len(self.alphabet) + 1, np.int32)

    def _spans(self, states: Codes) -> list[slice]:
        return spans(len(states), max(16 * SPAN // (len(self.alphabet) + 64), 256))
