"""The board's end of the serial link, around a datapath. `uart_frames` has the frames."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring

from logic2hw.common import uart_frames

_DATA_BITS = 8


class Uart(wiring.Component):  # type: ignore[misc]
    """The row stays still while its checksum arrives, which is when the datapath settles, and while it is answered."""

    def __init__(self, core: Any, kind: int, clocks_a_bit: int) -> None:
        self._core, self._kind, self._clocks = core, kind, clocks_a_bit
        super().__init__({"rx": wiring.In(1), "tx": wiring.Out(1)})

    def elaborate(self, platform: Any) -> Any:
        m = Module()
        m.submodules.core = self._core
        received, byte = self._receiver(m)
        groups = uart_frames.frame_length(self._inputs) - 2
        expected = Signal(range(groups + 2))  # the bytes that are still to come
        checksum = Signal(uart_frames.PAYLOAD)
        answering = Signal()
        starts_frame = Signal()
        is_payload = Signal()
        result, is_ready = self._connect(m, byte[:-1], starts_frame, is_payload)

        length = uart_frames.frame_length(len(result))
        place, value = Signal(range(length)), Signal(uart_frames.PAYLOAD)
        with m.Switch(place):
            for index in range(length - 1):
                with m.Case(index):
                    m.d.comb += value.eq(
                        result[(index - 1) * uart_frames.PAYLOAD :][: uart_frames.PAYLOAD] if index else self._kind
                    )
            with m.Default():
                m.d.comb += value.eq(checksum)
        taken = self._transmitter(m, answering & is_ready, Cat(value, place == 0))

        with m.If(taken):
            m.d.sync += [checksum.eq(checksum.rotate_left(1) ^ value), place.eq(place + 1)]
            with m.If(place == length - 1):
                m.d.sync += [place.eq(0), answering.eq(0)]
        with m.If(received & ~answering):
            with m.If(byte[-1]):
                m.d.sync += [expected.eq(groups + 1), checksum.eq(byte)]
                m.d.comb += starts_frame.eq(1)
            with m.Elif(expected == 1):
                m.d.sync += [expected.eq(0), checksum.eq(0), answering.eq(byte[:-1] == checksum)]
            with m.Elif(expected != 0):
                m.d.sync += [expected.eq(expected - 1), checksum.eq(checksum.rotate_left(1) ^ byte)]
                m.d.comb += is_payload.eq(1)
        return m

    @property
    def _inputs(self) -> int:
        return len(self._core.x)

    def _connect(self, m: Any, payload: Any, starts_frame: Any, is_payload: Any) -> tuple[Any, Any]:
        """Give the core each byte's payload. Return its result, and whether that is ready."""
        core = self._core
        row = Signal((uart_frames.frame_length(self._inputs) - 2) * uart_frames.PAYLOAD)
        with m.If(is_payload):
            m.d.sync += row.eq(Cat(row[uart_frames.PAYLOAD :], payload))
        m.d.comb += core.x.eq(row)
        return Cat(getattr(core, port) for port in ("scores", "label") if hasattr(core, port)), Const(1)

    def _receiver(self, m: Any) -> tuple[Any, Any]:
        """A strobe, in the middle of a good stop bit, and the byte."""
        line, wait, left = Signal(2, init=3), Signal(range(self._clocks)), Signal(range(_DATA_BITS + 3))
        byte, received = Signal(_DATA_BITS), Signal()
        m.d.sync += [line.eq(Cat(self.rx, line)), received.eq(0)]
        with m.If(left == 0):
            m.d.sync += [wait.eq(self._clocks // 2 - 1), left.eq(Mux(line[1], 0, _DATA_BITS + 2))]
        with m.Elif(wait != 0):
            m.d.sync += wait.eq(wait - 1)
        with m.Else():
            glitch = (left == _DATA_BITS + 2) & line[1]
            m.d.sync += [wait.eq(self._clocks - 1), left.eq(Mux(glitch, 0, left - 1))]
            with m.If(left == 1):
                m.d.sync += received.eq(line[1])
            with m.Else():
                m.d.sync += byte.eq(Cat(byte[1:], line[1]))
        return received, byte

    def _transmitter(self, m: Any, offered: Any, byte: Any) -> Any:
        """A strobe when it takes the byte."""
        timer, shift, low = Signal(range(self._clocks)), Signal(_DATA_BITS + 1), Signal()
        taken = (timer == 0) & (shift == 0) & offered
        m.d.comb += self.tx.eq(~low)
        m.d.sync += timer.eq(Mux(timer == 0, self._clocks - 1, timer - 1))
        with m.If(taken):
            m.d.sync += [low.eq(1), shift.eq(Cat(byte, Const(1)))]
        with m.Elif(timer == 0):
            m.d.sync += [low.eq(~shift[0] & (shift != 0)), shift.eq(shift[1:])]
        return taken


class StreamUart(Uart):
    """Around a core with streams. Each frame resets it, so nothing of a damaged frame is left."""

    @property
    def _inputs(self) -> int:
        return int(self._core.inputs)

    def _connect(self, m: Any, payload: Any, starts_frame: Any, is_payload: Any) -> tuple[Any, Any]:
        core = self._core
        m.d.comb += [core.reset.eq(starts_frame), core.word.eq(payload), core.word_valid.eq(is_payload)]
        return core.result, core.result_valid
