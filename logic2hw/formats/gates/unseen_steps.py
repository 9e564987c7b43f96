"""Signs that a gate net's `forward`, which no file holds, does more than apply its layers."""

import re
from collections.abc import Iterable

from logic2hw.formats.choices import Choices, Question
from logic2hw.formats.gates.module_layers import is_container, modules_within
from logic2hw.formats.ordering import listing
from logic2hw.formats.saved import Foreign, last_part

_CHANGES_VALUES = re.compile(r"(.*_)?(mean|std|scale|shift|offset|mask|(rand)?perm(utation)?)")
_HOOKS = ("_forward_hooks", "_forward_pre_hooks")


def check_buffers(names: Iterable[str], choices: Choices) -> None:
    """Arrays that are named like those which normalise or shuffle data need evidence that they are idle."""
    _require_idle([name for name in names if _CHANGES_VALUES.fullmatch(last_part(name))], choices)


def check_module(model: Foreign, choices: Choices) -> None:
    """The same for the buffers of a module's containers, and for any hooks."""
    modules = list(modules_within(model))
    check_buffers([str(name) for each in filter(is_container, modules) for name in each.part("_buffers")], choices)
    _require_idle([f"{each.name}.{kind}" for each in modules for kind in _HOOKS if each.part(kind)], choices)


def _require_idle(names: list[str], choices: Choices) -> None:
    if names:
        question = Question(f"it does not say what its forward does with {listing(names)}")
        choices.search(question, {f"its outputs do not depend on {listing(names)}": None})
