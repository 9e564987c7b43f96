"""The limits of a network's size, and the checks that readers apply."""

from logic2hw.checks import EXPORT_AGAIN, require, require_at_most, require_finite, require_indices, whole

__all__ = [
    "EXPORT_AGAIN",
    "MAX_CONNECTIONS",
    "MAX_INPUTS",
    "MAX_OUTPUTS",
    "MAX_RANKS",
    "MAX_UNITS",
    "require",
    "require_at_most",
    "require_finite",
    "require_indices",
    "whole",
]

MAX_INPUTS = 2**22
MAX_OUTPUTS = 2**16
MAX_UNITS = 2**25  # gates, neurons or cells
MAX_CONNECTIONS = 2**27
MAX_RANKS = 2**26  # outputs times the scores that each can take, where float scales decide the class
