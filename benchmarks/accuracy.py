"""Bits per held-out event on real logs: `ENSUE_DATA=folder python benchmarks/accuracy.py`."""

from workloads import REAL_SETS, real_split

from ensue import AugmentedMarkovModel, MarkovChain, MaxMarkovChain

MODELS = {
    "Chain, order 1": MarkovChain(1),
    "Chain, order 3": MarkovChain(3),
    "Chain, order 8": MarkovChain(8),
    "Max, order 3": MaxMarkovChain(3),
    "Max by lag, order 3": MaxMarkovChain(3, by_lag=True),
    "Max by lag, order 8": MaxMarkovChain(8, by_lag=True),
    "Augmented": AugmentedMarkovModel(),
}

if __name__ == "__main__":
    print("| Set |", " | ".join(MODELS), "|\n| --- |" + " --: |" * len(MODELS))
    for name in REAL_SETS:
        train, test = real_split(name)
        bits = [f"{model.fit(train).surprise(test).mean():.4f}" for model in MODELS.values()]
        print(f"| {name} |", " | ".join(bits), "|")
