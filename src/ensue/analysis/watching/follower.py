"""`Follower`: judges the events of one robot."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ensue.analysis.watching.dwells import Dwell
from ensue.analysis.watching.norms import Norms
from ensue.analysis.watching.regime import Regime
from ensue.arrays import Codes
from ensue.data.alphabet import END, GAP, Label
from ensue.text import counted

RUNS_KEPT = 64  # from these the model's state is found again, after a restart or a lesson
MOST_SYMBOLS = 256  # whose regime and troubles one robot remembers
_UNSEEN = 0.01  # the rarity that suffices for a step that training never had
_MOST_TROUBLES = 8  # in one episode
_AMONG_NEW = ""  # which is no label
_LONGEST_REPLAY = 10_000  # events of one run
_CHANGES = {
    "exits": "is followed by other symbols",
    "longer": "lasts longer",
    "shorter": "is briefer",
}


class Trouble(NamedTuple):
    kind: str
    symbol: Label
    reason: str


@dataclass
class Follower:
    """A visit is a run of one symbol. It is judged while it lasts, and again when it is left."""

    runs: deque[list[Any]] = field(default_factory=lambda: deque(maxlen=RUNS_KEPT))  # label, length
    held: float = 0.0  # the bits of staying for as long as this visit has
    is_whole: bool = False  # whether its beginning was seen
    entered: float = math.nan
    latest: float = math.nan
    stamp: float = math.nan  # the latest time of all, which outlasts a sequence
    at_stamp: list[str] = field(default_factory=list)  # the events at that time
    troubles: dict[Label, list[str]] = field(default_factory=dict)  # the open episodes
    is_troubled: bool = False  # in this visit
    regimes: dict[Label, Regime] = field(default_factory=dict)
    _norms: Norms = field(init=False)
    _states: Codes = field(init=False)
    _code: int = field(init=False)  # of this visit

    def follow(self, norms: Norms) -> None:
        """Take up a model, where the latest runs lead in it."""
        self._norms = norms
        codes = np.array([norms.code(label) for label, _ in self.runs], np.int32)
        replay = codes.repeat([min(length, _LONGEST_REPLAY) for _, length in self.runs])
        if len(self.runs) == RUNS_KEPT:
            replay = np.insert(replay, 0, GAP)
        self._states = norms.predictor.state_after(replay)
        self._code = int(codes[-1]) if len(codes) else GAP

    def observe(self, label: Label, time: float) -> list[Trouble]:
        norms = self._norms
        code, found = norms.code(label), []
        if code == GAP:
            norms.predictor.past_gap(self._states)
        elif code == self._code:
            bits = norms.observe(self._states, code)
            self.held += bits
            found = list(self._stay(label, bits, time))
        else:
            found = self.overdue(time) if label is not END else []
            found += self._leave(label, code, time)
        if (
            code == self._code
            and self.runs
            and (code != len(norms.alphabet) or label == self.runs[-1][0])
        ):
            self.runs[-1][1] += 1
        else:
            self.runs.append([label, 1])
        if code != self._code:
            self.is_whole = self._code != GAP
            self.held, self.entered, self.is_troubled, self._code = 0.0, time, False, code
        self.note_time(label, time)
        if label is END:
            self.restart()
        return found

    def note_time(self, label: Label, time: float) -> None:
        if math.isnan(time):
            return
        if time != self.stamp:
            self.stamp, self.at_stamp = time, []
        self.latest, name = time, repr(label)
        if name not in self.at_stamp and len(self.at_stamp) < MOST_SYMBOLS:
            self.at_stamp.append(name)

    def restart(self) -> None:
        """Begin a new sequence."""
        self.runs.clear()
        self.entered = self.latest = math.nan
        self.follow(self._norms)

    def overdue(self, now: float) -> list[Trouble]:
        """Real time decides where it is known, and otherwise the number of events."""
        if not 0 <= self._code < len(self._norms.alphabet):
            return []
        dwell, label = self._dwell(now), self.runs[-1][0]
        if dwell and now - self.entered > dwell.longest:
            so_far = f"{now - self.entered:.4g}, and usually lasts {dwell.usual:.4g}"
        elif not dwell and self.held > self._norms.bits:
            so_far = f"{counted(self.runs[-1][1] + 1, 'event')}, which is rare"
        else:
            return []
        return list(self._once("too_long", label, label, f"{label!r} has lasted {so_far}"))

    def _stay(self, label: Label, bits: float, time: float) -> Iterator[Trouble]:
        if self._code == len(self._norms.alphabet):
            if label != self.runs[-1][0]:
                yield from self._once("new_symbol", _AMONG_NEW, label, _is_new(label))
        elif 2**-bits < _UNSEEN and self._norms.is_unseen(self._code, self._code):
            yield from self._once("unlikely_step", label, label, f"{label!r} has never repeated")
        else:
            yield from self.overdue(time)

    def _leave(self, label: Label, code: int, time: float) -> Iterator[Trouble]:
        norms, new, before = self._norms, len(self._norms.alphabet), self._states.copy()
        stay = 2 ** -norms.observe(before.copy(), self._code) if 0 <= self._code < new else 0.0
        chance = min(2 ** -norms.observe(self._states, code) / max(1 - stay, 1e-300), 1)
        if self._code == new:  # nothing is known of what follows
            return
        left = self.runs[-1][0] if self.runs else None
        if code == new:
            yield from self._once("new_symbol", left, label, _is_new(label))
        elif (
            chance < _UNSEEN + norms.rarity
            and (expected := self._expected(before, code, chance)) is not None
        ):
            after = "at the start" if left is None else f"after {left!r}"
            reason = f"{label!r} is unlikely {after}, where {expected!r} was expected"
            yield from self._once("unlikely_step", left, label, reason)
        if self._code != GAP:
            yield from self._review_visit(
                left, repr(label), chance, stay, math.nan if label is END else time
            )
        if not self.is_troubled:
            self.troubles.pop(left, None)
            self.troubles.pop(_AMONG_NEW, None)

    def _review_visit(
        self, label: Label, exit: str, chance: float, stay: float, time: float
    ) -> Iterator[Trouble]:
        lasting, length, rank = 2**-self.held, time - self.entered, 0.5
        if self.is_whole:
            if dwell := self._dwell(time):
                rank, is_early = dwell.rank(length), length < dwell.shortest
                lasted = f"{length:.4g}, and usually lasts {dwell.usual:.4g}"
            else:
                rank, is_early = (
                    1 - lasting * (1 + stay) / 2,
                    1 - lasting * stay < self._norms.rarity,
                )
                lasted = f"{counted(self.runs[-1][1], 'event')}, which is rare"
            if is_early:
                yield from self._once(
                    "too_early", label, label, f"{label!r} was left after {lasted}"
                )
        regime = _recalled(self.regimes, label, Regime)
        change = regime.update(exit, chance, rank, self._norms.bits + 2)  # for the three bets
        others = (each.is_changed for each in self.regimes.values() if each is not regime)
        if change and not any(others):
            yield Trouble("regime_change", label, f"for some time, {label!r} {_CHANGES[change]}")

    def _expected(self, states: Codes, code: int, chance: float) -> Label | None:
        """The likeliest exit, if all those that are no likelier than this one are rare together."""
        is_unseen = self._code != GAP and self._norms.is_unseen(self._code, code)
        rarity = max(self._norms.rarity, _UNSEEN * is_unseen)
        # Without ends, a first event need not be a start: the robot may have been running.
        if chance > rarity or not (self.runs or self._norms.alphabet.ends):
            return None
        [chances] = self._norms.predictor.distributions(states)
        if self._code != GAP:
            chances[self._code] = 0
        is_rare = chances[chances <= chances[code]].sum() <= rarity * chances.sum()
        return self._norms.labels[chances.argmax()] if is_rare else None

    def _dwell(self, now: float) -> Dwell | None:
        return None if math.isnan(now - self.entered) else self._norms.dwell(self._code)

    def _once(self, kind: str, visited: Label, symbol: Label, reason: str) -> Iterator[Trouble]:
        """An episode lasts until a visit to the same symbol passes without trouble."""
        self.is_troubled = True
        known, trouble = _recalled(self.troubles, visited, list), f"{kind} {symbol!r:.80}"
        if trouble not in known and len(known) < _MOST_TROUBLES:
            known.append(trouble)
            yield Trouble(kind, symbol, reason)


def _is_new(label: Label) -> str:
    return f"{label!r} is new to the model"


def _recalled(memory: dict[Label, Any], label: Label, blank: Any) -> Any:
    """A label's entry. The one that has gone unused for longest makes room."""
    memory[label] = memory.pop(label) if label in memory else blank()
    if len(memory) > MOST_SYMBOLS:
        del memory[next(iter(memory))]
    return memory[label]
