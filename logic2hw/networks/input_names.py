"""What a model's features and their encoded bits are called."""

import numpy as np

from logic2hw.networks.encoders import Binary, Encoder, OneHot, Thermometer
from logic2hw.networks.network import Network
from logic2hw.networks.tabular import GAP, NUMBER, Tabular


def feature_names(network: Network) -> list[str]:
    return list(network.legend.features) or [f"x{feature}" for feature in range(network.features)]


def bit_names(network: Network, features: list[str] | None = None) -> list[str]:
    """Say what each input bit stands for, as in "age > 40". `features` are other names for the features."""
    features = features or feature_names(network)
    return _encoded_names(network.encoder, features) if network.encoder else features


def _encoded_names(encoder: Encoder, features: list[str]) -> list[str]:
    match encoder:
        case Tabular():
            return _table_names(encoder, features)
        case Thermometer():
            sign = ">" if encoder.strict else "≥"
            pairs = zip(encoder.sources, encoder.thresholds, strict=True)
            return [f"{features[source]} {sign} {threshold:.6g}" for source, threshold in pairs]
        case OneHot():
            return [f"{name} = {level:.6g}" for name in features for level in encoder.levels[encoder.dark :]]
    return [f"{name} bit {bit}" for name in features for bit in range(encoder.bits // encoder.features)]


def _table_names(encoder: Tabular, features: list[str]) -> list[str]:
    schema = encoder.schema
    columns = []
    for source, role in zip(schema.sources, schema.roles, strict=True):
        if role == NUMBER:
            columns.append(features[source])
        else:
            columns.append(f"{features[source]} is {'missing' if role == GAP else schema.categories[source][role]}")
    names = _encoded_names(encoder.inner, columns)
    if not isinstance(encoder.inner, Binary):
        owners = encoder.inner.feature_of_bits
        for bit in np.flatnonzero(schema.roles[owners] != NUMBER):
            names[bit] = columns[owners[bit]]
    return names
