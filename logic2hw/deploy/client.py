"""The computer's end of the serial link to a board."""

from typing import Any

import numpy as np

from logic2hw import link, progress
from logic2hw.arrays import Array
from logic2hw.circuit import Circuit
from logic2hw.deploy.rtl import ports_of
from logic2hw.errors import InputError, about
from logic2hw.networks.samples import Samples
from logic2hw.tools import process
from logic2hw.verify.crosscheck import Check, first_difference
from logic2hw.verify.ports import Outputs, Ports

_TRIES = 4
_PATIENCE = 0.5  # seconds, beyond the time on the wire


def check_board(
    circuit: Circuit, samples: Samples, port: str, baud: int | None = None, patience: float = _PATIENCE
) -> Check:
    """Send each row, and compare the board's answer with the simulator's."""
    process.require_extra("serial", "fpga")
    import serial

    what, baud = f"the board on {port} against the simulator", baud or link.BAUD
    layouts = {link.START | kind: ports_of(circuit, outputs) for outputs, kind in link.KINDS.items()}
    longest = link.frame_length(circuit.network.inputs) + link.frame_length(ports_of(circuit, "both").width)
    try:
        with (
            about(port),
            serial.Serial(port, baud, timeout=patience + 10 * longest / baud) as line,
            progress.task("Asking the board", len(samples)) as advance,
        ):
            for index in range(len(samples)):
                row = samples.bits(slice(index, index + 1))
                scores = circuit.simulator.scores(row)
                expected = {"scores": scores, "label": circuit.network.readout.labels(scores)}
                if difference := first_difference(row, expected, _ask(line, row[0], layouts)):
                    return Check(what, "sampled", index + 1, False, difference[1])
                advance(1)
    except (OSError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(
            f"cannot be used as a serial port ({error})", "Check its name, and your right to open it.", port
        ) from error
    return Check(what, "sampled", len(samples), True)


def _ask(line: Any, row: Array, layouts: dict[int, Ports]) -> Outputs:
    """A frame that lost a byte gets no answer, or a damaged one, and is sent again."""
    for _ in range(_TRIES):
        line.reset_input_buffer()
        line.write(link.frame(0, row))
        first = line.read(1)
        if first and (ports := layouts.get(first[0])):
            length = link.frame_length(ports.width)
            bits = link.unframe(answer := first + line.read(length - 1))
            if bits is not None and len(answer) == length:
                return ports.unpack(np.array([bits]))
        if first:
            line.read(2**16)  # the board does not listen until the rest of its answer is out
    raise InputError(
        f"the board gave no valid answer in {_TRIES} tries",
        "Check that it is flashed with this model, and that --baud and --raw-inputs are as in the build.",
    )
