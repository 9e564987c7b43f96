"""The convolutions of a torchlogix state dict, which leaves out their input's shape, padding and pooling."""

import re

from logic2hw.common.validation import require
from logic2hw.formats.array_order import chosen_order
from logic2hw.formats.choices import Question
from logic2hw.formats.gates import state_inputs
from logic2hw.formats.gates.binarizers import Bits
from logic2hw.formats.gates.functions import unstored_form
from logic2hw.formats.gates.stack import GateStack
from logic2hw.formats.gates.torchlogix_models import CONFIG_NAME, Architecture
from logic2hw.formats.gates.tree_stages import Plan, fitting_plans
from logic2hw.formats.gates.trees import Trees, convolve
from logic2hw.formats.hints import Hints
from logic2hw.formats.ordering import possible_orders
from logic2hw.formats.saved import WHOLE_MODULE, Saved

_FIRST_LEVEL = re.compile(r"(|.*\.)tree_weights\.0(\.0)?")
_STAGES = Question(
    "a state dict of convolutions leaves out their pooling and padding",
    f"keep torchlogix's {CONFIG_NAME} beside it, or save the whole module with torch.save(model, file)",
)


def convolution_names(saved: Saved) -> list[str]:
    """For each convolution, the name of the gates on its first level."""
    return [name for name in saved.tensors if _FIRST_LEVEL.fullmatch(name)]


def is_tree_wiring(name: str) -> bool:
    return "connections._indices_L" in name


def convolved(saved: Saved, flat_sizes: range, hints: Hints) -> tuple[GateStack, Architecture]:
    """The net as far as its last pooling, and what the config beside it says of the rest."""
    names = convolution_names(saved)
    in_blocks = any(".main." in f".{name}" for name in names)
    require(not in_blocks, "a state dict leaves out how its residual blocks are joined", WHOLE_MODULE)
    order = chosen_order(names, possible_orders(names), saved, hints.choices)
    convolutions = [_trees(saved, name.partition("tree_weights")[0]) for name in order]
    architecture = state_inputs.architecture_of(saved, lambda named: len(named.stages) in (0, len(names)), hints)
    bits = _bits(saved, architecture, hints)
    stack = GateStack(bits.shape, bits.encoder, bits.legend)
    plan = _plan(fitting_plans(convolutions, bits.shape, flat_sizes), bits, architecture, hints)
    for trees, stage in zip(convolutions, plan, strict=True):
        given = hints.gate_form or architecture.gate_form
        convolve(
            stack, trees, stage.padding, unstored_form(trees.weights[0].shape[-1], trees.pins, given, hints.choices)
        )
        if pooling := stage.pooling:
            axes = len(trees.positions)
            stack.or_pool([pooling.kernel] * axes, [pooling.stride] * axes, [pooling.padding] * axes)
    return stack, architecture


def _trees(saved: Saved, prefix: str) -> Trees:
    levels = range(sum(name.startswith(f"{prefix}tree_weights.") for name in saved.tensors))
    indices = [saved.tensor(f"{prefix}connections._indices_L{level}") for level in levels]
    weights = [saved.tensor(f"{prefix}tree_weights.{level}") for level in levels]
    return Trees(f"{prefix}tree_weights", indices[0], indices[1:], weights)


def _bits(saved: Saved, architecture: Architecture, hints: Hints) -> Bits:
    sample = hints.sample_shape or architecture.sample_shape or hints.known_shape
    if sample is None or not (architecture.stages or hints.choices.evidence):
        raise _STAGES.refusal()
    binarizer = state_inputs.binarizer_of(saved, architecture, is_dwn=False, hints=hints)
    return binarizer.on_samples(sample, hints, flattened=False) if binarizer else Bits.unencoded(sample)


def _plan(plans: list[Plan], bits: Bits, architecture: Architecture, hints: Hints) -> Plan:
    if architecture.stages in plans:
        return architecture.stages
    cause = f"no usual padding and pooling fit its convolutions to inputs of shape {list(bits.shape)}"
    require(plans, cause, f"Check the shape of the samples. {WHOLE_MODULE}")
    return hints.choices.search(_STAGES, {f"its convolutions have {'; '.join(map(str, plan))}": plan for plan in plans})
