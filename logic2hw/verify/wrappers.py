"""Sampled runs of whole clocked designs: a pipeline, a stream or a UART. Each returns the distinct rows compared."""

import numpy as np

from logic2hw.common import uart_frames
from logic2hw.common.arrays import Array
from logic2hw.simulate.signals import pack_rows, unpack_rows
from logic2hw.verify.checks import distinct_rows
from logic2hw.verify.clocked import LANES, Clocked
from logic2hw.verify.machine import machine_of, require_interface
from logic2hw.verify.monitors import stream_ports
from logic2hw.verify.ports import Ports
from logic2hw.verify.readback import DesignError, Nets

STREAM_ROWS = 4  # a lane
_BITS_A_BYTE = 10


def check_pipeline(nets: Nets, rows: Array, results: Array, ports: Ports, latency: int) -> int:
    """Give each lane a row at every clock. A design with no registers is a pipeline of no stages."""
    design = Clocked(machine_of(nets))
    words = pack_rows(rows).T
    found = []
    for clock in range(len(words) + latency):
        design.apply(x=words[clock % len(words)])
        found.append(np.concatenate([design[name] for name in ports.names]))
        design.tick()
    wrong = (results != unpack_rows(np.array(found[latency:]).T, len(rows)).T).any(axis=1)
    if wrong.any():
        raise DesignError(f"it gives a wrong result for {wrong.sum():,} of {len(rows):,} rows")
    return len(distinct_rows(rows))


def check_stream(nets: Nets, rows: Array, results: Array, word: int, latency: int) -> int:
    """Give each lane its own rates of stalling on both sides, and a reset part way."""
    require_interface(nets, *stream_ports(word, results.shape[1]))
    design = Clocked(machine_of(nets))
    words = -(-rows.shape[1] // word)
    compared = np.zeros(len(rows), bool)
    random, lanes = np.random.default_rng(0), np.arange(LANES)
    sends = np.pad(rows, ((0, 0), (0, words * word - rows.shape[1]))).reshape(len(rows), words, word)
    eager, willing = random.choice([1, 0.9, 0.5], LANES), random.choice([1, 0.5, 0.5 / (words + latency + 2)], LANES)
    resets = random.integers(1, 2 * words + latency + 2, LANES)
    sent, taken = np.zeros((2, LANES), int)
    valid = held = np.zeros(LANES, bool)

    def read(port: str) -> Array:
        return unpack_rows(design[port][:, None], LANES).T

    for cycle in range((2 * STREAM_ROWS + 16) * (words + latency + 8)):
        reset = (resets == cycle) | (cycle == 0)
        valid, ready = valid | (random.random(LANES) < eager), random.random(LANES) < willing
        data = np.where(
            valid[:, None],
            sends[(lanes + sent // words) % len(rows), sent % words],
            random.integers(0, 2, (LANES, word)),
        )
        given: dict[str, Array] = {"rst": reset, "s_axis_tdata": data, "s_axis_tvalid": valid, "m_axis_tready": ready}
        design.apply(**{port: pack_rows(bits.reshape(LANES, -1))[:, 0] for port, bits in given.items()})
        offered, accepted = (read(port)[:, 0].astype(bool) & ~reset for port in ("m_axis_tvalid", "s_axis_tready"))
        wrong = (read("m_axis_tdata")[:, : results.shape[1]] != results[(lanes + taken) % len(rows)]).any(axis=1)
        if (offered & (wrong | (taken >= sent // words))).any() or (held & ~offered & ~reset).any():
            raise DesignError(f"in cycle {cycle} it offers a wrong result, or withdraws one that was not taken")
        compared[(lanes + taken)[offered] % len(rows)] = True
        sent = np.where(reset, 0, sent + (valid & accepted))
        taken = np.where(reset, 0, taken + (offered & ready))
        valid = valid & ~accepted & ~reset
        held = offered & ~ready
        design.tick()
    if not taken.all():
        raise DesignError("it stops giving results")
    return len(distinct_rows(rows[compared]))


class SerialBoard:
    """The board design, from its UART pins."""

    def __init__(self, nets: Nets, clocks_a_bit: int) -> None:
        require_interface(nets, {"rx": 1}, {"tx": 1})
        self._design = Clocked(machine_of(nets))
        self._clocks = clocks_a_bit

    def exchange(self, sent: list[list[int | None]], idle_bytes: int) -> list[bytes]:
        """What each lane answers while it is sent its bytes, and then nothing. None is a byte that is lost."""
        levels = np.ones((LANES, (max(map(len, sent)) + idle_bytes) * _BITS_A_BYTE), np.uint8)
        for lane, content in enumerate(sent):
            for place, byte in enumerate(content):
                if byte is not None:
                    levels[lane, place * _BITS_A_BYTE :][:9] = byte << 1 >> np.arange(9) & 1
        line = []
        for level in pack_rows(levels).repeat(self._clocks, axis=0):
            self._design.apply(rx=level)
            line.append(self._design["tx"])
            self._design.tick()
        return [self._decode(wave) for wave in unpack_rows(np.array(line), len(sent)).T]

    def _decode(self, wave: Array) -> bytes:
        middles, received, free = np.arange(_BITS_A_BYTE) * self._clocks + self._clocks // 2, [], 0
        for start in np.flatnonzero(wave[: -middles[-1]] == 0).tolist():
            if start >= free and wave[start + middles[-1]]:
                received.append(int(wave[start + middles[1:9]] @ (1 << np.arange(8))))
                free = start + middles[-1]
        return bytes(received)


def check_uart(nets: Nets, rows: Array, results: Array, kind: int, clocks_a_bit: int, wait_bytes: int = 0) -> int:
    """Each lane is sent a frame with a byte lost or damaged, which it must ignore, and then a whole one."""
    random, sent = np.random.default_rng(0), []
    for lane, row in enumerate(rows[:LANES]):
        frame: list[int | None] = list(uart_frames.frame(0, rows[-1 - lane]))
        place = (0, len(frame) - 1)[lane // 2] if lane < 4 else int(random.integers(len(frame)))
        frame[place] = None if lane % 2 else (frame[place] or 0) ^ 1
        sent.append([None, *frame, *uart_frames.frame(0, row)])
    wanted = [uart_frames.frame(kind, result) for result in results[:LANES]]
    answers = SerialBoard(nets, clocks_a_bit).exchange(sent, wait_bytes + len(wanted[0]) + 4)
    for answer, right in zip(answers, wanted, strict=True):
        if answer != right:
            raise DesignError(f"it answers {answer.hex(' ') or 'nothing'}, where {right.hex(' ')} is right")
    return len(distinct_rows(rows[:LANES]))
