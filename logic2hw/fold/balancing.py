"""Choosing each engine's parallelism, for a rate and at the least area."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from logic2hw.fold import costs
from logic2hw.fold.engines import Engine, busy_clocks, coding_of
from logic2hw.fold.fabrics import Area, Fabric
from logic2hw.fold.stages import Body, Feed, Stage, Stages, parts

_MOST_GATHERED_BITS = 2**14  # of a window of weighted values
_BLOCK_CHOICES = 4  # of lanes, from the fewest that reach the rate


class Balancer:
    def __init__(self, stages: Stages, word_width: int) -> None:
        self.stages = stages
        self.word_width = word_width
        # Each stage's engines, in groups that differ only in their lanes, the fewest first.
        self._groups = [list(self._groups_of(stage)) for stage in stages.stages]

    def fastest(self) -> tuple[int, Stage]:
        """Return the fewest clocks a row that any choice reaches, and the stage that sets them."""
        clocks = [min(self._clocks(engine) for group in groups for engine in group) for groups in self._groups]
        return max(clocks), self.stages.stages[clocks.index(max(clocks))]

    def slowest(self) -> int:
        """Return the clocks a row beyond which nothing gets smaller."""
        return max(self._clocks(group[0]) for groups in self._groups for group in groups)

    def engines(self, clocks: int, fabric: Fabric) -> list[Engine]:
        """Return the cheapest engines. That is exact for a chain, in which only neighbours affect each other."""
        choices: list[list[tuple[float, Engine]]] = []  # each with its price, and that of all before it
        by_lanes: list[dict[int, float]] = []

        def buffer_price(reader: Engine, source: int, written: int) -> float:
            return fabric.price(costs.buffer_area(reader, source, written, fabric))

        for groups in self._groups:
            priced = []
            for group in groups:
                fast_enough = [engine for engine in group if self._clocks(engine) <= clocks]
                if not fast_enough:
                    continue
                before = sum(
                    min(price + buffer_price(fast_enough[0], place, lanes) for lanes, price in by_lanes[source].items())
                    for place, source in enumerate(group[0].stage.sources)
                )
                priced += [self._priced(engine, before, fabric) for engine in _worth_trying(fast_enough)]
            choices.append(priced)
            by_lanes.append({engine.lanes: price for price, engine in sorted(priced, key=lambda each: -each[0])})

        chosen: dict[int, Engine] = {}
        for index in reversed(range(len(choices))):
            readers = [
                (reader, place)
                for reader in chosen.values()
                for place, source in enumerate(reader.stage.sources)
                if source == index
            ]
            buffers = {lanes: sum(buffer_price(*each, lanes) for each in readers) for lanes in by_lanes[index]}
            chosen[index] = min(choices[index], key=lambda each: each[0] + buffers[each[1].lanes])[1]
        return [
            replace(engine, read_width=chosen[engine.stage.sources[0]].lanes) if engine.is_direct else engine
            for _, engine in sorted(chosen.items())
        ]

    def area(self, engines: list[Engine], fabric: Fabric) -> Area:
        """Return the guess by which these engines were chosen."""
        area = Area()
        for engine in engines:
            area += costs.engine_area(engine, fabric, self.word_width) + costs.guessed_arithmetic(engine, fabric)
            for place, source in enumerate(engine.stage.sources):
                area += costs.buffer_area(engine, place, engines[source].lanes, fabric)
        return area

    def _clocks(self, engine: Engine) -> int:
        return busy_clocks(engine, self.word_width)

    def _priced(self, engine: Engine, before: float, fabric: Fabric) -> tuple[float, Engine]:
        forms = [engine]
        if fabric.multiplier_price and engine.operands and engine.suits_multipliers:
            forms.append(replace(engine, has_multipliers=True))
        prices = [
            fabric.price(costs.engine_area(form, fabric, self.word_width) + costs.guessed_arithmetic(form, fabric))
            for form in forms
        ]
        return before + min(prices), forms[prices.index(min(prices))]

    def _groups_of(self, stage: Stage) -> Iterator[list[Engine]]:
        operands = tuple(self.stages.operands(stage))
        channels = stage.result.channels
        narrowest = Engine(stage, operands, coding_of(stage), lanes=1, read_width=1)
        if isinstance(stage, Feed):
            # Between positions, the stream has no room for padding.
            aligned = min(channels, math.lcm(self.word_width, stage.result.bits) // stage.result.bits)
            sizes = sorted({aligned, *_sizes(channels)})
            fitting = [lanes for lanes in sizes if stage.result.positions == 1 or channels % lanes == 0]
            yield from ([replace(narrowest, lanes=lanes)] for lanes in fitting)
            return
        if narrowest.is_depthwise:
            yield from ([replace(narrowest, lanes=lanes, read_width=lanes)] for lanes in _sizes(channels))
            return
        lane_counts = [channels] if isinstance(stage, Body) else _sizes(channels)
        window_bits = stage.scan.taps * operands[0].channels * operands[0].bits
        for width in _sizes(operands[0].channels):
            engine = replace(narrowest, read_width=width)
            if not isinstance(stage, Body):
                yield [replace(engine, lanes=lanes) for lanes in lane_counts]
            may_gather = isinstance(stage, Body) or window_bits <= _MOST_GATHERED_BITS
            if may_gather and (width == 1 or not stage.scan.is_whole):
                yield [replace(engine, lanes=lanes, gathers=True) for lanes in lane_counts]


def _worth_trying(fast_enough: list[Engine]) -> list[Engine]:
    """More lanes than the rate needs pay only by suiting the next buffer, or by doing away with the memories."""
    return [*fast_enough[:_BLOCK_CHOICES], *fast_enough[_BLOCK_CHOICES:][-1:]]


@cache
def _sizes(count: int) -> list[int]:
    """Return the least size for each number of parts, and the powers of two."""
    small = range(1, math.isqrt(count) + 2)
    least = {parts(count, parts(count, size)) for size in small} | {parts(count, pieces) for pieces in small}
    return sorted(least | {1 << place for place in range(count.bit_length())})
