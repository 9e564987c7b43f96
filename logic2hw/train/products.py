"""Small matrix products, on one thread."""

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.jit import kernel


def product(a: Array, b: Array) -> Array:
    """`a @ b`. BLAS would share these small products among threads, which on a busy machine takes ten times as long."""
    if b.shape[1] < len(a):  # the inner loop should be the longer side
        return product(b.T, a.T).T
    result = np.zeros((len(a), b.shape[1]), np.float32)
    _multiply(np.ascontiguousarray(a, np.float32), np.ascontiguousarray(b, np.float32), result)
    return result


@kernel
def _multiply(a: Array, b: Array, result: Array) -> None:
    whole = len(b) - len(b) % 4
    for i in range(len(a)):
        for k in range(0, whole, 4):
            a0, a1, a2, a3 = a[i, k], a[i, k + 1], a[i, k + 2], a[i, k + 3]
            for j in range(b.shape[1]):
                result[i, j] += a0 * b[k, j] + a1 * b[k + 1, j] + a2 * b[k + 2, j] + a3 * b[k + 3, j]
        for k in range(whole, len(b)):
            a0 = a[i, k]
            for j in range(b.shape[1]):
                result[i, j] += a0 * b[k, j]
