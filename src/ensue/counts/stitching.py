"""`Stitcher`: counts chunks of rows as if they were one log, though cases run on between them."""

from typing import Any

import numpy as np
import polars as pl

from ensue.arrays import Array, Codes, Integers, owners, running_total
from ensue.counts.counts import Counts
from ensue.counts.distinct import distinct, event_keys
from ensue.counts.timings import Past, Timings, entry_times, start_times
from ensue.counts.windows import layout_for
from ensue.data.alphabet import START, Alphabet
from ensue.data.preparing import split_at_pauses
from ensue.data.recipe import Recipe
from ensue.data.sequences import Sequences
from ensue.errors import DataError

# Of the first event, the last visit, the last event, and the last one that was not merged away.
_TIMES = ("began", "entered", "latest", "kept")


class Stitcher:
    """For each case it keeps the last `order` codes, since any case may yet go on."""

    def __init__(self, order: int, recipe: Recipe, ends: bool, alphabet: Alphabet | None) -> None:
        self._order, self._recipe, self._ends = order, recipe, ends
        self._alphabet, self._width = alphabet, max(order, 1)
        self._names = pl.Categorical(pl.Categories.random())  # which numbers them as they come
        self._cases: Array = np.zeros(0)
        self.n_sequences = self._n_cases = 0

    def add(self, chunk: Sequences, names: list[Any], is_final: Array) -> list[Counts]:
        """Count a chunk. `is_final` marks the codes that can end a case."""
        numbers = self._numbered(names, chunk.times is not None)
        recoding = self._widened(chunk.alphabet)
        cases = self._cases[numbers]
        log, past = self._after_tails(chunk, cases, recoding, names)
        sequence = owners(log.offsets)
        is_new = np.arange(len(sequence)) >= (log.offsets[:-1] + past.lengths)[sequence]
        finals = cases["is_final"][sequence]
        finals[is_new] = is_final
        lasts, tails = log.offsets[1:] - 1, (log.offsets[:-1] + past.lengths - 1)[past.lengths > 0]
        cases = cases[past.lengths > 0]
        if self._recipe.session_gap is not None:
            log, past = _in_sessions(log, past, self._recipe.session_gap)
        self.n_sequences += int(np.count_nonzero(past.lengths == 0))
        ending = log.offsets[1:] - 1
        records = np.zeros(len(log), self._cases.dtype)
        records["is_final"] = finals[ending]
        if log.times is not None:
            records["began"], records["latest"] = past.began, log.times[ending]
            log.times[tails] = cases["kept"]
        if self._recipe.merge_repeats:
            is_kept = ~is_new | ~log.is_repeat()
            log, is_new = log.where(is_kept), is_new[is_kept]
        if log.times is not None:
            records["kept"] = log.times[log.offsets[1:] - 1]
            records["entered"] = entry_times(log, past)[log.offsets[1:] - 1]
        places = log.offsets[1:, None] - np.arange(self._width, 0, -1)
        records["tail"] = np.where(
            places >= log.offsets[:-1, None], log.codes[places.clip(0)], START
        )
        goes_on = np.isin(ending, lasts)
        self._cases[numbers] = records[goes_on]
        timings = Timings.of(log, past)
        return [self._counted(log, is_new, timings), *self._closed(records[~goes_on], -np.inf)]

    def finish(self) -> list[Counts]:
        """The windows of the ends."""
        if not len(cases := self._cases[: self._n_cases]):
            return []
        present = cases["latest"].max() if "latest" in (cases.dtype.names or ()) else -np.inf
        parts = (cases[first : first + (1 << 20)] for first in range(0, len(cases), 1 << 20))
        return [counts for part in parts for counts in self._closed(part, present)]

    def _closed(self, cases: Array, present: float) -> list[Counts]:
        if not self._ends or self._alphabet is None or (end := self._alphabet.end) is None:
            return []
        is_over = cases["is_final"]
        if self._recipe.idle is not None:
            is_over = is_over | (present - cases["latest"] > self._recipe.idle)
        rows = np.pad(cases["tail"][is_over], [(0, 0), (0, 1)], constant_values=end)
        is_code = rows != START
        log = Sequences.from_codes(
            rows[is_code], running_total(is_code.sum(axis=1)), self._alphabet
        )
        return [self._counted(log, log.codes == end, None)] if len(log) else []

    def _counted(self, log: Sequences, is_new: Array, timings: Timings | None) -> Counts:
        layout = layout_for(self._order, len(log.alphabet))
        keys = event_keys(log.codes, log.offsets, layout)[is_new]
        return Counts(distinct(keys, None, layout), log.alphabet, None, timings)

    def _numbered(self, names: list[Any], has_times: bool) -> Integers:
        # Polars forgets its numbering once no column uses it.
        self._keeper = pl.Series(names).cast(pl.String).cast(self._names)
        numbers = self._keeper.to_physical().to_numpy()
        self._n_cases = max(self._n_cases, int(numbers.max()) + 1)
        if self._n_cases > len(self._cases):
            fields = [("tail", np.int32, (self._width,)), ("is_final", bool)]
            times = [(name, float) for name in _TIMES * has_times]
            grown = np.zeros(self._n_cases * 3 // 2, [*fields, *times])
            grown["tail"] = START
            if len(self._cases):
                grown[: len(self._cases)] = self._cases
            self._cases = grown
        return numbers.astype(np.int64)

    def _widened(self, theirs: Alphabet) -> Codes:
        """Take in a chunk's labels, and return our code for each of its codes."""
        old = Alphabet(theirs.labels, self._ends) if self._alphabet is None else self._alphabet
        self._alphabet = old.union(theirs)
        if len(self._alphabet) > len(old):
            table = np.insert(self._alphabet.recoding(old), -1, START)
            self._cases["tail"] = table[self._cases["tail"]]
        return self._alphabet.recoding(theirs)

    def _after_tails(
        self, chunk: Sequences, cases: Array, recoding: Codes, names: list[Any]
    ) -> tuple[Sequences, Past]:
        """The chunk's sequences, each after what is kept of its past."""
        assert self._alphabet is not None
        is_code = cases["tail"] != START
        lengths, firsts = is_code.sum(axis=1), chunk.offsets[:-1]
        codes = np.insert(recoding[chunk.codes], firsts.repeat(lengths), cases["tail"][is_code])
        log = Sequences.from_codes(codes, chunk.offsets + running_total(lengths), self._alphabet)
        if chunk.times is None:
            return log, Past(lengths, np.zeros(0), np.zeros(0))
        for case in np.flatnonzero((lengths > 0) & (chunk.times[firsts] < cases["latest"]))[:1]:
            raise DataError(
                f"the sequence {names[case]!r:.60} goes back in time between parts of the input, "
                "which is too large to sort; put it in time order, or read it whole with "
                "ensue.read (--in-memory)"
            )
        log.times = np.insert(chunk.times, firsts.repeat(lengths), cases["latest"].repeat(lengths))
        return log, Past(
            lengths, np.where(lengths > 0, cases["began"], start_times(log)), cases["entered"]
        )


def _in_sessions(log: Sequences, past: Past, gap: float) -> tuple[Sequences, Past]:
    sessions = split_at_pauses(log, gap)
    continued = np.searchsorted(sessions.offsets, log.offsets[:-1])
    fresh = Past(np.zeros(len(sessions), np.int64), start_times(sessions), np.zeros(len(sessions)))
    for ours, theirs in zip(fresh, past, strict=True):
        ours[continued] = theirs
    return sessions, fresh
