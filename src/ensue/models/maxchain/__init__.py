"""The Max Markov Chain of Zhang and Bucklew.

A *cause* is a symbol, or with `by_lag` a symbol at a lag. Causes are ranked, and the highest one
in a window *decides* it: the window is counted in, and predicted from, that cause's row. A row's
*peak* is its largest probability, and its *level* is the peak once the rows agree with the ranking.
"""
