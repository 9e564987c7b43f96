"""The plan for a rate, or the fastest plan that fits a part."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from logic2hw.common.validation import require
from logic2hw.fold.balancing import Balancer
from logic2hw.fold.fabrics import Area, Fabric
from logic2hw.fold.plan import Mapper, Plan, Result
from logic2hw.fold.stages import Feed, Stages, parts

SLOWEST = 2**20  # clocks a row, unless a model needs more. Slower designs are hardly smaller, and take long to check.
_TRIED_RATES = 64
_PRICE_FACTORS = (1, 3, 10, 100, 0.3, 0.05)  # of a block RAM, to trade it against cells


class Planner:
    def __init__(self, stages: Stages, fabric: Fabric, word_width: int, result: Result) -> None:
        self._balancer = Balancer(stages, word_width)
        self._mapper = Mapper(fabric, result)
        self._fabric = fabric
        self._result = result
        self._fastest, self._bottleneck = self._balancer.fastest()
        self._slowest = max(self._fastest, min(SLOWEST, self._balancer.slowest()))

    def for_rate(self, clocks: int, room: Area | None = None) -> Plan:
        """Return the smallest plan that takes at most this many clocks a row. It fits the room if any is found to."""
        self._require_rate(clocks)
        plans = []
        for fabric in self._fabrics():
            plans.append(self._plan(min(clocks, self._slowest), fabric))
            if room is None or fullness(plans[-1].area, room) <= 1:
                return plans[-1]
        assert room is not None
        return min(plans, key=lambda plan: fullness(plan.area, room))

    def fastest_within(self, room: Area) -> Plan:
        """Return the fastest plan that fits, or else the one that comes nearest."""
        rates = self.rates(_TRIED_RATES)
        best = self.for_rate(rates[-1], room)
        low = 0
        high = len(rates) - 1 if fullness(best.area, room) <= 1 else 0
        while low < high:
            middle = (low + high) // 2
            if (
                self._may_fit(rates[middle], room)
                and fullness((plan := self.for_rate(rates[middle], room)).area, room) <= 1
            ):
                best = plan
                high = middle
            else:
                low = middle + 1
        return best

    def rates(self, count: int) -> list[int]:
        """Return up to so many clocks a row, from the fewest to the most in equal ratios."""
        return sorted({round(clocks) for clocks in np.geomspace(self._fastest, self._slowest, count).tolist()})

    def guess(self, clocks: int) -> Area:
        """Return a rough area for a rate, without mapping anything."""
        return self._balancer.area(self._balancer.engines(clocks, self._fabric), self._fabric)

    def _may_fit(self, clocks: int, room: Area) -> bool:
        return self.guess(clocks).cells < 3 * room.cells

    def _plan(self, clocks: int, fabric: Fabric) -> Plan:
        balancer = self._balancer
        engines = balancer.engines(clocks, fabric)
        return Plan.of(balancer.stages, engines, self._mapper, fabric, balancer.word_width, self._result)

    def _fabrics(self) -> Iterator[Fabric]:
        fabric = self._fabric
        for multiplier_price in dict.fromkeys([fabric.multiplier_price, None]):
            for factor in _PRICE_FACTORS:
                yield replace(fabric, block_price=fabric.block_price * factor, multiplier_price=multiplier_price)

    def _require_rate(self, clocks: int) -> None:
        inputs = self._balancer.stages.inputs
        word_width = self._balancer.word_width
        words = parts(inputs, word_width)
        remedy = f"Give --fold {self._fastest} or more"
        require(
            words <= clocks,
            f"a row of {inputs:,} bits is {words:,} words of {word_width} bits, too many for {clocks:,} clocks",
            f"{remedy}, or on a stream --word-width {parts(inputs, clocks)} or more.",
        )
        name = "taking the image a position at a time" if isinstance(self._bottleneck, Feed) else self._bottleneck.name
        require(
            self._fastest <= clocks,
            f"{name} needs at least {self._fastest:,} clocks a row, more than {clocks:,}",
            f"{remedy}, or leave it out to unroll the model.",
        )


def fullness(area: Area, room: Area) -> float:
    """Return the greatest share that an area takes of any resource."""
    return float(max(amount / max(getattr(room, name), 1e-9) for name, amount in vars(area).items()))
