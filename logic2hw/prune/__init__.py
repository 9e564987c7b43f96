"""Smaller networks: equal ones without data, and with data the smallest that lose no more than is allowed."""

from logic2hw.prune.pruning import prune
from logic2hw.prune.result import Pruned, Trial
from logic2hw.train.budget import Budget

__all__ = ["Budget", "Pruned", "Trial", "prune"]
