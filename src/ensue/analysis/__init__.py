"""Answers that take more than one model, or more than one prediction."""
