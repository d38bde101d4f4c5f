"""Goldberg and Matarić's augmented Markov model: a state machine, learned one event at a time.

Events are counted in the `ledger`, by the way that led into their state. A split rule, `binomial`
or `sequential`, decides which ways share a state. The `machine` sums the ledger by state, and
`chances` turns its counts into probabilities. The `learner` runs these in turn. For a person,
the `census` sums the ledger without smoothing, and `reading` makes tables of it.
"""
