"""Timing, tables and the places of the corpus and of torchlogix."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np


def corpus():
    if "LOGIC2HW_CORPUS" not in os.environ:
        sys.exit("Set LOGIC2HW_CORPUS to the folder of real models.")
    return Path(os.environ["LOGIC2HW_CORPUS"])


def yardstick(name):
    """A module from the `yardsticks` folder beside the corpus."""
    sys.path.append(str(corpus().parent / "yardsticks"))
    return __import__(name)


DATA = {"fashion": "fashion", "mnist": "mnist20", "tfc": "mnist28", "tt10": "mnist16"}


def data_for(model):
    return np.load(corpus() / f"data/{DATA[model.partition('-')[0]]}.npz")


def timed(work, clock=time.perf_counter):
    start = clock()
    result = work()
    return clock() - start, result


def best(work, seconds=1.0):
    """The least time of the calls that fit in `seconds`, and at least three."""
    times = []
    while len(times) < 3 or sum(times) < seconds:
        times.append(timed(work)[0])
    return min(times)


def least_times(works, seconds, clock=time.thread_time):
    """The least time of each piece of work, as they take turns for `seconds` and at least three times.

    Each runs twice in its turn, so that none is timed only in the caches that another left.
    """
    times = []
    end = time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < end:
        times.append([])
        for work in works:
            times[-1].append(min(timed(work, clock)[0] for _ in range(2)))
    return np.min(times, axis=0).tolist()


# A child's peak memory starts at its parent's, so a small process stands between.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def command(*arguments, **environment):
    """The seconds and the peak megabytes of a Python process."""
    printed = subprocess.check_output(
        [sys.executable, "-c", _LAUNCHER, *map(str, arguments)], env=os.environ | environment
    )
    return tuple(map(float, printed.split()))


def torchlogix(*arguments):
    """What `torchlogix_peer.py` prints, in the Python that TORCHLOGIX_PYTHON names."""
    if "TORCHLOGIX_PYTHON" not in os.environ:
        sys.exit("Set TORCHLOGIX_PYTHON to a Python 3.12 that has torchlogix.")
    script = [os.environ["TORCHLOGIX_PYTHON"], "-W", "ignore", Path(__file__).with_name("torchlogix_peer.py")]
    done = subprocess.run([*script, *map(str, arguments)], stdout=subprocess.PIPE, check=True, text=True)
    return json.loads(done.stdout.splitlines()[-1])


def row(*cells):
    print(
        "| "
        + " | ".join(
            f"{cell:,.3g}"
            if isinstance(cell, float) and cell < 1000
            else f"{cell:,.0f}"
            if isinstance(cell, float | int)
            else cell
            for cell in cells
        )
        + " |",
        flush=True,
    )


def heading(*cells):
    print()
    row(*cells)
    print("|" + "---|" * len(cells))
