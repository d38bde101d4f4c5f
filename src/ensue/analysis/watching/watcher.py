"""`Watcher`: follows many robots, and raises alarms."""

import logging
import math
from collections import OrderedDict
from collections.abc import Hashable
from time import monotonic
from typing import Any, NamedTuple

from ensue.analysis.watching import checkpoint
from ensue.analysis.watching.follower import Follower, Trouble
from ensue.analysis.watching.norms import Norms
from ensue.atomic import FilePath
from ensue.data.alphabet import END, Label, plain
from ensue.data.moments import seconds
from ensue.data.preparing import OTHER
from ensue.data.recipe import Recipe
from ensue.data.sequences import Sequences
from ensue.errors import DataError, SettingError, fraction, whole_number
from ensue.models.base import Model

_CLOCK_RESET = 3  # events in a row that go back in time, after which the later time was wrong
_LESSON = 5000  # events that are learned together


class Alarm(NamedTuple):
    robot: Any
    kind: str  # "new_symbol", "unlikely_step", "too_early", "too_long" or "regime_change"
    symbol: Label
    time: float | None
    reason: str


class Watcher:
    """Judges each event of each robot by a fitted model, and raises one alarm for each episode.

    Each kind of alarm strikes about a share `rarity` of normal visits, if the model is right.
    With `learn=True`, the model learns the events in batches, after they have been judged.
    Past `max_robots`, the one that has been silent for longest is forgotten.

    >>> from ensue import MarkovChain
    >>> watcher = Watcher(MarkovChain().fit(["grab", "drop"] * 50))
    >>> watcher.observe("grab", robot=7), watcher.observe("smoke", robot=7)[0].reason
    ([], "'smoke' is new to the model")
    """

    def __init__(
        self, model: Model, rarity: float = 1e-4, *, learn: bool = False, max_robots: int = 10_000
    ) -> None:
        if not 0 < fraction("rarity", rarity) <= 0.1:
            raise SettingError(f"rarity must be above 0 and at most 0.1, not {rarity!r}")
        self._norms, self.model, self._learns = Norms(model, rarity), model, bool(learn)
        self._max_robots = whole_number("max_robots", max_robots, 1)
        self._recipe = Recipe.of(model)
        self._kept = None if self._recipe.keep is None else set(map(str, self._recipe.keep))
        self._finals = set(map(self._norms.alphabet.respell, self._recipe.final or ()))
        self._robots: OrderedDict[Hashable, Follower] = OrderedDict()
        self._heard: dict[Hashable, float] = {}  # when, by this machine's clock
        self._resumed: dict[Hashable, bool] = {}  # whether its input is being replayed
        self._n_early: dict[Hashable, int] = {}  # events in a row that went back in time
        self._lesson: list[list[Label]] = []
        self._pieces: dict[Hashable, list[Label]] = {}  # each robot's open sequence in the lesson
        self._n_unlearned, self._has_forgotten = 0, False

    def observe(self, symbol: Label, robot: Any = None, time: Any = None) -> list[Alarm]:
        """Judge one event. `time` is a number or a date, and may not go back within a sequence."""
        label, moment = self._label(symbol), seconds(time)
        if not isinstance(robot, str | int | None):
            robot = plain(robot)  # which refuses what a checkpoint could not hold
        if robot in self._resumed and self._is_covered(robot, label, moment):
            return []
        if label is END and not self._norms.alphabet.ends:
            return self.end(robot)
        follower, found = self._follower(robot), []
        n_early = self._n_early.pop(robot, 0) + 1
        if moment < follower.latest:
            if n_early < _CLOCK_RESET:
                self._n_early[robot] = n_early
                raise DataError(f"the time {time!r:.60} is before the robot's previous event")
            follower.observe(None, math.nan)
        if (gap := self._recipe.session_gap) is not None and moment - follower.latest > gap:
            found = self.end(robot)
            follower = self._follower(robot)
        if moment == moment:  # which NaN is not
            self._heard[robot] = monotonic()
        if self._recipe.merge_repeats and follower.runs and follower.runs[-1][0] == label:
            follower.note_time(label, moment)
            return found + self._alarms(robot, follower.overdue(moment), moment)
        if self._learns:
            self._note(robot, label, is_first=not follower.runs)
        found += self._alarms(robot, follower.observe(label, moment), moment)
        if label in self._finals:
            found += self.end(robot)
        if self._n_unlearned >= _LESSON:
            self.learn_now()
        return found

    def overdue(self, now: Any = None, grace: float = 1.0) -> list[Alarm]:
        """Alarms for visits that have lasted too long, although no event has come. Call it often.

        Without `now`, a robot's time is that of its last event, plus the seconds since it came,
        less a `grace` for delays on the way.
        """
        found, clock, given = [], monotonic(), seconds(now)
        for robot, follower in self._robots.items():
            if not math.isnan(follower.entered):
                moment = (
                    follower.latest + clock - self._heard[robot] - grace if now is None else given
                )
                found += self._alarms(robot, follower.overdue(moment), moment)
        return found

    def end(self, robot: Any = None) -> list[Alarm]:
        """Close a robot's sequence, so that its silence is no alarm. Its next event is a start."""
        if self._resumed.get(robot):  # this too is being replayed
            return []
        self._resumed.pop(robot, None)
        if (follower := self._robots.get(robot)) is None or not follower.runs:
            return []
        if self._norms.alphabet.ends:
            return self.observe(END, robot)
        follower.restart()
        self._pieces.pop(robot, None)
        return []

    def learn_now(self) -> None:
        """Learn the events that are waiting for their batch to fill."""
        if any(label is not None for piece in self._lesson for label in piece):
            self.model.partial_fit(Sequences(self._lesson))
            self._norms = Norms(self.model, self._norms.rarity)
            for follower in self._robots.values():
                follower.follow(self._norms)
        self._lesson, self._pieces, self._n_unlearned = [], {}, 0

    def save(self, path: FilePath) -> None:
        """Write a checkpoint: whole or not at all. It holds the robots, and not the model."""
        checkpoint.write(path, self._robots)

    def resume(self, path: FilePath) -> None:
        """Go on from a checkpoint. Events with times that it already covers are skipped."""
        self._robots = OrderedDict(checkpoint.read(path, self._norms))
        self._heard = dict.fromkeys(self._robots, monotonic())
        self._resumed = dict.fromkeys(self._robots, False)

    def _is_covered(self, robot: Any, label: Label, moment: float) -> bool:
        """Whether the checkpoint has an event already. One without a time goes with the last."""
        follower, is_replayed = self._robots[robot], self._resumed.pop(robot)
        is_tied = moment == follower.stamp and repr(label) in follower.at_stamp
        if (
            moment < follower.stamp
            or is_tied
            or (is_replayed and math.isnan(moment) and label is END)
        ):
            self._resumed[robot] = True
        return robot in self._resumed

    def _label(self, symbol: Any) -> Label:
        label = plain(symbol)
        if label is None or label is END:
            return label
        if self._kept is not None and str(label) not in self._kept:
            return OTHER
        label, alphabet = self._norms.alphabet.respell(label), self._norms.alphabet
        can_join = not alphabet.closed and type(label) is alphabet.kind
        if self._learns and not can_join and label not in alphabet.index:
            raise DataError(f"the label {label!r:.60} cannot be learned into this alphabet")
        return label

    def _follower(self, robot: Any) -> Follower:
        if (follower := self._robots.get(robot)) is not None:
            self._robots.move_to_end(robot)
            return follower
        if len(self._robots) >= self._max_robots:
            forgotten, _ = self._robots.popitem(last=False)
            for memory in self._heard, self._resumed, self._n_early, self._pieces:
                memory.pop(forgotten, None)
            if not self._has_forgotten:
                self._has_forgotten = True
                logging.getLogger("ensue").warning("ensue: past max_robots, robots are forgotten")
        follower = self._robots[robot] = Follower()
        follower.follow(self._norms)
        return follower

    def _note(self, robot: Any, label: Label, is_first: bool) -> None:
        if is_first or robot not in self._pieces:
            self._pieces[robot] = [] if is_first else [None]
            self._lesson.append(self._pieces[robot])
        self._pieces[robot].append(label)
        self._n_unlearned += 1

    def _alarms(self, robot: Any, troubles: list[Trouble], moment: float) -> list[Alarm]:
        time = None if math.isnan(moment) else moment
        return [Alarm(robot, kind, symbol, time, reason) for kind, symbol, reason in troubles]
