"""Fast, readable models of event sequences."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from ensue import datasets as datasets
    from ensue import report as report
    from ensue.analysis.classifying import classify as classify
    from ensue.analysis.comparing import compare as compare
    from ensue.analysis.each import fit_each as fit_each
    from ensue.analysis.each import score_each as score_each
    from ensue.analysis.intervals import step_intervals as step_intervals
    from ensue.analysis.monitoring import Monitor as Monitor
    from ensue.analysis.outlook.model import Outlook as Outlook
    from ensue.analysis.watching.watcher import Watcher as Watcher
    from ensue.counts.counting import count as count
    from ensue.counts.counts import Counts as Counts
    from ensue.data.alphabet import END as END
    from ensue.data.files import read as read
    from ensue.data.sequences import Sequences as Sequences
    from ensue.data.series import discretize as discretize
    from ensue.errors import EnsueError as EnsueError
    from ensue.models.augmented.model import AugmentedMarkovModel as AugmentedMarkovModel
    from ensue.models.blend.model import Blend as Blend
    from ensue.models.catalogue import load as load
    from ensue.models.chain.model import MarkovChain as MarkovChain
    from ensue.models.maxchain.model import MaxMarkovChain as MaxMarkovChain
    from ensue.models.mixture.model import MixtureTransition as MixtureTransition

# Names load on first use, so that `import ensue` does not pay for Numba and Polars.
_HOMES = {
    "AugmentedMarkovModel": "models.augmented.model",
    "Blend": "models.blend.model",
    "Counts": "counts.counts",
    "END": "data.alphabet",
    "EnsueError": "errors",
    "MarkovChain": "models.chain.model",
    "MaxMarkovChain": "models.maxchain.model",
    "MixtureTransition": "models.mixture.model",
    "Monitor": "analysis.monitoring",
    "Outlook": "analysis.outlook.model",
    "Sequences": "data.sequences",
    "Watcher": "analysis.watching.watcher",
    "classify": "analysis.classifying",
    "compare": "analysis.comparing",
    "count": "counts.counting",
    "discretize": "data.series",
    "fit_each": "analysis.each",
    "load": "models.catalogue",
    "read": "data.files",
    "score_each": "analysis.each",
    "step_intervals": "analysis.intervals",
}
__all__ = ["datasets", "report"]
__all__ += list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        globals()[name] = getattr(import_module(f"ensue.{_HOMES[name]}"), name)
        return globals()[name]
    if name in ("datasets", "errors", "report"):
        return import_module(f"ensue.{name}")
    raise AttributeError(f"module 'ensue' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
