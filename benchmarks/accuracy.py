"""Bits per held-out event on real logs: `ENSUE_DATA=folder python benchmarks/accuracy.py`."""

import numpy as np
from workloads import REAL_SETS, real_split

from ensue import AugmentedMarkovModel, Blend, MarkovChain, MaxMarkovChain, MixtureTransition

MODELS = {
    "Chain 1": MarkovChain(1),
    "Chain 3": MarkovChain(3),
    "Chain 8": MarkovChain(8),
    "Max 3": MaxMarkovChain(3),
    "Max by lag 3": MaxMarkovChain(3, by_lag=True),
    "MTD 3": MixtureTransition(3, per_lag=False),
    "MTDg 3": MixtureTransition(3),
    "Augmented": AugmentedMarkovModel(),
    "Blend": Blend(),
}
# Reference figures for Kneser-Ney and a GRU, which this script does not measure; see the docs.
PEERS = {
    "hdfs": (0.4124, 0.3688),
    "sleep_dod": (0.4980, 0.4787),
    "adl_ordonez": (0.1605, 0.1538),
    "helpdesk": (0.7919, 0.7918),
    "mvad": (0.2931, 0.2795),
    "watch_and_help": (0.9365, 0.7889),
    "virtualhome": (4.1955, 4.0561),
    "btc_1h": (1.5707, 1.5574),
    "wikispeedia": (6.9271, 7.2183),
    "fifa": (5.4037, 4.3957),
}


def calibration_error(model, log):
    """How far the likeliest symbol's probability is from its hit rate, over ten equal ranges."""
    ranks, chances = model._fitted().ranks(log, np.arange(len(log.codes)), 1)
    errors = np.bincount((chances * 10).astype(int), (ranks == 0) - chances)
    return np.abs(errors).sum() / len(ranks)


if __name__ == "__main__":
    names, table = [*MODELS, "Kneser-Ney", "GRU", "Blend's calibration error"], []
    print("| Set |", " | ".join(names), "|\n| --- |" + " --: |" * len(names))
    for name in REAL_SETS:
        train, test = real_split(name)
        table.append(
            [*(model.fit(train).surprise(test).mean() for model in MODELS.values()), *PEERS[name]]
        )
        error = calibration_error(MODELS["Blend"], test)
        print(f"| {name} |", " | ".join(f"{bits:.4f}" for bits in table[-1]), f"| {error:.3f} |")
    ratios = np.exp(np.log(table / np.array(table)[:, -1:]).mean(axis=0))
    print("| Against the GRU |", " | ".join(f"{ratio - 1:+.1%}" for ratio in ratios), "| |")
