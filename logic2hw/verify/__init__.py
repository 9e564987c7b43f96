"""Checking that what was built computes what the model computes. It imports nothing from the optimiser."""
