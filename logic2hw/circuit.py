"""The public face of a model: load it, run it, and turn it into source."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from logic2hw import emit
from logic2hw.common import files, progress
from logic2hw.common.arrays import Array, every_row
from logic2hw.common.notebook import Summarised
from logic2hw.common.validation import require, require_at_most
from logic2hw.common.wording import printable
from logic2hw.errors import about
from logic2hw.formats import Hints, read_model, read_object, to_l2hw, to_safetensors
from logic2hw.formats.comparison import reference_scores
from logic2hw.formats.expectation import read_expectation
from logic2hw.formats.hints import parse_shape
from logic2hw.graph.tensor import width_of
from logic2hw.layer_facts import estimated_cells, estimated_flash_bytes, layer_facts
from logic2hw.netlist import Netlist
from logic2hw.networks import Network, Tabular, Thermometer
from logic2hw.networks.accuracy import correct_rows
from logic2hw.networks.labels import are_numbered
from logic2hw.networks.number_formats import FixedPoint
from logic2hw.networks.samples import Samples
from logic2hw.passes import resynthesize, simplify
from logic2hw.passes.resynthesis import may_resynthesize
from logic2hw.rows import samples_of
from logic2hw.running import Engine, engine_for
from logic2hw.simulate import NotBitsError, Simulator
from logic2hw.simulate.signals import node_values, unpack_rows
from logic2hw.summary import summary
from logic2hw.synth import FAMILIES, synthesize

if TYPE_CHECKING:
    from amaranth.lib.wiring import Component

_MOST_SIGNALS = 2**23  # in a trace
_MOST_TRACED = 2**30


def load(
    source: object,
    classes: int | None = None,
    inputs: int | None = None,
    *,
    gate_form: str | None = None,
    threshold: float | None = None,
    sample_shape: Sequence[int] | str | None = None,
    feature_dim: int | None = None,
    torchlogix_release: str | None = None,
    input_format: str | None = None,
    exact_arithmetic: bool = False,
    round_weights: int | None = None,
    expect: object = None,
) -> "Circuit":
    """Read a model file, a live PyTorch module, a list of a binarizer and a module, or a state dict.

    `classes`, `inputs`, `gate_form` ("warp", "light" or "walsh"), `sample_shape`, `feature_dim` (of a torchlogix
    binarizer) and `torchlogix_release` are for models that do not store them. `threshold` gives a model without an
    encoder one that takes values above it as 1. `input_format`, such as "u8/255", names the values that a graph with
    no input quantizer takes. `exact_arithmetic` accepts exact sums where float rounding decides a comparison in the
    source. `round_weights` rounds float layers to so many bits, and `info` then gives the agreement with the source.

    `expect` holds rows with the source's own answers: the path of an `.npz` or a dict, with `x` and `y` or `outputs`,
    or the pair `(x, y)`. It settles what the file leaves open, and a reading that disagrees with it is refused.
    """
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    hints = Hints(
        classes=classes,
        inputs=inputs,
        gate_form=gate_form,
        sample_shape=None if sample_shape is None else parse_shape(sample_shape),
        feature_dim=feature_dim,
        torchlogix_release=torchlogix_release,
        input_format=None if input_format is None else FixedPoint.parse(input_format),
        exact_arithmetic=exact_arithmetic,
        round_weights=round_weights,
        expect=None if expect is None else read_expectation(expect).binarized(threshold),
    )
    network = read_model(path, hints) if path else read_object(source, hints)
    if threshold is not None:
        with about(path or "the model"):
            require(not network.encoder, "the model has an encoder of its own", "Leave out --threshold.")
            require(np.isfinite(threshold), f"the threshold is {threshold}", "Give a number.")
            network = replace(network, encoder=Thermometer.per_feature(np.full(network.inputs, float(threshold))))
    return Circuit(network, path)


class Circuit(Summarised):
    """A network and the netlist made from it.

    Methods that take `x` take a row a sample, and apply the model's encoder unless the rows are `encoded` bits, or
    `packed` as by `np.packbits(bits, axis=1, bitorder="little")`. Large batches use all cores, or `threads` of them.
    """

    def __init__(self, network: Network, path: Path | None = None) -> None:
        self.network, self.path = network, path

    def __repr__(self) -> str:
        return (
            f"<Circuit {self.name}: {self.network.kind}, {self.network.inputs} inputs, {self.network.outputs} outputs>"
        )

    def summary(self) -> dict[str, str]:
        return {"name": self.name} | summary(self.info(), with_layers=not self.network.graph.is_flat)

    @property
    def name(self) -> str:
        """What a design is called unless it is given a name."""
        return emit.name_from(self.path.stem if self.path else "net")

    @cached_property
    def simplified(self) -> Netlist:
        """The model's own gates and neurons, less those that simplifying removes."""
        with about(self.path or "the model"), progress.task("Simplifying"):
            return simplify(self.network.lower())

    @cached_property
    def netlist(self) -> Netlist:
        """What designs are made from: the simplified netlist, or a much smaller one from its truth table."""
        if not may_resynthesize(self.simplified):
            return self.simplified
        return resynthesize(self.simplified, self.simulator.scores(every_row(self.network.inputs)))

    @property
    def score_range(self) -> tuple[int, int]:
        """Numbers that no score falls below or passes. Simplifying tightens them, where the net unrolls cheaply."""
        low, high = (self.simplified if self.network.unrolls_cheaply else self.network).score_bounds
        return int(low.min()), int(high.max())

    @property
    def scores_are_bits(self) -> bool:
        least, greatest = self.score_range
        return least >= 0 and greatest <= 1

    @property
    def classes(self) -> range:
        """The labels that `predict` can give."""
        if self.network.outputs > 1 or self.scores_are_bits or self.network.readout.cut:
            return range(max(2, self.network.outputs))
        least, greatest = self.score_range
        return range(least, greatest + 1)

    def class_name(self, label: int) -> str:
        names = self.network.legend.classes
        return names[label] if 0 <= label < len(names) else str(label)

    def find_class(self, wanted: int | str) -> int:
        """The label that a name or a number stands for."""
        names, classes, text = self.network.legend.classes, self.classes, str(wanted).casefold()
        if isinstance(wanted, str) and text in (folded := [name.casefold() for name in names]):
            return folded.index(text)
        by_name = isinstance(wanted, str) and are_numbered(names)
        choices = [*([] if by_name else [f"{classes[0]} to {classes[-1]}"]), *map(printable, names[:20])]
        with about(self.path or "the model"):
            require(
                not by_name and re.fullmatch(r"-?[0-9]{1,18}", text) and int(text) in classes,
                f"the model has no class {wanted}",
                f"Give {', '.join(choices)}.",
            )
        return int(text)

    def correct_rows(self, scores: Array, y: Array) -> Array:
        """Which rows these scores get right, by a data set's labels."""
        return correct_rows(self.network.readout, self.scores_are_bits, scores, y)

    def true_labels(self, y: Array, scores: Array) -> Array:
        """What `predict` should give, from a data set's labels for the rows that have these scores."""
        self.correct_rows(scores, y)  # which refuses labels that are not this model's
        y, readout = y.reshape(len(scores), -1), self.network.readout
        if y.shape[1] > 1:
            return np.asarray(y.argmax(axis=1))
        if self.network.outputs == 1:
            is_class = self.scores_are_bits or readout.cut
            y = y > 0 if is_class else np.rint((y - readout.offset[0]) / (readout.scale[0] or 1))
        return y[:, 0].astype(np.int64)

    def real_outputs(self, scores: Array) -> Array:
        """The source's own float outputs."""
        readout = self.network.readout
        return np.asarray(scores * np.array(readout.scale) + np.array(readout.offset))

    @cached_property
    def simulator(self) -> Simulator:
        with progress.task("Preparing the simulator"):
            return Simulator(self.simplified)

    @cached_property
    def _engine(self) -> Engine | None:
        return engine_for(self.network, lambda: self.simulator)

    def scores(self, x: ArrayLike, encoded: bool = False, packed: bool = False, threads: int | None = None) -> Array:
        """`(rows, outputs)` exact integers: int32, or int64 where a score can need it."""
        return self.simulate(samples_of(self.network, x, encoded, packed), None, threads)

    def predict(self, x: ArrayLike, encoded: bool = False, packed: bool = False, threads: int | None = None) -> Array:
        """The class of each row, the lowest on a tie. A lone output that is no logit is its own label."""
        return self.simulate(samples_of(self.network, x, encoded, packed), self.network.readout.labels, threads)

    def reference(self, x: ArrayLike, encoded: bool = False, packed: bool = False) -> Array:
        """The same scores from the plain software model, as int64."""
        return reference_scores(self.network, samples_of(self.network, x, encoded, packed))

    def close_calls(self, samples: Samples) -> int | None:
        """On how many rows float rounding decides a comparison of the source. None if it never can."""
        if self.network.close_calls is None:
            return None
        counter = Circuit(Network(graph=self.network.close_calls, encoder=self.network.encoder))
        return int(np.count_nonzero(counter.simulate(samples)))

    def encode(self, x: ArrayLike) -> Array:
        """The `(rows, inputs)` bits that the hardware's port `x` takes."""
        return samples_of(self.network, x).bits()

    def info(self) -> dict[str, Any]:
        """What `logic2hw info --json` prints."""
        network = self.network
        encoder = network.encoder
        legend = network.legend
        least, greatest = self.score_range
        cells = self.simplified if network.unrolls_cheaply else network.graph.size
        return {
            "kind": network.kind,
            "inputs": network.inputs,
            "outputs": network.outputs,
            "features": network.features,
            "encoder": encoder and encoder.kind,
            "expects": encoder.expects if encoder else "bits, each 0 or 1",
            **{
                key: list(value)
                for key, value in (
                    ("shape", legend.shape),
                    ("feature_names", legend.features),
                    ("output_names", legend.outputs),
                    ("class_names", legend.classes),
                )
                if value
            },
            **(encoder.facts(legend.features) if isinstance(encoder, Tabular) else {}),
            "layers": network.widths,
            "source_gates": network.source_gates,
            "gates": cells.gates,
            "sums": cells.sums,
            "simplified": network.unrolls_cheaply,
            "parameters": network.parameters,
            "multiply_adds": network.graph.size.multiply_adds,
            "estimated_cells": estimated_cells(network.graph.size),
            "estimated_flash_bytes": estimated_flash_bytes(network.graph.size),
            "graph": layer_facts(network.graph),
            "score_width": width_of(least, greatest),
            "score_signed": least < 0,
            "scale": list(network.readout.scale),
            "offset": list(network.readout.offset),
            "reading": self.reading,
        }

    @property
    def reading(self) -> dict[str, Any]:
        """What the model was compared with when it was read, and what was assumed."""
        provenance = self.network.provenance
        return {
            "confirmed": bool(provenance.confirmed_by),
            "confirmed_by": list(provenance.confirmed_by),
            "assumed": list(provenance.assumed),
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as `.l2hw`, or a dense threshold net as plain `.safetensors`."""
        files.write(
            Path(path), (to_safetensors if Path(path).suffix.lower() == ".safetensors" else to_l2hw)(self.network)
        )

    def to_verilog(self, name: str | None = None, outputs: str = "both", pipeline: int = 0) -> str:
        """Verilog-2005 source. `logic2hw.build` also checks it."""
        return emit.to_verilog(synthesize(self.netlist, FAMILIES["generic"], outputs, pipeline), name or self.name)

    def to_amaranth(self, outputs: str = "both", pipeline: int = 0, word_width: int | None = None) -> "Component":
        """A component with the ports `x`, and `scores`, `label` or both.

        With `word_width`, its ports are instead the streams `rows`, of words of that width, and `results`.
        """
        from logic2hw.emit.stream import Stream

        source = emit.to_amaranth_source(synthesize(self.netlist, FAMILIES["generic"], outputs, pipeline), self.name)
        core = emit.load_component(source, self.name)()
        return Stream(core, pipeline, word_width) if word_width else core

    def trace(self, x: ArrayLike, path: str | os.PathLike[str], encoded: bool = False) -> None:
        """Write a VCD file, a row to each nanosecond.

        It has every cell of a net that unrolls cheaply, and each layer's own values unless those are the cells.
        """
        from logic2hw.emit import vcd

        graph = self.network.graph
        bits = samples_of(self.network, x, encoded).bits()
        netlist = self.network.lower() if self.network.unrolls_cheaply else None
        layers = [] if netlist and graph.is_flat else vcd.traced_layers(graph)
        signals = sum(graph.tensors[index].size for index in layers) + (netlist.nodes if netlist else 0)
        require_at_most(signals, _MOST_SIGNALS, "signals to trace")
        cause = f"{len(bits):,} rows of {signals:,} signals are more than the {_MOST_TRACED:,} values of a trace"
        require(len(bits) * signals <= _MOST_TRACED, cause, "Trace fewer rows.")
        with files.replacing(Path(path)) as stream, progress.task("Writing the trace"):
            scopes: list[vcd.Scope] = []
            if netlist:
                scopes += vcd.cell_scopes(netlist, unpack_rows(node_values(netlist, bits), len(bits)))
            if layers:
                scopes += vcd.layer_scopes(graph, bits, layers)
            scores = self.scores(bits, encoded=True)
            vcd.write_vcd(stream, self.name, [*scopes, vcd.output_scope(scores, self.network.readout.labels(scores))])

    def simulate(
        self, samples: Samples, finish: Callable[[Array], Array] | None = None, threads: int | None = None
    ) -> Array:
        """The scores, or the integer that `finish` makes of each row of them."""
        require(threads is None or threads > 0, f"{threads} threads cannot work", "Give 1 or more.")
        engine = self._engine
        if engine is None:
            scores = reference_scores(self.network, samples)
            if finish:
                return finish(scores)
            return scores.astype(np.int32) if np.abs(self.network.score_bounds).max() < 2**31 else scores
        try:
            return engine.simulator.run(len(samples), partial(engine.fill, samples), finish, threads)
        except NotBitsError:
            samples.check()
            raise
