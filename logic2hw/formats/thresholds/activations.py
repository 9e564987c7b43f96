"""Whether a file of weights and biases is a net of steps, which is the only kind that they can be lowered as."""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.errors import InputError
from logic2hw.formats.choices import Choices, Question
from logic2hw.formats.pytorch.pickles import Global
from logic2hw.formats.saved import Foreign, Saved, last_part

AS_ONNX = "Export a net with batch norm, convolutions or other activations as ONNX, or pass it live to logic2hw.load."
STEP_HEADER = {"activation": "step"}

_STEPS = re.compile(
    r"((binary|unit|hard)[ _-]?)?(step|heaviside|threshold)([ _-](step|function))*( \(.*\))?", re.IGNORECASE
)
_OTHER_FUNCTIONS = re.compile(
    r"((leaky|p|r)_?)?relu|[cgs]?elu|silu|glu|mish|(hard_?|log_?)?(tanh|sigmoid|swish)|logistic|(log_?)?softmax"
    r"|softplus|softsign|signum|sign",
    re.IGNORECASE,
)
_NAMES_AN_ACTIVATION = re.compile(r"(.*[._])?(activations?|act|nonlinearity)(_(fn|func|function|type))?(\.\d+)?")
_NAMES_A_LAYER = re.compile(r"(.*[._])?(type|kind|class_name|op|(layers|architecture)\.\d+)")
_LINEAR_OR_NOTHING = re.compile(r"Linear|Flatten|Identity|Dropout\w*|Sequential|Module(List|Dict)|Parameter\w*|\w*Loss")
_FIRES = "each neuron gives 1 where w . x + b >= 0, and otherwise 0"
_SAY_SO = 'store "activation": "step" in the file, if every layer ends in a step at 0; export any other net as ONNX'


def refuse_other_layers(saved: Saved) -> None:
    """Refuse a file that names a layer or a function that no threshold net has."""
    for name, value in _texts(saved):
        if _NAMES_AN_ACTIVATION.fullmatch(name):
            require(_STEPS.fullmatch(value), f"its activation is {value!r}, not a step at 0", AS_ONNX)
        elif _NAMES_A_LAYER.fullmatch(name) and _is_other_function(value):
            raise _not_lowered(value)
    for name, leaf in saved.leaves.items():
        require(not last_part(name).startswith("running_"), f"it has a batch norm ({name})", AS_ONNX)
        if isinstance(leaf, Global) and _is_other_function(leaf.name):
            raise _not_lowered(leaf.name)
    for layer in saved.objects:
        from_torch = layer.module.startswith("torch.nn.") and "_modules" in layer.fields
        if _is_other_function(layer.name) or (from_torch and not _LINEAR_OR_NOTHING.fullmatch(layer.name)):
            raise _not_lowered(layer.name)
    refuse_named_modules(saved)


def refuse_named_modules(saved: Saved, harmless: str | None = None) -> None:
    """Refuse a state dict with a module such as `relu1`, unless its name holds the word that is `harmless`."""
    for path in saved.module_paths:
        name = last_part(path)
        if _is_other_function(name) and path not in saved.parents and not (harmless and harmless in name):
            raise _not_lowered(path)


def require_steps(saved: Saved, weights: dict[str, Array], choices: Choices) -> None:
    """Whole numbers are trusted to be a step net's weights. Anything that casts doubt on that needs evidence."""
    if any(_NAMES_AN_ACTIVATION.fullmatch(name) for name, _ in _texts(saved)):
        return  # `refuse_other_layers` has seen that it names a step.
    if doubt := next(_doubts(saved, weights), None):
        choices.search(Question(f"{doubt}, and nothing says that its activation is a step", _SAY_SO), {_FIRES: None})
    else:
        choices.assume(_FIRES, None)


def _doubts(saved: Saved, weights: dict[str, Array]) -> Iterator[str]:
    for name, matrix in weights.items():
        if (fractions := matrix[matrix != np.floor(matrix)]).size:
            yield f"{name} has weights that are not integers, such as {fractions[0]!s}"
    if any(map(_is_module, saved.objects)):
        yield "it is a whole module, whose forward is not in the file"
    for path in saved.module_paths:
        if path not in saved.parents:
            yield f"it has a layer {path!r} whose type it does not store"
    for before, after in pairwise(weights):
        if _skips_a_number(before, after):
            yield f"it has a layer between {before!r} and {after!r} whose type it does not store"


def _skips_a_number(before: str, after: str) -> bool:
    """A `Sequential` numbers all of its layers, and those without weights leave gaps."""
    first, second = last_part(before), last_part(after)
    return first.isdecimal() and second.isdecimal() and int(second) > int(first) + 1


def _texts(saved: Saved) -> Iterator[tuple[str, str]]:
    for name, value in (saved.leaves | saved.header).items():
        if isinstance(value, str):
            yield name.lower(), value


def _is_module(value: Foreign) -> bool:
    return "_modules" in value.fields


def _is_other_function(name: str) -> bool:
    return _OTHER_FUNCTIONS.fullmatch(name.rstrip("_0123456789()")) is not None


def _not_lowered(layer: str) -> InputError:
    return InputError(f"it has a layer of type {layer}, which has no exact circuit here", AS_ONNX)
