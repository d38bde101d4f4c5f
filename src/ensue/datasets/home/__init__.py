"""A small symbolic household, after Watch-And-Help (Puig et al. 2021) and the thesis's 5.7.

`world.py` has the house and its rules, `search.py` the agent's tree search, and `life.py` the
state machine that changes its goals.
"""

from ensue.datasets.home.life import household

__all__ = ["household"]
