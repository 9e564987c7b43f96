"""The C target, and what the targets made from C share."""

from collections.abc import Callable

import numpy as np

from logic2hw.circuit import Circuit
from logic2hw.common.arrays import Array
from logic2hw.deploy.job import Artifacts, Claim, Job, Target
from logic2hw.emit.c import Cuts, graph_to_c, to_c
from logic2hw.emit.c.encoding import Derived
from logic2hw.emit.templating import render
from logic2hw.errors import ToolError
from logic2hw.graph import Graph, Wiring
from logic2hw.networks import Binary, Encoder, OneHot, Tabular, Thermometer
from logic2hw.tools import compilers, process
from logic2hw.verify.checks import Check, Subject, distinct_rows
from logic2hw.verify.crosscheck import cross_check, reference_subject
from logic2hw.verify.readback import DesignError
from logic2hw.verify.simulated import simulator_subject

_RAW_ROWS = 256
_MISSING_SHARE = 0.25
_FEWEST_ROWS = 16
_SAMPLING_SHARE = 1 / 6  # of the timeout, that a check may take
_STEPS_A_VALUE = 16


class Software(Target):
    """A target that a processor runs. It is made from the graph, unless the netlist makes a better one."""

    steps_a_second: float  # roughly, of its checks on a graph

    def unrolls(self, job: Job) -> bool:
        return looped_graph(job.circuit) is None

    def row_limit(self, job: Job, seconds: float) -> int | None:
        graph = looped_graph(job.circuit)
        if graph is None:
            return None
        rows = min(seconds * _SAMPLING_SHARE * self.steps_a_second / steps_of(graph), 2**32)
        return max(_FEWEST_ROWS, int(rows))


def looped_graph(circuit: Circuit) -> Graph | None:
    """Return the model's graph, unless it is dense layers of single bits, of which simplifying removes much."""
    graph = circuit.network.graph
    for layer, tensor, size in zip(graph.layers, graph.tensors, graph.sizes, strict=True):
        is_repeated = size.units and tensor.size > tensor.channels
        has_several_bits = size.units and not all(graph.tensors[source].is_bits for source in layer.sources)
        if is_repeated or has_several_bits:
            return graph
    return None if circuit.network.unrolls_cheaply else graph


def steps_of(graph: Graph) -> int:
    """Estimate the work of one row, in multiply-adds."""
    values = sum(
        tensor.size
        for layer, tensor in zip(graph.layers, graph.tensors, strict=True)
        if not isinstance(layer.operator, Wiring)
    )
    return graph.size.multiply_adds + _STEPS_A_VALUE * values


def row_work(job: Job) -> int:
    """Estimate the work of one row, in multiply-adds or pins."""
    graph = looped_graph(job.circuit)
    return steps_of(graph) if graph else len(job.circuit.netlist.pins)


class C(Software):
    summary = "Portable C99"
    takes = frozenset({"optimize"})
    pins_a_second = 3e8
    steps_a_second = 4e8

    def write(self, job: Job) -> Artifacts:
        network = job.circuit.network
        cuts = cuts_of(network.encoder) if network.encoder else None
        if graph := looped_graph(job.circuit):
            texts = graph_to_c(graph, network.readout, job.top, cuts)
            resources = {"parameters": graph.size.parameters, "multiply_adds": graph.size.multiply_adds}
        else:
            netlist = job.circuit.netlist
            texts = to_c(netlist, job.top, job.options.optimize, cuts)
            resources = {"gates": netlist.gates, "sums": netlist.sums}
        return Artifacts({name: text.encode() for name, text in texts.items()}, {"resources": resources})

    def check(self, job: Job, claim: Claim) -> list[Check]:
        outputs, encoder = job.circuit.network.outputs, job.circuit.network.encoder

        def driven(content: Array, *arguments: str) -> bytes:
            (job.bench / "in").write_bytes(content.tobytes())
            process.run_logged([str(job.bench / "driver"), *arguments], job.bench, "the compiled C", compilers.LOG)
            return (job.bench / "out").read_bytes()

        def subject(rows: Array) -> dict[str, Array]:
            results = np.frombuffer(driven(packed(rows), str(len(rows))), np.int32).reshape(len(rows), -1)
            batch, single = results[:, :outputs], results[:, outputs:-1]
            if (single != batch).any():  # give whichever is wrong
                batch = np.where(single == job.circuit.reference(rows, encoded=True), batch, single)
            return {"scores": batch, "label": results[:, -1]}

        def prepare() -> Subject:
            copy_sources(job, claim)
            (job.bench / "check-driver.c").write_text(render("driver.c", name=job.top, raw=encoder), encoding="ascii")
            compilers.run(
                [*compilers.host(), *compilers.STRICT, "-O1", "check-driver.c", f"{job.top}.c", "-o", "driver"],
                job.bench,
            )
            return subject

        def raw(features: Array) -> tuple[Array, Array]:
            results = np.frombuffer(driven(features, "raw", "1"), np.uint8).reshape(len(features), -1)
            return results[:, 4:], results[:, :4].copy().view(np.int32)[:, 0]

        checks = run_checks(job, {f"{job.top}.c, compiled, a row at a time and in batches,": prepare})
        return checks + ([check_raw(job, encoder, raw)] if encoder and checks[-1].passed else [])


def packed(rows: Array) -> Array:
    """The bits past the last input are set, as callers may leave anything there."""
    return np.packbits(np.pad(rows, ((0, 0), (0, -rows.shape[1] % 8)), constant_values=1), axis=1, bitorder="little")


def copy_sources(job: Job, claim: Claim) -> None:
    for name in (f"{job.top}.c", f"{job.top}.h"):
        (job.bench / name).write_bytes(claim.read(name))


def run_checks(job: Job, preparers: dict[str, Callable[[], Subject]], simulator: bool = True) -> list[Check]:
    """Cross-check each subject that can be prepared. One that does not compile or load has failed.

    The simulator is checked too, where the design comes from the netlist that it runs.
    """
    subjects = {}
    failed = []
    if simulator and looped_graph(job.circuit) is None:
        subjects["the simulator against the reference model"] = simulator_subject(job.circuit)
    for title, prepare in preparers.items():
        what = f"{title} against the reference model"
        try:
            subjects[what] = prepare()
        except (ToolError, DesignError) as error:
            if isinstance(error, ToolError) and error.log != compilers.LOG:
                raise
            failed.append(Check(what, job.vectors.method, 0, False, problem=error.cause))
    return cross_check(reference_subject(job.circuit.network), subjects, job.vectors) + failed


def check_raw(job: Job, encoder: Encoder, run: Callable[[Array], tuple[Array, Array]]) -> Check:
    """`run` gives the packed bits and the label of float32 rows. These lie on the encoder's edges, and just below."""
    features = _rows_at_edges(encoder, min(_RAW_ROWS, (job.vectors.limit or 2**32) // 4), np.random.default_rng(0))
    bits, (found, labels) = encoder.encode(features).view(np.uint8), run(features)
    expected = reference_subject(job.circuit.network)(bits)["label"]
    agree = (found == np.packbits(bits, axis=1, bitorder="little")).all() and (labels == expected).all()
    what = "the raw entry point against the model's encoder"
    return Check.of(what, "sampled", len(distinct_rows(features)), None if agree else "they differ")


def _rows_at_edges(encoder: Encoder, count: int, random: np.random.Generator) -> Array:
    """Return float32 rows on the encoder's edges and just below, with any categories and gaps that it takes."""
    if isinstance(encoder, Tabular):
        schema = encoder.schema
        numbers = _rows_at_edges(encoder.inner, count, random)[:, schema.first_columns]
        rows = np.where(schema.counts, random.integers(schema.counts.clip(1), size=numbers.shape), numbers)
        return np.where((random.random(rows.shape) < _MISSING_SHARE) & schema.gaps, np.nan, rows).astype(np.float32)
    cuts = cuts_of(encoder)
    features = np.zeros((count, cuts.features), np.float32)
    for row in features:
        order = random.permutation(len(cuts.sources))
        row[cuts.sources[order]] = cuts.edges[cuts.rows[order], random.integers(cuts.edges.shape[1], size=len(order))]
    below = features - 1 if isinstance(encoder, Binary) and encoder.edges is None else np.nextafter(features, -np.inf)
    return np.where(random.random(features.shape) < 0.5, features, below)


def _rounded_up(values: Array) -> Array:
    """The least float32 that reaches each value."""
    nearest = values.astype(float).clip(-3e38, 3e38).astype(np.float32)
    return np.where(nearest < values, np.nextafter(nearest, np.inf), nearest)


def cuts_of(encoder: Encoder) -> Cuts:
    each, same = np.arange(encoder.features), np.zeros(encoder.features, int)
    described = encoder.features, encoder.expects
    match encoder:
        case Thermometer():
            edges = encoder.thresholds.astype(float).clip(-3e38, 3e38)
            edges = np.nextafter(edges.astype(np.float32), np.inf) if encoder.strict else _rounded_up(edges)
            edges, rows = np.unique(edges, return_inverse=True)
            return Cuts(*described, encoder.sources, rows, edges[:, None], 1)
        case Tabular(schema=schema):
            derived = Derived(schema.sources, schema.roles, schema.when_missing(encoder.fills), encoder.notes)
            return cuts_of(encoder.inner)._replace(features=encoder.features, expects=encoder.expects, derived=derived)
        case OneHot():
            return Cuts(*described, each, same, encoder.edges[None], encoder.bits // encoder.features, encoder.dark)
        case Binary(edges=np.ndarray() as edges, groups=np.ndarray() as groups):
            return Cuts(*described, each, groups, _rounded_up(edges), encoder.width)
    width = encoder.bits // encoder.features
    return Cuts(*described, each, same, np.arange(1, 2**width, dtype=np.float32)[None], width)
