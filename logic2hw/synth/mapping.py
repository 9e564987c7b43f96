"""Covering gates with as few LUTs as can be found: priority cuts, ranked by area flow and then by exact area."""

from collections import Counter
from collections.abc import Iterable

from logic2hw.synth.families import Family
from logic2hw.synth.logic import Logic

Cut = frozenset[int]

_KEPT_CUTS = 12
_EXACT_ROUNDS = 3
_DEEPEST_COUNT = 64  # LUTs that are counted behind one cut, so that a long chain costs linear time


def cover(logic: Logic, family: Family, roots: Iterable[int], first: int) -> Counter[int]:
    """Give a cut to each gate from signal `first` on that has none. Returns how often each LUT is then read."""
    gates = [
        signal
        for signal in range(first, 2 * len(logic.functions), 2)
        if signal not in logic.cuts and signal not in logic.ripples
    ]
    if not family.lut_pins:
        logic.cuts |= {gate: logic.functions[gate >> 1].pins for gate in gates}
        return Counter()
    mapper = _Mapper(logic, family, gates, [root & ~1 for root in roots])
    logic.cuts |= {gate: tuple(sorted(cut)) for gate, cut in mapper.best.items()}
    return mapper.reads


class _Mapper:
    def __init__(self, logic: Logic, family: Family, gates: list[int], roots: list[int]) -> None:
        self._costs = [family.cost(pins) for pins in range(7)]
        self._cuts: dict[int, list[Cut]] = {}
        self._flows: dict[int, float] = {}
        self.best: dict[int, Cut] = {}
        readers = Counter(roots) + Counter(pin for gate in gates for pin in logic.functions[gate >> 1].pins)
        for gate in gates:
            self._cuts[gate] = self._enumerate(logic.functions[gate >> 1].pins, family.lut_pins)
            self._choose(gate, readers[gate])
        self.reads = self._count(roots)
        for gate in gates:
            self._cuts[gate].sort(key=self._flow)
            self._choose(gate, (readers[gate] + 2 * self.reads[gate]) / 3)
        self.reads = self._count(roots)
        for _ in range(_EXACT_ROUNDS):
            for gate in gates:
                self._improve(gate)

    def _enumerate(self, pins: tuple[int, ...], most: int) -> list[Cut]:
        cuts = [Cut()]
        for pin in pins:
            choices = (Cut([pin]), *self._cuts.get(pin, ()))
            merged = {joined for cut in cuts for choice in choices if len(joined := cut | choice) <= most}
            cuts = sorted(merged, key=self._flow)[: 2 * _KEPT_CUTS]
        return cuts[:_KEPT_CUTS] or [Cut(pins)]

    def _flow(self, cut: Cut) -> float:
        flow = self._costs[len(cut)] + len(cut) / 1024
        for leaf in cut:
            flow += self._flows.get(leaf, 0)
        return flow

    def _choose(self, gate: int, readers: float) -> None:
        self.best[gate] = self._cuts[gate][0]
        self._flows[gate] = self._flow(self.best[gate]) / max(readers, 1)

    def _count(self, roots: list[int]) -> Counter[int]:
        self.reads = Counter()
        self._shift(roots, 1)
        return self.reads

    def _shift(self, leaves: Iterable[int], step: int) -> None:
        """Add or take away a reader of each leaf, and of what it reads if it thereby comes or goes."""
        pending = list(leaves)
        while pending:
            leaf = pending.pop()
            self.reads[leaf] += step
            if self.reads[leaf] == (step > 0):
                pending += self.best.get(leaf, ())

    def _added(self, cut: Cut) -> float:
        """The area of a cut, and of the LUTs that only it would need."""
        area, pending, seen = self._costs[len(cut)] + len(cut) / 1024, list(cut), set[int]()
        while pending and len(seen) < _DEEPEST_COUNT:
            leaf = pending.pop()
            if leaf in self.best and not self.reads[leaf] and leaf not in seen:
                seen.add(leaf)
                area += self._costs[len(self.best[leaf])]
                pending += self.best[leaf]
        return area

    def _improve(self, gate: int) -> None:
        if len(self._cuts[gate]) == 1:
            return
        used = self.reads[gate] > 0
        if used and self._owns_too_much(gate):
            return
        self._shift(self.best[gate] if used else (), -1)
        self.best[gate] = min(self._cuts[gate], key=self._added)
        self._cuts[gate].reverse()  # the next round settles a tie the other way
        self._shift(self.best[gate] if used else (), 1)

    def _owns_too_much(self, gate: int) -> bool:
        pending, freed = list(self.best[gate]), Counter[int]()
        while pending and len(freed) < _DEEPEST_COUNT:
            freed[leaf := pending.pop()] += 1
            if freed[leaf] == self.reads[leaf]:
                pending += self.best.get(leaf, ())
        return bool(pending)
