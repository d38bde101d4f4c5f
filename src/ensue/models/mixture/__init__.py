"""The mixture transition distribution: each lag predicts from its own row, with a weight."""
