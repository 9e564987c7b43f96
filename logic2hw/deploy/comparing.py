"""Whether two models, or a model and someone else's Verilog, are equal."""

import os
from collections.abc import Callable
from pathlib import Path

from logic2hw.circuit import Circuit
from logic2hw.common.validation import require
from logic2hw.deploy.building import TIMEOUT
from logic2hw.deploy.encoders_equal import encoder_difference
from logic2hw.errors import InputError, about
from logic2hw.formats.containers import head_of
from logic2hw.networks import Network
from logic2hw.verify.checks import Check, Subject
from logic2hw.verify.crosscheck import cross_check, reference_subject
from logic2hw.verify.design import unpipelined
from logic2hw.verify.equivalence import proof
from logic2hw.verify.hints import parse_hints
from logic2hw.verify.ports import Ports
from logic2hw.verify.prover import Prover
from logic2hw.verify.readback import DesignError, Nets, read_verilog
from logic2hw.verify.simulated import design_subject_for
from logic2hw.verify.vectors import Vectors

_FEW_ROWS = 64  # that look for a difference before a model is refused as too large to unroll


def equivalent(
    first: Circuit, second: Circuit | str | os.PathLike[str], timeout: float = TIMEOUT, encoded: bool = False
) -> Check:
    """Compare scores and labels. `second` is a circuit, or the path of combinational Verilog.

    Two models must also encode every sample alike, unless only `encoded` inputs are to be compared.
    """
    network = first.network
    reference = reference_subject(network)
    what = "the two give the same scores and labels on encoded inputs"
    if isinstance(second, Circuit):
        sizes = [(each.inputs, each.outputs) for each in (network, second.network)]
        cause = "the first model has {} inputs and {} outputs, and the second {} and {}".format(*sizes[0], *sizes[1])
        require(sizes[0] == sizes[1], cause, "Compare models of one size.")
        if not encoded and (network.encoder or second.network.encoder):
            what = "the two encode samples alike, and give the same scores and labels"
            if difference := encoder_difference(network.encoder, second.network.encoder):
                return Check.of(what, "compared", 0, f"{difference}. --encoded compares them after their encoders.")
    can_unroll = network.graph.can_unroll
    if isinstance(second, Circuit):
        if not network.unrolls_cheaply and _are_alike(network, second.network):
            return Check(what, "proved", 0, True)
        can_unroll = can_unroll and second.network.graph.can_unroll
    other, prove = _model(first, second) if isinstance(second, Circuit) else _verilog(first, Path(second))
    (check,) = cross_check(reference, {what: other}, Vectors(network.inputs, limit=None if can_unroll else _FEW_ROWS))
    if not check.passed or check.method == "exhaustive":
        return check
    return proof(what, network.inputs, (reference, other), timeout, prove)


def _are_alike(first: Network, second: Network) -> bool:
    """Whether two models have the same layers and rank their scores alike, which needs no netlist to see."""
    rankings = [
        None if readout.ranks is None else (readout.lowest, readout.ranks.tolist())
        for readout in (first.readout, second.readout)
    ]
    return rankings[0] == rankings[1] and first.graph.same_as(second.graph)


def _model(first: Circuit, second: Circuit) -> tuple[Subject, Callable[[Prover], bool]]:
    return reference_subject(second.network), lambda prover: prover.models(
        first.network.lower(), second.network.lower()
    )


def _verilog(circuit: Circuit, path: Path) -> tuple[Subject, Callable[[Prover], bool]]:
    network, hint_file = circuit.network, path.with_suffix(".hints")
    head_of(path)
    with about(path):
        try:
            nets = _renamed(read_verilog(path.read_bytes(), None, flags="-sv"), network.outputs)
            width = len(nets.outputs.get("scores", ())) // network.outputs or circuit.netlist.score_width
            ports = Ports(
                [name for name in ("scores", "label") if name in nets.outputs],
                network.outputs,
                width,
                circuit.netlist.score_signed,
                bool(network.readout.cut),
            )
            require(
                0 < width < 64 and ports.names,
                "it has no output `scores` or `label` of at most 63 bits each",
                "Name the ports so.",
            )
            design = unpipelined(nets, 0)
            subject = design_subject_for(Vectors(network.inputs), design, ports)
        except DesignError as error:
            raise InputError(
                error.cause, "Give a combinational module with the ports x, and scores, label or both."
            ) from error
    hints = parse_hints(hint_file.read_bytes() if hint_file.is_file() else b"", network.inputs)
    return subject, lambda prover: prover.design(network.lower(), design, hints, width, ports.score_signed)


def _renamed(nets: Nets, outputs: int) -> Nets:
    """A lone input is `x` whatever its name, and a lone output that can hold them is the scores."""
    if len(nets.inputs) == 1:
        nets.inputs = {"x": nets.inputs.popitem()[1]}
    if len(nets.outputs) == 1 and "label" not in nets.outputs and len(next(iter(nets.outputs.values()))) % outputs == 0:
        nets.outputs = {"scores": nets.outputs.popitem()[1]}
    return nets
