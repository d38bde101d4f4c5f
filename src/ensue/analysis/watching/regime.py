"""`Regime`: bets that a symbol's visits have changed for good. Each is a CUSUM, in bits.

A bet gains nothing on average while the model is right, so its winnings reach b bits with a chance
of about 2^-b. No single visit can win much, so only a lasting change sets one off.
"""

import math
from dataclasses import dataclass, field

_MOST_GAIN = 2.0  # bits, from one visit
_STAKE = 0.9
_MEMORY = 0.97  # of the recent exits, per visit
_TRUST = 10.0  # visits that the model counts for, against those
_MOST_EXITS = 32


@dataclass
class Regime:
    bets: dict[str, float] = field(
        default_factory=lambda: dict.fromkeys(("exits", "longer", "shorter"), 0.0)
    )
    recent: dict[str, float] = field(default_factory=dict)  # fading counts of exits
    is_changed: bool = False

    def update(self, exit: str, chance: float, rank: float, threshold: float) -> str | None:
        """Count a visit, by its exit and the rank of its length. Names a bet that has just won."""
        recent = self.recent
        own = (recent.get(exit, 0) + _TRUST * chance) / (sum(recent.values()) + _TRUST)
        tilt = _STAKE * (2 * rank - 1)
        odds = {
            "exits": own / chance if chance else math.inf,
            "longer": 1 + tilt,
            "shorter": 1 - tilt,
        }
        for name, ratio in odds.items():
            won = self.bets[name] + min(math.log2(ratio), _MOST_GAIN)
            self.bets[name] = min(max(won, 0.0), threshold)  # so that it can soon recover
        self.recent = {name: count * _MEMORY for name, count in recent.items()}
        self.recent[exit] = self.recent.get(exit, 0) + 1
        if len(self.recent) > _MOST_EXITS:
            del self.recent[min(self.recent, key=self.recent.__getitem__)]
        best, was_changed = max(self.bets, key=self.bets.__getitem__), self.is_changed
        self.is_changed = self.bets[best] >= (threshold / 4 if was_changed else threshold)
        return best if self.is_changed and not was_changed else None
