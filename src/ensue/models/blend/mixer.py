"""The mixer: multiply each candidate's probability by its weighted votes, and learn the weights.

A vote's value is the log of how much likelier its source finds a candidate than expected. A source
has one weight, and for each grade of evidence a correction to it and a bias. The sources overlap
heavily, so the weights learn by the online Newton step, which allows for that. The graded numbers
learn by Adagrad.
"""

import math
from typing import Any

import numpy as np

from ensue.compiled import helper, signed, unsigned
from ensue.models.blend.ballot import AS_GIVEN, close_source, quick_log2, vote
from ensue.models.blend.memory import N_GRADES, Memory

NAMES = ["calibration"]
SLOPE, BIAS = range(2)
FIRST_WEIGHT = 0.04
FIRST_CURVATURE = 1 / 60
LOWEST, HIGHEST = -20.0, 40.0  # of a candidate's summed votes, in nats

_SLOPE_RATE = 0.007
_BIAS_RATE = 0.1
_LOWEST_ODDS, _STEPS_PER_BIT = -5, 2  # calibration's grades, in log2 of the leader's odds
_FARTHEST_PUSH = 3.0


@helper
def nudge(number: Any, gradient: float, rate: float) -> None:
    number.squares += gradient**2
    number.value += rate * gradient / np.sqrt(np.float32(number.squares))


@helper
def mix(memory: Memory, ballot: Any) -> None:
    """Turn the votes into values, and leave each candidate's unscaled probability as its score."""
    n_candidates, scores = unsigned(ballot.n_candidates), ballot.scores
    for number in range(n_candidates):
        scores[number] = 0
    for source in range(unsigned(ballot.n_sources)):
        first, stop = unsigned(ballot.stops[source]), unsigned(ballot.stops[source + unsigned(1)])
        graded, scale = (
            memory.graded[source, unsigned(ballot.grades[source])],
            ballot.scales[source],
        )
        weight, bias = memory.weights[source] + graded[SLOPE].value, graded[BIAS].value
        for place in range(first, stop):
            number, value = unsigned(ballot.voted[place]), ballot.values[place]
            if scale != AS_GIVEN:
                value = quick_log2(np.float32(1) + value * ballot.rarities[unsigned(scale), number])
            ballot.values[place] = value
            scores[number] += weight * value + bias
    for number in range(n_candidates):
        factor = _quick_exp(min(max(scores[number], LOWEST), HIGHEST))
        scores[number] = ballot.chances[number] * factor
    _calibrate(memory, ballot)


@helper
def _quick_exp(power: float) -> float:
    """To within 0.1%, by squaring a short series. Unlike the true one, it runs on vectors."""
    part = power * (1 / 256)
    result = 1 + part * (1 + part * (1 / 2 + part * (1 / 6 + part * (1 / 24))))
    for _ in range(8):
        result *= result
    return result


@helper
def _calibrate(memory: Memory, ballot: Any) -> None:
    """The last source votes for the leader alone, graded by the odds that the others gave it."""
    scores, source = ballot.scores, ballot.n_sources
    leader, most, others = unsigned(0), 0.0, ballot.rest
    for number in range(unsigned(1), unsigned(ballot.n_candidates)):
        others += min(scores[number], most)
        leader = number if scores[number] > most else leader
        most = max(scores[number], most)
    step = _STEPS_PER_BIT * (math.log2(scores[leader] / others + 1e-300) - _LOWEST_ODDS)
    grade = signed(min(max(step, 0), N_GRADES - 1))
    vote(ballot, leader, min(max(step - grade, 0), 1) - 0.5)
    close_source(ballot, float(memory.now[0].events), AS_GIVEN)
    ballot.grades[source], graded = grade, memory.graded[source, grade]
    weight = memory.weights[source] + graded[SLOPE].value
    push = weight * ballot.values[ballot.n_votes - 1] + graded[BIAS].value
    scores[leader] *= math.exp(min(max(push, -_FARTHEST_PUSH), _FARTHEST_PUSH))
    ballot.total = others + scores[leader]


@helper
def learn(memory: Memory, ballot: Any, winner: int) -> None:
    """`winner` is the candidate that came, or 0 for another symbol. This spends the scores."""
    errors, unit = ballot.scores, -1 / ballot.total
    for number in range(unsigned(ballot.n_candidates)):
        errors[number] *= unit
    errors[winner] += winner > 0
    for source in range(unsigned(ballot.n_sources)):
        first, stop = unsigned(ballot.stops[source]), unsigned(ballot.stops[source + unsigned(1)])
        by_slope = by_bias = 0.0
        for place in range(first, stop):
            error = errors[unsigned(ballot.voted[place])]
            by_slope, by_bias = by_slope + error * ballot.values[place], by_bias + error
        ballot.gradients[source] = by_slope
        if first < stop:
            graded = memory.graded[source, unsigned(ballot.grades[source])]
            nudge(graded[SLOPE], by_slope, _SLOPE_RATE)
            nudge(graded[BIAS], by_bias, _BIAS_RATE)
    _newton_step(memory, ballot)


@helper
def _newton_step(memory: Memory, ballot: Any) -> None:
    """Keep the inverse curvature by Sherman and Morrison's formula, and step along it."""
    curvature, gradients, steps = memory.curvature, ballot.gradients, ballot.steps
    n_sources, damping = unsigned(len(memory.weights)), 1.0
    for source in range(n_sources):
        steps[source] = 0
    for source in range(n_sources):
        gradient = gradients[source]
        if gradient:
            for other in range(n_sources):
                steps[other] += gradient * curvature[source, other]
    for source in range(n_sources):
        damping += gradients[source] * steps[source]
    for source in range(n_sources):
        step = steps[source] / max(damping, 1)
        memory.weights[source] += step
        for other in range(n_sources):
            curvature[source, other] -= step * steps[other]
