"""Labels that a symbolic run puts on some nets at given clocks, and labels that it must then find on others."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from logic2hw.common.arrays import Array, starts_of
from logic2hw.common.jit import helper, kernel
from logic2hw.verify.folded.symbolic import FIRST_SYMBOL, UNKNOWN, Circuit, Symbolic, settle, tick
from logic2hw.verify.readback import DesignError

ANY = -1  # an expected label that anything matches
SOME_CONSTANT = -2  # an expected label that the first 0 or 1 to be found takes the place of
_SYMBOLS_A_ROW = 2**44
_NO_FAULT = -1


class Labels(NamedTuple):
    """For event i, row `rows[i]` of the table, with `offsets[i]` added to its symbols."""

    table: Array
    rows: Array
    offsets: Array

    @classmethod
    def of(cls, table: Array, rows: Array | None = None) -> "Labels":
        """Take the rows of a table, which by default are all in turn."""
        rows = np.arange(len(table)) if rows is None else rows.ravel()
        return cls(table.reshape(len(table), -1), rows, np.zeros_like(rows))

    def at(self, events: Array) -> "Labels":
        return Labels(self.table, self.rows[events], self.offsets[events])

    def symbols(self) -> Array:
        """Return a row for each event, of labels that are all symbols."""
        return np.asarray(self.table[self.rows] + self.offsets[:, None])


class Trace(NamedTuple):
    """What some nets carry for one row. It is the same for every row, a period later and with other symbols."""

    what: str
    nets: Array
    clocks: Array  # rising
    labels: Labels
    is_driven: bool


class _Flat(NamedTuple):
    """All traces as arrays. Those that are driven come first."""

    driven: int
    net_starts: Array
    nets: Array
    event_starts: Array
    clocks: Array
    table_places: Array  # of each event's row
    offsets: Array
    tables: Array
    cursors: Array  # by trace and row: the next event


class TracedRun:
    """Runs a design for rows in consecutive slots, with every free net unknown unless a trace drives it."""

    def __init__(self, machine: Symbolic, traces: Sequence[Trace], period: int, rows: int) -> None:
        self._machine = machine
        self._traces = traces = sorted(traces, key=lambda trace: not trace.is_driven)
        self._period = period
        self.clock = 0
        self.end = (rows - 1) * period + 1 + max(int(trace.clocks.max(initial=0)) for trace in traces)
        for trace in traces:
            _require_well_formed(trace)
        driven = np.concatenate([trace.nets for trace in traces if trace.is_driven])
        if len(np.intersect1d(driven, machine.free)) < len(driven):
            raise DesignError("a result of an engine's arithmetic is not an output of its module")
        self._table_starts = starts_of(np.array([trace.labels.table.size for trace in traces]))
        event_starts = starts_of(np.array([len(trace.clocks) for trace in traces]))
        places = [
            start + each.labels.rows * len(each.nets) for start, each in zip(self._table_starts, traces, strict=False)
        ]
        self._flat = _Flat(
            driven=sum(trace.is_driven for trace in traces),
            net_starts=starts_of(np.array([len(trace.nets) for trace in traces])),
            nets=np.concatenate([trace.nets for trace in traces], dtype=np.int64),
            event_starts=event_starts,
            clocks=np.concatenate([trace.clocks for trace in traces], dtype=np.int64),
            table_places=np.concatenate(places, dtype=np.int64),
            offsets=np.concatenate([trace.labels.offsets for trace in traces], dtype=np.int64),
            tables=np.concatenate([trace.labels.table.ravel() for trace in traces], dtype=np.int64),
            cursors=event_starts[:-1, None].repeat(rows, axis=1),
        )

    def run_to(self, end: int) -> None:
        """Run all clocks before this one, or raise `DesignError` at the first label that is not as expected."""
        fault, self.clock = _run(self._machine.circuit, self._flat, self._machine.free, self._period, self.clock, end)
        if fault != _NO_FAULT:
            raise DesignError(f"{self.clock:,} clocks after a reset, {self._traces[fault].what} is not as it should be")

    def found(self, trace: Trace) -> Array:
        """Return a trace's table, with the constants that the run has found."""
        index = next(index for index, each in enumerate(self._traces) if each is trace)
        return self._flat.tables[self._table_starts[index] : self._table_starts[index + 1]]


def _require_well_formed(trace: Trace) -> None:
    if trace.labels.table.shape[1] != len(trace.nets):
        raise DesignError(f"{trace.what} has {len(trace.nets)} bits, and should have {trace.labels.table.shape[1]}")
    if len(trace.clocks) != len(trace.labels.rows) or (np.diff(trace.clocks, prepend=-1) <= 0).any():
        raise DesignError(f"{trace.what} would have to be in two places at once")


@kernel
def _run(circuit: Circuit, flat: _Flat, free: Array, period: int, begin: int, end: int) -> tuple[int, int]:
    """Return the trace that failed, or `_NO_FAULT`, and the clock that was reached."""
    for clock in range(begin, end):
        for net in free:
            circuit.labels[net] = UNKNOWN
        for trace in range(len(flat.cursors)):
            if trace == flat.driven:
                settle(circuit)
            if not _follow(circuit.labels, flat, trace, clock, period):
                return trace, clock
        tick(circuit)
    return _NO_FAULT, end


@helper
def _follow(labels: Array, flat: _Flat, trace: int, clock: int, period: int) -> bool:
    """Drive or compare a trace's nets, for each row that has an event at this clock."""
    events = 0
    for row in range(flat.cursors.shape[1]):
        event = flat.cursors[trace, row]
        if event == flat.event_starts[trace + 1] or flat.clocks[event] + row * period != clock:
            continue
        flat.cursors[trace, row] += 1
        events += 1
        first = flat.net_starts[trace]
        for place in range(flat.net_starts[trace + 1] - first):
            net = flat.nets[first + place]
            entry = flat.table_places[event] + place
            label = flat.tables[entry]
            if label >= FIRST_SYMBOL:
                label += flat.offsets[event] + row * _SYMBOLS_A_ROW
            if trace < flat.driven:
                labels[net] = UNKNOWN if label == ANY else label
            elif label == SOME_CONSTANT and labels[net] < UNKNOWN:
                flat.tables[entry] = labels[net]
            elif label != ANY and label != labels[net]:
                return False
    return events <= 1
