"""The label: a tournament of the scores, in which the lower class wins a tie, or the side that a logit is on."""

from typing import NamedTuple

from logic2hw.netlist import FALSE, TRUE, Netlist
from logic2hw.netlist.readout import Cut
from logic2hw.synth.logic import Logic, Ripple


class _Entrant(NamedTuple):
    key: list[int]  # unsigned, in the order of the source's outputs
    label: list[int]


def argmax(logic: Logic, netlist: Netlist, scores: list[list[int]]) -> list[int]:
    if cut := netlist.readout.cut:
        return [_class_of_logit(logic, netlist, scores[0], cut)]
    if len(scores) == 1:
        return scores[0]
    logic.section, logic.stem = "The label: the greatest score wins, and the lower class on a tie", "max"
    digits = range((len(scores) - 1).bit_length())
    entrants = [_Entrant(_key(logic, netlist, k, bits), [k >> i & 1 for i in digits]) for k, bits in enumerate(scores)]
    while len(entrants) > 1:
        winners = [_match(logic, *pair) for pair in zip(entrants[::2], entrants[1::2], strict=False)]
        entrants = winners + entrants[2 * len(winners) :]
    return entrants[0].label


def _class_of_logit(logic: Logic, netlist: Netlist, score: list[int], cut: Cut) -> int:
    logic.section, logic.stem = "The label: the class that the only score stands for", "logit"
    unsigned = [*score[:-1], score[-1] ^ netlist.score_signed]
    least = cut.score + (netlist.score_signed << len(score) - 1)
    return at_least(logic, unsigned, least) ^ (1 - cut.upper)


def at_least(logic: Logic, bits: list[int], threshold: int) -> int:
    """Whether an unsigned number reaches a constant."""
    if not 0 < threshold < 2 ** len(bits):
        return int(threshold <= 0)
    reached = TRUE
    for place, bit in enumerate(bits):
        name = logic.stem if place == len(bits) - 1 else ""
        reached = logic.gate((bit, reached), 0b1000 if threshold >> place & 1 else 0b1110, name, 0.3)
    return reached


def _key(logic: Logic, netlist: Netlist, index: int, score: list[int]) -> list[int]:
    unsigned = [*score[:-1], score[-1] ^ netlist.score_signed]
    if (ranks := netlist.readout.rank_table(netlist.score_width, netlist.score_signed)) is None:
        return unsigned
    key = []
    for digit in range(max(1, int(ranks.max()).bit_length())):
        choices = (ranks[index] >> digit & 1).tolist()
        for bit in unsigned:
            choices = [logic.choice(bit, high, low) for low, high in zip(choices[::2], choices[1::2], strict=True)]
        key.append(choices[0])
    return key


def _match(logic: Logic, first: _Entrant, second: _Entrant) -> _Entrant:
    """The second wins if adding the complement of the first to it carries."""
    ripple = Ripple(FALSE, [])
    for a, b in zip(first.key, second.key, strict=True):
        upset = logic.extend(ripple, a ^ 1, b).carry
    key, label = (
        [logic.choice(upset, b, a) for a, b in zip(*words, strict=True)] for words in zip(first, second, strict=True)
    )
    return _Entrant(key, label)
