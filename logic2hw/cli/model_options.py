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
        str | None, Option(metavar="warp|light|walsh", help="A torchlogix state dict's parametrization.")
    ] = None
    threshold: Annotated[float | None, Option(help="For a model with no encoder: values above this are 1.")] = None
    sample_shape: Annotated[
        str | None, Option(metavar="3,32,32", help="The shape of a sample, if the file does not store it.")
    ] = None
    feature_dim: Annotated[
        int | None, Option(metavar="AXIS", help="The feature_dim of a torchlogix state dict's binarizer.")
    ] = None
    torchlogix_release: Annotated[
        str | None, Option(metavar="0.2.2", help="The release that a file's learned thresholds are from.")
    ] = None
    input_format: Annotated[
        str | None, Option(metavar="u8|u8/255|s12/16", help="The values that a graph with no input quantizer takes.")
    ] = None
    exact_arithmetic: Annotated[
        bool, Option("--exact-arithmetic", help="Accept exact sums where the source's float rounding decides.")
    ] = False
    round_weights: Annotated[
        int | None, Option(metavar="BITS", help="Round the weights of float layers, and measure what that changes.")
    ] = None
    expect: Annotated[
        Path | None,
        Option(
            metavar="FILE.npz", help="Rows x with the source's own y or outputs, to settle and confirm the reading."
        ),
    ] = None

    @property
    def inputs_read(self) -> list[Path]:
        """Every file that loading may read, so that no output replaces one."""
        from logic2hw.formats import files_read

        return files_read(self.path) + ([self.expect] if self.expect else [])

    def load(self) -> "logic2hw.Circuit":
        options = {name: value for name, value in vars(self).items() if name != "path"}
        return logic2hw.load(self.path, **options)
