"""What every trainer shares: stopping on Ctrl-C, showing progress, and the result."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from logic2hw.circuit import Circuit
from logic2hw.common import progress
from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.common.wording import flag
from logic2hw.errors import about
from logic2hw.networks import Network
from logic2hw.train.examples import Problem
from logic2hw.train.result import Chart, Trained

_NOTE_SECONDS = 5


class Run:
    """One training. A loop ends early, with its best so far, once `stopped` is set."""

    def __init__(self) -> None:
        self.stopped = False
        self._start = self._noted = time.perf_counter()

    def steps(self, description: str, total: int, stride: int = 1) -> Iterator[int]:
        """Counts from 0 with a bar. It always yields once, so that there is something to save."""
        with progress.task(description, total) as advance:
            for step in range(0, total, stride):
                yield step
                if self.stopped:
                    return
                advance(stride)

    def tell(self, status: str) -> None:
        """Say how it goes, every few seconds."""
        if (now := time.perf_counter()) > self._noted + _NOTE_SECONDS:
            self._noted = now
            progress.status(status)

    def result(self, circuit: Circuit, facts: dict[str, Any], charts: list[Chart]) -> Trained:
        network = circuit.network
        head = {"kind": network.kind, "inputs": network.inputs, "layers": network.widths}
        head |= {"source_gates": network.source_gates, "parameters": network.parameters}
        tail = {"seconds": round(time.perf_counter() - self._start, 3), "interrupted": self.stopped}
        return Trained(circuit, head | facts | tail, charts)

    def classifier(self, network: Network, problem: Problem, facts: dict[str, Any], charts: list[Chart]) -> Trained:
        """The result, with the discrete net's accuracy from the simulator."""
        circuit, train, held = Circuit(network), problem.train, problem.held
        seen = problem.correct(circuit.scores(train.x), train.y)
        with about((held or train).source):
            right: Array = problem.correct(circuit.scores(held.x), held.y) if held else seen
        measured: dict[str, Any] = {"train_rows": len(seen), "train_accuracy": float(seen.mean())}
        measured |= {"held_out": bool(held), "rows": len(right), "correct": int(right.sum())}
        measured |= {"accuracy": float(right.mean())} | ({"learned": bool(seen.all())} if problem.exact else {})
        return self.result(circuit, train.facts | measured | facts, charts)


@contextmanager
def running() -> Iterator[Run]:
    """The first Ctrl-C inside asks the run to stop. A second one interrupts as usual."""
    run = Run()
    if threading.current_thread() is not threading.main_thread():
        yield run
        return

    def stop(*_: object) -> None:
        run.stopped = True
        signal.signal(signal.SIGINT, before)

    before = signal.signal(signal.SIGINT, stop)
    try:
        yield run
    finally:
        signal.signal(signal.SIGINT, before)


def require_positive(**options: float | None) -> None:
    for name, value in options.items():
        require(value is None or 0 < value < 2**31, f"{flag(name)} cannot be {value}", "Give a number above 0.")
