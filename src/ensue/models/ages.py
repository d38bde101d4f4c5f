"""How long a visit has lasted, in coarser steps as it grows old."""

from ensue.compiled import helper


@helper
def rounded(age: int, exact_below: int) -> int:
    """An age without its low bits, so that each doubling has `exact_below / 2` values."""
    shift = 0
    while abs(age) >> shift >= exact_below:
        shift += 1
    return (abs(age) >> shift << shift) * (-1 if age < 0 else 1)
