"""A watcher's robots, as JSON. It holds labels and no state, so any model can go on from it."""

import json
import math
from collections import deque
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

from ensue.analysis.watching.follower import RUNS_KEPT, Follower
from ensue.analysis.watching.norms import Norms
from ensue.analysis.watching.regime import Regime
from ensue.atomic import FilePath, replacing
from ensue.data.alphabet import plain
from ensue.errors import DataError

_KIND = "ensue watch checkpoint, version 1"
_TIMES = ("held", "entered", "latest", "stamp")


def write(path: FilePath, robots: Mapping[Hashable, Follower]) -> None:
    records = [
        {
            "robot": plain(robot),
            "runs": list(follower.runs),
            **{name: repr(getattr(follower, name)) for name in _TIMES},  # JSON has no NaN
            "at_stamp": follower.at_stamp,
            "is_whole": follower.is_whole,
            "is_troubled": follower.is_troubled,
            "troubles": list(follower.troubles.items()),
            "regimes": [
                [label, regime.bets, list(regime.recent.items()), regime.is_changed]
                for label, regime in follower.regimes.items()
            ],
        }
        for robot, follower in robots.items()
    ]
    with replacing(path) as file:
        file.write(json.dumps({"kind": _KIND, "robots": records}).encode())


def read(path: FilePath, norms: Norms) -> dict[Hashable, Follower]:
    content = Path(path).read_bytes()
    try:
        stored = json.loads(content)
        if stored["kind"] == _KIND:
            return {record["robot"]: _follower(record, norms) for record in stored["robots"]}
    except (ValueError, LookupError, TypeError, RecursionError):
        pass
    raise DataError(f"{path} is not a checkpoint of a watcher; remove it, or name another file")


def _follower(record: dict[str, Any], norms: Norms) -> Follower:
    follower = Follower(
        deque(([label, int(length)] for label, length in record["runs"]), RUNS_KEPT),
        at_stamp=list(record["at_stamp"]),
        is_whole=bool(record["is_whole"]),
        is_troubled=bool(record["is_troubled"]),
        troubles={label: list(kinds) for label, kinds in record["troubles"]},
    )
    vars(follower).update({name: float(record[name]) for name in _TIMES})
    for label, bets, recent, is_changed in record["regimes"]:
        follower.regimes[label] = Regime(
            {name: float(bets[name]) for name in Regime().bets},
            {exit: math.fabs(count) for exit, count in recent},
            bool(is_changed),
        )
    follower.follow(norms)
    return follower
