"""`Blend`: a first-order chain, corrected by the weighted votes of many sources of evidence.

The `chain` gives every symbol a probability. Sources then vote on a `ballot` for the few symbols
that they know something about: `contexts` by counts, `echoes` from the sequence itself, and
`attention` from single earlier events. The `mixer` multiplies each probability by its weighted
votes, so an event costs its votes and not the alphabet. All learn from an event only after they
have predicted it. `memory` lists what they keep, and `place` what is known of one sequence.
"""
