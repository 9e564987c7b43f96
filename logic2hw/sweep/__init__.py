"""Running train, prune and build over a grid of options, on Dask. `docs/sweep.md` is the manual."""

from logic2hw.sweep.plan import Plan, read_plan
from logic2hw.sweep.running import Swept, sweep

__all__ = ["Plan", "Swept", "read_plan", "sweep"]
