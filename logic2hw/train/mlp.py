"""Training a small sigmoid net, and hardening it to a threshold net."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from logic2hw.circuit import Circuit
from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.formats import Layout
from logic2hw.networks import Network
from logic2hw.networks.sigmoid import SigmoidNet, decisions
from logic2hw.rows import Data, with_labels
from logic2hw.train.dense import Dense, cross_entropy
from logic2hw.train.encoding import expanded, fixed_point, medians, tabular
from logic2hw.train.examples import Examples, Problem
from logic2hw.train.hardening import Rounding, steepened
from logic2hw.train.result import Chart, Trained
from logic2hw.train.running import Run, require_positive, running

_BATCH = 256
_USUAL_STEPS = {True: 1500, False: 5000}  # for a table, and for samples
_ATTEMPTS = 30  # fresh starts on a table
_POINTS = 100  # of a chart
_CHECKED_ROWS = 4096
_PATTERNS, _PREDICTIONS = 8, 16
_MOST_WEIGHTS = 2**22


def train_mlp(
    data: Data,
    y: Data = None,
    *,
    layers: str | Sequence[int] | None = None,
    epochs: int | None = None,
    learning_rate: float | None = None,
    input_bits: int = 8,
    weight_bits: int = 8,
    test: Data = None,
    hold_out: float | None = None,
    target_columns: int | None = None,
    label_column: str | int | None = None,
    header: bool | None = None,
    seed: int = 0,
) -> Trained:
    """`layers`, such as "2:sigmoid,1:sigmoid" or `[2, 1]`, ends with the outputs."""
    require_positive(epochs=epochs, learning_rate=learning_rate)
    require((learning_rate or 0) <= 100, f"--learning-rate cannot be {learning_rate}", "Give one such as 0.05.")
    require(2 <= weight_bits <= 16, f"a weight cannot have {weight_bits} bits", "Give --weight-bits from 2 to 16.")
    given = problem = Problem.read(
        with_labels(data, y), test, hold_out, Layout(target_columns, label_column, header), seed
    )
    if schema := given.train.schema:
        fills = medians(given.train)
        problem = replace(given, train=expanded(given.train, fills), held=given.held and expanded(given.held, fills))
    random = np.random.default_rng(seed)
    sizes = _sizes(layers, problem)
    targets = problem.targets(pair=sizes[-1] == 2)
    cause = f"the last layer has {sizes[-1]} neurons, but the targets need {problem.targets().shape[1]}"
    require(sizes[-1] == targets.shape[1], cause, "Change --layers, or --target-columns.")
    x = problem.train.x
    centre = x.mean(axis=0, dtype=float)
    if problem.train.are_bits or problem.train.legend.shape:  # or a pixel that is seldom on would count for most
        spread = np.full_like(centre, (float(x.max()) - float(x.min()) or 1) / 2)
    else:
        spread = np.where(x.max(axis=0) > x.min(axis=0), x.std(axis=0, dtype=float), 1)
    rounding = Rounding(*fixed_point(problem.train, input_bits), centre, sizes[-1] == problem.train.y.shape[1])
    problem.check_held(rounding.encoder)
    checked = np.sort(random.permutation(len(x))[:_CHECKED_ROWS])
    scaled = np.empty(x.shape, np.float32)
    for start in range(0, len(x), _BATCH):
        scaled[start : start + _BATCH] = (x[start : start + _BATCH] - centre) / spread
    epochs = epochs or max(5, math.ceil(_USUAL_STEPS[problem.exact] / math.ceil(len(x) / _BATCH)))
    rate = learning_rate or min(0.05, 0.2 / math.sqrt(sizes[0]))
    with running() as run:
        trainer = _Trainer(problem, scaled, targets.astype(np.float32), spread, rounding, checked, random, run)
        attempts: list[_Attempt] = []
        for _ in range(_ATTEMPTS if problem.exact and len(sizes) > 2 else 1):
            attempts.append(trainer.attempt(sizes, epochs, rate, weight_bits))
            if run.stopped or attempts[-1].merit == (1, 1):
                break
            run.tell(f"attempt {len(attempts)}: {attempts[-1].merit[0]:.2%} of training rows")
        best = max(attempts, key=lambda attempt: attempt.merit)
        network = replace(best.network, float_net=best.float_net, legend=problem.train.legend)
        facts = _comparison(Circuit(network), best.float_net, rounding.fires, problem.held or problem.train)
        if schema:
            network = replace(network, encoder=tabular(schema, fills, network.encoder), legend=given.train.legend)
        return run.classifier(network, given, facts | {"epochs": best.epochs, "attempts": len(attempts)}, best.charts)


def _sizes(layers: str | Sequence[int] | None, problem: Problem) -> list[int]:
    features, outputs = problem.train.x.shape[1], problem.targets().shape[1]
    if layers is None:
        layers = [
            min(64, max(4 * outputs, 2 * features, 4 if problem.exact and problem.train.are_bits else 32)),
            outputs,
        ]
    elif isinstance(layers, str):
        parts = [re.fullmatch(r"\s*([0-9]{1,9})\s*(:\s*sigmoid\s*)?", part.lower()) for part in layers.split(",")]
        remedy = 'Give sigmoid layers, such as "2:sigmoid,1:sigmoid": only those harden to steps.'
        require(all(parts), f"--layers cannot be {layers!r}", remedy)
        layers = [int(part[1]) for part in parts if part]
    sizes = [features, *layers]
    require(len(layers) and min(sizes) > 0, "each layer needs a neuron or more", "Change --layers.")
    weights = int(np.dot(sizes[:-1], sizes[1:]))
    require(weights <= _MOST_WEIGHTS, f"{weights:,} weights are more than {_MOST_WEIGHTS:,}", "Use smaller --layers.")
    return sizes


@dataclass(frozen=True)
class _Attempt:
    merit: tuple[float, float]  # the training accuracy of the hardened net, and of the float net
    network: Network
    float_net: SigmoidNet
    epochs: int
    charts: list[Chart]


@dataclass(frozen=True)
class _Trainer:
    problem: Problem
    x: Array  # centred, and divided by `spread`
    targets: Array
    spread: Array
    rounding: Rounding
    checked: Array  # the training rows that progress is measured on
    random: np.random.Generator
    run: Run

    def attempt(self, sizes: list[int], epochs: int, rate: float, weight_bits: int) -> _Attempt:
        net = Dense(sizes)
        for parameters, below in zip([*net.weights, *net.biases], sizes[:-1] * 2, strict=True):
            parameters[:] = self.random.normal(0, 1 / math.sqrt(below), parameters.shape)
        charts = [Chart("Loss", "epoch", is_loss=True), Chart("Output for single patterns", "epoch")]
        self._descend(net, epochs, rate, *charts)
        float_net, rows = net.on_features(self.rounding.centre, self.spread), self.problem.train.take(self.checked)
        soft = float(self.problem.correct(decisions(float_net.forward(rows.x), self.rounding.fires), rows.y).mean())
        best = self._hardened(float_net, weight_bits, rows)
        # A table that the float net misses gets a fresh start rather than a long hardening.
        if len(sizes) > 2 and not self.run.stopped and not (self.problem.exact and (best[0] == 1 or soft < 1)):
            charts.append(Chart("Accuracy while hardening", "step"))
            charts[-1].add(0, {"hardened": best[0], "float": soft})
            x = self.problem.train.x
            real = ((x != 0) & (x != 1)).any(axis=0) & (not self.problem.exact)
            for step, steep in steepened(net, self.x, self.targets, real, self.random, self.run):
                found = self._hardened(steep.on_features(self.rounding.centre, self.spread), weight_bits, rows)
                best = found if found[0] >= best[0] else best
                charts[-1].add(step, {"hardened": found[0], "float": soft})
                self.run.tell(f"hardening: {best[0]:.2%} of training rows")
                if self.problem.exact and best[0] == 1:
                    break
        return _Attempt((best[0], soft), best[1], float_net, charts[0].steps[-1], charts)

    def _descend(self, net: Dense, epochs: int, rate: float, losses: Chart, patterns: Chart) -> None:
        """Leaves the net at its lowest loss."""
        train, least, kept = self.problem.train, math.inf, net.parameters.copy()
        names = [_pattern(train, row) for row in self.checked[:_PATTERNS]]
        followed = self.targets[self.checked[:_PATTERNS]].argmax(axis=1)
        for epoch in self.run.steps("Training", epochs):
            order = self.random.permutation(len(self.x))
            for start in range(0, len(order), _BATCH):
                rows = order[start : start + _BATCH]
                net.learn(self.x[rows], self.targets[rows], rate * min(1, 3 * (1 - epoch / epochs)))
            if epoch == 0 or self.run.stopped or (epochs - 1 - epoch) % math.ceil(epochs / _POINTS) == 0:
                outputs = net.values(self.x[self.checked])[-1]
                if (loss := cross_entropy(outputs, self.targets[self.checked])) <= least:
                    least, kept = loss, net.parameters.copy()
                losses.add(epoch + 1, {"cross-entropy": loss})
                patterns.add(epoch + 1, {name: outputs[row, followed[row]] for row, name in enumerate(names)})
                self.run.tell(f"epoch {epoch + 1:,} of {epochs:,}: loss {loss:.4g}")
        net.parameters[:] = kept

    def _hardened(self, net: SigmoidNet, weight_bits: int, rows: Examples) -> tuple[float, Network]:
        """With its accuracy. A truth table takes the narrowest weights that meet it."""
        for bits in range(2 if self.problem.exact and not self.rounding.encoder else weight_bits, weight_bits + 1):
            network = self.rounding.harden(net, bits)
            if (correct := self.problem.correct(Circuit(network).reference(rows.x), rows.y)).all():
                break
        return float(correct.mean()), network


def _pattern(examples: Examples, row: int) -> str:
    x, y = examples.x[row], examples.y[row]
    inputs = " ".join(f"{value:.3g}" for value in x) if len(x) <= 4 else f"{examples.unit} {examples.places[row]}"
    return f"{inputs} → {' '.join(f'{value:g}' for value in y[:4])}"


def _comparison(circuit: Circuit, float_net: SigmoidNet, fires: bool, rows: Examples) -> dict[str, Any]:
    outputs, scores = float_net.forward(rows.x), circuit.scores(rows.x)
    soft, hard = decisions(outputs, fires), decisions(scores, fires)
    shown = {"inputs": rows.x, "target": rows.y, "float": outputs, "hardened": hard}
    if rows.x.shape[1] > _PREDICTIONS:
        del shown["inputs"]
    return {
        "float_accuracy": float(Problem.correct(soft, rows.y).mean()),
        "agreement": float((soft == hard).all(axis=1).mean()),
        "predictions": [
            {rows.unit: int(place)} | {name: values[row].tolist() for name, values in shown.items()}
            for row, place in enumerate(rows.places[:_PREDICTIONS])
        ],
    }
