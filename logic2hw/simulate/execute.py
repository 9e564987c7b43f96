"""The loops that carry out one run of the tape, written once for both sizes of slot."""

from collections.abc import Callable
from dataclasses import dataclass

from llvmlite import ir

from logic2hw.simulate import operations as ops
from logic2hw.simulate.llvm import I8, Value, Variable, cases, inlined, repeat, vector

WIDE = 64  # bytes a slot: 512 rows
NARROW = 1  # 8 rows
MOST_AHEAD = 96  # records. A tape ends in padding, which `execute_far` may read.


@dataclass(frozen=True)
class _Slots:
    base: Value
    size: int
    ahead: Value | None  # by how many records their slots are fetched before they are needed

    @property
    def word(self) -> ir.Type:
        return I8 if self.size == 1 else vector(self.size)

    def address(self, slot: Value) -> Value:
        return self.base + slot * self.size

    def read(self, record: Value, field: int) -> Value:
        return self.address((record + 4 * field).load_index()).load(self.word)

    def fetch_ahead(self, record: Value, fields: int) -> None:
        if self.ahead:
            later = record + self.ahead * (4 * fields)
            for field in range(fields):
                self.address((later + 4 * field).load_index()).prefetch(1)

    def write(self, record: Value, field: int, value: Value) -> None:
        self.address((record + 4 * field).load_index()).store(value)


def _executor(size: int, fetches_ahead: bool = False) -> Callable[..., int]:
    def execute(operation: Value, count: Value, plane: Value, records: Value, base: Value, ahead: Value) -> Value:
        """Returns the address of the next run's records."""
        slots = _Slots(base, size, ahead if fetches_ahead else None)
        end = Variable(records)
        for case in cases(operation, ops.OPERATIONS):
            if case in (ops.LUT4, ops.LUT6):
                fields = _luts(slots, records, count, plane, 4 if case == ops.LUT4 else 6)
            elif case in (ops.ADD, ops.ADD_INVERTED):
                fields = _add(slots, records, count, plane, ops.GATES[0], case == ops.ADD_INVERTED)
            elif case >= ops.FIRST_VOTING:
                kind, inverted = divmod(case - ops.FIRST_VOTING, 2)
                fields = _add(slots, records, count, plane, ops.VOTING_GATES[kind], bool(inverted))
            else:
                fields = _gates(slots, records, count, ops.GATES[case - ops.FIRST_GATE])
            end.set(records + count * (4 * fields))
        return end.get()

    return inlined(execute)


def _gates(slots: _Slots, records: Value, count: Value, gate: ops.Gate) -> int:
    fields = gate.pins + 1
    with repeat(count) as index:
        record = records + index * (4 * fields)
        slots.fetch_ahead(record, fields)
        slots.write(record, gate.pins, _evaluate(gate.formula, [slots.read(record, pin) for pin in range(gate.pins)]))
    return fields


def _evaluate(formula: ops.Formula, pins: list[Value]) -> Value:
    if isinstance(formula, int):
        return pins[formula]
    combine, left, right = formula
    result: Value = combine(_evaluate(left, pins), _evaluate(right, pins))
    return result


def _luts(slots: _Slots, records: Value, count: Value, scratch: Value, pins: int) -> int:
    """Write out all 16 functions of the first two pins, pick one for each nibble of the table, and multiplex."""
    fields = pins + 3
    with repeat(count) as index:
        record = records + index * (4 * fields)
        a, b, *selects = (slots.read(record, pin) for pin in range(pins))
        functions = [a.constant(0)]
        for minterm in (~a & ~b, a & ~b, ~a & b, a & b):
            functions += [function | minterm for function in functions]
        for number, function in enumerate(functions):
            slots.address(scratch + number).store(function)
        halves = [(record + 4 * (pins + 1 + half)).load_index() for half in range(2)]
        nibbles = [(halves[n // 8] >> 4 * (n % 8)) & 15 for n in range(2 ** len(selects))]
        choices = [slots.address(scratch + nibble).load(slots.word) for nibble in nibbles]
        for select in selects:
            choices = [low ^ (select & (low ^ high)) for low, high in zip(choices[::2], choices[1::2], strict=True)]
        slots.write(record, pins, choices[0])
    return fields


def _add(slots: _Slots, records: Value, count: Value, plane: Value, gate: ops.Gate, inverted: bool) -> int:
    """Seven full adders a record. Inverting all of an adder's inputs inverts its outputs, so bits are read as is."""

    def flip(value: Value) -> Value:
        return ~value if inverted else value

    fields = ops.ADD_BITS * gate.pins + 1
    addresses = [slots.address(plane + offset) for offset in range(ops.ADD_PLANES)]
    totals = [Variable(flip(address.load(slots.word))) for address in addresses]
    with repeat(count) as index:
        record = records + index * (4 * fields)
        slots.fetch_ahead(record, fields)
        pins = [slots.read(record, field) for field in range(fields - 1)]
        bits = [_evaluate(gate.formula, pins[first:]) for first in range(0, len(pins), gate.pins)]
        for total in totals:
            carries: list[Value] = []
            while len(bits) > 2:
                bit, carry = _full_add(*bits[:3])
                bits, carries = [*bits[3:], bit], [*carries, carry]
            bit, carry = _full_add(*bits, total.get())  # last, so that one record waits little for the one before
            total.set(bit)
            bits = [*carries, carry]
        slots.write(record, fields - 1, flip(bits[0]))
    for address, total in zip(addresses, totals, strict=True):
        address.store(flip(total.get()))
    return fields


def _full_add(*bits: Value) -> tuple[Value, Value]:
    a, b, c = bits
    return a ^ b ^ c, (a & b) | (c & (a ^ b))


execute_wide = _executor(WIDE)
execute_far = _executor(WIDE, fetches_ahead=True)  # for more slots than the nearer caches hold
execute_narrow = _executor(NARROW)
