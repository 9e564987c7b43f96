"""The shape of a LUT net, and a random net of that shape."""

import math
from dataclasses import dataclass

import numpy as np

from logic2hw.common.arrays import Array, starts_of
from logic2hw.common.validation import require, require_at_most
from logic2hw.graph import Window
from logic2hw.networks.limits import MAX_UNITS
from logic2hw.train.batches import Lessons
from logic2hw.train.lut_layer import LutLayer, lut_layer
from logic2hw.train.lut_net import FIRST_INPUT, LutNet, Tally
from logic2hw.train.products import product

_FIRST_WINDOW = Window.of((4, 4), (2, 2))
_LATER_WINDOW = Window.of((3, 3), (2, 2))
_VOTES_A_LOGIT = 0.4  # times the square root of a class's votes
_SURVEYED_ROWS = 2048
_ONE_POSITION = np.zeros(1)


@dataclass(frozen=True)
class Design:
    """Convolutions come first, then dense layers. The last layer's LUTs vote, in equal runs, for the outputs."""

    inputs: Array  # the bits of a row, as `(height, width, channels)` if there are convolutions
    outputs: int
    fires: bool  # whether each output is a bit of its own, set by half of its votes
    pins: int
    widths: tuple[int, ...]  # the LUTs of each dense layer
    convolutions: tuple[int, ...] = ()  # the channels of each
    tau: float | None = None

    def random_net(self, random: np.random.Generator) -> LutNet:
        self._check()
        layers: list[LutLayer] = []
        windows = []
        nodes = FIRST_INPUT + self.inputs
        for channels in self.convolutions:
            window = _LATER_WINDOW if layers else _FIRST_WINDOW
            cause = f"the images are too small for {len(self.convolutions)} convolutions, each of which halves them"
            require(min(nodes.shape[:2]) >= max(window.kernel), cause, "Give fewer.")
            windows.append(window)
            patches = window.forward([nodes[None]])[0]
            shifts = patches[..., 0] - patches[0, 0, 0]
            layers.append(self._random_layer(nodes, patches[0, 0], shifts.ravel(), channels, random))
            nodes = np.arange(layers[-1].first, layers[-1].end).reshape(*shifts.shape, channels)
        for width in self.widths:
            layers.append(self._random_layer(nodes, nodes.ravel(), _ONE_POSITION, width, random))
            nodes = np.arange(layers[-1].first, layers[-1].end)

        votes = len(nodes) // self.outputs
        offset = -math.ceil(votes / 2) if self.fires else 0
        tally = Tally.of(starts_of(np.full(self.outputs, votes)), nodes, np.ones(len(nodes)), [offset] * self.outputs)
        tau = self.tau or _VOTES_A_LOGIT * math.sqrt(votes)
        return LutNet(self.inputs, layers, tally, self.fires, tau, tuple(windows))

    def _check(self) -> None:
        sizes = self.convolutions + self.widths
        require(self.widths and min(sizes) > 0, "each layer needs a gate or more", "Give sizes such as 2000,1000.")
        require_at_most(sum(self.widths) + sum(self.convolutions) * self.inputs[..., 0].size // 4, MAX_UNITS, "gates")
        cause = f"the last layer's {sizes[-1]:,} gates do not divide among {self.outputs} outputs"
        remedy = f"Give it {math.ceil(sizes[-1] / self.outputs) * self.outputs}."
        require(sizes[-1] % self.outputs == 0, cause, remedy)

    def _random_layer(
        self, before: Array, sources: Array, shifts: Array, luts: int, random: np.random.Generator
    ) -> LutLayer:
        """Every source is read about equally often, and no LUT reads one twice."""
        pins = min(self.pins, len(sources))
        each_round = len(sources) // pins
        rounds = [random.permutation(sources)[: each_round * pins] for _ in range(math.ceil(luts / each_round))]
        wiring = np.concatenate(rounds).reshape(-1, pins)[:luts]
        return lut_layer(before.max() + 1, shifts, sources, wiring, random.uniform(-1, 1, (luts, 2**pins)), random)


def favour_telling_inputs(net: LutNet, lessons: Lessons, random: np.random.Generator) -> None:
    """Draw half of a dense first layer's rivals by how much of the targets' variance each input explains alone."""
    if net.windows:
        return
    some = random.permutation(len(lessons.bits))[:_SURVEYED_ROWS]
    bits = lessons.bits[some]
    targets = lessons.targets[some] - lessons.targets[some].mean(axis=0)
    explained = np.square(product(targets.T, bits), dtype=float).sum(axis=0) / (bits.var(axis=0) + 1e-3) + 1e-9
    layer = net.layers[0]
    favoured = random.choice(layer.sources, len(layer.sources), p=explained / explained.sum())
    net.layers[0] = layer._replace(sources=np.append(layer.sources, favoured))
