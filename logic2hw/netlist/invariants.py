"""The rules that every netlist keeps. Kernels index memory on the strength of them."""

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.errors import InvariantError
from logic2hw.netlist.ir import LUT, MAX_LUT_PINS, MAX_SUM, STEP, SUM, Netlist


def check(netlist: Netlist) -> Netlist:
    """Return `netlist`, or raise `InvariantError` with the first rule that it breaks."""
    _check_shapes(netlist)
    n = netlist
    lengths, is_lut = np.diff(n.starts), n.kinds == LUT
    _each(n.kinds <= STEP, "is no LUT, sum or step")
    _each((n.kinds == SUM) | (np.arange(len(n)) < len(n) - n.outputs), "is an output but no sum")
    _each(~is_lut | (lengths <= MAX_LUT_PINS), f"is a LUT of more than {MAX_LUT_PINS} pins")
    entries = np.uint64(1) << np.minimum(lengths, MAX_LUT_PINS).astype(np.uint64)
    _each(~is_lut | (n.values.view(np.uint64) >> (entries - 1) <= 1), "has a table longer than its pins address")

    cells = np.flatnonzero(lengths)
    readable = n.first_cell + np.minimum(cells, len(n) - n.outputs)
    latest = np.maximum.reduceat(n.pins.view(np.uint32), n.starts[cells]) >> 1
    _each(latest < readable, "reads itself, a later node or an output", cells)
    reach = np.zeros(len(n))
    reach[cells] = np.add.reduceat(np.abs(n.weights, dtype=np.float64), n.starts[cells])
    _each(~is_lut | (reach == 0), "is a LUT with weights")
    # Folding an inverted pin moves its weight into the constant, which can double what a model may hold.
    _each(is_lut | (reach + np.abs(n.values, dtype=np.float64) <= 2 * MAX_SUM), "is too large a sum")
    if len(steps := np.flatnonzero(n.kinds == STEP)):
        _check_steps(n, steps, reach)
    return netlist


def _check_steps(n: Netlist, steps: Array, reach: Array) -> None:
    _each((np.diff(n.starts)[steps] == 1) & (reach[steps] == 0), "is a step without exactly one plain pin", steps)
    sums = n.summing_cells[steps]
    is_inverted = n.pins[n.starts[steps]] & 1 == 1
    _each((sums >= 0) & (n.kinds[sums.clip(0)] == SUM) & ~is_inverted, "is a step that reads no sum", steps)
    _each(reach[sums] + np.abs(n.values[sums] + n.values[steps]) <= 2 * MAX_SUM, "is too large a step", steps)


def _check_shapes(n: Netlist) -> None:
    expected = {
        "kinds": (np.uint8, (len(n),)),
        "starts": (np.int64, (len(n) + 1,)),
        "pins": (np.int32, (n.pins.size,)),
        "weights": (np.int64, (n.pins.size,)),
        "values": (np.int64, (len(n),)),
        "origins": (np.int32, (len(n), 2)),
    }
    for name, (dtype, shape) in expected.items():
        array = getattr(n, name)
        if (array.dtype, array.shape) != (dtype, shape):
            raise InvariantError(f"{name} is {array.dtype}{list(array.shape)}, not {np.dtype(dtype)}{list(shape)}")
    if n.inputs < 1 or not 1 <= n.outputs <= len(n):
        raise InvariantError(f"{n.inputs} inputs and {n.outputs} outputs do not fit {len(n)} cells")
    if n.starts[0] != 0 or n.starts[-1] != len(n.pins) or (np.diff(n.starts) < 0).any():
        raise InvariantError("starts does not divide the pins among the cells")


def _each(holds: Array, fault: str, cells: Array | None = None) -> None:
    if not holds.all():
        first = int(np.argmin(holds))
        raise InvariantError(f"cell {first if cells is None else cells[first]} {fault}")
