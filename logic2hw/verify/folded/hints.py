"""What a build says of its schedule. It only tells the proof where to look, so a wrong hint cannot pass it."""

import json
from dataclasses import dataclass
from typing import Any

from logic2hw.fold.kernels import Dot

_LATEST_CLOCK = 2**31
_MOST_ROWS = 2**12
_WIDEST = 64


class NoHintsError(Exception):
    pass


@dataclass(frozen=True)
class KernelHints:
    width: int
    signed: bool
    circuit: bytes  # as for an unrolled design


@dataclass(frozen=True)
class EngineHints:
    lanes: int
    chunk: int | None  # the channels of a step, unless one step takes the whole window
    first_step: int
    pitch: int
    multiply_delay: int
    dot_delay: int
    search_delay: int
    coding: dict[str, Any]
    kernels: dict[str, KernelHints]

    def dot(self, operand_bits: tuple[int, ...]) -> Dot:
        return Dot(operand_bits, **self.coding)


@dataclass(frozen=True)
class Hints:
    rows: int  # after which the state is as it was `banks` rows before
    banks: int
    word_depth: int
    result_depth: int
    word_clocks: list[int]
    engines: list[EngineHints]


def parse_hints(content: bytes) -> Hints:
    try:
        stored = json.loads(content)
        rows = _whole(stored["rows"], 1, _MOST_ROWS)
        return Hints(
            rows=rows,
            banks=_whole(stored["banks"], 1, rows),
            word_depth=_whole(stored["word_depth"], 2),
            result_depth=_whole(stored["result_depth"], 2, _MOST_ROWS),
            word_clocks=[_whole(clock, 1) for clock in stored["word_clocks"]],
            engines=[_engine(each) for each in stored["engines"]],
        )
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise NoHintsError from error


def _engine(stored: dict[str, Any]) -> EngineHints:
    coding = stored["coding"]
    fixed = tuple(_whole(weight, -(2**53), 2**53) for weight in coding["fixed"])
    return EngineHints(
        lanes=_whole(stored["lanes"], 1, 2**20),
        chunk=None if stored["chunk"] is None else _whole(stored["chunk"], 1, 2**20),
        first_step=_whole(stored["first_step"]),
        pitch=_whole(stored["pitch"]),
        multiply_delay=_whole(stored["delays"]["multiply"]),
        dot_delay=_whole(stored["delays"]["dot"]),
        search_delay=_whole(stored["delays"]["search"]),
        coding={
            "magnitude_bits": 0 if fixed else _whole(coding["magnitude_bits"], 0, 53),
            "has_sign": bool(coding["has_sign"]) and not fixed,
            "scale": _whole(coding["scale"], 1, 2**53),
            "fixed": fixed,
        },
        kernels={
            part: KernelHints(_whole(each["width"], 1, _WIDEST), bool(each["signed"]), json.dumps(each).encode())
            for part, each in stored["kernels"].items()
        },
    )


def _whole(value: object, least: int = 0, greatest: int = _LATEST_CLOCK) -> int:
    if type(value) is not int or not least <= value <= greatest:
        raise ValueError(value)
    return value
