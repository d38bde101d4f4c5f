"""Tune the smoothing by leave-one-out. Each review goes on from where the last one stopped."""

import math

import numpy as np

from ensue.arrays import Array, Floats, Integers
from ensue.compiled import helper, kernel, signed
from ensue.models.augmented.chances import DISCOUNT, HAZARD_STRENGTH, exit_chance, leaving_odds
from ensue.models.augmented.ledger import UNKNOWN, rung_width
from ensue.models.augmented.machine import Machine, finest_hazards, hazard_age

# The prior, on the logit of a discount or the log of a strength, decides while data is scarce.
_PRIOR_CENTRE = np.log([[1.0, 1.0, 1.0], [1.0, 1.0, 2.0], [2.0, 8.0, 16.0], [8.0, 16.0, 32.0]])
_PRIOR_SPREAD = 1.5
_STRIDE = 0.4
_FARTHEST = 12.0
_SAMPLE = 1024  # cells, or the square root of 64 times all if that is more


def first_parameters() -> Floats:
    odds = np.exp(_PRIOR_CENTRE)
    odds[DISCOUNT] /= 1 + odds[DISCOUNT]
    return odds


def are_valid(parameters: Array) -> bool:
    """Whether stored parameters give probabilities."""
    if parameters.shape != _PRIOR_CENTRE.shape:
        return False
    in_range = (parameters > 1e-9).all() and (parameters < 1e9).all()
    return bool(not parameters.any() or (in_range and (parameters[DISCOUNT] < 1).all()))


def tune(machine: Machine) -> None:
    """Move each of the machine's parameters for as long as that helps."""
    links = machine.links.filled
    taken = np.flatnonzero((links["owner"] > UNKNOWN) & (links["count"] > 0))
    for cells, first_row in (taken, DISCOUNT), (finest_hazards(machine), HAZARD_STRENGTH):
        spacing = len(cells) // max(_SAMPLE, math.isqrt(64 * len(cells))) + 1
        _climb(machine, cells[::spacing].copy(), spacing, first_row, _PRIOR_CENTRE)


@helper
def _log_likelihood(machine: Machine, cells: Integers, of_hazards: bool) -> float:
    total = 0.0
    for number in cells:
        if not of_hazards:
            link = machine.links.rows[number]
            chance = exit_chance(machine, signed(link.owner), signed(link.key), signed(1))
            total += link.count * math.log(chance)
            continue
        cell = machine.hazards.rows[number]
        age = hazard_age(cell.key)
        width = rung_width(age)
        for left in range(2):
            count = cell.left if left else cell.stayed // width
            if count:
                odds = leaving_odds(machine, signed(cell.owner), age, left, (1 - left) * width)
                total -= count * math.log1p(1 / (odds * width) if left else odds * width)
    return total


@kernel
def _climb(machine: Machine, cells: Integers, weight: int, first_row: int, centre: Floats) -> None:
    parameters, of_hazards = machine.parameters, first_row == HAZARD_STRENGTH
    fit = weight * _log_likelihood(machine, cells, of_hazards)
    for place in range(6):
        row, level = first_row + place // 3, place % 3
        stride, may_turn = _STRIDE, True
        while True:
            value = parameters[row, level]
            here = math.log(value / (1 - value) if row == DISCOUNT else value) - centre[row, level]
            odds = math.exp(centre[row, level] + here + stride)
            parameters[row, level] = odds / (1 + odds) if row == DISCOUNT else odds
            new_fit = weight * _log_likelihood(machine, cells, of_hazards)
            penalty = ((here + stride) ** 2 - here**2) / (2 * _PRIOR_SPREAD**2)
            if new_fit - penalty > fit + 1e-6 and abs(here + stride) < _FARTHEST:
                fit, may_turn = new_fit, False
                continue
            parameters[row, level] = value
            if not may_turn:
                break
            stride, may_turn = -stride, False
