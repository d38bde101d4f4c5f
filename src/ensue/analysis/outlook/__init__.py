"""`Outlook`: where a history is heading.

`model.py` takes labels and checks input. Each question goes to one of two solvers with the same
methods: `exact.py` on the state graph of `graph.py`, or else `simulated.py`. `clock.py` puts real
times on simulated steps.
"""
