"""Running a whole folded design on rows, through its own ports, with stalls on both sides and a reset in mid-row."""

from typing import NamedTuple

import numpy as np

from logic2hw.common import progress
from logic2hw.common.arrays import Array
from logic2hw.common.jit import kernel
from logic2hw.fold.stages import split
from logic2hw.verify.folded.proof import Contract
from logic2hw.verify.folded.symbolic import UNKNOWN, Circuit, Symbolic, settle, tick
from logic2hw.verify.machine import require_interface
from logic2hw.verify.monitors import stream_ports
from logic2hw.verify.readback import DesignError, Nets

_CLOCKS_AT_ONCE = 1024
_SLOTS_A_STALLED_ROW = 16  # far more than the stalls take


class _Pins(NamedTuple):
    s_axis_tdata: Array
    s_axis_tvalid: Array
    s_axis_tready: Array
    m_axis_tdata: Array
    m_axis_tvalid: Array
    m_axis_tready: Array


class _Traffic(NamedTuple):
    words: Array
    results: Array
    result_clocks: Array
    counts: Array  # of clocks, words and results so far


class Sampled(NamedTuple):
    results: Array  # the bits of each row's
    clocks_a_row: int | None  # between the last two results, if those flowed freely


def run_stream(nets: Nets, contract: Contract, rows: Array) -> Sampled:
    """Stall the first half of the rows at random, and let the rest flow."""
    require_interface(nets, *stream_ports(contract.word, contract.ports.width))
    machine = Symbolic(nets)
    pins = _Pins(*(machine.nets((nets.inputs | nets.outputs)[port]) for port in _Pins._fields))
    words = split(contract.stages.streamed(rows), contract.word, 0, axis=1).reshape(-1, contract.word)
    random = np.random.default_rng(0)
    period = contract.period

    def traffic(sent: Array) -> _Traffic:
        machine.reset()
        machine.hold_low("rst")
        results = np.zeros((len(rows), contract.ports.width), np.uint8)
        return _Traffic(np.ascontiguousarray(sent), results, np.zeros(len(rows), np.int64), np.zeros(3, np.int64))

    lost = traffic(1 - words[: 3 * contract.words // 2])
    _run(machine.circuit, pins, lost, np.ones((period + period // 2, 2), np.bool_))

    kept = traffic(words)
    stalled = len(rows) // 2
    clocks_at_once = min(_CLOCKS_AT_ONCE, period)
    with progress.task("Running samples", len(rows)) as advance:
        while (done := int(kept.counts[2])) < len(rows):
            if kept.counts[0] > (len(rows) + 2) * _SLOTS_A_STALLED_ROW * period + 2 * contract.latency:
                raise DesignError("it stops giving results")
            chances = [0.7, 0.5 / period] if kept.counts[1] < stalled * contract.words or done < stalled // 2 else 1
            if not _run(machine.circuit, pins, kept, random.random((clocks_at_once, 2)) < chances):
                raise DesignError(f"{kept.counts[0]:,} clocks after a reset, a handshake or a result is unknown")
            advance(int(kept.counts[2]) - done)
    has_flowed = len(rows) - stalled > 2 * (contract.latency // period + 4)
    return Sampled(kept.results, int(np.diff(kept.result_clocks)[-1]) if has_flowed else None)


@kernel
def _run(circuit: Circuit, pins: _Pins, traffic: _Traffic, willing: Array) -> bool:
    """Run a clock for each row of `willing`, which says whether each side is. Return whether all was known."""
    labels = circuit.labels
    counts = traffic.counts
    for clock in range(len(willing)):
        offers = willing[clock, 0] and counts[1] < len(traffic.words)
        takes = willing[clock, 1] and counts[2] < len(traffic.results)
        labels[pins.s_axis_tvalid[0]] = offers
        labels[pins.m_axis_tready[0]] = takes
        for place in range(len(pins.s_axis_tdata)):
            labels[pins.s_axis_tdata[place]] = traffic.words[counts[1], place] if offers else UNKNOWN
        settle(circuit)
        if max(labels[pins.s_axis_tready[0]], labels[pins.m_axis_tvalid[0]]) == UNKNOWN:
            return False
        if offers and labels[pins.s_axis_tready[0]]:
            counts[1] += 1
        if takes and labels[pins.m_axis_tvalid[0]]:
            for place in range(traffic.results.shape[1]):
                if labels[pins.m_axis_tdata[place]] == UNKNOWN:
                    return False
                traffic.results[counts[2], place] = labels[pins.m_axis_tdata[place]]
            traffic.result_clocks[counts[2]] = counts[0]
            counts[2] += 1
        tick(circuit)
        counts[0] += 1
    return True
