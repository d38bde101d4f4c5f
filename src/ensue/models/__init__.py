"""The models, their shared base, and the model file."""

# Each kind's module and class. They are imported when needed, to keep start-up short.
KINDS = {
    "chain": ("chain.model", "MarkovChain"),
    "max": ("maxchain.model", "MaxMarkovChain"),
    "amm": ("augmented.model", "AugmentedMarkovModel"),
}
