"""Reading a pickle as data. Where it would import or call something, that is only written down."""

import pickletools
from dataclasses import dataclass, field
from typing import Any, BinaryIO

from logic2hw.common.validation import require_at_most

MAX_INSTRUCTIONS = 2**25

_LITERALS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_TUPLES = {"TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
_VALUES = frozenset(code.name for code in pickletools.opcodes if code.arg and not code.stack_before) - {
    "GET", "BINGET", "LONG_BINGET", "PUT", "BINPUT", "LONG_BINPUT", "GLOBAL", "PROTO", "FRAME", "PERSID", "EXT1",
    "EXT2", "EXT4",
}  # fmt: skip


@dataclass(frozen=True)
class Global:
    module: str
    name: str


@dataclass(eq=False)
class Call:
    """The object that calling `function` would make, and what the pickle then puts into it."""

    function: Any
    arguments: tuple[Any, ...]
    state: Any = None
    entries: dict[Any, Any] = field(default_factory=dict)
    elements: list[Any] = field(default_factory=list)


PERSISTENT = Global("", "persistent_load")


def parse(stream: BinaryIO) -> Any:
    """The next pickle in `stream`, as plain values, `Global`s and `Call`s. A damaged one raises some `Exception`."""
    machine = _Machine()
    for count, (code, argument, _) in enumerate(pickletools.genops(stream)):
        if count > MAX_INSTRUCTIONS:
            require_at_most(count, MAX_INSTRUCTIONS, "pickle instructions")
        if code.name in _VALUES:
            machine.stack.append(argument)
        else:
            machine.step(code.name, argument)
    return machine.stack.pop()


class _Machine:
    def __init__(self) -> None:
        self.stack: list[Any] = []
        self._marks: list[int] = []
        self._memo: dict[int, Any] = {}

    def step(self, code: str, argument: Any) -> None:
        stack = self.stack
        match code:
            case "PUT" | "BINPUT" | "LONG_BINPUT" | "MEMOIZE":
                self._memo[len(self._memo) if argument is None else argument] = stack[-1]
            case "MARK":
                self._marks.append(len(stack))
            case "APPEND" | "APPENDS" | "ADDITEMS":
                items = self._take(1 if code == "APPEND" else None)
                (stack[-1].elements if isinstance(stack[-1], Call) else stack[-1]).extend(items)
            case "SETITEM" | "SETITEMS":
                entries = _entries(self._take(2 if code == "SETITEM" else None))
                (stack[-1].entries if isinstance(stack[-1], Call) else stack[-1]).update(entries)
            case "BUILD":
                state = stack.pop()
                stack[-1].state = state
            case "POP" | "POP_MARK":
                self._take(1 if code == "POP" else None)
            case "PROTO" | "FRAME" | "STOP" | "READONLY_BUFFER":
                pass
            case _:
                stack.append(self._made(code, argument))

    def _made(self, code: str, argument: Any) -> Any:
        match code:
            case "GET" | "BINGET" | "LONG_BINGET":
                return self._memo[argument]
            case "DUP":
                return self.stack[-1]
            case "TUPLE" | "TUPLE1" | "TUPLE2" | "TUPLE3":
                return tuple(self._take(_TUPLES.get(code)))
            case "EMPTY_LIST" | "EMPTY_SET" | "LIST" | "FROZENSET":
                return self._take(0 if code.startswith("EMPTY") else None)
            case "EMPTY_DICT" | "DICT":
                return _entries(self._take(0 if code == "EMPTY_DICT" else None))
            case "GLOBAL" | "STACK_GLOBAL":
                module, name = argument.split(" ", 1) if argument else self._take(2)
                return Global(str.strip(module), str.strip(name))
            case "REDUCE" | "NEWOBJ" | "NEWOBJ_EX":
                function, arguments, *_ = self._take(3 if code == "NEWOBJ_EX" else 2)
                return Call(function, tuple(arguments))
            case "BINPERSID":
                return Call(PERSISTENT, tuple(self.stack.pop()))
        return _LITERALS[code]

    def _take(self, count: int | None) -> list[Any]:
        """The top `count` values, or all since the last mark."""
        start = self._marks.pop() if count is None else max(0, len(self.stack) - count)
        taken = self.stack[start:]
        del self.stack[start:]
        return taken


def _entries(flat: list[Any]) -> dict[Any, Any]:
    """Keys other than text and numbers go by their identity: hashing a nest of tuples can take for ever."""
    return {
        key if isinstance(key, str | int | float) else f"<{id(key)}>": value
        for key, value in zip(flat[::2], flat[1::2], strict=True)
    }
