"""The operators, each with its fields, its plain `forward` and its `lower` in one file."""
