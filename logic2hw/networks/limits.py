"""The limits of a network's size."""

MAX_INPUTS = 2**22
MAX_OUTPUTS = 2**16
MAX_UNITS = 2**25  # gates, neurons or cells
MAX_CONNECTIONS = 2**27
MAX_RANKS = 2**26  # outputs times the scores that each can take, where float scales decide the class
