"""The checks of a folded design's file: a sampled run of the whole, and the proofs of its core and of its stream."""

from collections.abc import Iterator

from logic2hw.common import progress
from logic2hw.verify.checks import Check, Subject, distinct_rows, first_difference
from logic2hw.verify.correspondence import prove_always
from logic2hw.verify.folded.hints import NoHintsError, parse_hints
from logic2hw.verify.folded.proof import Contract, monitored_slots, prove_core, read_design
from logic2hw.verify.folded.sampling import run_stream
from logic2hw.verify.monitors import FAULTS, STREAM_PROMISE
from logic2hw.verify.readback import DesignError, read_with_memories
from logic2hw.verify.solver import Deadline, OutOfTimeError
from logic2hw.verify.vectors import Vectors

_SAMPLED_GATE_CLOCKS = 5 * 10**8
_SAMPLED_ROWS = range(2, 129)


def check_design(
    source: bytes, top: str, contract: Contract, hints: bytes, reference: Subject, vectors: Vectors, seconds: float
) -> Iterator[Check]:
    yield (sample := _sample(source, top, contract, reference, vectors))
    if sample.passed:
        yield from prove_design(source, top, contract, hints, seconds)


def prove_design(source: bytes, top: str, contract: Contract, hints: bytes, seconds: float) -> Iterator[Check]:
    """Yield the proof of the core, and then of the stream."""
    what = f"the core in {top}.v equals the model's stages for every input, at a row every {contract.period:,} clocks"
    try:
        parsed = parse_hints(hints)
        modules = read_design(source, top)
    except NoHintsError:
        yield Check(what, "proved", 0, False, problem=f"{top}.hints is missing or damaged", undecided=True)
        return
    except DesignError as error:
        yield Check.of(what, "proved", 0, error.cause)
        return
    try:
        with progress.task("Proving"):
            prove_core(modules, top, contract, parsed, Deadline(seconds))
        yield Check(what, "proved", 0, True)
    except DesignError as error:
        yield Check.of(what, "proved", 0, error.cause)
    except OutOfTimeError:
        problem = f"the proof did not finish within {seconds:g} s (--timeout)"
        yield Check(what, "proved", 0, False, problem=problem, undecided=True)
    try:
        yield prove_always(STREAM_PROMISE, monitored_slots(modules, top, contract, parsed), FAULTS, seconds)
    except DesignError as error:
        yield Check.of(STREAM_PROMISE, "proved", 0, error.cause)


def _sample(source: bytes, top: str, contract: Contract, reference: Subject, vectors: Vectors) -> Check:
    what = f"{top}.v, read back by Yosys, against the reference model, with stalls and a reset"
    try:
        nets = read_with_memories(source, top)
        affordable = _SAMPLED_GATE_CLOCKS // (len(nets.drivers) * contract.period)
        rows = vectors.few(min(max(affordable, _SAMPLED_ROWS[0]), _SAMPLED_ROWS[-1]))
        run = run_stream(nets, contract, rows)
    except DesignError as error:
        return Check.of(what, "sampled", 0, error.cause)
    if difference := first_difference(rows, reference(rows), contract.ports.unpack(run.results)):
        index, mismatch = difference
        return Check(what, "sampled", len(distinct_rows(rows[: index + 1])), False, mismatch)
    problem = None
    if run.clocks_a_row not in (None, contract.period):
        problem = f"in a steady flow it takes {run.clocks_a_row:,} clocks a row, not {contract.period:,}"
    return Check.of(what, "sampled", len(distinct_rows(rows)), problem)
