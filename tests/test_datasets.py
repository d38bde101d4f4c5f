"""The simulations, each against rules that are written out again here."""

import itertools
import re
from collections import Counter, deque
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import logs

import ensue
from ensue import END, Sequences, datasets
from ensue.cli import run


@pytest.mark.parametrize(
    "make",
    [
        datasets.high_order,
        datasets.causal,
        datasets.max_chain,
        lambda *sizes: datasets.causal(*sizes, continuous=True),
    ],
)
def test_symbols_follow_the_true_model(make):
    X, y, truth = make(60_000, 3, 2)
    for window in itertools.product(range(3), repeat=2):
        following = y[(window == X).all(axis=1)]
        shares = np.bincount(following, minlength=3) / len(following)
        assert shares == pytest.approx(
            truth.predict_proba([window])[0], abs=2 / len(following) ** 0.5
        )


def test_rows_are_uniform_weights_and_a_cause_counts_ten_times():
    X, _, plain = datasets.high_order(2000, 15, 10)
    rows, boosted = plain.predict_proba(X), datasets.causal(1, 15, 10).truth.predict_proba(X)
    weights = rows * [[10 if symbol in window else 1 for symbol in range(15)] for window in X]
    assert boosted == pytest.approx(weights / weights.sum(axis=1, keepdims=True))
    uniform = np.random.default_rng(0).random((2000, 15))
    assert rows.std() == pytest.approx(
        (uniform / uniform.sum(axis=1, keepdims=True)).std(), rel=0.02
    )
    assert len(np.unique(rows[:, 0])) == 2000


def facts(table):
    """What each block stands on."""
    below = {}
    for stack in table.split():
        below |= {stack[1]: "hand"} if "(" in stack else dict(zip(stack, ["table", *stack]))  # noqa: B905
    return frozenset(below.items())


def strips_moves(state):
    below = dict(state)
    clear = [block for block in below if block not in below.values() and below[block] != "hand"]
    for held in [block for block in below if below[block] == "hand"]:
        yield f"put down {held}", frozenset((below | {held: "table"}).items())
        yield from ((f"stack {held} {b}", frozenset((below | {held: b}).items())) for b in clear)
        return
    for block in clear:
        action = (
            f"pick up {block}" if below[block] == "table" else f"unstack {block} {below[block]}"
        )
        yield action, frozenset((below | {block: "hand"}).items())


def distance(start, goal):
    depths, queue = {start: 0}, deque([start])
    while goal not in depths:
        for _, after in strips_moves(state := queue.popleft()):
            if after not in depths:
                depths[after] = depths[state] + 1
                queue.append(after)
    return depths[goal]


@pytest.mark.parametrize(("n_episodes", "n_blocks"), [(5000, 4), (60, 5), (6, 2)])
def test_every_plan_is_valid_and_shortest(n_episodes, n_blocks):
    world = datasets.blocksworld(n_episodes, n_blocks, repeats=1)
    assert len(world.states) == n_episodes // 2
    for states, actions in zip(*world, strict=True):
        tables = [list(map(facts, state.split("|"))) for state in states]
        for before, action, after in zip(tables, actions, tables[1:], strict=False):
            name, move = action.split(": ")
            side = ["left", "right"].index(name)
            assert (dict(strips_moves(before[side]))[move], before[1 - side]) == (
                after[side],
                after[1 - side],
            )
        for side, name in enumerate(["left", "right"]):
            n_moves = sum(action.startswith(name) for action in actions)
            assert n_moves == distance(tables[0][side], tables[-1][side]) > 0


def test_repeats_of_a_pair_share_their_ends_and_differ_between():
    states = datasets.blocksworld(10, repeats=40).states
    assert states.names.tolist() == [pair for pair in range(5) for _ in range(40)]
    assert len({(run[0], run[-1]) for run in states}) == 5
    assert len(set(map(tuple, states))) > 100


@given(st.lists(st.integers(0, 5), min_size=1, max_size=7), st.floats(0, 1), st.booleans())
def test_interleaving_keeps_every_sequence_in_its_order(lengths, stay, ends):
    log = [[f"{n}.{step}" for step in range(length)] for n, length in enumerate(lengths)]
    merged = datasets.interleave(Sequences(log, ends=ends), stay, repeats=2)
    found = Counter()
    for events in merged:
        assert not ends or events.pop() is END
        owners = {event[0] for event in events}
        assert len(owners) <= 2
        found.update(tuple(event for event in events if event[0] == owner) for owner in owners)
    assert found == {tuple(events): 2 for events in log if events}


def test_a_job_goes_on_with_the_given_chance():
    [events] = datasets.interleave([["a"] * 20_000, ["b"] * 20_000], stay=0.7)
    assert np.mean([a == b for a, b in itertools.pairwise(events[:30_000])]) == pytest.approx(
        0.7, abs=0.01
    )


def test_noise_has_the_given_rates():
    events = list("abcd") * 10_000
    [replaced] = datasets.add_noise(events, replaced=0.2)
    assert np.mean(np.array(replaced) != events) == pytest.approx(0.2, abs=0.01)
    assert datasets.add_noise(events, inserted=0.3).n_events == pytest.approx(52_000, rel=0.01)
    assert datasets.add_noise(events, dropped=0.3).n_events == pytest.approx(28_000, rel=0.01)


@given(logs())
def test_noise_spares_gaps_ends_and_its_input(raw):
    log = Sequences(raw, ends=True)
    assert list(datasets.add_noise(log, dropped=1)) == [[None] * e.count(None) + [END] for e in raw]
    for noisy, events in zip(datasets.add_noise(log, inserted=0.5), log, strict=True):
        rest = iter(noisy)
        assert all(event in rest for event in events)
    assert list(datasets.add_noise(log)) == [[*events, END] for events in raw]


def test_the_household_obeys_its_rules_and_gets_things_done():
    from ensue.datasets.home.world import CONTAINERS, DOORS, ROOMS

    room_of = {place: room for room, pieces in ROOMS.items() for place in [room, *pieces]}
    states, actions, goals = (view[0] for view in datasets.household(3000, stay=1))
    seen = [re.match(r"at (.*) \| holds (.*) \| open (.*) \|", state).groups() for state in states]
    for (place, hand, doors), action, after in zip(seen, actions, seen[1:], strict=False):
        verb, thing = action.replace("walk to", "walk").split(" ", 1)
        opened = set(doors.split("+")) - {"nothing"}
        if verb == "walk":
            rooms = room_of[place], thing
            assert room_of[thing] == rooms[0] or rooms in DOORS or rooms[::-1] in DOORS
            place = thing
        elif verb in ("open", "close"):
            assert (thing, thing in opened, thing in CONTAINERS) == (place, verb == "close", True)
            opened ^= {thing}
        else:
            assert place in opened or place not in CONTAINERS
            assert hand == "nothing" if verb == "grab" else thing.startswith(hand)
            hand = thing if verb == "grab" else "nothing"
        assert (after[0], after[1], set(after[2].split("+")) - {"nothing"}) == (place, hand, opened)
    steps_per_task = [len(list(steps)) for _, steps in itertools.groupby(goals)]
    assert len(set(goals)) == 5
    assert max(steps_per_task) < 50  # three trips across the house, and its doors


@pytest.mark.parametrize("fault", ["stuck", "weak_grip", "lost_puck", "reboot", "crowded"])
def test_a_fault_changes_the_robot_from_its_onset(fault):
    [healthy], (log, [onset]) = datasets.foraging_robot().log, datasets.foraging_robot(faults=fault)
    assert 10_000 <= onset < 11_000
    assert log[0][:onset] == healthy[:onset]
    before, after = (
        [(name, len(list(ticks))) for name, ticks in itertools.groupby(events[onset:])][:-1]
        for events in (healthy, log[0])
    )

    def sign(visits):
        steps = Counter(itertools.pairwise(name for name, _ in visits))
        return {
            "stuck": max(dwell for name, dwell in visits if name == "avoid") > 50,
            "weak_grip": min(dwell for name, dwell in visits if name == "grasp") < 4,
            "lost_puck": steps["home", "wander"] > 0,
            "reboot": steps["reverse", "reboot"] > 0,
            "crowded": steps["wander", "avoid"] > 3 * steps["wander", "approach"],
        }

    assert not any(sign(before).values())
    assert [name for name, shows in sign(after).items() if shows] == [fault]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("causal -n 50 --order 2", lambda: [datasets.causal(50, order=2, continuous=True).y]),
        ("max-chain -n 50 --seed 3", lambda: [datasets.max_chain(50, seed=3).y]),
        ("blocksworld -n 4 --view states", lambda: datasets.blocksworld(4).states),
        ("household -n 50", lambda: datasets.household(50).actions),
        (
            "robot -n 900 --n-robots 2 --fault stuck",
            lambda: datasets.foraging_robot(900, 2, "stuck").log,
        ),
        (
            "file in --shape lines --repeats 3",
            lambda: datasets.interleave([[*"abc"], [*"xy"]], repeats=3),
        ),
    ],
)
def test_simulate_writes_what_the_library_makes(arguments, expected):
    Path("in").write_text("a b c\nx y\n")
    assert run(["simulate", *arguments.split(), "-o", "log.csv"]) == 0
    assert list(ensue.read("log.csv")) == [list(map(str, events)) for events in expected()]


def test_simulate_gives_the_best_score_possible(capsys):
    assert run(["simulate", "high-order", "-n", "20"]) == 0
    X, y, truth = datasets.high_order(20, continuous=True)
    written = pl.read_csv(capsys.readouterr().out.encode())["true_probability"]
    assert written.to_list() == pytest.approx(truth.predict_proba(X)[range(20), y])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("robot --order 3", "--order does not apply"),
        ("robot --fault rust", "a fault must be"),
        ("blocksworld -n 7", "must be even"),
        ("blocksworld --repeats 10000000", "the limit is"),
        ("household --stay 2", "from 0 to 1"),
        ("file", "needs them"),
        ("file in -o in", "is an input"),
    ],
)
def test_simulate_refuses_clearly(arguments, cause, capsys):
    Path("in").write_text("symbol\na\n")
    assert run(["simulate", *arguments.split()]) == 1
    assert cause in capsys.readouterr().err
