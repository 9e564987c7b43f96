"""What torchlogix's own architectures fix in their code, and the `training_config.json` that names one."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path

from logic2hw.errors import about
from logic2hw.formats import containers
from logic2hw.formats.gates.trees import Pooling, Stage

CONFIG_NAME = "training_config.json"


@dataclass(frozen=True)
class Architecture:
    """Each field is empty where nothing is known of it."""

    sample_shape: tuple[int, ...] | None = None
    classes: int | None = None
    feature_dim: int | None = None
    stages: tuple[Stage, ...] = ()  # one for each convolution
    gate_form: str | None = None
    softplus_temperature: float | None = None

    def takes(self, features: int) -> bool:
        return self.sample_shape is not None and math.prod(self.sample_shape) == features


_HALVING = Pooling(kernel=2, stride=2, padding=0)
_PADDED_HALVING = Pooling(kernel=2, stride=2, padding=1)
_MNIST_STAGES = (Stage(0, _HALVING), Stage(0, _PADDED_HALVING), Stage(0, _PADDED_HALVING))
_ARCHITECTURES = {
    r"DlgnCifar10\w*": Architecture((3, 32, 32), classes=10, feature_dim=1),
    r"Dlgn(Fashion)?Mnist\w*": Architecture((1, 28, 28), classes=10, feature_dim=-2),
    r"DlgnJsc\w*": Architecture((16,), classes=5, feature_dim=1),
    r"ClgnCifar10(Small|Medium|Large)2?": Architecture((3, 32, 32), 10, 1, (Stage(1, _HALVING),) * 4),
    r"ClgnMnist(Tiny|Small|Medium|Large)": Architecture((1, 28, 28), classes=10, stages=_MNIST_STAGES),
}


def architecture_named(name: str) -> Architecture:
    return next((found for pattern, found in _ARCHITECTURES.items() if re.fullmatch(pattern, name)), Architecture())


def config_beside(path: Path) -> Path:
    return path.with_name(CONFIG_NAME)


def configured_architecture(model: Path | None) -> Architecture:
    """What torchlogix's training script wrote beside the state dict at `model`."""
    if model is None or not config_beside(model).is_file():
        return Architecture()
    with about(config_beside(model)):
        config = containers.read_json(config_beside(model)).root
    if not isinstance(config, dict):
        return Architecture()
    form = config.get("parametrization")
    temperature = config.get("binarization_temperature_softplus")
    return replace(
        architecture_named(str(config.get("architecture"))),
        gate_form=form if form in ("warp", "light") else None,
        softplus_temperature=temperature if isinstance(temperature, int | float) else None,
    )
