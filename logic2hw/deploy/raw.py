"""Designs that have the encoder in hardware."""

import numpy as np

from logic2hw.circuit import Circuit
from logic2hw.netlist import Builder
from logic2hw.networks.raw import RawNet
from logic2hw.networks.samples import Samples
from logic2hw.networks.validation import require
from logic2hw.simulate import Simulator
from logic2hw.verify.crosscheck import Check


def as_built(circuit: Circuit, raw: bool, text: str | None, samples: Samples | None) -> tuple[Circuit, Samples | None]:
    """The circuit from the port `x` on, and the samples as that port takes them."""
    if not raw:
        return circuit, samples
    network = RawNet.around(circuit.network, text)
    if samples is not None:
        require(not samples.encoded, "encoded bits cannot go into raw inputs", "Give the raw data, without --encoded.")
        spans = [slice(0), *samples.spans()]
        samples = Samples(network, np.concatenate([network.format.to_bits(samples.values[span]) for span in spans]))
    return Circuit(network, circuit.path), samples


def describe(network: RawNet) -> str:
    form = network.format
    kind = "two's complement" if form.signed else "unsigned"
    return f"feature i is bits {form.bits}*i +: {form.bits}, {kind}" + (
        f", divided by {form.divisor:g}" if form.divisor != 1 else ""
    )


def check_encoder(network: RawNet) -> Check:
    """Each encoded bit reads one feature, so giving every feature every value is exhaustive."""
    builder, form = Builder(network.inputs), network.format
    builder.bits(network.lower_encoder(builder))
    simulator, agree = Simulator(builder.finish(network.coder.bits)), True
    for numbers in np.array_split(form.numbers, 1 + len(form.numbers) * network.coder.bits // 2**22):
        rows = form.to_bits(
            ((numbers[:, None] + np.arange(network.coder.features)) % 2**form.bits + form.numbers[0]) / form.divisor
        )
        agree &= bool((simulator.scores(rows) == network.encode(rows)).all())
    problem = None if agree else "they differ"
    return Check(
        "the comparators of each raw input against the model's encoder",
        "exhaustive",
        len(form.numbers),
        agree,
        problem=problem,
    )
