"""Live PyTorch tensors as arrays."""

from typing import Any

import numpy as np

from logic2hw.common.arrays import Array


def to_array(tensor: Any) -> Array:
    """NumPy has no bfloat16, whose every value float32 holds."""
    tensor = tensor.detach().cpu()
    return np.array((tensor.float() if "bfloat16" in str(tensor.dtype) else tensor).numpy())
