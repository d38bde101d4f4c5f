"""The models, their shared base, and the model file."""

# Each kind's module and class. They are imported when needed, to keep start-up short.
KINDS = {
    "blend": ("blend.model", "Blend"),
    "chain": ("chain.model", "MarkovChain"),
    "max": ("maxchain.model", "MaxMarkovChain"),
    "mtd": ("mixture.model", "MixtureTransition"),
    "amm": ("augmented.model", "AugmentedMarkovModel"),
}
