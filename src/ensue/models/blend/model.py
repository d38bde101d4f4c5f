"""`Blend`: the default model, which weighs many kinds of evidence and needs no settings."""

from typing import Any

import numpy as np

from ensue.counts.steps import Steps
from ensue.data.alphabet import GAP, START, Alphabet, Label
from ensue.data.examples import one_history
from ensue.errors import DataError
from ensue.models.blend import stored
from ensue.models.blend.contexts import PATHS
from ensue.models.blend.explaining import Explanation, influences
from ensue.models.blend.learner import BlendLearner, blank_memory, source_names
from ensue.models.blend.mixer import SLOPE
from ensue.models.blend.place import AT_START, FIRST_ID, NOVEL
from ensue.models.file import Contents
from ensue.models.online.model import OnlineModel


class Blend(OnlineModel[BlendLearner]):
    """A first-order chain, corrected by longer contexts, dwells, positions and repeats.

    It learns in one pass how far to trust each, and can go on learning from a stream.

    >>> model = Blend().fit([list("axxb"), list("cxxd")] * 50)
    >>> model.predict_next(list("cxx"), k=1)
    {'d': 1.0}
    """

    kind = "blend"

    def __init__(self) -> None:
        """There are no settings."""

    @property
    def n_parameters_(self) -> int:
        """The counts that it keeps, and its weights. Smoothing makes them far from free."""
        memory = self._current()[0].memory
        n_counts = len(memory.pairs.filled) - 1 + memory.rows.filled["size"].sum()
        return int(n_counts + len(memory.weights) + np.count_nonzero(memory.graded["value"]))

    def explain(self, history: Any = (), symbol: Label | None = None) -> Explanation:
        """Which sources speak for or against a symbol after a history: by default the likeliest."""
        learner, predictor = self._current()
        places = predictor.states_after(one_history(history))
        code = (
            predictor.top(places, 1)[0][0, 0] if symbol is None else learner.alphabet.code(symbol)
        )
        if code in (GAP, len(learner.alphabet)):
            raise DataError(f"{symbol!r:.60} is not one of the model's symbols")
        [label] = learner.alphabet.symbols[[code]].tolist()
        sources = influences(learner.memory, places[0], int(learner.memory.ids[code] or NOVEL))
        return Explanation(label, float(predictor.distributions(places)[0, code]), sources)

    def _blank(self, alphabet: Alphabet) -> BlendLearner:
        return BlendLearner(alphabet, blank_memory(PATHS))

    def _table(self, limit: int | None) -> list[dict[str, Any]]:
        """The sources, the most trusted first, each with the number of its contexts seen."""
        memory = self._current()[0].memory
        slopes = memory.graded[:, :, SLOPE]
        use = slopes["squares"] - 1  # how much each grade has mattered
        typical = (slopes["value"] * use).sum(axis=1) / use.sum(axis=1).clip(1e-300)
        weights, n_rows = (memory.weights + typical).tolist(), memory.contexts["n_rows"].tolist()
        records = [
            {
                "source": name,
                "weight": weights[n],
                "contexts": n_rows[n] if n < len(n_rows) else None,
            }
            for n, name in enumerate(source_names(memory))
        ]
        return sorted(records, key=lambda record: -abs(record["weight"]))[:limit]

    def _steps(self) -> Steps:
        learner = self._current()[0]
        pairs, codes = learner.memory.pairs.filled, learner.memory.symbols.filled["code"]
        pairs = pairs[(pairs["owner"] >= FIRST_ID) | (pairs["owner"] == AT_START)]
        before = np.where(pairs["owner"] == AT_START, START, codes[pairs["owner"]])
        return Steps.summed(before, codes[pairs["key"]], pairs["count"], learner.alphabet)

    def _store(self, contents: Contents) -> None:
        stored.store(self._learned[0].memory, contents)

    def _restore(self, contents: Contents, alphabet: Alphabet) -> None:
        self._publish(BlendLearner(alphabet, stored.restore(contents, alphabet)), None)
