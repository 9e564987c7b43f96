"""Learning from the answers of another model, of any kind."""

import numpy as np

from logic2hw.circuit import Circuit
from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.errors import about
from logic2hw.networks.tabular import Schema, schema_of
from logic2hw.train.calibration import best_tau, chances
from logic2hw.train.examples import Problem

_LABEL_SHARE = 0.3  # of each target


def require_same_task(model: Circuit, problem: Problem, role: str) -> None:
    """Refuse a model that takes other features than the data has, or that answers another question."""
    network = model.network
    train = problem.train
    remedy = f"Give a {role} that was trained on data like this."
    with about(model.path or f"the {role}"):
        cause = f"it takes {network.features:,} features, and the rows of {train.source} have {train.x.shape[1]:,}"
        require(network.features == train.x.shape[1], cause, remedy)
        names = (network.legend.features, train.legend.features)
        cause = f"its features are not those of {train.source}, in the same order"
        require(not all(names) or names[0] == names[1], cause, remedy)
        plain = Schema.plain(network.features)
        known = schema_of(network.encoder) if network.encoder else plain
        cause = f"its categories are not those of {train.source}"
        require(known.categories == (train.schema or plain).categories, cause, remedy)
        if problem.classes:
            cause = f"it has {len(model.classes):,} classes, and {train.source} has {problem.classes:,}"
            require(model.classes == range(problem.classes), cause, remedy)
        else:
            cause = f"it does not give a bit for each of the {train.y.shape[1]:,} targets of {train.source}"
            require(network.outputs == train.y.shape[1] and model.scores_are_bits, cause, remedy)
        classes = (network.legend.classes, train.legend.classes)
        cause = f"its classes are not those of {train.source}, in the same order"
        require(not all(classes) or classes[0] == classes[1], cause, remedy)


def taught_targets(teacher: Circuit, problem: Problem, labels: Array) -> Array:
    """Return `(rows, outputs)` targets: the teacher's probabilities, moved towards the `labels`, which are bits."""
    require_same_task(teacher, problem, "teacher")
    with about(f"{problem.train.source}, as the teacher's input"):
        scores = teacher.scores(problem.train.x)
    if not problem.classes:
        answers = scores
    elif teacher.network.outputs == 1 or teacher.scores_are_bits:
        answers = np.eye(problem.classes)[teacher.network.readout.labels(scores)][:, -labels.shape[1] :]
    else:
        outputs = teacher.real_outputs(scores)
        one_hot = problem.targets(pair=True)
        answers = chances(outputs, best_tau(outputs, one_hot, False), False)[:, -labels.shape[1] :]
    return np.asarray(_LABEL_SHARE * labels + (1 - _LABEL_SHARE) * answers, np.float32)
