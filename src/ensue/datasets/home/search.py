"""Monte Carlo tree search with the UCT rule (Kocsis and Szepesvári 2006)."""

import math
from typing import NamedTuple

import numpy as np

from ensue.arrays import Floats, Integers
from ensue.compiled import helper, kernel
from ensue.datasets.home.world import N_ACTIONS, Task, act, is_possible, steps_left

_SIMULATIONS = 100
_ROLLOUT = 3  # random actions, before the estimate takes over
_EXPLORATION = 1.0  # steps


class Tree(NamedTuple):
    children: Integers  # per node and action; 0 where there is none yet
    visits: Integers
    costs: Floats  # the sum, over a node's visits, of the steps from the root to the goal
    path: Integers
    state: Integers


class Planner:
    def __init__(self, n_fields: int, random: np.random.Generator) -> None:
        n_nodes = _SIMULATIONS + 1
        children = np.zeros((n_nodes, N_ACTIONS), np.int64)
        visits, path = np.zeros((2, n_nodes), np.int64)
        self._tree = Tree(children, visits, np.zeros(n_nodes), path, np.zeros(n_fields, np.int64))
        self._random = random

    def choose(self, state: Integers, task: Task) -> int:
        """The first action of the plans that were tried most often."""
        return _search(state, task, self._tree, self._random.random((_SIMULATIONS, _ROLLOUT + 1)))


@kernel
def _search(root: Integers, task: Task, tree: Tree, uniforms: Floats) -> int:
    tree.children[:] = tree.visits[:] = tree.costs[:] = 0
    for simulation, draws in enumerate(uniforms):
        for field, value in enumerate(root):
            tree.state[field] = value
        depth = _descend(task, tree, simulation + 1, draws[0])
        cost = depth + _roll_out(tree.state, task, draws[1:])
        for node in tree.path[: depth + 1]:
            tree.visits[node] += 1
            tree.costs[node] += cost
    best, most = 0, 0
    for action, child in enumerate(tree.children[0]):
        if child and tree.visits[child] > most:
            best, most = action, tree.visits[child]
    return best


@helper
def _descend(task: Task, tree: Tree, new_node: int, uniform: float) -> int:
    """Follow the most promising actions to a new leaf or the goal, and return the depth."""
    node = depth = 0
    while node != new_node and steps_left(tree.state, task):
        action = _most_promising(task, tree, node, int(uniform * N_ACTIONS))
        act(tree.state, action)
        if not tree.children[node, action]:
            tree.children[node, action] = new_node
        node, depth = tree.children[node, action], depth + 1
        tree.path[depth] = node
    return depth


@helper
def _most_promising(task: Task, tree: Tree, node: int, first: int) -> int:
    best, lowest = 0, math.inf
    for offset in range(N_ACTIONS):
        action = (first + offset) % N_ACTIONS
        if is_possible(tree.state, action, task):
            child = tree.children[node, action]
            if not child:
                return action
            doubt = math.sqrt(math.log(tree.visits[node]) / tree.visits[child])
            bound = tree.costs[child] / tree.visits[child] - _EXPLORATION * doubt
            if bound < lowest:
                best, lowest = action, bound
    return best


@helper
def _roll_out(state: Integers, task: Task, uniforms: Floats) -> int:
    """The fewest steps to the goal, by way of any state on a short random walk."""
    cost = steps_left(state, task)
    for step, uniform in enumerate(uniforms):
        action = int(uniform * N_ACTIONS)
        while not is_possible(state, action, task):
            action = (action + 1) % N_ACTIONS
        act(state, action)
        cost = min(cost, step + 1 + steps_left(state, task))
    return cost
