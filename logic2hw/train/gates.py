"""Training a dense gate net by gradient descent on relaxed gates."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from logic2hw.arrays import Array
from logic2hw.formats import Layout
from logic2hw.graph import GraphBuilder, Luts, Votes
from logic2hw.netlist import Readout
from logic2hw.networks import Encoder, Legend, Network
from logic2hw.networks.sigmoid import sigmoid
from logic2hw.networks.validation import MAX_UNITS, require, require_at_most
from logic2hw.rows import Data
from logic2hw.simulate import Simulator
from logic2hw.train.encoding import encoded, thermometer
from logic2hw.train.examples import Problem
from logic2hw.train.relaxed import RelaxedLayer, spread
from logic2hw.train.result import Chart, Trained
from logic2hw.train.running import require_positive, running

_USUAL_STEPS = 3000
_CHECKS = 30  # of the discrete net, in a run
_CHECKED_ROWS = 10_000
_HARD_FROM = 0.6  # of the run, the forward pass uses the discrete gates


def train_gates(
    data: Data,
    *,
    layers: Sequence[int] | None = None,
    levels: int | None = None,
    epochs: int | None = None,
    batch_size: int = 128,
    learning_rate: float = 0.07,
    tau: float | None = None,
    test: Data = None,
    hold_out: float | None = None,
    target_columns: int | None = None,
    label_column: str | int | None = None,
    header: bool | None = None,
    seed: int = 0,
) -> Trained:
    """`layers` gives the gates of each layer, `levels` the thresholds of a real column, and `tau` divides the votes."""
    require_positive(epochs=epochs, batch_size=batch_size, learning_rate=learning_rate, tau=tau)
    problem = Problem.read(data, test, hold_out, Layout(target_columns, label_column, header), seed)
    random = np.random.default_rng(seed)
    encoder, targets = thermometer(problem.train, levels), problem.targets(pair=True)
    problem.check_held(encoder)
    bits = encoded(encoder, problem.train.x)
    (rows, inputs), outputs = bits.shape, targets.shape[1]
    widths = _usual_widths(inputs, outputs, problem.exact) if layers is None else list(layers)
    require(widths and min(widths) > 0, "each layer needs a gate or more", "Give sizes such as --layers 2500,2500.")
    require_at_most(sum(widths), MAX_UNITS, "gates")
    cause = f"the last layer's {widths[-1]:,} gates do not divide among {outputs} outputs"
    require(widths[-1] % outputs == 0, cause, f"Give it {-(-widths[-1] // outputs) * outputs}.")
    batch = min(batch_size, rows)
    each_epoch = rows // batch
    epochs = epochs or max(10, math.ceil(_USUAL_STEPS / each_epoch))
    steps, tau = epochs * each_epoch, tau or math.sqrt(widths[-1] / outputs) / 3
    net = _RelaxedNet([inputs, *widths], outputs, batch, tau, not problem.classes, random)
    packed, checked = np.packbits(bits, axis=1, bitorder="little"), random.permutation(rows)[:_CHECKED_ROWS]
    check_bits, check_y = bits[checked], problem.train.y[checked]
    charts = [Chart("Loss", "step", is_loss=True), Chart("Accuracy of the discrete net", "step")]
    best, kept, losses = 0.0, net.discrete(encoder, problem.train.legend), []
    with running() as run:
        for step in run.steps("Training gates", steps):
            if step % each_epoch == 0:
                batches = random.permutation(rows)[: each_epoch * batch].reshape(each_epoch, batch)
            chosen, done = batches[step % each_epoch], step / steps
            rate = learning_rate * min(1, (1 - done) / (1 - _HARD_FROM))
            losses.append(net.learn(packed[chosen], targets[chosen], rate, done >= _HARD_FROM))
            if run.stopped or (steps - 1 - step) % math.ceil(steps / _CHECKS) == 0:
                network = net.discrete(encoder, problem.train.legend)
                accuracy = problem.correct(Simulator(network.lower()).scores(check_bits), check_y).mean()
                if accuracy >= best:
                    best, kept = accuracy, network
                charts[0].add(step + 1, {"cross-entropy": float(np.mean(losses))})
                charts[1].add(step + 1, {"training rows": accuracy})
                run.tell(f"epoch {step // each_epoch + 1} of {epochs}: {accuracy:.2%} of training rows")
                losses.clear()
                if problem.exact and accuracy == 1:
                    break
        return run.classifier(kept, problem, {"epochs": step // each_epoch + 1, "tau": tau}, charts)


def _usual_widths(inputs: int, outputs: int, exact: bool) -> list[int]:
    """A table may need every input in each vote, and so depth. Samples gain more from width."""
    width = math.ceil(min(2500, max(240, 2 * inputs, 100 * outputs)) / outputs) * outputs
    return [width] * (4 if exact else 2)


class _RelaxedNet:
    """Classes compete in a softmax. Outputs that `fire` are bits, each set by half of its votes."""

    def __init__(
        self, sizes: list[int], outputs: int, batch: int, tau: float, fire: bool, random: np.random.Generator
    ) -> None:
        self._inputs = np.empty((sizes[0], batch), np.float32)
        self._layers = [RelaxedLayer(below, gates, batch, len(sizes) > 4, random) for below, gates in pairwise(sizes)]
        self._outputs, self._tau, self._fire = outputs, tau, fire
        self._needed = (sizes[-1] // outputs + 1) // 2

    def learn(self, packed: Array, targets: Array, rate: float, hard: bool) -> float:
        """One step on a batch. Returns its loss."""
        spread(packed, self._inputs)
        values = [self._inputs]
        for layer in self._layers:
            values.append(layer.forward(values[-1], hard))
        grouped, wanted = (self._outputs, -1, len(packed)), targets.T
        logits = (values[-1].reshape(grouped).sum(axis=1) - (self._needed - 0.5)) / self._tau
        if self._fire:
            chances, loss = sigmoid(logits), np.logaddexp(0, np.where(wanted, -logits, logits)).mean()
        else:
            logits = np.maximum(logits - logits.max(axis=0), -30)
            logits -= np.log(np.exp(logits).sum(axis=0))
            chances, loss = np.exp(logits), -(logits * wanted).sum(axis=0).mean()
        self._layers[-1].errors.reshape(grouped)[:] = (chances - wanted)[:, None]
        for depth in reversed(range(len(self._layers))):
            self._layers[depth].learn(values[depth], self._layers[depth - 1].errors if depth else None, rate)
        return float(loss)

    def discrete(self, encoder: Encoder | None, legend: Legend) -> Network:
        builder = GraphBuilder([len(self._inputs)])
        last = builder.input
        for layer in self._layers:
            last = builder.apply(Luts(layer.wiring.astype(np.int32), layer.functions), last)
        last = builder.apply(Votes.group_sum(np.arange(builder.tensors[last].size), self._outputs), last)
        if self._fire:
            last = builder.thresholds(last, self._needed)
        readout = Readout() if self._fire else Readout(scale=(1 / self._tau,))
        return Network(graph=builder.finish(last), encoder=encoder, legend=legend, readout=readout)
