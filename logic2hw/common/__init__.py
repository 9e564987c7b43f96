"""The small parts that every layer uses."""
