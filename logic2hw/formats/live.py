"""Models that are passed as Python objects. PyTorch is the caller's, and is never imported here."""

import sys
from typing import Any

import numpy as np

from logic2hw.errors import InputError
from logic2hw.formats.probes import probe_rows
from logic2hw.formats.saved import MAX_NESTING, Foreign, Saved
from logic2hw.networks import Network
from logic2hw.networks.samples import Samples
from logic2hw.networks.validation import require


def capture(source: object) -> Saved:
    """What pickling `source` and reading that back would give."""
    done: dict[int, Any] = {}

    def copy(value: Any, depth: int) -> Any:
        require(depth <= 2 * MAX_NESTING, f"it is nested more than {MAX_NESTING} deep")
        if hasattr(value, "detach"):
            tensor = value.detach().cpu()
            return np.array((tensor.float() if "bfloat16" in str(tensor.dtype) else tensor).numpy())
        if isinstance(value, dict):
            return {key: copy(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [copy(item, depth + 1) for item in value]
        if not (hasattr(value, "_modules") or hasattr(value, "thresholds")):
            return value.copy() if isinstance(value, np.ndarray) else value
        if id(value) not in done:
            done[id(value)] = None
            fields = copy(vars(value), depth + 1)
            if hasattr(value, "raw_diffs"):  # its own softplus may round otherwise than ours
                fields |= {"thresholds": copy(value.get_thresholds(), depth), "raw_diffs": None}
            done[id(value)] = Foreign(type(value).__name__, fields)
        return done[id(value)]

    return Saved(copy(source, 0))


def confirm(module: Any, network: Network) -> None:
    """Refuse a module whose own `forward`, where it runs here, does more than apply its layers in order."""
    if not (callable(module) and hasattr(module, "modules") and "torch" in sys.modules):
        return
    rows = probe_rows(network)
    modes = {part: part.training for part in module.modules()}
    try:
        with sys.modules["torch"].no_grad():
            samples = next(module.parameters()).new_tensor(rows).reshape(len(rows), *network.legend.shape or [-1])
            found = module.eval()(samples).float().cpu().numpy()
    except Exception:  # CUDA kernels without a GPU, or samples of a shape that is not stored
        return
    finally:
        for part, training in modes.items():
            part.training = training
    scale, offset = np.array(network.readout.scale), np.array(network.readout.offset)
    expected = network.forward(Samples(network, rows).bits()) * scale + offset
    precision = 2**-7 if samples.element_size() < 4 else 2**-20
    if found.shape == expected.shape and not np.allclose(found, expected, precision, np.abs(scale).min() / 4):
        cause = "the module's forward gives other outputs than its layers applied in order"
        raise InputError(cause, "Pass a torch.nn.Sequential of the layers, and do any other step to the data.")
