"""Pictures of logs and models, and the page that holds them all."""

from ensue.report.graphs import graph
from ensue.report.pages import page
from ensue.report.plots import calibration, comparison, dwells, lags

__all__ = ["calibration", "comparison", "dwells", "graph", "lags", "page"]
