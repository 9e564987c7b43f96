"""The computer's end of the serial link to a board."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from logic2hw import link, progress
from logic2hw.arrays import Array
from logic2hw.circuit import Circuit
from logic2hw.deploy import names, raw
from logic2hw.deploy.report import FILE, Report
from logic2hw.deploy.rtl import ports_of
from logic2hw.errors import InputError, about
from logic2hw.networks.raw import RawNet, encoder_of
from logic2hw.networks.raw_formats import suiting_formats
from logic2hw.networks.samples import Samples
from logic2hw.networks.validation import require
from logic2hw.tools import process
from logic2hw.verify.checks import Check, distinct_rows, first_difference
from logic2hw.verify.ports import Outputs, Ports

_TRIES = 4
_PROBES = 4  # rows, each of which passes as a frame of another length one time in 128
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
    baud = wanted.baud or (report and report.options.baud) or link.BAUD
    *earlier, last = _possible_designs(circuit, samples, wanted, report)
    with _opened(wanted.port, baud) as line:
        design = next((each for each in earlier if _Client(line, each, wanted.patience).is_heard()), last)
        network = design.network
        rows = raw.port_bits(network.layout, samples) if isinstance(network, RawNet) else samples.bits()
        answers = _Client(line, design, wanted.patience).ask_all(rows)
    scores = circuit.simulate(samples)
    expected = {"scores": scores, "label": circuit.network.readout.labels(scores)}
    difference = first_difference(rows, expected, answers)
    what = f"the board on {wanted.port} against the model"
    mismatch = difference[1] if difference else None
    return BoardRun(answers, Check(what, "sampled", len(distinct_rows(rows)), not mismatch, mismatch))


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
    def __init__(self, line: Any, design: Circuit, patience: float) -> None:
        self._line = line
        self._inputs = design.network.inputs
        self._layouts: dict[int, Ports] = {
            link.START | kind: ports_of(design, outputs) for outputs, kind in link.KINDS.items()
        }
        longest = link.frame_length(self._inputs) + link.frame_length(ports_of(design, "both").width)
        line.timeout = patience + _BITS_A_BYTE * longest / line.baudrate

    def is_heard(self) -> bool:
        """Return whether the board takes rows of this length. A shorter one takes a byte for the checksum."""
        try:
            for row in np.random.default_rng(0).integers(2, size=(_PROBES, self._inputs)):
                self._ask(row)
        except _SilentError:
            return False
        return True

    def ask_all(self, rows: Array) -> Outputs:
        answers = []
        with progress.task("Asking the board", len(rows)) as advance:
            for row in rows:
                answers.append(self._ask(row))
                advance(1)
        return {port: np.concatenate([answer[port] for answer in answers]) for port in answers[0]}

    def _ask(self, row: Array) -> Outputs:
        """A frame that lost a byte gets no answer, or a damaged one, and is sent again."""
        line = self._line
        for _ in range(_TRIES):
            line.reset_input_buffer()
            line.write(link.frame(0, row))
            first = line.read(1)
            if first and (ports := self._layouts.get(first[0])):
                length = link.frame_length(ports.width)
                bits = link.unframe(answer := first + line.read(length - 1))
                if bits is not None and len(answer) == length:
                    return ports.unpack(np.array([bits]))
            if first:
                line.read(2**16)  # the board does not listen until the rest of its answer is out
        raise _SilentError
