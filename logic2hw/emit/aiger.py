"""A combinational datapath as binary AIGER."""

from logic2hw.synth import Datapath
from logic2hw.synth.tables import ones


def to_aiger(datapath: Datapath) -> bytes:
    """Its symbols are the bits of the ports: `x[0]`, `scores[0]` and so on."""
    logic, gates = datapath.logic, dict[tuple[int, int], int]()

    def both(a: int, b: int) -> int:
        low, high = sorted((a, b))
        if low < 2 or low >> 1 == high >> 1:
            return high if low in (1, high) else 0
        return gates.setdefault((high, low), 2 * (1 + logic.inputs + len(gates)))

    def function(table: int, pins: list[int]) -> int:
        if not pins:
            return table
        size = 1 << len(pins) - 1
        if table & 1:  # so that a function and its complement share their gates
            return function(table ^ ones(len(pins)), pins) ^ 1
        at_one, at_zero = divmod(table, 1 << size)
        low, high = function(at_zero, pins[:-1]), function(at_one, pins[:-1])
        if at_zero == at_one:
            return low
        when_one = high if not at_one & ~at_zero else both(pins[-1], high)
        when_zero = low if not at_zero & ~at_one else both(pins[-1] ^ 1, low)
        return both(when_one ^ 1, when_zero ^ 1) ^ 1

    ports = {f"{port}[{place}]": bit for port, bits in datapath.outputs.items() for place, bit in enumerate(bits)}
    needed = {bit >> 1 for bit in ports.values()}
    for node in reversed(range(len(logic.functions))):
        needed.update(pin >> 1 for pin in logic.functions[node].pins if node in needed)
    signals = {node: 2 * node for node in range(1 + logic.inputs)}
    for node in sorted(needed - signals.keys()):
        pins, table = logic.functions[node]
        signals[node] = function(table, [signals[pin >> 1] ^ (pin & 1) for pin in pins])

    head = [f"aig {logic.inputs + len(gates)} {logic.inputs} 0 {len(ports)} {len(gates)}"]
    head += (str(signals[bit >> 1] ^ (bit & 1)) for bit in ports.values())
    body = b"".join(_number(signal - high) + _number(high - low) for (high, low), signal in gates.items())
    symbols = [*(f"i{i} x[{i}]" for i in range(logic.inputs)), *(f"o{i} {name}" for i, name in enumerate(ports))]
    return "\n".join([*head, ""]).encode() + body + "\n".join([*symbols, ""]).encode()


def _number(value: int) -> bytes:
    """Seven bits a byte, from the lowest. All bytes but the last have the top bit set."""
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _number(value >> 7)
