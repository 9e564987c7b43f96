"""Training a threshold net with weights of ±1, or of -1, 0 and 1, by evolutionary search."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.formats import Layout
from logic2hw.networks import dense_net
from logic2hw.rows import Data, with_labels
from logic2hw.train.encoding import encoded, thermometer
from logic2hw.train.evolution import evolve, layers_of, parent_of
from logic2hw.train.examples import Problem
from logic2hw.train.helpers import generator
from logic2hw.train.result import Chart, Trained
from logic2hw.train.running import require_positive, running

WEIGHTS = {"ternary": (-1, 0, 1), "binary": (-1, 1)}
_STRIDE = 10  # generations between points of the chart
_PATIENCE = 100  # generations with no gain, after which a net that may grow does so
_WINDOW, _WINDOW_GENERATIONS = 4096, 50  # of larger data, this many rows are drawn afresh that often
_MOST_NODES = 8192
_SAMPLE_NEURONS = 8  # an output, for data that is no table and so can be overfitted


def train_threshold(
    data: Data,
    y: Data = None,
    *,
    hidden: Sequence[int] | None = None,
    weights: str = "ternary",
    generations: int | None = None,
    population: int = 200,
    levels: int | None = None,
    test: Data = None,
    hold_out: float | None = None,
    target_columns: int | None = None,
    label_column: str | int | None = None,
    header: bool | None = None,
    seed: int = 0,
) -> Trained:
    """`hidden` gives the neurons of each hidden layer. Without it there is one, which grows until a table is met."""
    require(weights in WEIGHTS, f"--weights cannot be {weights!r}", f"Choose from {', '.join(WEIGHTS)}.")
    require_positive(generations=generations, population=population)
    problem = Problem.read(with_labels(data, y), test, hold_out, Layout(target_columns, label_column, header), seed)
    random = np.random.default_rng(seed)
    encoder, targets = thermometer(problem.train, levels), problem.targets()
    problem.check_held(encoder)
    bits, choices, outputs = encoded(encoder, problem.train.x), WEIGHTS[weights], targets.shape[1]
    grows, generations = hidden is None and problem.exact, generations or (20_000 if problem.exact else 2_000)
    usual = [2 * outputs if grows else min(64, _SAMPLE_NEURONS * outputs)]
    sizes = [bits.shape[1], *(usual if hidden is None else hidden), outputs]
    require(min(sizes) > 0, "each layer needs a neuron or more", "Give sizes such as --hidden 32,16.")
    cause = f"{sum(sizes):,} input bits and neurons are more than the {_MOST_NODES:,} that this search takes"
    require(sum(sizes) <= _MOST_NODES, cause, "Lower --hidden or --levels, or use `train luts`.")
    matrices = [random.choice(choices, (neurons, below)) for below, neurons in pairwise(sizes)]
    biases = [-matrix.sum(axis=1) // 2 for matrix in matrices]
    rows = len(bits) if problem.exact else min(len(bits), _WINDOW)
    parent = parent_of(matrices, biases, bits[:rows], targets[:rows], np.ones(rows, np.int32))
    chart, state, kept = Chart("Rows wrong", "generation", is_loss=True), generator(seed), (matrices, biases)
    best, fewest, done, gained = parent.weights.copy(), rows + 1, 0, 0
    with running() as run:
        for first in run.steps("Evolving", generations, _STRIDE):
            if rows < len(bits) and first % _WINDOW_GENERATIONS == 0:
                window, fewest = random.choice(len(bits), rows, replace=False), rows + 1
                parent = parent_of(*layers_of(parent), bits[window], targets[window], np.ones(rows, np.int32))
            until, before = min(first + _STRIDE, generations), fewest
            done, fewest, misses = evolve(parent, best, fewest, first, until, population, weights == "ternary", state)
            if fewest < before:
                kept, gained = layers_of(parent._replace(weights=best)), done
            chart.add(done, {"parent": misses, "best": fewest})
            run.tell(f"generation {done:,}: {rows - fewest:,} of {rows:,} training rows")
            if not fewest and rows == len(bits):
                break
            if grows and done >= gained + _PATIENCE and len(best) < _MOST_NODES:
                grown = _grown(*layers_of(parent), 1 + fewest // 8, choices, random)
                parent = parent_of(*grown, bits, targets, parent.emphasis)
                best, gained = parent.weights.copy(), done
        network = dense_net(*kept, encoder=encoder, legend=problem.train.legend)
        return run.classifier(network, problem, {"generations": done, "candidates": done * population}, [chart])


def _grown(
    matrices: list[Array], biases: list[Array], added: int, choices: Sequence[int], random: np.random.Generator
) -> tuple[list[Array], list[Array]]:
    """With more hidden neurons, which never fire until a mutation wakes them."""
    (inner, outer), inputs = matrices, matrices[0].shape[1]
    inner = np.vstack([inner, random.choice(choices, (added, inputs))])
    outer = np.hstack([outer, random.choice(choices, (len(outer), added))])
    return [inner, outer], [np.append(biases[0], np.full(added, -inputs - 1)), biases[1]]
