"""Smaller networks: equal ones without data, and with data the smallest that lose no more than is allowed."""

import sys
from types import ModuleType

from logic2hw.prune.pruning import prune
from logic2hw.prune.result import Pruned, Trial
from logic2hw.train.budget import Budget

__all__ = ["Budget", "Pruned", "Trial", "prune"]


class _CallablePackage(ModuleType):
    """Once this package is imported, it is what `logic2hw.prune` names. So calling it calls the function."""

    __call__ = staticmethod(prune)


sys.modules[__name__].__class__ = _CallablePackage
