"""What a model says of its inputs and outputs, beside their number."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Legend:
    """Each field is empty where the source does not say."""

    shape: tuple[int, ...] = ()  # of one sample, before the encoder
    features: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
