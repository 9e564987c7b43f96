"""Refusing a model that is too large from the shapes of its arrays alone, before any of them is unpacked."""

from logic2hw.common.validation import require_at_most
from logic2hw.formats.gates import arrays as gate_arrays
from logic2hw.formats.saved import Saved
from logic2hw.formats.thresholds import layers as threshold_layers
from logic2hw.networks.limits import MAX_CONNECTIONS, MAX_UNITS


def require_within_limits(outline: Saved) -> None:
    """The arrays of `outline` need have no values."""
    require_at_most(gate_arrays.gate_count(outline), MAX_UNITS, "gates")
    require_at_most(threshold_layers.weight_count(outline), MAX_CONNECTIONS, "connections")
