"""An agent that works through household tasks, and changes its mind at random."""

from typing import NamedTuple

import numpy as np

from ensue.arrays import seeded
from ensue.data.sequences import Sequences
from ensue.datasets.home import world
from ensue.datasets.home.search import Planner
from ensue.errors import fraction, whole_number

MAX_STEPS = 10**7


class Household(NamedTuple):
    """Three views of one sequence of steps."""

    states: Sequences  # before each action
    actions: Sequences
    goals: Sequences  # the task that each action served


def household(n_steps: int = 28_174, stay: float = 0.95, seed: int = 0) -> Household:
    """At each step the agent keeps its task with probability `stay`, or else draws another.

    Once a task is done, others in the house scatter its objects, and the agent draws another.
    """
    n_steps, stay = whole_number("n_steps", n_steps, 1, MAX_STEPS), fraction("stay", stay)
    random, tasks, names = seeded(seed), world.tasks(), list(world.TASKS)
    whereabouts = random.integers(len(world.FURNITURE), size=len(world.OBJECTS))
    state = np.array([world.PLACES.index("bedroom"), world.NOTHING, 0, *whereabouts], np.int64)
    planner, goal = Planner(len(state), random), int(random.integers(len(tasks)))
    steps = []
    for _ in range(n_steps):
        is_distracted = random.random() >= stay
        while (is_done := not world.steps_left(state, tasks[goal])) or is_distracted:
            for name in world.TASKS[names[goal]][0] if is_done else ():
                place = random.integers(len(world.FURNITURE))
                state[world.FIRST_OBJECT + world.OBJECTS.index(name)] = place
            goal, is_distracted = (goal + int(random.integers(1, len(tasks)))) % len(tasks), False
        action = planner.choose(state, tasks[goal])
        steps.append(
            (world.describe_state(state), world.describe_action(state, action), names[goal])
        )
        world.act(state, action)
    return Household(*map(Sequences, zip(*steps, strict=True)))
