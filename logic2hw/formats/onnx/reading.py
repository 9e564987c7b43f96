"""All that has been made of a source so far: its encoder, its layers, and what was assumed."""

from logic2hw.common.arrays import Array
from logic2hw.formats.hints import Hints
from logic2hw.formats.onnx.close_calls import CloseCalls
from logic2hw.formats.onnx.codes import Codes, codes_of
from logic2hw.formats.onnx.encoding import Encoding, encoding_for
from logic2hw.formats.onnx.input_pooling import before_pooling, pooled_codes
from logic2hw.formats.onnx.layers import Layers
from logic2hw.formats.onnx.model import Input
from logic2hw.formats.onnx.tidying import tidied
from logic2hw.formats.onnx.tracing import Origin, Traced
from logic2hw.netlist import Readout
from logic2hw.networks import Legend, Network, Provenance


class Reading:
    """There are no layers until a node reads the input, as that settles how many bits each feature has."""

    layers: Layers

    def __init__(self, given: Input, hints: Hints) -> None:
        self.hints = hints
        self.close_calls = CloseCalls(accepted=hints.exact_arithmetic or bool(hints.round_weights))
        self.assumptions: list[str] = []
        self.rounded_weights: dict[str, Array] = {}  # by the output of the node whose float weights they replace
        self._given = given
        self._encoding: Encoding | None = None

    def on_layer(self, x: Traced) -> Traced:
        """Return `x` as a function of a layer's integers, even if it is one of the source's input."""
        if isinstance(x.source, Origin):
            return x
        if self._encoding is None:
            self._encoding = encoding_for(before_pooling(x), self._given, self.hints)
            self.layers = Layers(self._given.shape[1:] or self._given.shape, self._encoding.width)
            if self._encoding.assumption:
                self.assumptions.append(self._encoding.assumption)
        return self._encoding.on_codes(x, *pooled_codes(self.layers, self._encoding, x))

    def codes(self, x: Traced) -> Codes:
        """Add the layers that give `x` as integers on evenly spaced levels."""
        x = self.on_layer(x)
        return codes_of(self.layers, x, self.close_calls)

    def network(self, scores: int, readout: Readout) -> Network:
        """Return the network whose scores are the values of this layer."""
        assert self._encoding
        counter = self.close_calls.counter(self.layers)
        if counter:
            self.assumptions.append("a sum within float rounding of its threshold falls as in exact arithmetic")
        return Network(
            graph=tidied(self.layers.finish(scores)),
            encoder=self._encoding.encoder,
            readout=readout,
            legend=Legend(self._given.shape[1:]),
            provenance=Provenance().assuming(*self.assumptions),
            close_calls=counter,
        )
