"""The experiments of Bucklew's thesis *Max Markov Chain*, chapters 3 to 6.

`sweeps`, `planning`, `prices` and `searches` each list their jobs, and each job returns records.
`running` spreads the jobs over processes, and `figures` draws what they found.
"""

from ensue.datasets.thesis.running import reproduce

__all__ = ["reproduce"]
