"""Training a net of LUTs, or of two-input gates, from the data to the result."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np

from logic2hw.circuit import Circuit, load
from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.errors import about
from logic2hw.formats import Layout
from logic2hw.netlist import MAX_LUT_PINS
from logic2hw.networks import Encoder, Network
from logic2hw.rows import Data, with_labels
from logic2hw.train import lut_sizes
from logic2hw.train.augmentation import FOLDS, choose_augmentation
from logic2hw.train.batches import Augmentation, Batches, Lessons
from logic2hw.train.budget import Budget
from logic2hw.train.calibration import best_tau, cross_entropy
from logic2hw.train.descent import REWIRED_SHARE, TUNING_CAUTION, TUNING_RATE, Schedule, descend
from logic2hw.train.encoding import encoded, pixel_thermometer, thermometer
from logic2hw.train.examples import Problem
from logic2hw.train.lanes import LANES
from logic2hw.train.lut_design import Design, favour_telling_inputs
from logic2hw.train.lut_graphs import net_of, network_of
from logic2hw.train.lut_net import LutNet
from logic2hw.train.pictures import are_shades, pictures_of, pixel_features
from logic2hw.train.result import Chart, Trained
from logic2hw.train.running import Run, require_positive, running
from logic2hw.train.teacher import require_same_task, taught_targets

Model = Circuit | str | PathLike[str]

_RATE = 0.1
_USUAL_EPOCHS = 150
_GATE_EPOCHS = 10
_FEWEST_USUAL_STEPS = 1500
_MOST_USUAL_STEPS = 50_000
_MOST_BATCH = 4096
_MOST_WARP = 4
_MOST_NOISE = 0.9
_CHECKS = 30  # of the net's accuracy, in a run
_CHECKED_ROWS = 10_000
_TRIMS = (0.5, REWIRED_SHARE)  # the shares of a run after which a net is cut down to its budget


def train_luts(
    data: Data,
    y: Data = None,
    *,
    fit: Budget | None = None,
    pins: int | None = None,
    layers: Sequence[int] | None = None,
    convolutions: Sequence[int] = (),
    levels: int | None = None,
    start: Model | None = None,
    teacher: Model | None = None,
    warp: float | None = None,
    noise: float | None = None,
    epochs: int | None = None,
    batch_size: int = 256,
    learning_rate: float | None = None,
    tau: float | None = None,
    threads: int | None = None,
    test: Data = None,
    hold_out: float | None = None,
    target_columns: int | None = None,
    label_column: str | int | None = None,
    header: bool | None = None,
    seed: int = 0,
) -> Trained:
    """Train a net of LUTs. The keywords are the options of `logic2hw train luts`, with `start` for `--from`.

    `fit` comes from `logic2hw.deploy.fitting.budget`, as in `budget("xc7:850", "label")`.
    """
    require_positive(epochs=epochs, batch_size=batch_size, learning_rate=learning_rate, tau=tau, threads=threads)
    require(batch_size <= _MOST_BATCH, f"--batch-size cannot be {batch_size}", f"Give up to {_MOST_BATCH}.")
    require(pins is None or 2 <= pins <= MAX_LUT_PINS, f"--pins cannot be {pins}", f"Give 2 to {MAX_LUT_PINS}.")
    require(0 <= (warp or 0) <= _MOST_WARP, f"--warp cannot be {warp}", f"Give 0 to {_MOST_WARP}.")
    require(0 <= (noise or 0) <= _MOST_NOISE, f"--noise cannot be {noise}", f"Give 0 to {_MOST_NOISE}.")
    remedy = 'Give logic2hw.deploy.fitting.budget("xc7:850", "label").'
    require(fit is None or isinstance(fit, Budget), f"fit={fit!r} is no budget", remedy)
    require(not (fit and layers), "--fit chooses the layers", "Leave out --layers or --fit.")
    remedy = "Give --layers and --pins, and let `build --fold` fit the net."
    require(not (fit and convolutions), "--fit counts unrolled cells, so it takes no --convolutions", remedy)
    is_shaped = any((fit, pins, layers, convolutions, levels))
    remedy = "Leave out --fit, --pins, --layers, --convolutions and --levels. `prune --fit` makes a model smaller."
    require(start is None or not is_shaped, "--from keeps the model's size and thresholds", remedy)

    problem = Problem.read(with_labels(data, y), test, hold_out, Layout(target_columns, label_column, header), seed)
    training = _Training(problem, fit, np.random.default_rng(seed))
    if start is None:
        net = training.new_net(pins or (fit.pins if fit else MAX_LUT_PINS), layers, convolutions, levels, tau)
    else:
        net = training.given_net(_circuit(start), tau)
    lessons = training.lessons(net, None if teacher is None else _circuit(teacher))
    require(lessons.pictures or not warp, "--warp needs images of 8 x 8 pixels or more", "Leave it out.")
    if start is None:
        favour_telling_inputs(net, lessons, training.random)

    blocks = math.ceil(batch_size / LANES)
    each_epoch = math.ceil(len(problem.train) / (blocks * LANES))
    usual_steps = (_GATE_EPOCHS if pins == 2 else _USUAL_EPOCHS) * each_epoch
    steps = epochs * each_epoch if epochs else min(max(usual_steps, _FEWEST_USUAL_STEPS), _MOST_USUAL_STEPS)
    schedule = Schedule(steps, blocks, learning_rate or _RATE, Augmentation(warp or 0, noise or 0), threads)
    if start is not None:
        schedule = replace(schedule, rate=learning_rate or TUNING_RATE, caution=TUNING_CAUTION)
    with running() as run:
        if warp is None and noise is None and not problem.exact and len(problem.train) >= FOLDS:
            changes, net = choose_augmentation(net, lessons, schedule, run, training.random)
            schedule = replace(schedule, changes=changes)
        return training.run(net, lessons, schedule, each_epoch, run)


def train_gates(data: Data, y: Data = None, **options: Any) -> Trained:
    """Train a net of two-input gates. This is `train_luts` with two pins, and takes its other keywords."""
    require("pins" not in options, "`train gates` does not take --pins", "Use `train luts`.")
    return train_luts(data, y, pins=None if options.get("start") else 2, **options)


def _circuit(model: Model) -> Circuit:
    return model if isinstance(model, Circuit) else load(model)


@dataclass
class _Training:
    """One problem, with the encoder that `new_net` or `given_net` settles."""

    problem: Problem
    fit: Budget | None
    random: np.random.Generator
    encoder: Encoder | None = None
    drops_unread: bool = False  # whether the encoder keeps only the bits that the net reads
    given: LutNet | None = None  # as it was before fine-tuning

    def __post_init__(self) -> None:
        train = self.problem.train
        self._pixels = None if train.schema else pixel_features(train.x, train.legend.shape)

    def new_net(
        self,
        pins: int,
        layers: Sequence[int] | None,
        convolutions: Sequence[int],
        levels: int | None,
        tau: float | None,
    ) -> LutNet:
        problem = self.problem
        pixels = self._pixels
        require(pixels is not None or not convolutions, "--convolutions needs images", "Give rows with their shape.")
        shares_levels = pixels is not None and (convolutions or are_shades(problem.train.x))
        self.encoder = (pixel_thermometer if shares_levels else thermometer)(problem.train, levels)
        self.drops_unread = pins > 2
        problem.check_held(self.encoder)
        inputs = np.arange(self.encoder.bits if self.encoder else problem.train.x.shape[1])
        if pixels is not None and convolutions:
            inputs = inputs.reshape(pixels.size, -1)[pixels].reshape(*pixels.shape[:2], -1)
        outputs = problem.classes or problem.train.y.shape[1]
        widths = lut_sizes.usual_widths(problem, inputs.size, outputs, pins) if layers is None else tuple(layers)
        design = Design(inputs, outputs, not problem.classes, pins, widths, tuple(convolutions), tau)
        if self.fit:
            design = lut_sizes.fitted(design, lut_sizes.has_hidden_layer(problem), self.fit, self._measure)
        return design.random_net(self.random)

    def given_net(self, model: Circuit, tau: float | None) -> LutNet:
        require_same_task(model, self.problem, "model")
        net = net_of(model, self.random)
        self.encoder = model.network.encoder
        train = self.problem.train
        names = {name: value or getattr(train.legend, name) for name, value in vars(model.network.legend).items()}
        self.problem = replace(self.problem, train=replace(train, legend=replace(train.legend, **names)))
        self.problem.check_held(self.encoder)
        with about(train.source):
            scores = net.row_scores(model.encode(train.x))
        net.tau = tau or best_tau(scores, self._labels(net), net.fires)
        self.given = net.copy()
        return net

    def lessons(self, net: LutNet, teacher: Circuit | None) -> Lessons:
        train = self.problem.train
        targets = taught_targets(teacher, self.problem, self._labels(net)) if teacher else self._labels(net)
        return Lessons(encoded(self.encoder, train.x), targets, pictures_of(train, self._pixels, self.encoder))

    def run(self, net: LutNet, lessons: Lessons, schedule: Schedule, each_epoch: int, run: Run) -> Trained:
        """Train, and return the last net.

        A table, fine-tuning and a run that is stopped give the best on the training rows, which may be the first.
        """
        problem = self.problem
        checked = self.random.permutation(len(problem.train))[:_CHECKED_ROWS]
        gauges = {"training rows": _gauge(lessons.bits[checked], problem.train.y[checked])}
        if held := problem.held:
            gauges["held-out rows"] = _gauge(encoded(self.encoder, held.x[:_CHECKED_ROWS]), held.y[:_CHECKED_ROWS])
        losses = Chart("Loss", "step", is_loss=True)
        accuracies = Chart("Accuracy", "step")
        trims = {round(share * schedule.steps) for share in _TRIMS}
        best = self.given or net.copy()
        best_accuracy = gauges["training rows"](best)
        steps = run.steps("Training", schedule.steps)
        for step in descend(net, Batches(lessons, self.random), schedule, steps, self.random):
            if self.fit and step in trims:
                lut_sizes.trim(net, self.fit.limit, self._measure)
                best_accuracy = 0
            if not run.stopped and (schedule.steps - 1 - step) % math.ceil(schedule.steps / _CHECKS):
                continue
            figures = {rows: gauge(net) for rows, gauge in gauges.items()}
            loss = cross_entropy(net.row_scores(lessons.bits[checked]), lessons.targets[checked], net.tau, net.fires)
            losses.add(step + 1, {"cross-entropy": loss})
            accuracies.add(step + 1, figures)
            if figures["training rows"] >= best_accuracy:
                best = net.copy()
                best_accuracy = figures["training rows"]
            shown = list(figures)[-1]
            run.tell(f"epoch {step // each_epoch + 1}: {figures[shown]:.2%} of {shown}")
            if problem.exact and best_accuracy == 1 and not (self.fit and self._measure(best) > self.fit.limit):
                break

        kept = best if run.stopped or problem.exact or self.given else net
        facts: dict[str, Any] = {"epochs": step // each_epoch + 1, "tau": kept.tau, "pins": kept.pins}
        facts |= vars(schedule.changes) | self._fit(kept)
        if self.given:
            facts["accuracy_before"] = gauges[shown](self.given)
        return run.classifier(self._network(kept), problem, facts, [losses, accuracies])

    def _fit(self, net: LutNet) -> dict[str, Any]:
        """Cut the net down to the budget, if there is one, and return the facts of that."""
        if not self.fit:
            return {}
        fits = lut_sizes.trim(net, self.fit.limit, self._measure)
        size = self._measure(net)
        cause = f"the smallest net needs {size:,} {self.fit.unit}, and there is room for {self.fit.limit:,}"
        require(fits, cause, "Give a larger --fit.")
        return {"fit": {"size": size, "limit": self.fit.limit, "unit": self.fit.unit}}

    def _labels(self, net: LutNet) -> Array:
        return self.problem.targets(pair=net.outputs > 1).astype(np.float32)

    def _network(self, net: LutNet) -> Network:
        return network_of(net, self.encoder, self.problem.train.legend, self.drops_unread)

    def _measure(self, net: LutNet) -> int:
        assert self.fit
        return self.fit.size(Circuit(self._network(net)))


def _gauge(bits: Array, y: Array) -> Callable[[LutNet], float]:
    """Return the function that measures a net's accuracy on these rows."""

    def accuracy(net: LutNet) -> float:
        scores = net.row_scores(bits)
        return float(Problem.correct(scores >= 0 if net.fires else scores, y).mean())

    return accuracy
