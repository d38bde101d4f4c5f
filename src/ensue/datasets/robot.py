"""A foraging robot, after those of Goldberg and Matarić, with faults that can be switched on."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ensue.arrays import Codes, Integers, seeded
from ensue.data.encoding import relabel
from ensue.data.sequences import Sequences
from ensue.datasets.limits import MAX_EVENTS, check_size
from ensue.errors import one_of, whole_number

TICKS_PER_SECOND = 10


class Mode(NamedTuple):
    behaviour: str  # all that the log shows
    ticks: float  # the mean dwell, which follows a gamma distribution
    spread: float  # its standard deviation over its mean
    exits: dict[str, float]  # the weight of each next mode


# The robot avoids in two modes, so what follows "avoid" depends on what came before it.
_HEALTHY = {
    "wander": Mode("wander", 30, 0.5, {"avoid": 0.5, "approach": 0.5}),
    "avoid": Mode("avoid", 8, 0.25, {"wander": 1}),
    "approach": Mode("approach", 12, 0.25, {"grasp": 0.85, "wander": 0.15}),
    "grasp": Mode("grasp", 10, 0.1, {"home": 0.9, "approach": 0.1}),
    "home": Mode("home", 25, 0.3, {"avoid loaded": 0.3, "drop": 0.7}),
    "avoid loaded": Mode("avoid", 8, 0.25, {"home": 1}),
    "drop": Mode("drop", 6, 0.15, {"reverse": 1}),
    "reverse": Mode("reverse", 10, 0.1, {"wander": 1}),
    "reboot": Mode("reboot", 20, 0.1, {"wander": 1}),  # only a fault leads here
}
FAULTS = {  # the mode that each changes
    "stuck": ("avoid", _HEALTHY["avoid"]._replace(ticks=200)),
    "weak_grip": ("grasp", _HEALTHY["grasp"]._replace(ticks=2)),
    "lost_puck": ("home", _HEALTHY["home"]._replace(exits={"wander": 1})),
    "reboot": ("reverse", _HEALTHY["reverse"]._replace(exits={"reboot": 1})),
    "crowded": ("wander", _HEALTHY["wander"]._replace(exits={"avoid": 0.9, "approach": 0.1})),
}
_BEHAVIOURS = sorted({mode.behaviour for mode in _HEALTHY.values()})


class Foraging(NamedTuple):
    log: Sequences  # for each robot, its behaviour at every tick, with times in seconds
    onsets: Integers  # for each robot, the tick at which it first entered a faulty mode, or -1


def foraging_robot(
    n_ticks: int = 20_000,
    n_robots: int = 1,
    faults: str | Iterable[str] = (),
    faults_from: int | None = None,
    seed: int = 0,
) -> Foraging:
    """Robots that wander, avoid, approach, grasp, go home, drop and reverse, at 10 ticks a second.

    `faults` are among "stuck", "weak_grip", "lost_puck", "reboot" and "crowded". They hold from
    the tick `faults_from`, by default halfway. Until then the run is the healthy one.
    """
    n_ticks = whole_number("n_ticks", n_ticks, 1, MAX_EVENTS)
    check_size(n_ticks * whole_number("n_robots", n_robots, 1))
    first = n_ticks // 2 if faults_from is None else faults_from
    first = whole_number("faults_from", first, 0, n_ticks - 1)
    names = (
        [faults] if isinstance(faults, str) or not isinstance(faults, Iterable) else list(faults)
    )
    for name in names:
        one_of("a fault", name, *FAULTS)
    broken = dict(FAULTS[name] for name in names)
    ticks = np.empty((n_robots, n_ticks), np.int32)
    randoms = seeded(seed).spawn(n_robots)
    onsets = [_run(row, broken, first, random) for row, random in zip(ticks, randoms, strict=True)]
    shown = np.bincount(ticks.ravel(), minlength=len(_BEHAVIOURS)) > 0
    codes, alphabet = relabel(ticks.ravel(), np.where(shown, _BEHAVIOURS, "").tolist())
    log = Sequences.from_codes(codes, np.arange(n_robots + 1) * n_ticks, alphabet)
    log.times = np.tile(np.arange(n_ticks) / TICKS_PER_SECOND, n_robots)
    return Foraging(log, np.array(onsets))


def _run(ticks: Codes, broken: dict[str, Mode], first: int, random: np.random.Generator) -> int:
    """Fill in one robot's ticks, and return its onset."""
    name, now, onset = "wander", 0, -1
    while now < len(ticks):
        is_faulty = now >= first and name in broken
        mode = (broken if is_faulty else _HEALTHY)[name]
        if is_faulty and onset < 0:
            onset = now
        dwell = max(round(random.gamma(mode.spread**-2, mode.ticks * mode.spread**2)), 1)
        ticks[now : now + dwell] = _BEHAVIOURS.index(mode.behaviour)
        now += dwell
        name = random.choice(list(mode.exits), p=list(mode.exits.values()))
    return onset
