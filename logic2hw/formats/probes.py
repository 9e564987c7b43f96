"""Samples on which a reader compares the network that it made with the source."""

import numpy as np

from logic2hw.arrays import Array
from logic2hw.networks import Binary, Network, Thermometer

_ROWS = 16


def probe_rows(network: Network) -> Array:
    """Seeded rows that the model takes, on both sides of its encoder's thresholds."""
    random, encoder, shape = np.random.default_rng(0), network.encoder, (_ROWS, network.features)
    if isinstance(encoder, Binary) and encoder.edges is None:
        return random.integers(0, 2**encoder.width, shape).astype(np.float32)
    cuts = encoder.thresholds if isinstance(encoder, Thermometer) else getattr(encoder, "edges", None)
    if cuts is None:
        return random.integers(0, 2, shape).astype(np.float32)
    rows: Array = random.choice(cuts.ravel(), shape) + random.choice([-0.5, 0, 0, 0.5], shape)
    return rows.astype(cuts.dtype)
