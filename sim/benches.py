"""cocotb benches for a build folder, which LOGIC2HW_BUILD names. `test_benches.py` runs them."""

import json
import os
import random
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, FallingEdge, ReadOnly, Timer, with_timeout

FOLDER = Path(os.environ["LOGIC2HW_BUILD"])
REPORT = json.loads((FOLDER / "report.json").read_text())
INPUTS = int(os.environ["LOGIC2HW_INPUTS"])
VECTORS = [
    divmod(int(line, 16), 2**INPUTS)[::-1] for line in (FOLDER / f"{REPORT['top']}_vectors.hex").read_text().split()
]
CLOCKS_A_BIT = 12


def result(dut):
    return int(dut.label.value) << len(dut.scores) | int(dut.scores.value)


@cocotb.test()
async def plain(dut):
    for row, expected in VECTORS:
        dut.x.value = row
        await Timer(2)
        assert result(dut) == expected


@cocotb.test()
async def pipelined(dut):
    latency = REPORT["latency_cycles"]
    Clock(dut.clk, 10).start()
    for cycle, (row, _) in enumerate(VECTORS + VECTORS[:latency]):
        await FallingEdge(dut.clk)
        dut.x.value = row
        assert cycle < latency or result(dut) == VECTORS[cycle - latency][1]


@cocotb.test()
async def stream(dut):
    """Both sides stall at random, and a reset comes in the middle of every seventh row."""
    chance, word = random.Random(0), len(dut.s_axis_tdata)
    rows, words, awaited, checked, valid = list(enumerate(VECTORS)), [], [], 0, False
    Clock(dut.clk, 10).start()
    for cycle in range(6000):
        await FallingEdge(dut.clk)
        if not words and rows:
            number, (row, expected) = rows.pop()
            words = [row >> low & 2**word - 1 for low in range(0, INPUTS, word)]
        reset = cycle == 0 or (number % 7 == 0 and len(words) == 1)
        valid = not reset and bool(words) and (valid or chance.random() < 0.7)
        dut.rst.value, dut.s_axis_tvalid.value = reset, valid
        dut.s_axis_tdata.value = words[0] if valid else chance.getrandbits(word)
        dut.m_axis_tready.value = chance.random() < (0.05 if cycle // 100 % 2 else 0.8)
        await ReadOnly()
        if reset:
            words, awaited = [], []
            continue
        if dut.m_axis_tvalid.value and dut.m_axis_tready.value:
            assert int(dut.m_axis_tdata.value) == awaited.pop(0)
            checked += 1
        if valid and dut.s_axis_tready.value:
            valid, words = False, words[1:]
            awaited += [expected] * (not words)
    assert (rows, awaited) == ([], [])
    assert checked > len(VECTORS) / 2


def frame(kind, value, bits):
    """As docs/targets.md describes it."""
    content, checksum = [value >> low & 127 for low in range(0, bits, 7)], kind
    for byte in content:
        checksum = (checksum << 1 | checksum >> 6) & 127 ^ byte
    return [128 | kind, *content, checksum]


async def send(dut, content):
    for byte in content:
        for level in (0, *(byte >> bit & 1 for bit in range(8)), 1):
            dut.rx.value = level
            await ClockCycles(dut.clk, CLOCKS_A_BIT)


async def receive(dut, count):
    content = []
    while len(content) < count:
        await FallingEdge(dut.tx)
        await ClockCycles(dut.clk, CLOCKS_A_BIT // 2)
        content.append(0)
        for bit in range(8):
            await ClockCycles(dut.clk, CLOCKS_A_BIT)
            content[-1] |= int(dut.tx.value) << bit
    return content


@cocotb.test()
async def uart(dut):
    """Before each whole frame comes one that lost a byte."""
    dut.rx.value = 1
    Clock(dut.clk, 10).start()
    await ClockCycles(dut.clk, 4)
    for lost, (row, expected) in enumerate(VECTORS[: len(frame(0, 0, INPUTS))]):
        wanted, broken = frame(3, expected, int(os.environ["LOGIC2HW_RESULT"])), frame(0, ~row, INPUTS)
        answer = cocotb.start_soon(receive(dut, len(wanted)))
        await send(dut, broken[:lost] + broken[lost + 1 :] + frame(0, row, INPUTS))
        assert await with_timeout(answer, 10**5) == wanted
