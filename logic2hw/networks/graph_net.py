"""Another name for `Network`."""

from logic2hw.networks.network import Network

GraphNet = Network
