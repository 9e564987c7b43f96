"""The computer's end of the serial link to a board."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from logic2hw.circuit import Circuit
from logic2hw.common import progress, uart_frames
from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.deploy import names, raw
from logic2hw.deploy.report import FILE, Report
from logic2hw.deploy.rtl import ports_of
from logic2hw.errors import InputError, about
from logic2hw.fold.cutting import cut
from logic2hw.networks.raw import RawNet, encoder_of
from logic2hw.networks.raw_formats import suiting_formats
from logic2hw.networks.raw_layers import foldable_graph
from logic2hw.networks.samples import Samples
from logic2hw.tools import process
from logic2hw.verify.checks import Check, distinct_rows, first_difference
from logic2hw.verify.crosscheck import reference_subject
from logic2hw.verify.ports import Outputs

_TRIES = 4
_PROBES = 4  # rows, each of which passes as a frame of another length one time in 128
_ARCHITECTURE_PROBES = 16
_IN_FLIGHT = 32  # rows, whose answers fit a serial port's buffer
_SPARE_BYTES = 4  # after an answer, at first
_LONGEST_GAP = 1024  # bytes, beyond which it is quicker to wait for each answer
_AMPLE = 4  # times the wait for a single row
_SLOWEST_CLOCK_MHZ = 12  # of any board
_PATIENCE = 0.5  # seconds, beyond the time on the wire
_BITS_A_BYTE = 10


@dataclass(frozen=True)
class Link:
    """How a board was built. The model of a build folder needs none of it but the port."""

    port: str
    baud: int | None = None
    raw_inputs: bool = False
    raw_format: str | None = None
    patience: float = _PATIENCE


@dataclass(frozen=True)
class BoardRun:
    answers: Outputs  # the board's own, for every row
    check: Check  # of those against the model's, on the rows as the user gave them


class _SilentError(InputError):
    def __init__(self) -> None:
        super().__init__(
            f"the board gave no valid answer in {_TRIES} tries",
            "Check that it is flashed with this model. Give the model.l2hw of its build folder as the model, "
            "or the build's --baud, --raw-inputs and --raw-format.",
        )


def run_on_board(circuit: Circuit, samples: Samples, wanted: Link) -> BoardRun:
    """Send each row to the board, and compare its answers with the model's."""
    require(len(samples), "there are no rows to send to the board", "Give data that has some.")
    report = _report_beside(circuit)
    baud = wanted.baud or (report and report.options.baud) or uart_frames.BAUD
    *earlier, last = _possible_designs(circuit, samples, wanted, report)
    with _opened(wanted.port, baud) as line:
        clients = partial(_client_for, line, patience=wanted.patience, report=report)
        design = next((each for each in earlier if clients(each).is_heard()), last)
        network = design.network
        rows = raw.port_bits(network.layout, samples) if isinstance(network, RawNet) else samples.bits()
        answers = clients(design).ask_all(rows)
    scores = circuit.simulate(samples)
    expected = {"scores": scores, "label": circuit.network.readout.labels(scores)}
    difference = first_difference(rows, expected, answers)
    what = f"the board on {wanted.port} against the model"
    mismatch = difference[1] if difference else None
    return BoardRun(answers, Check(what, "sampled", len(distinct_rows(rows)), not mismatch, mismatch))


def _client_for(line: Any, design: Circuit, patience: float, report: Report | None) -> "_Client":
    """A folded design can have another order of inputs, and wider scores. With no report, probes tell which it is."""
    if report and not report.options.fold:
        return _Client(line, design, patience)
    try:
        folded = _Client(line, design, patience, True, cut(foldable_graph(design.network)).input_order)
    except InputError:
        return _Client(line, design, patience)
    if report:
        folded.allow_for(report.latency_cycles / (1e6 * report.facts.get("clock_mhz", _SLOWEST_CLOCK_MHZ)))
    if report or not design.network.unrolls_cheaply:
        return folded
    unrolled = _Client(line, design, patience)
    return folded if folded.differs_from(unrolled) and folded.is_answered_rightly() else unrolled


def _report_beside(circuit: Circuit) -> Report | None:
    path = circuit.path
    return Report.read(path.parent) if path and path.name == names.MODEL and path.with_name(FILE).exists() else None


def _possible_designs(circuit: Circuit, samples: Samples, wanted: Link, report: Report | None) -> list[Circuit]:
    """Return the circuit from the port `x` on. With default raw formats there are two: built with data or without."""
    network = circuit.network
    if report and not wanted.raw_format and (built := raw.built_formats(network, report)):
        choices = [built]
    elif wanted.raw_inputs:
        choices = [raw.chosen_formats(network, wanted.raw_format, samples)]
        if not wanted.raw_format and (without_data := suiting_formats(encoder_of(network), None)) != choices[0]:
            choices.append(without_data)
    else:
        return [circuit]
    return [Circuit(RawNet.around(network, formats)) for formats in choices]


@contextmanager
def _opened(port: str, baud: int) -> Iterator[Any]:
    process.require_extra("serial", "fpga")
    import serial

    try:
        with about(port), serial.Serial(port, baud) as line:
            yield line
    except InputError:
        raise
    except (OSError, ValueError) as error:
        remedy = "Check its name, and your right to open it."
        raise InputError(f"cannot be used as a serial port ({error})", remedy, port) from error


class _Client:
    def __init__(
        self, line: Any, design: Circuit, patience: float, is_folded: bool = False, order: Array | None = None
    ) -> None:
        self._line = line
        self._design = design
        self._patience = patience
        self._inputs = design.network.inputs
        self._order = order
        self._layouts = {
            uart_frames.START | kind: ports_of(design, outputs, is_folded)
            for outputs, kind in uart_frames.KINDS.items()
        }
        self._answer_bytes = max(uart_frames.frame_length(ports.width) for ports in self._layouts.values())
        self._slowest_answer = 0.0  # in seconds, of those to single rows
        self._gap = self._answer_bytes + _SPARE_BYTES  # that follow each frame in flight

    def allow_for(self, seconds: float) -> None:
        """Expect the board to work this long on a row before it answers."""
        self._patience += seconds
        self._gap += int(seconds * self._line.baudrate / _BITS_A_BYTE)

    def is_heard(self) -> bool:
        """Return whether the board takes rows of this length. A shorter one takes a byte for the checksum."""
        try:
            for row in self._probes(_PROBES):
                self._ask(row)
        except _SilentError:
            return False
        return True

    def differs_from(self, other: "_Client") -> bool:
        return self._order is not None or self._layouts != other._layouts

    def is_answered_rightly(self) -> bool:
        rows = self._probes(_ARCHITECTURE_PROBES)
        try:
            return not first_difference(rows, reference_subject(self._design.network)(rows), self.ask_all(rows))
        except _SilentError:
            return False

    def ask_all(self, rows: Array) -> Outputs:
        rows = rows if self._order is None else rows[:, self._order]
        answers = [self._ask(rows[0])]
        with progress.task("Asking the board", len(rows)) as advance:
            for start in range(1, len(rows), _IN_FLIGHT):
                batch = rows[start : start + _IN_FLIGHT]
                answers += self._ask_together(batch) or map(self._ask, batch)
                advance(len(batch))
        return {port: np.concatenate([answer[port] for answer in answers]) for port in answers[0]}

    def _probes(self, count: int) -> Array:
        return np.random.default_rng(0).integers(2, size=(count, self._inputs), dtype=np.uint8)

    def _ask(self, row: Array) -> Outputs:
        """A frame that lost a byte gets no answer, or a damaged one, and is sent again."""
        for _ in range(_TRIES):
            started = time.monotonic()
            if answers := self._exchange(uart_frames.frame(0, row), 1):
                self._slowest_answer = max(self._slowest_answer, time.monotonic() - started)
                return answers[0]
        raise _SilentError

    def _ask_together(self, rows: Array) -> list[Outputs]:
        """Return every row's answer, or none, as an answer does not say which row it is for.

        The board does not listen while it works and answers, so bytes that it ignores fill that time.
        """
        if self._gap > _LONGEST_GAP:
            return []
        answers = self._exchange(bytes(self._gap).join(uart_frames.frame(0, row) for row in rows), len(rows))
        if not answers:
            self._gap *= 2
        return answers

    def _exchange(self, request: bytes, count: int) -> list[Outputs]:
        """Return that many answers, or none if one is missing or damaged."""
        line = self._line
        on_the_wire = _BITS_A_BYTE * (len(request) + self._answer_bytes) / line.baudrate
        # Rows in flight get ample time, as an answer that came late would be taken for a later row's.
        line.timeout = self._patience + on_the_wire + _AMPLE * (count - 1) * self._slowest_answer
        line.reset_input_buffer()
        line.write(request)
        answers: list[Outputs] = []
        while len(answers) < count and (first := line.read(1)):
            if not (answer := self._read_answer(first)):
                line.read(2**16)  # the board does not listen until the rest of its answers are out
                break
            answers.append(answer)
        return answers if len(answers) == count else []

    def _read_answer(self, first: bytes) -> Outputs | None:
        if not (ports := self._layouts.get(first[0])):
            return None
        length = uart_frames.frame_length(ports.width)
        answer = first + self._line.read(length - 1)
        bits = uart_frames.unframe(answer)
        return ports.unpack(np.array([bits])) if bits is not None and len(answer) == length else None
