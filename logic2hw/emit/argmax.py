"""The label: a tournament of the scores, in which the lower class wins a tie."""

from typing import NamedTuple

from logic2hw.emit.logic import lookup
from logic2hw.emit.words import Bits, Choice, Constant, Sheet, Word, concat, invert, operation
from logic2hw.netlist import Netlist


class _Entrant(NamedTuple):
    key: Word  # unsigned, in the order of the source's outputs
    low: int
    high: int
    label: Word


def argmax(sheet: Sheet, netlist: Netlist, scores: list[Bits]) -> Word:
    if len(scores) == 1:
        return scores[0]
    entrants = [_entrant(sheet, netlist, index, score) for index, score in enumerate(scores)]
    round_ = 0
    while len(entrants) > 1:
        pairs = range(len(entrants) // 2)
        winners = [_match(sheet, f"max{round_}_{i}", entrants[2 * i], entrants[2 * i + 1]) for i in pairs]
        entrants = winners + entrants[2 * len(winners) :]
        round_ += 1
    return entrants[0].label


def _entrant(sheet: Sheet, netlist: Netlist, index: int, score: Bits) -> _Entrant:
    low, high = (int(bound[index]) for bound in netlist.score_bounds)
    label, readout = Constant(index, (netlist.outputs - 1).bit_length()), netlist.readout
    if readout.ranks is not None:
        ranks = {
            value % 2**score.width: int(readout.ranks[index, value - readout.lowest]) for value in range(low, high + 1)
        }
        key = sheet.wire(f"score{index}_rank", lookup(ranks, score, max(1, int(readout.ranks.max()).bit_length())))
        return _Entrant(key, min(ranks.values()), max(ranks.values()), label)
    if not netlist.score_signed:
        return _Entrant(score, low, high, label)
    top = score.width - 1
    return _Entrant(concat([score.part(0, top), invert(score.part(top))]), low + 2**top, high + 2**top, label)


def _match(sheet: Sheet, name: str, first: _Entrant, second: _Entrant) -> _Entrant:
    if second.high <= first.low:
        return first
    if second.low > first.high:
        return second
    upset = sheet.wire(f"{name}_second", operation(">", second.key, first.key))
    key = sheet.wire(name, Choice(upset, second.key, first.key))
    label = sheet.wire(f"{name}_label", Choice(upset, second.label, first.label))
    return _Entrant(key, max(first.low, second.low), max(first.high, second.high), label)
