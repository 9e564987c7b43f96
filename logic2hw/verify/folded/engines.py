"""What each engine must do with the symbols of a row: which operands meet which weights, and at which clocks.

A module of arithmetic gives new symbols, which stand for its function of the labels that it was checked to get.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.fold.kernels import Accumulate, Dot
from logic2hw.fold.stages import Body, Pool, Stage, Sums, bits_of, parts, split
from logic2hw.netlist import Netlist, Readout
from logic2hw.verify.design import require_clock
from logic2hw.verify.folded.arithmetic import Arithmetic
from logic2hw.verify.folded.hints import EngineHints, KernelHints
from logic2hw.verify.folded.symbolic import FIRST_SYMBOL, Symbolic
from logic2hw.verify.folded.traces import ANY, SOME_CONSTANT, Labels, Trace, TracedRun
from logic2hw.verify.ports import Ports
from logic2hw.verify.readback import DesignError, Nets


class Obligations:
    """All that the proof of a core must show: the traces of its run, and what is to be checked after that."""

    def __init__(self, core: Nets, machine: Symbolic, arithmetic: Arithmetic) -> None:
        self.core = core
        self.machine = machine
        self.arithmetic = arithmetic
        self.traces: list[Trace] = []
        self.on_constants: list[Callable[[TracedRun], None]] = []
        self.on_modules: list[Callable[[], None]] = []
        self._next_symbol = FIRST_SYMBOL

    def symbols(self, events: int, width: int) -> Labels:
        """Return new symbols for each event."""
        table = self._next_symbol + np.arange(width)[None]
        self._next_symbol += events * width
        return Labels(table, np.zeros(events, np.int64), np.arange(events) * width)

    def expect(self, what: str, nets: Array, clocks: Array, labels: Labels) -> Trace:
        self.traces.append(Trace(what, nets.ravel(), clocks.ravel(), labels, is_driven=False))
        return self.traces[-1]

    def drive(self, what: str, nets: Array, clocks: Array, labels: Labels | None = None) -> Labels:
        """Put labels on free nets, by default new symbols, and return them."""
        labels = labels or self.symbols(clocks.size, nets.size)
        self.traces.append(Trace(what, nets.ravel(), clocks.ravel(), labels, is_driven=True))
        return labels


class EngineProof:
    """Adds the obligations of one stage. Its sources' codes are labels, as `(positions, channels, bits)`."""

    def __init__(self, proof: Obligations, index: int, stage: Stage, hints: EngineHints, sources: list[Array]) -> None:
        self._proof = proof
        self._index = index
        self._stage = stage
        self._hints = hints
        self._sources = sources
        self._lanes = [str(lane) for lane in range(hints.lanes)]
        self._blocks = parts(stage.result.channels, hints.lanes)
        self._position_clocks = hints.first_step + hints.pitch * np.arange(stage.scan.positions)

    def codes(self) -> Array:
        """Return the labels of the stage's result."""
        stage = self._stage
        if isinstance(stage, Sums):
            return self._sums(stage)
        if isinstance(stage, Pool):
            clocks = self._step_clocks(stage.scan.taps)
            first = Labels.of(np.zeros((1, self._hints.lanes * stage.result.bits), int), np.zeros_like(clocks[..., 0]))
            return self._accumulated(Accumulate(stage.result.bits, True), self._by_lane(), clocks, first)[0]
        ports = Ports(["scores"], stage.result.channels, stage.result.bits, score_signed=False)
        return self.results(ports, None).reshape(stage.scan.positions, stage.result.channels, -1)

    def results(self, ports: Ports, readout: Readout | None) -> Array:
        """Return the labels that an unrolled stage gives these ports at each position."""
        stage = self._stage
        assert isinstance(stage, Body)
        hints = self._kernel_hints("body")
        own = Ports(ports.names, ports.outputs, hints.width, hints.signed, ports.is_logit)
        module, nets = self._instances("body", ["0"])
        delay = self._hints.dot_delay
        self._prove_netlist(module, delay, lambda: stage.graph.lower(readout), hints, own)
        self._proof.expect(self._what("the window"), nets["x"], self._position_clocks, Labels.of(self._windows()))
        results = []
        for port, width in ports.widths.items():
            given = self._proof.drive(self._what(port), self._port(nets, port), self._position_clocks + delay).symbols()
            numbers = ports.outputs if port == "scores" else 1
            by_number = given.reshape(len(given), numbers, -1)
            results.append(_resized(by_number, width // numbers, hints.signed).reshape(len(given), -1))
        return np.hstack(results)

    def _what(self, part: str) -> str:
        return f"{part} of engine {self._index}, for {self._stage.name},"

    def _kernel_hints(self, part: str) -> KernelHints:
        if part not in self._hints.kernels:
            raise DesignError(f"the hints do not describe the {part} of engine {self._index}")
        return self._hints.kernels[part]

    def _instances(self, part: str, labels: list[str]) -> tuple[str, dict[str, Array]]:
        """Return the one module of some instances, and the nets of each of its ports with a row for each instance."""
        core = self._proof.core
        boxes = [core.black_boxes.get(f"engine{self._index}.{part}{label}") for label in labels]
        present = [box for box in boxes if box]
        forms = {(box.module, *sorted((port, len(nets)) for port, nets in box.ports.items())) for box in present}
        if len(present) < len(boxes) or len(forms) > 1 or "x" not in present[0].ports:
            raise DesignError(f"engine {self._index} lacks its {len(labels)} equal instances of {part}")
        has_clock = "clk" in self._proof.arithmetic.inputs_of(present[0].module)
        for box in present if has_clock else ():
            require_clock(core, box.ports.get("clk", ["nothing"])[0])
        nets = {
            port: np.array([self._proof.machine.nets(box.ports[port]) for box in present]) for port in present[0].ports
        }
        return present[0].module, nets

    def _port(self, nets: dict[str, Array], port: str) -> Array:
        if port not in nets:
            raise DesignError(f"an instance in engine {self._index} lacks the port {port}")
        return nets[port]

    def _prove_netlist(
        self, module: str, delay: int, netlist: Callable[[], Netlist], hints: KernelHints, ports: Ports | None = None
    ) -> None:
        if ports is None and hints.signed:
            raise DesignError(f"the module {module} should give an unsigned number")
        own = ports or Ports(["scores"], 1, hints.width, score_signed=False)
        self._proof.on_modules.append(lambda: self._proof.arithmetic.netlist(module, delay, netlist(), hints, own))

    def _step_clocks(self, steps: int) -> Array:
        """Return the clock of each `(position, block, step)`."""
        return np.asarray(self._position_clocks[:, None, None] + np.arange(self._blocks * steps).reshape(-1, steps))

    def _with_fill(self, codes: Array, channels: int) -> Array:
        """Return labels with more channels, and with one more position for `ZERO`, all of which hold the fill."""
        filled = np.empty((len(codes) + 1, channels, codes.shape[2]), np.int64)
        filled[:] = bits_of(np.array(self._stage.scan.fill), codes.shape[2])
        filled[:-1, : codes.shape[1]] = codes
        return filled

    def _reads(self) -> Array:
        return np.asarray(self._stage.scan.reads % (len(self._sources[0]) + 1))

    def _windows(self) -> Array:
        (source,) = self._sources
        return np.asarray(self._with_fill(source, source.shape[1])[self._reads()])

    def _by_lane(self) -> Labels:
        """Return each step's operands where every lane reads its own channel."""
        codes = np.concatenate([self._with_fill(source, source.shape[1]) for source in self._sources], axis=2)
        table = split(codes, self._hints.lanes, ANY, axis=1).reshape(len(codes) * self._blocks, -1)
        return Labels.of(table, self._reads()[:, None] * self._blocks + np.arange(self._blocks)[:, None])

    def _shared(self) -> Labels:
        """Return each step's operands where all lanes read the same."""
        (source,) = self._sources
        chunk = self._hints.chunk
        if chunk is None:
            return Labels.of(self._windows(), np.arange(self._stage.scan.positions).repeat(self._blocks))
        chunks = parts(source.shape[1], chunk)
        table = self._with_fill(source, chunks * chunk).reshape(-1, chunk * source.shape[2])
        rows = self._reads()[:, None, :, None] * chunks + np.arange(chunks)
        return Labels.of(table, rows.repeat(self._blocks, axis=1))

    def _sums(self, stage: Sums) -> Array:
        proof = self._proof
        hints = self._hints
        operands = self._by_lane() if stage.is_depthwise else self._shared()
        steps = len(operands.rows) // (stage.scan.positions * self._blocks)
        clocks = self._step_clocks(steps)
        bits = tuple(source.shape[2] for source in self._sources)
        dot = hints.dot(bits if stage.is_depthwise else bits * (operands.table.shape[1] // bits[0]))
        if dot.fixed and len(dot.fixed) != len(dot.operand_bits):
            raise DesignError(f"the hints give engine {self._index} the wrong number of weights")
        operand_nets, weight_nets, terms = self._dot(dot, clocks)
        for nets in [operand_nets] if stage.is_depthwise else np.unique(operand_nets, axis=0):
            proof.expect(self._what("an operand"), nets, clocks, operands)
        rows = np.tile(np.arange(self._blocks * steps), stage.scan.positions)
        weights = proof.expect(self._what("a weight"), weight_nets, clocks, _constants(rows, weight_nets.size))

        clocks = clocks + hints.multiply_delay + hints.dot_delay
        first = _constants(np.arange(clocks.size // steps), hints.lanes * stage.width)
        totals, starts = self._accumulated(Accumulate(stage.width, False), terms, clocks, first)
        proof.on_constants.append(partial(self._check_constants, stage, dot, weights, starts))
        if stage.thresholds is None:
            return totals
        return totals[..., -1:] if stage.is_top_bit else self._searched(stage, totals, clocks[..., -1] + 1)

    def _dot(self, dot: Dot, clocks: Array) -> tuple[Array, Array, Labels]:
        """Return the nets of each lane's operands and of its weights, and the labels of the lanes' sums."""
        proof = self._proof
        hints = self._hints
        module, nets = self._instances("dot", self._lanes)
        mapped = dot
        operand_nets, weight_nets = np.split(nets["x"], [sum(dot.operand_bits)], axis=1)
        if hints.multiply_delay:
            bits = dot.operand_bits[0]
            terms = len(dot.operand_bits)
            if set(dot.operand_bits) != {bits} or not dot.magnitude_bits:
                raise DesignError(f"engine {self._index} has nothing to multiply")
            labels = [f"{lane}_{term}" for lane in self._lanes for term in range(terms)]
            multiplier, factors = self._instances("multiply", labels)
            product = Dot((bits,), dot.magnitude_bits, dot.has_sign)
            proof.on_modules.append(partial(proof.arithmetic.product, multiplier, hints.multiply_delay, product))
            operand_nets, weight_nets = (each.reshape(hints.lanes, -1) for each in np.split(factors["x"], [bits], 1))
            clocks = clocks + hints.multiply_delay
            products = proof.drive(self._what("a product"), self._port(factors, "scores"), clocks)
            proof.expect(self._what("a product"), nets["x"], clocks, products)
            mapped = Dot((bits + dot.magnitude_bits,) * terms, fixed=(dot.scale,) * terms)
        if weight_nets.shape[1] != dot.inputs - sum(dot.operand_bits):
            raise DesignError(f"the weights of engine {self._index} have the wrong width")
        self._prove_netlist(module, hints.dot_delay, mapped.netlist, self._kernel_hints("dot"))
        sums = proof.drive(self._what("a sum"), self._port(nets, "scores"), clocks + hints.dot_delay)
        return operand_nets, weight_nets, sums

    def _accumulated(self, accumulate: Accumulate, terms: Labels, clocks: Array, first: Labels) -> tuple[Array, Trace]:
        """Return the labels of each channel's total after its last step, and the trace of its first value."""
        proof = self._proof
        lanes = self._hints.lanes
        width = accumulate.bits
        module, nets = self._instances("accumulate", self._lanes)
        self._prove_netlist(module, 0, accumulate.netlist, self._kernel_hints("accumulate"))
        earlier_nets, term_nets = np.split(nets["x"], [width], axis=1)
        table = _resized(terms.table.reshape(len(terms.table), lanes, -1), width, is_signed=False)
        proof.expect(self._what("a term"), term_nets, clocks, terms._replace(table=table.reshape(len(table), -1)))
        totals = proof.symbols(clocks.size, lanes * width)
        proof.drive(self._what("a total"), self._port(nets, "scores")[:, :width], clocks, totals)
        events = np.arange(clocks.size).reshape(clocks.shape)
        starts = proof.expect(self._what("the start of a total"), earlier_nets, clocks[..., 0], first)
        proof.expect(self._what("a total"), earlier_nets, clocks[..., 1:], totals.at(events[..., :-1].ravel()))
        return self._by_channel(totals.at(events[..., -1].ravel()), width), starts

    def _by_channel(self, blocks: Labels, width: int) -> Array:
        return blocks.symbols().reshape(self._stage.scan.positions, -1, width)[:, : self._stage.result.channels]

    def _check_constants(self, stage: Sums, dot: Dot, weights: Trace, starts: Trace, run: TracedRun) -> None:
        """Compare what the run has read from the memories with the model."""
        lanes = self._hints.lanes
        channels = stage.result.channels
        steps = len(weights.labels.table) // self._blocks
        bits = run.found(weights).reshape(self._blocks, steps, lanes, len(dot.operand_bits), dot.weight_bits)
        factors, constants = dot.meaning(bits.swapaxes(1, 2))
        by_tap = factors.reshape(self._blocks * lanes, stage.scan.taps, -1)[:channels]
        real, padding = np.split(by_tap, [stage.weights.shape[2]], axis=2)
        if (wrong := (real != stage.weights).any(axis=(1, 2))).any():
            raise DesignError(f"{self._what('a weight')} is wrong in channel {wrong.argmax()}")
        first = run.found(starts).reshape(stage.scan.positions, -1, stage.width) @ 2 ** np.arange(stage.width)
        added = constants.sum(axis=2).ravel()[:channels] + padding.sum(axis=(1, 2)) * stage.scan.fill
        if (wrong := ((first[:, :channels] + added - stage.start) % 2**stage.width).any(axis=0)).any():
            raise DesignError(f"{self._what('the bias')} is wrong in channel {wrong.argmax()}")

    def _searched(self, stage: Sums, totals: Array, clocks: Array) -> Array:
        proof = self._proof
        lanes = self._hints.lanes
        delay = self._hints.search_delay
        module, nets = self._instances("search", ["0"])
        total_nets, row_nets = np.split(nets["x"], [lanes * stage.width], axis=1)
        table = split(totals, lanes, ANY, axis=1).reshape(clocks.size, -1)
        proof.expect(self._what("a total"), total_nets, clocks, Labels.of(table))
        blocks = np.tile(np.arange(self._blocks), stage.scan.positions)
        rows = proof.expect(self._what("the row of thresholds"), row_nets, clocks, _constants(blocks, row_nets.size))

        def prove(run: TracedRun) -> None:
            assert stage.thresholds is not None
            found = run.found(rows).reshape(self._blocks, row_nets.size)
            cases = {}
            for channel in range(stage.result.channels):
                block, lane = divmod(channel, lanes)
                own = channel % len(stage.thresholds)
                cases[lane, found[block].tobytes(), own] = lane, found[block], stage.thresholds[own]
            proof.arithmetic.search(module, delay, lanes, stage.width, cases.values())

        proof.on_constants.append(prove)
        codes = proof.symbols(clocks.size, lanes * stage.result.bits)
        proof.drive(self._what("a code"), self._port(nets, "scores"), clocks + delay, codes)
        return self._by_channel(codes, stage.result.bits)


def _constants(rows: Array, width: int) -> Labels:
    """Return labels that the run is to fill in, and that must be the same for all events of a row."""
    return Labels(np.full((int(rows.max()) + 1, width), SOME_CONSTANT), rows, np.zeros_like(rows))


def _resized(numbers: Array, width: int, is_signed: bool) -> Array:
    """Cut or extend the labels of numbers, whose bits lie along the last axis."""
    sides = [(0, 0)] * (numbers.ndim - 1) + [(0, max(0, width - numbers.shape[-1]))]
    return np.pad(numbers[..., :width], sides, "edge" if is_signed else "constant")
