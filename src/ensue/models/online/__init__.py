"""What the models that learn one event at a time share: their base class, and their stream."""

NEEDS_CARE = -1.0  # what a kernel returns in place of a surprise, when it needs Python
