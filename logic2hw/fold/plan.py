"""The whole of a folded design as data: its engines, their mapped arithmetic, their schedule and their area."""

from collections.abc import Hashable
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple

from logic2hw.common import progress
from logic2hw.fold import costs
from logic2hw.fold.engines import Engine, Gearbox, busy_clocks
from logic2hw.fold.fabrics import Area, Fabric
from logic2hw.fold.schedule import Delays, Timing, schedule
from logic2hw.fold.stages import Body, Pool, Stages, Sums, parts
from logic2hw.netlist import Netlist, Readout
from logic2hw.passes import simplify
from logic2hw.synth import Datapath, synthesize

MULTIPLY_DELAY = 2
SEARCH_DELAY = 2  # for each bit of a code
_TIMING_MARGIN = 1.3  # the first stage of the arithmetic follows a memory, and the last has an adder after it
_QUEUE_SLACK = 4  # clocks that a result spends in the queue when nothing stalls


class Result(NamedTuple):
    """What the design gives for a row."""

    outputs: str  # scores, label or both
    score_width: int
    bits: int
    readout: Readout


class Mapper:
    """Maps each kernel once, however many engines and plans use it."""

    def __init__(self, fabric: Fabric, result: Result) -> None:
        self._family = fabric.family
        self._clock_mhz = fabric.clock_mhz * _TIMING_MARGIN
        self._result = result
        self._mapped: dict[Hashable, Datapath] = {}

    def kernels(self, engine: Engine, is_last: bool) -> dict[str, Datapath]:
        """Return an engine's arithmetic, by the part that each piece plays."""
        stage = engine.stage
        kernels = {}
        if isinstance(stage, Body):
            if stage not in self._mapped:
                netlist = stage.graph.lower(self._result.readout if is_last else None)
                self._mapped[stage] = self._pipelined(netlist, self._result.outputs if is_last else "scores")
            kernels["body"] = self._mapped[stage]
        if isinstance(stage, Sums):
            if (dot := engine.mapped_dot) not in self._mapped:
                self._mapped[dot] = self._pipelined(dot.netlist(), "scores")
            kernels["dot"] = self._mapped[dot]
        if isinstance(stage, Sums | Pool):
            if (accumulate := engine.accumulate) not in self._mapped:
                netlist = simplify(accumulate.netlist())
                self._mapped[accumulate] = synthesize(netlist, self._family.pipelined(), "scores")
            kernels["accumulate"] = self._mapped[accumulate]
        return kernels

    def _pipelined(self, netlist: Netlist, outputs: str) -> Datapath:
        return synthesize(simplify(netlist), self._family, outputs, 1, self._clock_mhz)


@dataclass(frozen=True, eq=False)
class Plan:
    """A row may enter at the start of each slot of `period` clocks, and its result is ready `latency` clocks later."""

    stages: Stages
    engines: list[Engine]
    kernels: list[dict[str, Datapath]]  # by engine
    fabric: Fabric
    word_width: int
    result: Result

    @classmethod
    def of(
        cls, stages: Stages, engines: list[Engine], mapper: Mapper, fabric: Fabric, word_width: int, result: Result
    ) -> "Plan":
        with progress.task("Mapping the engines"):
            kernels = [mapper.kernels(engine, engine is engines[-1]) for engine in engines]
        return cls(stages, engines, kernels, fabric, word_width, result)

    @cached_property
    def period(self) -> int:
        return max(busy_clocks(engine, self.word_width) for engine in self.engines)

    @cached_property
    def timings(self) -> list[Timing]:
        delays = [_delays(engine, kernels) for engine, kernels in zip(self.engines, self.kernels, strict=True)]
        return schedule(self.engines, delays, self.period, self.word_width)

    @property
    def latency(self) -> int:
        return int(self.timings[-1].results.max())

    @property
    def gearbox(self) -> Gearbox:
        return Gearbox.of(self.engines[0], self.word_width)

    @property
    def banks(self) -> int:
        """The rows after which every address repeats."""
        return max((buffer.banks for timing in self.timings for buffer in timing.buffers), default=1)

    @property
    def word_depth(self) -> int:
        """The size of the queue of words. It holds a row, and enough more that a steady flow never misses a slot."""
        return 1 << (self.gearbox.words + _QUEUE_SLACK - 1).bit_length()

    @property
    def result_depth(self) -> int:
        return max(2, parts(self.latency + _QUEUE_SLACK, self.period))

    @cached_property
    def areas(self) -> list[Area]:
        """The estimate for each engine, with the buffers that it reads."""
        areas = []
        for engine, kernels, timing in zip(self.engines, self.kernels, self.timings, strict=True):
            area = costs.engine_area(engine, self.fabric, self.word_width)
            area += costs.regular_thresholds(engine, self.fabric)
            for part, datapath in kernels.items():
                area += costs.mapped(datapath.size, datapath.registers, self.fabric) * (
                    1 if part == "body" else engine.lanes
                )
            for place, buffer in enumerate(timing.buffers):
                written = self.engines[engine.stage.sources[place]].lanes
                area += costs.buffer_area(engine, place, written, self.fabric, buffer.depth)
            areas.append(area)
        return areas

    @property
    def area(self) -> Area:
        words = self.fabric.ram(self.word_depth, self.word_width).area + costs.counters(*[self.word_depth] * 4)
        results = self.fabric.ram(self.result_depth, self.result.bits).area
        control = costs.counters(self.period, *[self.result_depth + 1] * 5)
        return sum(self.areas, words + results + control)

    def layers(self) -> list[dict[str, Any]]:
        """Return the report's entry for each engine."""
        return [
            {
                "name": engine.stage.name,
                "lanes": engine.lanes,
                "inputs_a_lane": engine.terms if engine.operands else 1,
                "clocks": busy_clocks(engine, self.word_width),
                **area.rounded(),
            }
            for engine, area in zip(self.engines, self.areas, strict=True)
        ]

    def hints(self) -> dict[str, Any]:
        """Return what tells the proof where to look. docs/folding.md has the format."""
        feed = self.timings[0]
        longest_delay = max(sum(timing.delays) for timing in self.timings) + 2 * _QUEUE_SLACK
        return {
            "rows": 1 + parts(longest_delay, self.period) + self.banks,
            "banks": self.banks,
            "word_depth": self.word_depth,
            "result_depth": self.result_depth,
            "word_clocks": (feed.first_read + feed.pitch * self.gearbox.word_ticks).tolist(),
            "engines": [
                _engine_hints(*each) for each in zip(self.engines[1:], self.timings[1:], self.kernels[1:], strict=True)
            ],
        }


def _delays(engine: Engine, kernels: dict[str, Datapath]) -> Delays:
    stage = engine.stage
    return Delays(
        multiply=MULTIPLY_DELAY * engine.has_multipliers,
        dot=sum(datapath.latency for datapath in kernels.values()),
        search=SEARCH_DELAY * stage.result.bits if isinstance(stage, Sums) and stage.needs_search else 0,
    )


def _engine_hints(engine: Engine, timing: Timing, kernels: dict[str, Datapath]) -> dict[str, Any]:
    return {
        "lanes": engine.lanes,
        "chunk": None if engine.gathers else engine.read_width,
        "first_step": timing.first_step,
        "pitch": timing.pitch,
        "delays": timing.delays._asdict(),
        "coding": {key: value for key, value in asdict(engine.dot).items() if key != "operand_bits"},
        "kernels": {
            part: {"signed": datapath.netlist.score_signed, "width": datapath.netlist.score_width} | datapath.hints()
            for part, datapath in kernels.items()
        },
    }
