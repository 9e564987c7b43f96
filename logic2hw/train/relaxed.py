"""A layer of differentiable logic gates (Petersen et al., 2022).

A gate is a softmax mixture of the 16 functions of two inputs. On probabilities each of those is a polynomial
`c0 + c1 a + c2 b + c3 ab`, so the mixture is one too, and a sample costs four coefficients rather than 16 functions.
"""

import numba
import numpy as np

from logic2hw.arrays import Array
from logic2hw.jit import kernel
from logic2hw.train.adam import Adam
from logic2hw.train.products import product

_RESULTS = np.arange(16) >> np.arange(3, -1, -1)[:, None] & 1  # of each function, at ab = 00, 01, 10 and 11
_TERMS = np.array([[1, 0, 0, 0], [-1, 0, 1, 0], [-1, 1, 0, 0], [1, -1, -1, 1]])
POLYNOMIALS = (_TERMS @ _RESULTS).astype(np.float32)  # (4, 16)
_PASS_A = 3
_FAINTEST = -30  # of a logit below its gate's greatest


class RelaxedLayer:
    """Values are `(nodes, batch)` float32, so that the inner loops run along a batch."""

    def __init__(self, inputs: int, gates: int, batch: int, residual: bool, random: np.random.Generator) -> None:
        """Every input is read about equally often. `residual` gates start as wires, which lets a deep net train."""
        rounds = [random.permutation(inputs) for _ in range(-(-2 * gates // inputs))]
        self.wiring = np.concatenate(rounds)[: 2 * gates].reshape(gates, 2)[random.permutation(gates)]
        self.logits = random.standard_normal((16, gates), np.float32)
        self.logits[_PASS_A] += 5 * residual
        self._adam = Adam(self.logits)
        self._shares = np.empty((16, gates), np.float32)
        self._coefficients, self._pulls = np.empty((2, 4, gates), np.float32)
        self._spare = np.empty(gates, np.float32)
        self.values, self.errors = np.zeros((2, gates, batch), np.float32)

    @property
    def functions(self) -> Array:
        """The discrete gates."""
        return np.asarray(self.logits.argmax(axis=0), np.uint8)

    def forward(self, below: Array, hard: bool) -> Array:
        """`hard` runs the discrete gates, and leaves the mixture to take their gradient."""
        shares = np.subtract(self.logits, self.logits.max(axis=0), out=self._shares)
        np.exp(np.maximum(shares, _FAINTEST, out=shares), out=shares)
        shares /= shares.sum(axis=0)
        if hard:
            _choose(shares, POLYNOMIALS, self._coefficients, self._spare)
        else:
            self._coefficients = product(POLYNOMIALS, shares)
        _forward(below, self.wiring, self._coefficients, self.values)
        return self.values

    def gradient(self, below: Array, errors_below: Array | None) -> Array:
        """Of the logits, from `errors`. It also fills in the errors of the layer below."""
        _pull(below, self.wiring, self.errors, self._pulls)
        if errors_below is not None:
            errors_below.fill(0)
            _backward(below, self.wiring, self._coefficients, self.errors, errors_below)
        slopes = product(POLYNOMIALS.T, self._pulls)
        slopes -= np.einsum("fg,fg->g", slopes, self._shares)
        slopes *= self._shares
        return slopes

    def learn(self, below: Array, errors_below: Array | None, rate: float) -> None:
        self._adam.step(self.gradient(below, errors_below), rate)


@kernel
def _choose(shares: Array, polynomials: Array, coefficients: Array, most: Array) -> None:
    for function in range(16):
        for gate in range(len(most)):
            if function == 0 or shares[function, gate] > most[gate]:
                most[gate], coefficients[0, gate] = shares[function, gate], function
    for term in range(3, -1, -1):  # the first row holds the choices until last
        for gate in range(len(most)):
            coefficients[term, gate] = polynomials[term, np.uint8(coefficients[0, gate])]


@kernel
def _forward(below: Array, wiring: Array, coefficients: Array, values: Array) -> None:
    for gate in range(len(wiring)):
        a, b = wiring[gate, 0], wiring[gate, 1]
        c0, c1, c2, c3 = coefficients[0, gate], coefficients[1, gate], coefficients[2, gate], coefficients[3, gate]
        for i in range(values.shape[1]):
            values[gate, i] = c0 + c1 * below[a, i] + (c2 + c3 * below[a, i]) * below[b, i]


@kernel
def _pull(below: Array, wiring: Array, errors: Array, pulls: Array) -> None:
    for gate in range(len(wiring)):
        totals = _totals(below[wiring[gate, 0]], below[wiring[gate, 1]], errors[gate])
        for term in range(4):
            pulls[term, gate] = totals[term]


@numba.njit(fastmath={"reassoc", "contract"})  # type: ignore[untyped-decorator]
def _totals(a: Array, b: Array, errors: Array) -> tuple[np.float32, ...]:
    """A float sum becomes vector code only if it may be reordered."""
    t0 = t1 = t2 = t3 = np.float32(0)
    for i in range(len(errors)):
        t0 += errors[i]
        t1 += errors[i] * a[i]
        t2 += errors[i] * b[i]
        t3 += errors[i] * a[i] * b[i]
    return t0, t1, t2, t3


@kernel
def _backward(below: Array, wiring: Array, coefficients: Array, errors: Array, errors_below: Array) -> None:
    for gate in range(len(wiring)):
        for pin in range(2):
            own, other = wiring[gate, pin], wiring[gate, 1 - pin]
            alone, together = coefficients[1 + pin, gate], coefficients[3, gate]
            for i in range(errors.shape[1]):
                errors_below[own, i] += errors[gate, i] * (alone + together * below[other, i])


def spread(packed: Array, values: Array) -> None:
    """Set `(inputs, batch)` values from a batch of rows of packed bits, the lowest bit first."""
    _spread(np.ascontiguousarray(packed.T), values)


@kernel
def _spread(columns: Array, values: Array) -> None:
    for bit in range(len(values)):
        for i in range(values.shape[1]):
            values[bit, i] = columns[bit >> 3, i] >> (bit & 7) & 1
