"""The Markov chain of any order."""
