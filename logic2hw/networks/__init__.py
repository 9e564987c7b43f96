"""A trained model: its graph, with the encoder before it and the names and meaning of its scores."""

from logic2hw.graph import ZERO
from logic2hw.networks.encoders import Binary, Encoder, Levels, OneHot, Thermometer
from logic2hw.networks.hexgrid import HexGrid
from logic2hw.networks.legend import Legend
from logic2hw.networks.network import Network
from logic2hw.networks.provenance import Provenance
from logic2hw.networks.tabular import Tabular
from logic2hw.networks.threshold import ThresholdLayer, dense_net

__all__ = [
    "ZERO", "Binary", "Encoder", "HexGrid", "Legend", "Levels", "Network", "OneHot", "Provenance", "Tabular",
    "Thermometer", "ThresholdLayer", "dense_net",
]  # fmt: skip
