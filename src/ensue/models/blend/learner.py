"""`BlendLearner`: runs the kernels, and grows the tables between them."""

from collections.abc import Iterator
from typing import Self

import numpy as np

from ensue.arrays import Codes, Floats
from ensue.data.alphabet import Alphabet
from ensue.data.sequences import Sequences
from ensue.models.blend import attention, chain, contexts, echoes, events, mixer
from ensue.models.blend.memory import ENTRY, N_GRADES, NOW, PAIR, ROW, SYMBOL, Memory, tuned
from ensue.models.blend.ordering import unsorted
from ensue.models.blend.place import FIRST_ID, first_place
from ensue.models.blend.prediction import predictor_of
from ensue.models.keyed import Table, table_of, with_room
from ensue.models.online.learner import Learner
from ensue.models.predictor import Predictor

_BETWEEN_CHECKS = 1 << 14  # events, so that Ctrl-C is prompt


UNCOUNTED = [*echoes.NAMES, *attention.NAMES, *mixer.NAMES]  # the sources after the contexts


def source_names(memory: Memory) -> list[str]:
    """In the order in which they vote."""
    counted = [contexts.name_of(memory.contexts, n) for n in range(len(memory.contexts))]
    return [*counted, *UNCOUNTED]


def blank_memory(paths: list[tuple[int, ...]]) -> Memory:
    counted = contexts.contexts_of(paths)
    n_sources = len(counted) + len(UNCOUNTED)
    weights = np.full(n_sources, mixer.FIRST_WEIGHT)
    weights[len(counted) : len(counted) + len(echoes.NAMES)] = weights[-1] = 0
    sizes = (FIRST_ID, SYMBOL), (1, PAIR), (1, ROW), (0, ENTRY)
    return Memory(
        np.zeros(1, NOW),
        first_place(),
        np.zeros(0, np.int32),
        counted,
        chain.first_smoothing(),
        attention.first_gates(),
        weights,
        np.eye(n_sources) * mixer.FIRST_CURVATURE,
        tuned(np.zeros((n_sources, N_GRADES, 2))),
        *(table_of(np.zeros(*size)) for size in sizes),
    )


class BlendLearner(Learner):
    observe = staticmethod(events.observe)

    def __init__(self, alphabet: Alphabet, memory: Memory) -> None:
        self.alphabet, self.memory = alphabet, memory
        self.expect(len(alphabet))

    @property
    def stamp(self) -> tuple[int, int]:
        return int(self.memory.now["events"][0]), int(self.memory.now["marks"][0])

    @property
    def place(self) -> Codes:
        return self.memory.place[None]

    def copy(self) -> Self:
        parts = (table_of(p.filled) if isinstance(p, Table) else np.copy(p) for p in self.memory)
        return type(self)(self.alphabet, Memory._make(parts))

    def predictor(self, alphabet: Alphabet | None = None) -> Predictor:
        return predictor_of(self.memory, alphabet or self.alphabet)

    def care(self) -> float:
        memory = self.memory
        self.memory = memory._replace(
            symbols=with_room(memory.symbols),
            pairs=with_room(memory.pairs),
            rows=with_room(memory.rows),
            entries=with_room(memory.entries, events.ENTRY_ROOM),
        )
        self.arguments = self.memory, np.zeros(1, np.int32)
        return float(memory.now["bits"][0])

    def cut(self, mark: int) -> None:
        events.learn_batch(self.memory, np.array([mark], np.int32), 0, 1, False)

    def expect(self, n_symbols: int) -> None:
        self.memory.now["n_outcomes"] = n_symbols + (not self.alphabet.closed)
        if len(self.memory.ids) <= n_symbols:
            self.memory = self.memory._replace(ids=np.pad(self.memory.ids, (0, n_symbols + 1)))
        self.care()

    def learn(self, sequences: Sequences, last_only: bool = False) -> None:
        super().learn(unsorted(sequences), last_only)

    def _recode(self, codes: Codes) -> None:
        symbols = self.memory.symbols.filled[FIRST_ID:]
        symbols["code"] = codes[symbols["code"]]
        self.memory.ids[:] = 0
        self.memory.ids[symbols["code"]] = FIRST_ID + np.arange(len(symbols))

    def _learn(self, batches: Iterator[tuple[Codes, Floats]], last_only: bool) -> None:
        for codes, _ in batches:
            event = 0
            while event < len(codes):
                stop = min(event + _BETWEEN_CHECKS, len(codes))
                event = events.learn_batch(self.memory, codes, event, stop, last_only)
                self.care()
