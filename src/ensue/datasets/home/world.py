"""The house as a graph, what can be done in it, and how far each task is from done."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import shortest_path

from ensue.arrays import Integers
from ensue.compiled import helper

ROOMS = {
    "kitchen": ["fridge", "dishwasher", "cabinet", "counter"],
    "dining room": ["table", "sideboard"],
    "living room": ["sofa", "coffee table", "shelf"],
    "bedroom": ["desk", "nightstand"],
}
DOORS = [("kitchen", "dining room"), ("dining room", "living room"), ("living room", "bedroom")]
CONTAINERS = ["fridge", "dishwasher", "cabinet", "sideboard"]
OBJECTS = ["plate", "fork", "glass", "apple", "cupcake", "juice", "book"]
TASKS = {  # the objects to bring, and where
    "set the table": (["plate", "fork", "glass"], "table"),
    "load the dishwasher": (["plate", "fork", "glass"], "dishwasher"),
    "fill the fridge": (["apple", "cupcake", "juice"], "fridge"),
    "prepare food": (["apple", "cupcake"], "counter"),
    "read": (["book"], "sofa"),
}
FURNITURE = [piece for pieces in ROOMS.values() for piece in pieces]
PLACES = [*FURNITURE, *ROOMS]

# A state is a row of integers: these fields, and then the place of each object.
AT, HELD, OPEN, FIRST_OBJECT = range(4)  # OPEN has a bit for each place
NOTHING = IN_HAND = -1

# An action is a number: walk to a place, grab an object, or one of the last two.
GRAB = len(PLACES)
PUT = GRAB + len(OBJECTS)
USE_DOOR = PUT + 1
N_ACTIONS = USE_DOOR + 1

_HAS_DOOR = sum(1 << PLACES.index(container) for container in CONTAINERS)
_N_FURNITURE, _N_OBJECTS = len(FURNITURE), len(OBJECTS)


class Task(NamedTuple):
    wanted: int  # a bit for each object
    target: int
    distances: Integers  # the walks between two places


def tasks() -> list[Task]:
    """One walk leads to any furniture in the room, or into a next room."""
    adjacent = np.zeros((len(PLACES), len(PLACES)), bool)
    for room, pieces in ROOMS.items():
        next_rooms = [other for door in DOORS if room in door for other in door if other != room]
        here, reach = np.isin(PLACES, [room, *pieces]), np.isin(PLACES, [*pieces, *next_rooms])
        adjacent[np.ix_(here, reach)] = True
    distances = shortest_path(adjacent, unweighted=True).astype(np.int64, order="C")
    return [
        Task(sum(1 << OBJECTS.index(name) for name in objects), PLACES.index(target), distances)
        for objects, target in TASKS.values()
    ]


@helper
def is_shut(state: Integers, place: int) -> int:
    return (_HAS_DOOR & ~state[OPEN]) >> place & 1


@helper
def is_possible(state: Integers, action: int, task: Task) -> bool:
    place = state[AT]
    if action < GRAB:
        return task.distances[place, action] == 1
    if action == USE_DOOR:
        return _HAS_DOOR >> place & 1 == 1
    if place >= _N_FURNITURE or is_shut(state, place):
        return False
    if action == PUT:
        return state[HELD] != NOTHING
    return state[HELD] == NOTHING and state[FIRST_OBJECT + action - GRAB] == place


@helper
def act(state: Integers, action: int) -> None:
    if action < GRAB:
        state[AT] = action
    elif action == USE_DOOR:
        state[OPEN] ^= 1 << state[AT]
    elif action == PUT:
        state[FIRST_OBJECT + state[HELD]], state[HELD] = state[AT], NOTHING
    else:
        state[FIRST_OBJECT + action - GRAB], state[HELD] = IN_HAND, action - GRAB


@helper
def steps_left(state: Integers, task: Task) -> int:
    """An estimate, which is 0 once the objects are at the target and no door is left open."""
    place, held, target, distances = state[AT], state[HELD], task.target, task.distances
    steps, detour, needed = 0, 1000, 0
    if held != NOTHING:
        if task.wanted >> held & 1:
            steps, needed, place = distances[place, target], 1 << target, target
        steps += 1
    for thing in range(_N_OBJECTS):
        source = state[FIRST_OBJECT + thing]
        if task.wanted >> thing & 1 and source not in (target, IN_HAND):
            steps += distances[target, source] + distances[source, target] + 2
            detour = min(detour, distances[place, source] - distances[target, source])
            needed |= 1 << source | 1 << target
    for container in range(_N_FURNITURE):
        if needed >> container & 1 and _HAS_DOOR >> container & 1:
            steps += 1 + is_shut(state, container)
        elif state[OPEN] >> container & 1:
            steps += 1 + 2 * distances[state[AT], container]
    return steps + (detour if detour < 1000 else 0)


def describe_action(state: Integers, action: int) -> str:
    """In words, an action that is about to be taken."""
    place = PLACES[state[AT]]
    if action < GRAB:
        return f"walk to {PLACES[action]}"
    if action == USE_DOOR:
        return f"{'open' if is_shut(state, state[AT]) else 'close'} {place}"
    if action == PUT:
        return f"put {OBJECTS[state[HELD]]} {'in' if place in CONTAINERS else 'on'} {place}"
    return f"grab {OBJECTS[action - GRAB]}"


def describe_state(state: Integers) -> str:
    """The variables that an onlooker sees: the agent's place and hand, and what is ready."""
    place, held, doors, *whereabouts = state.tolist()
    opened = [name for name in CONTAINERS if doors >> PLACES.index(name) & 1]
    ready = [
        sum(PLACES.index(target) == whereabouts[OBJECTS.index(name)] for name in objects)
        for objects, target in TASKS.values()
    ]
    hand = "nothing" if held == NOTHING else OBJECTS[held]
    open_doors = "+".join(opened) or "nothing"
    return f"at {PLACES[place]} | holds {hand} | open {open_doors} | {''.join(map(str, ready))}"
