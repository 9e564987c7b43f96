"""Designs that have the encoder in hardware: their number formats, and what those do to the user's rows."""

import math
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np

from logic2hw.common import progress
from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.deploy.options import Options
from logic2hw.deploy.report import Report
from logic2hw.netlist import Builder
from logic2hw.networks import Encoder, Network, Tabular
from logic2hw.networks.number_formats import FixedPoint, Float32, NumberFormat
from logic2hw.networks.raw import RawNet, encoder_of
from logic2hw.networks.raw_formats import blurred_features, parse_formats, suiting_formats, whole_number_format
from logic2hw.networks.raw_rows import RawLayout
from logic2hw.networks.samples import Samples
from logic2hw.simulate import Simulator
from logic2hw.verify.checks import Check, distinct_rows
from logic2hw.verify.crosscheck import reference_subject

_ROWS_AT_STEPS = 256
_ENUMERATED_BITS = 12  # up to which the comparators are run on every number of a format
_MANY_FLOATS = 64  # features, past which a user is told how to get narrower ones


def chosen_formats(network: Network, text: str | None, samples: Samples | None) -> list[NumberFormat]:
    """Return the formats that `text` names, or else those that suit the encoder and the rows."""
    encoder = encoder_of(network)
    if text:
        return parse_formats(text, encoder)
    formats = suiting_formats(encoder, None if samples is None else _values(samples))
    if samples is None and formats.count(Float32()) > _MANY_FLOATS:
        progress.note("note: each feature is a float32. With --data, those that need fewer bits get fewer.")
    return formats


def built_formats(network: Network, report: Report) -> list[NumberFormat] | None:
    """Return the formats of a built design, if it has raw inputs."""
    if not report.options.raw_inputs:
        return None
    encoder = encoder_of(network)
    text = ",".join(report.facts.get("raw_formats", ())) or report.facts.get("raw_format") or report.options.raw_format
    return parse_formats(str(text or _first_default(encoder)), encoder)


def _first_default(encoder: Encoder) -> FixedPoint:
    """Return the format that version 0.1.0 gave every feature. Its reports of AIGER builds do not name it."""
    low, high = encoder.span
    if own := whole_number_format(encoder):
        return own
    if low >= 0 and (high <= 1 or 16 <= high <= 255):
        return FixedPoint(False, 8, 255 if high <= 1 else 1)
    return FixedPoint(True, 12, 2.0 ** (10 - math.floor(math.log2(max(abs(low), abs(high))))))


def facts(network: RawNet) -> dict[str, Any]:
    formats = list(map(str, network.layout.formats))
    return {"raw_formats": formats} | ({"raw_format": formats[0]} if len(set(formats)) == 1 else {})


def describe(network: RawNet) -> str:
    """Return lines on what the port `x` holds."""
    layout = network.layout
    lines = ["the features, as numbers: uB is unsigned, sB two's complement, /D is value * D rounded, f32 a float32"]
    for form, run in groupby(range(len(layout.formats)), layout.formats.__getitem__):
        first, *rest = run
        start = layout.starts[first]
        which = f"features {first} to {rest[-1]}, from bit {start} on" if rest else f"feature {first}, at bit {start}"
        lines.append(f"{which}: {form}")
    if isinstance(layout.encoder, Tabular):
        lines += layout.encoder.notes
    return "\n".join(lines)


def port_bits(layout: RawLayout, samples: Samples) -> Array:
    """Return the user's rows as the port `x` takes them."""
    values = _values(samples)
    spans = [slice(0), *layout.spans(len(values))]
    return np.concatenate([layout.to_bits(layout.keys_of(values[span])) for span in spans])


def checking_samples(network: RawNet, samples: Samples | None) -> Samples:
    """Return the user's rows, and then rows at the encoder's steps, which random bits of a wide number never meet."""
    layout = network.layout
    features, keys = layout.steps
    random = np.random.default_rng(0)
    rows = np.zeros((_ROWS_AT_STEPS, len(layout.formats)), np.int64)
    for row in rows:
        order = random.permutation(len(keys))
        row[features[order]] = keys[order] - random.integers(2, size=len(keys))
    own = [] if samples is None else [port_bits(layout, samples)]
    return Samples(network, np.concatenate([*own, layout.to_bits(rows)]))


def checks(network: RawNet, samples: Samples | None, options: Options) -> list[Check]:
    """Return the checks of all that lies between the user's values and the bits that the inner network gets."""
    if samples is not None:
        return [_check_comparators(network), _check_rounding(network, samples, options.max_loss)]
    if options.max_loss < 100 and len(blurred := blurred_features(network.layout)):
        form = network.layout.formats[blurred[0]]
        problem = (
            f"{form} tells apart at most half of the levels of feature {blurred[0]}. Leave out --raw-format, "
            "or give --data to count the labels that change."
        )
        return [Check.of("the raw formats keep the model's answers", "compared", 0, problem)]
    return [_check_comparators(network)]


def not_checked(network: RawNet, samples: Samples | None) -> Iterator[str]:
    layout = network.layout
    if whole_number_format(layout.encoder):
        return
    rows = "No rows were given to check this on (--data)." if samples is None else "Only your rows were checked."
    yield f"The design answers for each value as rounded to its raw format, and held within its range. {rows}"


def _values(samples: Samples) -> Array:
    require(not samples.encoded, "encoded bits cannot go into raw inputs", "Give the raw data, without --encoded.")
    return samples.values


def _check_rounding(network: RawNet, samples: Samples, max_loss: float) -> Check:
    """Compare the model's answers on the values as the user gave them with those on the values as the port has them."""
    layout = network.layout
    model = reference_subject(network.inner)
    changed_labels = changed_scores = 0
    seen = set()
    for span in layout.spans(len(samples)):
        seen |= distinct_rows(samples.values[span])
        given = samples.bits(span)
        rounded = layout.encode(layout.keys_of(samples.values[span]))
        if (differ := (given != rounded).any(axis=1)).any():
            before, after = model(given[differ]), model(rounded[differ])
            changed_labels += int((before["label"] != after["label"]).sum())
            changed_scores += int((before["scores"] != after["scores"]).any(axis=1).sum())
    loss = 100 * changed_labels / max(1, len(samples))
    what = (
        f"your unrounded rows against their raw formats: of {len(samples):,}, "
        f"{changed_labels:,} change their label and {changed_scores:,} their scores"
    )
    problem = (
        f"{changed_labels:,} of {len(samples):,} labels change ({loss:.2f}%). Give a wider --raw-format or none, "
        f"or allow that with --max-loss {math.ceil(100 * loss) / 100:g}."
    )
    return Check.of(what, "sampled", len(seen), problem if loss > max_loss else None)


def _check_comparators(network: RawNet) -> Check:
    """Each encoded bit reads one feature, so giving every feature every number at once is exhaustive."""
    layout = network.layout
    builder = Builder(network.inputs)
    builder.bits(network.lower_encoder(builder))
    simulator = Simulator(builder.finish(layout.encoder.bits))
    widest = max(form.bits for form in layout.groups)
    if exhaustive := widest <= _ENUMERATED_BITS:
        keys = np.minimum(layout.lowest + np.arange(2**widest)[:, None], layout.highest)
    else:
        at_steps, _ = layout.rows_holding(*layout.steps)
        anywhere = np.random.default_rng(0).integers(
            layout.lowest, layout.highest, (_ROWS_AT_STEPS, len(layout.formats))
        )
        below = np.maximum(at_steps - 1, layout.lowest)
        keys = np.unique(np.vstack([at_steps, below, anywhere, layout.lowest, layout.highest]), axis=0)
    agree = all(
        (simulator.scores(layout.to_bits(keys[span])) == layout.encode(keys[span])).all()
        for span in layout.spans(len(keys))
    )
    what = "the comparators of each raw input against the model's encoder"
    return Check.of(what, "exhaustive" if exhaustive else "sampled", len(keys), None if agree else "they differ")
