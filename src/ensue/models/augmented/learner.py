"""`AugmentedLearner`: runs the kernels, and grows, splits and reviews between them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from ensue.arrays import Codes, Floats
from ensue.data.alphabet import START, Alphabet
from ensue.errors import SettingError, one_of, whole_number
from ensue.models.augmented import binomial, counting, sequential, tuning
from ensue.models.augmented.ledger import (
    FIRST,
    INITIAL,
    Ledger,
    age_of,
    blank_ledger,
    copied,
    recoded,
)
from ensue.models.augmented.machine import build, roomy
from ensue.models.augmented.prediction import passing_predictor, predictor_of
from ensue.models.augmented.scouts import GUESSES
from ensue.models.keyed import with_room
from ensue.models.online.learner import Learner
from ensue.models.predictor import Predictor

MOST_STATES = 10**8


@dataclass(frozen=True)
class Rules:
    """The model's settings, checked."""

    split: str
    dwell: str
    smoothing: str | None
    c: float
    max_states: int

    def __post_init__(self) -> None:
        one_of("split", self.split, "sequential", "binomial")
        one_of("dwell", self.dwell, "learned", "geometric")
        one_of("smoothing", self.smoothing, "auto", None)
        whole_number("max_states", self.max_states, 1, MOST_STATES)
        is_number = isinstance(self.c, int | float | np.number) and not isinstance(self.c, bool)
        if not is_number or not 0 < self.c < math.inf:
            raise SettingError(f"c must be a number above 0, such as 2 or 3, not {self.c!r}")

    @property
    def is_binomial(self) -> bool:
        return self.split == "binomial"


class AugmentedLearner(Learner):
    observe = staticmethod(counting.observe)

    def __init__(self, rules: Rules, alphabet: Alphabet, ledger: Ledger, parameters: Floats):
        self.rules, self.alphabet, self.ledger = rules, alphabet, ledger
        now = ledger.now[0]
        now["is_binomial"], now["keeps_ages"] = rules.is_binomial, rules.dwell == "learned"
        now["c"], now["max_states"] = rules.c, rules.max_states
        self._schedule()
        self.machine = build(ledger, parameters, alphabet.n_outcomes)
        self._make_room()

    @classmethod
    def blank(cls, rules: Rules, alphabet: Alphabet) -> Self:
        parameters = tuning.first_parameters() * (rules.smoothing is not None)
        return cls(rules, alphabet, blank_ledger(), parameters)

    @property
    def stamp(self) -> tuple[int, int]:
        return int(self.ledger.now["events"][0]), int(self.ledger.now["visits"][0])

    @property
    def latest(self) -> float:
        return float(self.ledger.now["latest"][0])

    @property
    def place(self) -> Codes:
        now = self.ledger.now[0]
        return np.array([[self.ledger.ways.rows["state"][now["way"]], age_of(now)]], np.int32)

    def copy(self, rules: Rules | None = None) -> Self:
        parameters = self.machine.parameters.copy()
        return type(self)(rules or self.rules, self.alphabet, copied(self.ledger), parameters)

    def closed_ledger(self) -> Ledger:
        """The ledger as it would be if the open sequence ended here."""
        if not self.ledger.now["step"][0]:
            return self.ledger
        ledger = copied(self.ledger)
        counting.cut(ledger, START)
        return ledger

    def predictor(self, alphabet: Alphabet | None = None) -> Predictor:
        if alphabet is not None:
            return passing_predictor(self.machine, alphabet)
        predictor = predictor_of(self.machine, self.alphabet)
        self.machine, self.arguments = predictor.tables.machine, ()  # keep one copy of the counts
        return predictor

    def cut(self, mark: int) -> None:
        counting.cut(self.ledger, mark)

    def expect(self, n_symbols: int) -> None:
        self.machine.facts["n_outcomes"] = n_symbols + (not self.alphabet.closed)

    def _recode(self, codes: Codes) -> None:
        self.ledger = recoded(self.ledger, codes)
        self._rebuild()

    def _learn(self, batches: Iterator[tuple[Codes, Floats]], last_only: bool) -> None:
        is_live, guesses = self.rules.is_binomial, np.zeros(GUESSES, np.int32)
        count = counting.count_batch_live if is_live else counting.count_batch
        for symbols, times in batches:
            event = 0
            while event < len(symbols):
                event = count(self.ledger, self.machine, symbols, times, event, last_only, guesses)
                self.care(is_live)
        self._rebuild()

    def care(self, is_live: bool = True) -> float:
        """Do what is due after an event. Unless `is_live`, the machine may fall behind."""
        now = self.ledger.now[0]
        if now["split_reason"]:
            self._make_room(binomial.room_to_split(self.ledger))
            binomial.split(self.ledger, self.machine)
        if now["events"] >= now["review_at"]:
            number = self._schedule()
            if not self.rules.is_binomial:
                self.ledger = sequential.review(self.ledger, number)
            if self.rules.smoothing or is_live:
                self._rebuild()
            if self.rules.smoothing:
                self._tune()
        self._make_room()
        return float(now["bits"])

    def _schedule(self) -> int:
        """Set the next review. Returns how many have been due."""
        n_events = self.stamp[0]
        due = (pair for pair in enumerate(_review_times()) if pair[1] > n_events)
        n_reviews, self.ledger.now["review_at"] = next(due)
        return n_reviews

    def _rebuild(self) -> None:
        n_outcomes = self.machine.facts["n_outcomes"][0]
        n_links = 2 * len(self.machine.links.filled)
        self.machine = build(self.ledger, self.machine.parameters, n_outcomes, n_links)
        self._make_room()

    def _tune(self) -> None:
        """Tuning knows only the symbols seen so far, as it would in a stream."""
        facts = self.machine.facts.copy()
        facts["n_outcomes"] = 1 + np.sum(
            self.ledger.states.filled["reason"][INITIAL + 1 :] == FIRST
        )
        tuning.tune(self.machine._replace(facts=facts))

    def _make_room(self, room: int = 0) -> None:
        now, trail, ways, cells, states = self.ledger
        grown = with_room(ways, room), with_room(cells, room), with_room(states)
        self.ledger = Ledger(now, trail, *grown)
        self.machine = roomy(self.machine, self.ledger, room)
        self.arguments = self.ledger, self.machine


def _review_times() -> Iterator[int]:
    """In events. They grow apart, so that reviews cost little for each event."""
    events = 32
    while True:
        yield events
        events += events // (4 if events < 1 << 16 else 2)
