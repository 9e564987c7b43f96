"""The targets that are a static library for a microcontroller, checked in an emulator."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.cores import cores
from logic2hw.deploy.job import Artifacts, Claim, Job
from logic2hw.deploy.software import C, check_raw, copy_sources, packed, row_work, run_checks
from logic2hw.errors import InputError
from logic2hw.tools import compilers
from logic2hw.tools.emulator import Emulator, defined_symbols
from logic2hw.verify.checks import Check, Subject
from logic2hw.verify.readback import DesignError

_COUNTED_ROWS = 16
_COUNTED_WORK = 8_000_000  # counting is slow, so a large net has fewer rows
_MOST_EMULATORS = 8
_PINS_AN_EMULATOR = 2000  # with fewer, the threads only wait for Python


class Microcontroller(C):
    takes = C.takes | {"flash", "ram"}
    pins_a_second = 1e7
    steps_a_second = 4e7

    def __init__(self, summary: str, processor: str, triple: str, cpu: str) -> None:
        self.summary, self.processor, self._flags = summary, processor, ["-target", triple, f"-mcpu={cpu}"]

    def compile(self, folder: Path, source: str, level: str) -> str:
        """Returns the object's name."""
        flags = [
            level,
            "-g0",
            "-fno-sanitize=all",
            "-ffunction-sections",
            "-fdata-sections",
            "-fno-unwind-tables",
            "-fomit-frame-pointer",
        ]
        compilers.run([*compilers.zig(), "cc", *self._flags, *flags, "-c", source, "-o", f"{source}.o"], folder)
        return f"{source}.o"

    def load(self, folder: Path, code: str, functions: list[str], memory: int) -> Emulator:
        """Link an object or a library, keeping only what the functions need."""
        kept = [f"-Wl,-e,{functions[0]}", *(f"-Wl,-u,{function}" for function in functions), "-Wl,--gc-sections"]
        compilers.run([*compilers.zig(), "cc", *self._flags, "-Os", "-g", *kept, code, "-o", "program.elf"], folder)
        program = (folder / "program.elf").read_bytes()
        if missing := set(functions) - defined_symbols(program).keys():
            raise DesignError(f"it does not define {min(missing)}")
        return Emulator(program, self.processor, memory)

    def write(self, job: Job) -> Artifacts:
        artifacts = super().write(job)
        if not job.options.synth and (job.options.flash or job.options.ram):
            return replace(artifacts, facts=self.implement(job, artifacts).facts)
        return artifacts

    def implement(self, job: Job, artifacts: Artifacts) -> Artifacts:
        for name, content in artifacts.sources.items():
            (job.bench / name).write_bytes(content)
        library = self._archived(job, self._compiled(job))
        resources = self._measured(job, library)
        _require_fit(job, "flash", resources["flash_bytes"], job.options.flash)
        _require_fit(job, "ram", resources["ram_bytes"], job.options.ram)
        return replace(
            artifacts, facts={"resources": resources}, products={library: (job.bench / library).read_bytes()}
        )

    def is_implemented(self, facts: dict[str, Any]) -> bool:
        return "flash_bytes" in facts.get("resources", ())

    def not_checked(self, job: Job) -> list[str]:
        return [*super().not_checked(job), f"The code ran in an emulator, not on a part, and without {job.top}_batch."]

    def _measured(self, job: Job, library: str) -> dict[str, int]:
        """Return what a program needs that calls `predict`, and `predict_raw` if there is one."""
        predict = f"{job.top}_predict"
        emulator = self.load(job.bench, library, [predict], _memory(job))
        counts = []
        rows = min(_COUNTED_ROWS, 1 + _COUNTED_WORK // max(1, row_work(job)))
        for row in packed(job.vectors.few(2 * _COUNTED_ROWS)[:rows]):
            emulator.cpu.mem_write(emulator.BUFFER, row.tobytes())
            counts.append(emulator.instructions(predict, emulator.BUFFER))
        others = {"instructions": round(sum(counts) / len(counts))}
        stack = emulator.stack_used()
        if job.circuit.network.encoder:
            others["flash_bytes_without_encoder"] = emulator.flash
            emulator = self.load(job.bench, library, [predict, f"{predict}_raw"], _memory(job))
            emulator.call(f"{predict}_raw", emulator.BUFFER)
            stack = max(stack, emulator.stack_used())
        return {"flash_bytes": emulator.flash, "ram_bytes": emulator.static_ram + stack} | others

    def _archived(self, job: Job, code: str) -> str:
        """Return the name of a new library that holds the object."""
        library = f"lib{job.top}.a"
        (job.bench / library).unlink(missing_ok=True)
        compilers.run([*compilers.zig(), "ar", "rcsD", library, code], job.bench)
        return library

    def _compiled(self, job: Job) -> str:
        return self.compile(job.bench, f"{job.top}.c", "-O2" if job.options.optimize == "speed" else "-Os")

    def check(self, job: Job, claim: Claim) -> list[Check]:
        """The library is run too, unless it holds just what the source compiles to."""
        encoder, library, loaded = job.circuit.network.encoder, f"lib{job.top}.a", []
        functions = [
            f"{job.top}_{end}" for end in ("scores", "predict", *(("encode", "predict_raw") if encoder else ()))
        ]
        threads = min(cores(), _MOST_EMULATORS, 1 + row_work(job) // _PINS_AN_EMULATOR)

        def prepare(code: str | None) -> Subject:
            if code:
                (job.bench / code).write_bytes(claim.read(code))
            else:
                copy_sources(job, claim)
                code = self._compiled(job)
            loaded.append(self.load(job.bench, code, functions, _memory(job)))
            return partial(_run_on_all, [loaded[-1], *(loaded[-1].another() for _ in range(threads - 1))], job)

        checks = run_checks(job, {f"{job.top}.c, on an emulated {self.processor},": partial(prepare, None)})
        if (
            job.options.synth
            and loaded
            and ((job.bench / self._archived(job, f"{job.top}.c.o")).read_bytes() != claim.read(library))
        ):
            title = f"{library}, on an emulated {self.processor},"
            checks += run_checks(job, {title: partial(prepare, library)}, simulator=False)
        return checks + ([check_raw(job, encoder, partial(_run_raw, loaded[-1], job))] if encoder and loaded else [])


def _require_fit(job: Job, memory: str, needed: int, limit: int | None) -> None:
    if limit and needed > limit:
        cause = f"it needs {needed:,} bytes of {memory}, {needed - limit:,} more than the {limit:,} given"
        way = "Leave out --optimize speed" if job.options.optimize == "speed" else "Shrink it with `logic2hw prune`"
        raise InputError(cause, f"{way}, or choose a larger part.", str(job.circuit.path or "the model"))


def _memory(job: Job) -> int:
    network = job.circuit.network
    return 2 * _second(job) + 4 * network.outputs


def _second(job: Job) -> int:
    """Where the second argument's buffer starts."""
    return 4 * max(job.circuit.network.features, job.circuit.network.inputs)


def _run_on_all(emulators: list[Emulator], job: Job, rows: Array) -> dict[str, Array]:
    with ThreadPoolExecutor(len(emulators)) as pool:
        parts = pool.map(partial(_run, job), emulators, np.array_split(rows, len(emulators)))
        return dict(zip(("scores", "label"), map(np.concatenate, zip(*parts, strict=True)), strict=True))


def _run(job: Job, emulator: Emulator, rows: Array) -> tuple[Array, Array]:
    network, result = job.circuit.network, emulator.BUFFER + _second(job)
    scores, labels = np.empty((len(rows), network.outputs), np.int32), np.empty(len(rows), int)
    for index, row in enumerate(packed(rows)):
        emulator.cpu.mem_write(emulator.BUFFER, row.tobytes())
        emulator.call(f"{job.top}_scores", emulator.BUFFER, result)
        scores[index] = np.frombuffer(emulator.cpu.mem_read(result, 4 * network.outputs), "<i4")
        labels[index] = emulator.call(f"{job.top}_predict", emulator.BUFFER)
    return scores, labels


def _run_raw(emulator: Emulator, job: Job, features: Array) -> tuple[Array, Array]:
    bits, labels, result = [], [], emulator.BUFFER + _second(job)
    for row in features.astype("<f4"):
        emulator.cpu.mem_write(emulator.BUFFER, row.tobytes())
        emulator.call(f"{job.top}_encode", emulator.BUFFER, result)
        bits.append(np.frombuffer(emulator.cpu.mem_read(result, (job.circuit.network.inputs + 7) // 8), np.uint8))
        labels.append(emulator.call(f"{job.top}_predict_raw", emulator.BUFFER))
    return np.array(bits), np.array(labels)
