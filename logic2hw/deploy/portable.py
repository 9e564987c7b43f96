"""The targets that other programs load: WebAssembly, ONNX and AIGER."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.deploy.job import Artifacts, Claim, Job, Target
from logic2hw.deploy.room import netlist_with_room
from logic2hw.deploy.software import C, Software, check_raw, copy_sources, looped_graph, packed, run_checks
from logic2hw.emit.aiger import to_aiger
from logic2hw.emit.c.loops import loops_of
from logic2hw.emit.templating import render
from logic2hw.networks.tabular import schema_of
from logic2hw.synth import FAMILIES, synthesize
from logic2hw.tools import compilers, process
from logic2hw.verify.checks import Check, Subject
from logic2hw.verify.design import unpipelined
from logic2hw.verify.readback import DesignError, read_back
from logic2hw.verify.simulated import design_subject_for

_ONNX_VALUES = 2**24  # pins times rows, at a time
_WASM_PAGE = 2**16


class Wasm(C):
    summary = "A WebAssembly module, with an ES loader and types"
    pins_a_second = 1e8

    def write(self, job: Job) -> Artifacts:
        artifacts, network = super().write(job), job.circuit.network
        fields = {"name": job.top, "inputs": network.inputs, "features": network.features, "outputs": network.outputs}
        fields |= {"raw": bool(network.encoder), "expects": network.encoder.expects if network.encoder else "bits"}
        fields["gaps"] = np.flatnonzero(schema_of(network.encoder).gaps).tolist() if network.encoder else []
        texts = {job.top + suffix: render(f"loader{suffix}", **fields) for suffix in (".mjs", ".d.mts")}
        return replace(artifacts, sources=artifacts.sources | {name: text.encode() for name, text in texts.items()})

    def implement(self, job: Job, artifacts: Artifacts) -> Artifacts:
        for name, content in artifacts.sources.items():
            (job.bench / name).write_bytes(content)
        module = self._compiled(job)
        return replace(artifacts, facts={"resources": {"bytes": len(module)}}, products={f"{job.top}.wasm": module})

    def is_implemented(self, facts: dict[str, Any]) -> bool:
        return "bytes" in facts.get("resources", ())

    def not_checked(self, job: Job) -> list[str]:
        return [*super().not_checked(job), f"The loader {job.top}.mjs is not run."]

    def _compiled(self, job: Job) -> bytes:
        (job.bench / "wasm-exports.c").write_text(
            render("wasm.c", name=job.top, raw=job.circuit.network.encoder), encoding="ascii"
        )
        graph = looped_graph(job.circuit)
        signals = loops_of(graph).stack_bytes if graph else job.circuit.netlist.nodes
        stack = ((signals + 4 * job.circuit.network.outputs) // _WASM_PAGE + 2) * _WASM_PAGE
        flags = ["-target", "wasm32-freestanding", "-O2", "-s", "-Wl,--no-entry", f"-Wl,-z,stack-size={stack}"]
        compilers.run(
            [*compilers.zig(), "cc", *flags, "wasm-exports.c", f"{job.top}.c", "-o", "module.wasm"], job.bench
        )
        return (job.bench / "module.wasm").read_bytes()

    def check(self, job: Job, claim: Claim) -> list[Check]:
        process.require_extra("wasmtime", "edge")
        encoder, loaded = job.circuit.network.encoder, []

        def prepare() -> Subject:
            if job.options.synth:
                loaded.append(_Module(claim.read(f"{job.top}.wasm"), job))
            else:
                copy_sources(job, claim)
                loaded.append(_Module(self._compiled(job), job))
            return loaded[0].run

        checks = run_checks(job, {f"{job.top}.{'wasm' if job.options.synth else 'c'}, in wasmtime,": prepare})
        return checks + ([check_raw(job, encoder, loaded[0].run_raw)] if encoder and loaded else [])


class _Module:
    def __init__(self, content: bytes, job: Job) -> None:
        import wasmtime

        self._store, self._network = wasmtime.Store(), job.circuit.network
        try:
            self._exports: Any = wasmtime.Instance(
                self._store, wasmtime.Module(self._store.engine, content), []
            ).exports(self._store)
            self._input = self._call("input")
        except (wasmtime.WasmtimeError, KeyError) as error:
            raise DesignError(f"it does not load: {str(error).splitlines()[0]}") from error

    def _call(self, function: str) -> Any:
        return self._exports[function](self._store)

    def _read(self, start: int, size: int) -> bytes:
        return bytes(self._exports["memory"].read(self._store, start, start + size))

    def run(self, rows: Array) -> dict[str, Array]:
        scores, labels = [], []
        for row in packed(rows):
            self._exports["memory"].write(self._store, row.tobytes(), self._input)
            scores.append(np.frombuffer(self._read(self._call("scores"), 4 * self._network.outputs), "<i4"))
            labels.append(self._call("predict"))
        return {"scores": np.array(scores), "label": np.array(labels)}

    def run_raw(self, features: Array) -> tuple[Array, Array]:
        bits, labels = [], []
        for row in features.astype("<f4"):
            self._exports["memory"].write(self._store, row.tobytes(), self._call("features"))
            self._call("encode")
            bits.append(np.frombuffer(self._read(self._input, (self._network.inputs + 7) // 8), np.uint8))
            labels.append(self._call("predict"))
        return np.array(bits), np.array(labels)


class Onnx(Software):
    summary = "An ONNX graph of standard operators"
    takes = frozenset[str]()
    pins_a_second = 1e8
    steps_a_second = 5e8

    def write(self, job: Job) -> Artifacts:
        from logic2hw.emit.onnx import graph_to_onnx, to_onnx

        process.require_extra("onnxruntime", "edge")
        if graph := looped_graph(job.circuit):
            content = graph_to_onnx(graph, job.circuit.network.readout, job.top)
        else:
            content = to_onnx(job.circuit.netlist, job.top)
        return Artifacts({f"{job.top}.onnx": content}, {"resources": {"bytes": len(content)}})

    def check(self, job: Job, claim: Claim) -> list[Check]:
        process.require_extra("onnxruntime", "edge")
        return run_checks(
            job, {f"{job.top}.onnx, in onnxruntime,": partial(self._subject, job, claim.read(f"{job.top}.onnx"))}
        )

    def _subject(self, job: Job, content: bytes) -> Subject:
        import onnx
        import onnxruntime

        graph = looped_graph(job.circuit)
        at_once = graph.forward_rows if graph else 1 + _ONNX_VALUES // max(1, len(job.circuit.netlist.pins))

        def run(rows: Array) -> dict[str, Array]:
            parts = np.split(rows, range(at_once, len(rows), at_once))
            scores, labels = zip(*(session.run(["scores", "label"], {"x": part}) for part in parts), strict=True)
            return {"scores": np.concatenate(scores), "label": np.concatenate(labels)}

        try:
            onnx.checker.check_model(content, full_check=True)
            session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
            run(np.zeros((1, job.circuit.network.inputs), np.uint8))
        except Exception as error:  # the two libraries share no type of error
            raise DesignError(f"it does not run: {str(error).splitlines()[0]}") from error
        return run


class Aiger(Target):
    summary = "An and-inverter graph in binary AIGER"
    takes = frozenset({"outputs", "raw_inputs", "raw_format", "max_loss"})

    def write(self, job: Job) -> Artifacts:
        netlist = netlist_with_room(job.circuit)
        content = to_aiger(synthesize(netlist, FAMILIES["generic"], job.options.outputs))
        return Artifacts({f"{job.top}.aig": content}, {"resources": {"and_gates": int(content.split(maxsplit=6)[5])}})

    def check(self, job: Job, claim: Claim) -> list[Check]:
        def prepare() -> Subject:
            design = unpipelined(read_back(claim.read(f"{job.top}.aig"), "aiger", None), 0)
            return design_subject_for(job.vectors, design, claim.ports)

        return run_checks(job, {f"{job.top}.aig, read back by Yosys,": prepare})
