"""The commands. Heavy imports wait until one runs."""

from ensue.cli.commands.answers import classify, detect, forecast, report
from ensue.cli.commands.data import read, reproduce, simulate
from ensue.cli.commands.example import demo
from ensue.cli.commands.live import watch
from ensue.cli.commands.models import compare, fit, predict, sample, score, show

__all__ = [
    "classify",
    "compare",
    "demo",
    "detect",
    "fit",
    "forecast",
    "predict",
    "read",
    "report",
    "reproduce",
    "sample",
    "score",
    "show",
    "simulate",
    "watch",
]
