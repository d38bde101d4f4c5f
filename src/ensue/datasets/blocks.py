"""Blocksworld on two tables at once, as in section 5.6 of the Max Markov Chain thesis."""

from collections.abc import Iterator
from functools import cache
from string import ascii_lowercase
from typing import Any, NamedTuple

import numpy as np

from ensue.arrays import Array, Integers, owners, running_total, seeded
from ensue.data.encoding import factorize, relabel
from ensue.data.sequences import Sequences
from ensue.datasets.mixing import Turns, take_turns
from ensue.errors import SettingError, whole_number

MAX_BLOCKS = 6  # 7,057 arrangements
MAX_EPISODES = 10**6
_TABLES = ("left", "right")


class Arrangement(NamedTuple):
    stacks: tuple[str, ...]  # sorted; each from the bottom up
    held: str = ""

    def __str__(self) -> str:
        return " ".join(self.stacks) + f" ({self.held})" * bool(self.held)


class Blocksworld(NamedTuple):
    """A sequence for each run. `names` holds the number of its pair of episodes."""

    states: Sequences  # both tables, such as "ab c d | a bc (d)": b is on a, and d is in hand
    actions: Sequences  # such as "left: stack b a"; one fewer than the states


def blocksworld(
    n_episodes: int = 5000, n_blocks: int = 4, stay: float = 0.7, repeats: int = 40, seed: int = 0
) -> Blocksworld:
    """Shortest plans between random arrangements, carried out in pairs on two tables.

    After each action the worker stays at the same table with probability `stay`. Each pair of
    episodes is run `repeats` times.
    """
    import networkx as nx

    if whole_number("n_episodes", n_episodes, 2, MAX_EPISODES) % 2:
        raise SettingError(f"episodes are run in pairs, so n_episodes must be even: {n_episodes}")
    graph, random = _graph(whole_number("n_blocks", n_blocks, 2, MAX_BLOCKS)), seeded(seed)
    at_rest = [arrangement for arrangement in graph if not arrangement.held]

    @cache
    def solve(start: int, goal: int) -> tuple[list[str], list[str]]:
        path = nx.astar_path(graph, at_rest[start], at_rest[goal], _fewest_actions)
        return list(map(str, path)), [
            "",
            *(graph.edges[e]["action"] for e in nx.utils.pairwise(path)),
        ]

    starts = random.integers(len(at_rest), size=n_episodes)
    goals = (starts + random.integers(1, len(at_rest), n_episodes)) % len(at_rest)
    paths, plans = zip(*map(solve, starts.tolist(), goals.tolist()), strict=True)
    offsets = running_total(list(map(len, paths)))
    turns = take_turns(np.diff(offsets) - 1, stay, repeats, random)
    beginnings = offsets[turns.members]
    places = beginnings[owners(turns.offsets)] + turns.done  # of both tables, among all the steps
    return Blocksworld(
        _states([state for path in paths for state in path], beginnings, places, turns),
        _actions([action for plan in plans for action in plan], places, turns),
    )


def _states(steps: list[str], beginnings: Integers, places: Integers, turns: Turns) -> Sequences:
    numbers, names = factorize(steps)
    left, right = numbers[np.insert(places, turns.offsets[:-1], beginnings, axis=0)].T
    offsets = turns.offsets + np.arange(len(turns.offsets))
    return _joined(names, left, " | ", names, right, offsets, turns.pairs)


def _actions(steps: list[str], places: Integers, turns: Turns) -> Sequences:
    numbers, names = factorize(steps)
    moves = numbers[places[np.arange(len(places)), turns.sides]]
    return _joined(_TABLES, turns.sides, ": ", names, moves, turns.offsets, turns.pairs)


def _joined(
    heads: Any, head: Array, joint: str, tails: Any, tail: Array, offsets: Integers, pairs: Integers
) -> Sequences:
    """Events with the labels `heads[head] + joint + tails[tail]`, each spelled only once."""
    numbers, distinct = factorize(head.astype(np.int64) * len(tails) + tail)
    labels = [heads[both // len(tails)] + joint + tails[both % len(tails)] for both in distinct]
    codes, alphabet = relabel(numbers, labels)
    runs = Sequences.from_codes(codes, offsets, alphabet)
    runs.names = pairs
    return runs


def _graph(n_blocks: int) -> Any:
    """Every arrangement, with the actions between them."""
    import networkx as nx

    graph, unexplored = nx.DiGraph(), [Arrangement(tuple(ascii_lowercase[:n_blocks]))]
    while unexplored:
        before = unexplored.pop()
        for action, after in _moves(before):
            if after not in graph:
                unexplored.append(after)
            graph.add_edge(before, after, action=action)
    return graph


def _moves(now: Arrangement) -> Iterator[tuple[str, Arrangement]]:
    def swapped(old: str, new: str) -> tuple[str, ...]:
        return tuple(sorted({*now.stacks, new} - {old, ""}))

    if now.held:
        yield f"put down {now.held}", Arrangement(swapped("", now.held))
    for stack in now.stacks:
        rest, top = stack[:-1], stack[-1]
        if now.held:
            yield f"stack {now.held} {top}", Arrangement(swapped(stack, stack + now.held))
        else:
            action = f"unstack {top} {rest[-1]}" if rest else f"pick up {top}"
            yield action, Arrangement(swapped(stack, rest), top)


def _fewest_actions(now: Arrangement, goal: Arrangement) -> int:
    """A block whose tower is wrong up to it must be lifted and set down: a lower bound."""
    towers = (stack[: height + 1] for stack in now.stacks for height in range(len(stack)))
    n_wrong = sum(not any(stack.startswith(tower) for stack in goal.stacks) for tower in towers)
    return 2 * n_wrong + bool(now.held)
