"""Samples on which a reader compares the network that it made with the source."""

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.networks import Binary, Levels, Network, Thermometer

_ROWS = 16
_MOST_VALUES = 2**22  # of all the rows, so a very wide model gets fewer
_UNREACHED = 1e30  # an edge beyond this only fills its row


def probe_rows(network: Network, most: int = _ROWS) -> Array:
    """Seeded rows that the model takes, on both sides of its encoder's thresholds."""
    random = np.random.default_rng(0)
    encoder = network.encoder
    shape = (min(most, max(2, _MOST_VALUES // network.inputs)), network.features)
    if isinstance(encoder, Levels):
        levels: Array = encoder.values[encoder.groups, random.integers(encoder.values.shape[1], size=shape)]
        return levels.astype(np.float32)
    if isinstance(encoder, Binary) and encoder.edges is None:
        return random.integers(0, 2**encoder.width, shape).astype(np.float32)
    cuts = encoder.thresholds if isinstance(encoder, Thermometer) else getattr(encoder, "edges", None)
    if cuts is None:
        return random.integers(0, 2, shape).astype(np.float32)
    reached = np.where(np.abs(cuts.astype(float)) < _UNREACHED, cuts, 0)
    rows: Array = random.choice(reached.ravel(), shape) + random.choice([-0.5, 0, 0, 0.5], shape)
    return rows.astype(cuts.dtype)
