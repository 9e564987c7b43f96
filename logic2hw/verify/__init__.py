"""Checking that what was built computes what the model computes."""
