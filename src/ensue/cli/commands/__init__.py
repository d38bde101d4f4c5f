"""The commands. Heavy imports wait until one runs."""

from ensue.cli.commands.data import read, reproduce, simulate
from ensue.cli.commands.example import demo
from ensue.cli.commands.models import compare, fit, predict, sample, score, show

__all__ = [
    "compare",
    "demo",
    "fit",
    "predict",
    "read",
    "reproduce",
    "sample",
    "score",
    "show",
    "simulate",
]
