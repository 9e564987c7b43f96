from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

import logic2hw
from logic2hw.cli.data_options import Reading
from logic2hw.cli.model_options import Model
from logic2hw.cli.options import Baud, CheckData, Json, RawFormat, RawInputs, byte_count
from logic2hw.cli.printing import finish


@dataclass(frozen=True)
class Design:
    target: Annotated[str, Option(help="What to build; `logic2hw targets` lists them.")] = "verilog"
    name: Annotated[str | None, Option(help="The design's name. By default, the model file's.")] = None
    outputs: Annotated[str, Option(metavar="scores|label|both", help="The output ports.")] = "both"
    pipeline: Annotated[int, Option(metavar="STAGES", help="Register stages, balanced by delay.")] = 0
    fold: Annotated[
        int | None, Option(metavar="CLOCKS", help="Reuse arithmetic, and take at most this many clocks a row.")
    ] = None
    clock: Annotated[float | None, Option(metavar="MHZ", help="Add stages until nextpnr confirms this rate.")] = None
    interface: Annotated[str, Option(metavar="parallel|stream", help="A stream is ready/valid.")] = "parallel"
    word_width: Annotated[int | None, Option(metavar="BITS", help="Of a stream's input; 8 by default.")] = None
    raw_inputs: RawInputs = False
    raw_format: RawFormat = None
    max_loss: Annotated[
        float, Option(metavar="PERCENT", help="The share of --data whose labels a raw format may change.")
    ] = 0
    device: Annotated[str | None, Option(help="The FPGA, such as up5k or 25k.")] = None
    baud: Baud = None
    optimize: Annotated[str, Option(metavar="size|speed", help="For C: compact tables, or unrolled code.")] = "size"
    flash: Annotated[
        int | None, Option(parser=byte_count, metavar="BYTES", help="The part's flash, as 32768 or 32K.")
    ] = None
    ram: Annotated[int | None, Option(parser=byte_count, metavar="BYTES", help="The RAM that the model may use.")] = (
        None
    )


def build(
    model: Model,
    folder: Annotated[Path, Option("-o", "--output", metavar="DIR", help="The folder to write into.")],
    design: Design,
    reading: Reading,
    data: CheckData = None,
    no_synth: Annotated[bool, Option("--no-synth", help="Stop once the sources are written and checked.")] = False,
    as_json: Json = False,
) -> None:
    """Write a design, and check the written files against the model."""
    circuit = model.load()
    rows = reading.rows(circuit, data) if data else None
    finish(logic2hw.build(circuit, folder, data=rows, synth=not no_synth, **vars(design)), folder, as_json)
