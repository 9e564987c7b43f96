"""The argument and the options with which every command reads a model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import logic2hw


@dataclass(frozen=True)
class Model:
    path: Annotated[Path, Argument(metavar="MODEL", help="A trained model; docs/formats.md lists the formats.")]
    classes: Annotated[int | None, Option(min=1, help="The number of classes, if the file does not store it.")] = None
    inputs: Annotated[int | None, Option(min=1, help="The number of inputs, if the file does not store it.")] = None
    gate_form: Annotated[
        str | None, Option(metavar="warp|light", help="A torchlogix state dict's parametrization.")
    ] = None
    threshold: Annotated[float | None, Option(help="For a model with no encoder: values above this are 1.")] = None

    def load(self) -> "logic2hw.Circuit":
        return logic2hw.load(self.path, self.classes, self.inputs, gate_form=self.gate_form, threshold=self.threshold)
