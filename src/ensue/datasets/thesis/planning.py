"""Tables 4 and 5: Blocksworld and the household. Also real plans, interleaved in the same way."""

import itertools
from collections.abc import Callable, Mapping
from functools import lru_cache, partial

import numpy as np

from ensue.data.sequences import Sequences
from ensue.datasets.blocks import blocksworld
from ensue.datasets.home import household
from ensue.datasets.mixing import add_noise, interleave
from ensue.datasets.thesis.contest import EVERYONE, Job, Record, contest, drawn, examples_of

NOISES = {"none": {}, "20% replaced": {"replaced": 0.2}, "20% inserted": {"inserted": 0.2}}
OVERWRITTEN = "newest lag random"
_MOST_TESTED = 50_000  # windows; the standard error of an accuracy is then under 0.25 points


def blocksworld_jobs(quick: bool, seed: int) -> list[Job]:
    sizes = {"n_episodes": 40, "repeats": 4} if quick else {}
    noises = ["none"] if quick else [*NOISES, OVERWRITTEN]
    jobs: list[Job] = []
    for domain, stay in ("blocksworld", 0.7), ("blocksworld, no switching", 1.0):
        for symbols in "states", "actions":
            load = partial(_simulated, blocksworld, symbols, stay=stay, seed=seed, **sizes)
            facts = {"domain": domain, "symbols": symbols, "order": 3}
            jobs += _variations(load, facts, noises if stay < 1 else ["none"], "whole pairs", seed)
    return jobs


def household_jobs(quick: bool, seed: int) -> list[Job]:
    sizes = {"n_steps": 600} if quick else {}
    jobs = []
    for symbols in "states", "actions":
        load = partial(_simulated, household, symbols, seed=seed, **sizes)
        facts = {"domain": "household", "symbols": symbols, "order": 5}
        jobs += _variations(load, facts, [*NOISES, OVERWRITTEN], "newest quarter", seed)
    return jobs


def plan_jobs(plans: Mapping[str, Sequences], quick: bool, seed: int) -> list[Job]:
    jobs = []
    for name, log in plans.items():
        load = partial(interleave, log, repeats=4 if quick else 40, seed=seed)
        facts = {"domain": name, "symbols": "actions", "order": 3}
        jobs += _variations(load, facts, list(NOISES), "whole pairs", seed)
    return jobs


def _variations(
    load: Callable[[], Sequences], facts: Record, noises: list[str], fair_split: str, seed: int
) -> list[Job]:
    return [
        partial(_trial, load, facts | {"noise": noise, "split": split}, seed)
        for noise, split in itertools.product(noises, ["shuffled", fair_split])
    ]


@lru_cache(maxsize=1)
def _simulated(simulate: Callable[..., object], view: str, **settings: float) -> Sequences:
    return getattr(simulate(**settings), view)


def _trial(load: Callable[[], Sequences], facts: Record, seed: int) -> list[Record]:
    random = np.random.default_rng([seed, 1])  # apart from the draws of the simulation
    rates = NOISES.get(facts["noise"], {})
    log = add_noise(load(), **rates, seed=int(random.integers(2**63)))
    examples, sequence = examples_of(log, facts["order"])
    if facts["noise"] == OVERWRITTEN:
        examples.X[:, -1] = random.integers(len(log.alphabet), size=len(sequence))
    if facts["split"] == "shuffled":
        is_test = drawn(len(sequence), random)
    elif log.names is None:
        is_test = np.arange(len(sequence)) >= 0.75 * len(sequence)
    else:
        is_test = drawn(log.names.max() + 1, random)[log.names[sequence]]
    train, test = examples.split(is_test)
    test = test.take(random.permutation(len(test.y))[:_MOST_TESTED])
    sizes = {"n_symbols": len(log.alphabet), "n_train": len(train.y), "n_test": len(test.y)}
    return [facts | sizes | record for record in contest(train, test, EVERYONE)]
