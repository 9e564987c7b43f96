"""The kinds of network: their data, their plain reference forward pass, and their lowering to a netlist."""

from logic2hw.networks.encoders import Binary, Encoder, Levels, OneHot, Thermometer
from logic2hw.networks.gates import GateLayer, GateNet, Votes
from logic2hw.networks.hexgrid import HexGrid
from logic2hw.networks.legend import Legend
from logic2hw.networks.network import ZERO, Network
from logic2hw.networks.provenance import Provenance
from logic2hw.networks.threshold import ThresholdLayer, ThresholdNet

__all__ = [
    "ZERO", "Binary", "Encoder", "GateLayer", "GateNet", "HexGrid", "Legend", "Levels", "Network", "OneHot",
    "Provenance", "Thermometer", "ThresholdLayer", "ThresholdNet", "Votes",
]  # fmt: skip
