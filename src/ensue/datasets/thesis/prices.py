"""Section 6.4: the next move of a price."""

import itertools
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ensue.atomic import FilePath
from ensue.data.series import Discretized, discretize
from ensue.datasets.thesis.contest import (
    EVERYONE,
    Examples,
    Job,
    Record,
    contest,
    drawn,
    examples_of,
)

CODINGS: dict[str, dict[str, Any]] = {
    "4 by deviations": {},
    "3 by quantiles": {"by": "quantiles", "bins": 3, "change": "relative"},
    "up or down": {"cuts": [0.0]},
}
_TRAIN = 0.85


def jobs(files: dict[str, FilePath], value: str, seed: int) -> list[Job]:
    """The files are read at once, so that a mistake in one shows before the long work."""
    jobs: list[Job] = []
    for (name, file), coding in itertools.product(files.items(), CODINGS):
        moves = discretize(Path(file), value, train=_TRAIN, **CODINGS[coding])
        for order, split in itertools.product([3, 5, 7], ["newest 15%", "shuffled"]):
            facts = {"series": name, "coding": coding, "order": order, "split": split}
            jobs.append(partial(_trial, moves, facts, seed))
    return jobs


def _trial(moves: Discretized, facts: Record, seed: int) -> list[Record]:
    train, test = (examples_of(part, facts["order"])[0] for part in (moves.train, moves.test))
    if facts["split"] == "shuffled":
        both = Examples(*map(np.concatenate, zip(train, test, strict=True)))
        train, test = both.split(drawn(len(both.y), np.random.default_rng(seed), 1 - _TRAIN))
    sizes = {"n_train": len(train.y), "n_test": len(test.y)}
    return [facts | sizes | record for record in contest(train, test, EVERYONE)]
