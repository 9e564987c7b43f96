"""The kernel that runs one body of gates at each position of a tensor."""

from collections.abc import Callable
from typing import NamedTuple

from logic2hw.common.arrays import Array
from logic2hw.common.jit import int64, kernel
from logic2hw.simulate.execute import NARROW, WIDE, execute_narrow, execute_wide
from logic2hw.simulate.llvm import I8, I64, Value, choices, inlined, repeat, vector

ENTRY_BYTES = 4


class Stage(NamedTuple):
    """A body's tape, and the slots of the tensors that it reads and writes. All the arrays are uint32."""

    runs: Array
    records: Array
    slots: int
    inlets: Array  # the body's slot for each input that it reads
    sources: Array  # (positions, inputs)
    outlets: Array  # the body's slot for each output, doubled, plus 1 if it is inverted
    targets: Array  # for each position, the slot of its first output, doubled, plus 1 to OR with what is there


def _for_each_size(size: Value, write: Callable[[int], None]) -> None:
    for chosen in choices(size.compare("==", WIDE).to(I64, signed=False), (NARROW, WIDE)):
        write(chosen)


def _load(address: Value, size: int) -> Value:
    return address.load(I8 if size == NARROW else vector(size))


def _filled(flag: Value, size: int) -> Value:
    """Return a slot with this bit for every row."""
    mask = flag.constant(0) - (flag & 1)
    return mask.to(I8) if size == NARROW else mask.splat(size // 8)


@inlined
def _copy_in(body: Value, inlets: Value, tensors: Value, sources: Value, count: Value, slot_size: Value) -> None:
    def write(size: int) -> None:
        with repeat(count) as index:
            source = (sources + index * ENTRY_BYTES).load_index()
            inlet = (inlets + index * ENTRY_BYTES).load_index()
            (body + inlet * size).store(_load(tensors + source * size, size))

    _for_each_size(slot_size, write)


@inlined
def _copy_out(body: Value, outlets: Value, tensors: Value, target: Value, count: Value, slot_size: Value) -> None:
    def write(size: int) -> None:
        kept = _filled(target, size)
        with repeat(count) as index:
            outlet = (outlets + index * ENTRY_BYTES).load_index()
            result = _load(body + (outlet >> 1) * size, size) ^ _filled(outlet, size)
            place = tensors + ((target >> 1) + index) * size
            place.store(result | (_load(place, size) & kept))

    _for_each_size(slot_size, write)


@kernel
def run_stage(stage: Stage, tensors: Array, body: Array, size: int) -> None:
    """Both work areas are aligned, and their slots have `size` bytes."""
    body[:size] = 0
    runs = stage.runs
    inputs = len(stage.inlets)
    slots = int64(body.ctypes.data)
    for position, target in enumerate(stage.targets):
        sources = int64(stage.sources.ctypes.data) + position * inputs * ENTRY_BYTES
        _copy_in(slots, stage.inlets.ctypes.data, tensors.ctypes.data, sources, inputs, size)
        record = int64(stage.records.ctypes.data)
        for run in range(0, len(runs), 3):
            if size == WIDE:
                record = execute_wide(runs[run], runs[run + 1], runs[run + 2], record, slots, 0)
            else:
                record = execute_narrow(runs[run], runs[run + 1], runs[run + 2], record, slots, 0)
        _copy_out(slots, stage.outlets.ctypes.data, tensors.ctypes.data, target, len(stage.outlets), size)
