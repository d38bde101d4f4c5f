"""From `Sequences` to distinct windows with their counts."""
