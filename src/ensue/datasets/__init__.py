"""Example data, and seeded simulations. `thesis/` holds the experiments that use them."""

from ensue.datasets.blocks import blocksworld
from ensue.datasets.home import household
from ensue.datasets.mixing import add_noise, interleave
from ensue.datasets.robot import foraging_robot
from ensue.datasets.synthetic import causal, high_order, max_chain
from ensue.datasets.weather import seattle_weather

__all__ = [
    "add_noise",
    "blocksworld",
    "causal",
    "foraging_robot",
    "high_order",
    "household",
    "interleave",
    "max_chain",
    "seattle_weather",
]
