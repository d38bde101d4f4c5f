"""The Markov chain of any order.

Its `kernels` walk the tree of contexts in `counts/trie.py`, with the parameters that
`models/smoothing.py` tunes. `arpa` exports it.
"""
