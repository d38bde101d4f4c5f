"""`Model`: the public methods of every model, built once from a few hooks."""

import html
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

import ensue
from ensue.arrays import Array, Floats, row_sums
from ensue.atomic import FilePath
from ensue.counts.steps import Steps
from ensue.counts.timings import Histogram, Timings
from ensue.data.alphabet import GAP, Alphabet, Label, label_array, of_one_kind, plain
from ensue.data.examples import labelled_windows, many_histories, one_history
from ensue.data.recipe import Recipe
from ensue.data.sequences import Sequences
from ensue.errors import DataError, NotFittedError, SettingError, whole_number
from ensue.models import file, sampling
from ensue.models.file import Contents, require
from ensue.models.predictor import Predictor
from ensue.models.settings import Configurable
from ensue.models.stream import Cursor, Stream
from ensue.text import counted, html_table

MAX_LENGTH = 10**9  # of a sample


class Model(Configurable, ABC):
    """A model of what comes next. Where probabilities tie, the earlier of `symbols_` wins."""

    kind: ClassVar[str]  # its name in files and on the command line

    _predictor: Predictor | None = None
    _timings: Timings | None = None
    _symbols: list[Label]  # the user's copy, which nothing else reads
    columns_: Mapping[str, Any] | None  # the options of `read` that its training file needed

    @abstractmethod
    def fit(self, data: Any, y: Any = None) -> Self:
        """Learn afresh from sequences, or from rows of histories and the label after each."""

    @abstractmethod
    def partial_fit(self, data: Any) -> Self:
        """Learn from more sequences, as if they had been there from the start."""

    @property
    @abstractmethod
    def n_parameters_(self) -> int:
        """The number of free parameters."""

    @abstractmethod
    def _table(self, limit: int | None) -> list[dict[str, Any]]:
        """The first records of `table`."""

    @abstractmethod
    def _steps(self) -> Steps:
        """How often each symbol followed each other in training."""

    @abstractmethod
    def _store(self, contents: Contents) -> None:
        """Add what was learned to a file's contents."""

    @abstractmethod
    def _restore(self, contents: Contents, alphabet: Alphabet) -> None:
        """Check what `_store` wrote, and become fitted from it."""

    @property
    def symbols_(self) -> list[Label]:
        """The labels in natural order, `END` last."""
        self._fitted()
        return self._symbols

    def table(self, limit: int | None = None) -> list[dict[str, Any]]:
        """What the model has learned, as records for a person or a data frame."""
        self._fitted()
        return self._table(self._limit(limit))

    def predict_next(self, history: Any = (), k: int = 5) -> dict[Label, float]:
        """The k likeliest labels after one history, with their probabilities, likeliest first.

        A history begins at its sequence's start; open it with None if the past is unknown.
        """
        predictor = self._fitted()
        states = predictor.state_after_known(history)
        if states is None:
            states = predictor.states_after(one_history(history))
        return predictor.likeliest(states, whole_number("k", k, 1))

    def predict(self, histories: Any) -> Array:
        """The likeliest label after each history."""
        return self.predict_top(histories, 1)[0][:, 0]

    def predict_proba(self, histories: Any) -> Floats:
        """A row for each history, and a column for each of `symbols_`. Rows sum to 1."""
        predictor = self._fitted()
        return predictor.distributions(predictor.states_after(many_histories(histories)))

    def predict_top(self, histories: Any, k: int = 5) -> tuple[Array, Floats]:
        """The k likeliest labels after each history, and their probabilities."""
        predictor = self._fitted()
        states = predictor.states_after(many_histories(histories))
        codes, chances = predictor.top(states, whole_number("k", k, 1))
        return predictor.alphabet.symbols[codes], chances

    def surprise(self, data: Any) -> Floats:
        """Each event's -log2 probability, given those before it. A gap has no place."""
        sequences = self._as_sequences(data)
        bits = self._fitted().surprises(sequences)
        return bits[sequences.codes != GAP] if sequences.codes.min(initial=0) == GAP else bits

    def log_likelihood(self, data: Any) -> Floats:
        """The natural log of each sequence's probability."""
        sequences = self._as_sequences(data)
        return 0 - math.log(2) * row_sums(self._fitted().surprises(sequences), sequences.offsets)

    def score(self, data: Any, y: Any = None) -> float:
        """The mean natural log of the probability per event. Higher is better."""
        if y is None:
            bits = self.surprise(data)
        else:
            windows = labelled_windows(data, y)
            targets = windows.offsets[1:] - 1
            bits = self._fitted().surprises(windows)[targets[windows.codes[targets] != GAP]]
        if not len(bits):
            raise DataError("there are no events to score")
        return 0 - math.log(2) * float(bits.mean())

    def new_symbols(self, data: Any) -> dict[Label, int]:
        """The labels in the data that the model has never seen, and how often each occurs."""
        sequences, known = self._as_sequences(data), self._fitted().alphabet
        is_new = known.recoding(sequences.alphabet) == len(known)
        codes, counts = np.unique(sequences.codes[is_new[sequences.codes]], return_counts=True)
        return dict(zip(sequences.alphabet.symbols[codes].tolist(), counts.tolist(), strict=True))

    def sample(self, length: int, prefix: Any = (), seed: Any = None) -> Array:
        """Draw `length` labels that follow the prefix. If `END` is drawn, it is the last."""
        predictor = self._fitted()
        length = whole_number("length", length, 0, MAX_LENGTH)
        if seed is not None and not isinstance(seed, np.random.Generator):
            seed = whole_number("seed", seed, 0)
        state = predictor.states_after(one_history(prefix))[0]
        return sampling.sample(predictor, state, length, np.random.default_rng(seed))

    def stream(self, learn: bool = False) -> Cursor:
        """A cursor that scores and predicts one event at a time."""
        if learn:
            raise SettingError(
                f"{type(self).__name__} cannot learn from a stream; "
                "collect the sequences and pass them to partial_fit"
            )
        return Stream(self._fitted())

    def save(self, path: FilePath) -> None:
        """Write the model for `ensue.load`. An existing file is replaced whole or not at all."""
        file.write(path, self._contents())

    @classmethod
    def from_contents(cls, contents: Contents) -> Self:
        """Rebuild a model from the parts of its file."""
        facts = contents.facts
        model = cls(**facts["settings"])
        labels, columns = of_one_kind(list(facts["labels"])), facts["columns"]
        require(None not in map(plain, labels) and len(set(labels)) == len(labels), "labels")
        require(labels == sorted(labels) or isinstance(labels[0], str), "labels")
        columns = columns and Recipe(**columns).to_remember()
        ends, closed = bool(facts["ends"]), bool(facts["closed"])
        model._restore(contents, Alphabet(label_array(labels), ends, closed))
        model.columns_ = columns
        if "step_times.keys" in contents.arrays:
            steps, visits = (
                Histogram(*(contents.array(f"{name}.{f}", np.int64) for f in Histogram._fields))
                for name in ("step_times", "visit_times")
            )
            model._timings = Timings(steps, visits, model._fitted().alphabet)
            require(model._timings.are_valid(), "times")
        return model

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle what the file holds, and not the compiled loops."""
        if not self.__sklearn_is_fitted__():
            return type(self), (), self.get_params()
        return type(self).from_contents, (self._contents(),)

    def _repr_html_(self) -> str:
        """In a notebook: the settings, the size, and the head of `table`."""
        if not self.__sklearn_is_fitted__():
            return f"<p>{html.escape(repr(self))}, not fitted</p>"
        sizes = (
            f"{counted(len(self.symbols_), 'symbol')}, {counted(self.n_parameters_, 'parameter')}"
        )
        return f"<p><b>{html.escape(repr(self))}</b>: {sizes}</p>{html_table(self.table(12))}"

    def __sklearn_is_fitted__(self) -> bool:
        return self._predictor is not None

    def _adopt(self, predictor: Predictor, columns: Mapping[str, Any] | None) -> None:
        """Become fitted. As the last step of a fit, this leaves a failed one without effect."""
        self._predictor, self.columns_ = predictor, columns
        self._symbols = predictor.alphabet.symbols.tolist()

    def _fitted(self) -> Predictor:
        if not self.__sklearn_is_fitted__() or self._predictor is None:
            raise NotFittedError(f"this {type(self).__name__} is not fitted; call fit first")
        return self._predictor

    @staticmethod
    def _limit(limit: int | None) -> int | None:
        return None if limit is None else whole_number("limit", limit, 0)

    def _as_sequences(self, data: Any) -> Sequences:
        """Raw data gets ends if the model has them. `Sequences` are taken as they are."""
        ends = self._fitted().alphabet.ends
        return data if isinstance(data, Sequences) else Sequences(data, ends=ends)

    def _contents(self) -> Contents:
        alphabet = self._fitted().alphabet
        contents = Contents(
            {
                "model": self.kind,
                "written_by": ensue.__version__,
                "settings": self.get_params(),
                "labels": alphabet.labels.tolist(),
                "ends": alphabet.ends,
                "closed": alphabet.closed,
                "columns": self.columns_,
            }
        )
        self._store(contents)
        if timings := self._timings and self._timings.over(alphabet):
            for name, rows in ("step_times", timings.steps), ("visit_times", timings.visits):
                contents.arrays |= {f"{name}.{f}": array for f, array in rows._asdict().items()}
        return contents


def fitted(model: Any) -> Predictor:
    """The predictor of what a user gave as a fitted model."""
    if not isinstance(model, Model):
        raise SettingError(f"give a fitted model, such as Blend().fit(log), not {model!r:.60}")
    return model._fitted()
