"""Running stages on rows, by their definitions. It checks the cutting against the graph's own forward pass."""

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.fold.stages import Body, Pool, Stages, Sums, bits_of


def forward(stages: Stages, rows: Array) -> Array:
    """Return the scores of rows of the model's input bits."""
    feed = stages.stages[0].result
    digits = stages.streamed(rows).reshape(len(rows), feed.positions, feed.channels, feed.bits)
    results = [digits @ 2 ** np.arange(feed.bits)]
    for stage in stages.stages[1:]:
        windows = [_windows(results[source], stage.scan.reads, stage.scan.fill) for source in stage.sources]
        if isinstance(stage, Sums):
            results.append(_sums(stage, windows))
        elif isinstance(stage, Pool):
            results.append(windows[0].max(axis=2))
        elif isinstance(stage, Body):
            bits = bits_of(windows[0], stages.operands(stage)[0].bits).reshape(-1, stage.graph.inputs)
            results.append(stage.graph.forward(bits).reshape(len(rows), stage.scan.positions, -1))
    return results[-1][:, 0]


def _windows(codes: Array, reads: Array, fill: int) -> Array:
    """Return `(rows, positions, taps, channels)` codes."""
    windows: Array = np.pad(codes, [(0, 0), (0, 1), (0, 0)], constant_values=fill)[:, reads]
    return windows


def _sums(stage: Sums, windows: list[Array]) -> Array:
    if stage.is_depthwise:
        products = np.einsum("srptc,cts->rpc", np.array(windows), stage.weights)
    else:
        products = np.tensordot(windows[0].astype(np.float64), stage.weights, ((2, 3), (1, 2))).astype(np.int64)
    totals: Array = (products + stage.start) % 2**stage.width
    if stage.thresholds is None:
        return totals
    rows = np.broadcast_to(stage.thresholds, (stage.result.channels, stage.thresholds.shape[1]))
    return np.stack([np.searchsorted(row, totals[..., channel], "right") for channel, row in enumerate(rows)], axis=-1)
