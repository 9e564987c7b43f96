"""Random quantized nets that branch and join, each with a twin of standard operators that onnxruntime can run."""

import numpy as np
from onnx import TensorProto

from tests.formats.graphs import Chain

QONNX = "qonnx.custom_op.general"


class QuantizedNet(Chain):
    """With `is_exact`, every scale is a power of two, so no float rounds. `is_standard` leaves out QONNX."""

    def __init__(self, seed, is_exact, is_standard):
        super().__init__([], seed, opset=19)
        self.is_exact = is_exact
        self.is_standard = is_standard
        self.rank = self.pick(1, 2)
        self.channels = self.pick(1, 2, 3, 4)
        self.sides = [self.pick(4, 5, 8) for _ in range(self.rank)]
        self.shape = [self.channels, *self.sides]
        if self.pick(False, True):
            self.shape = [*self.sides, self.channels]
            self.then("Transpose", perm=[0, self.rank + 1, *range(1, self.rank + 1)])
        self.quantize()
        for _ in range(self.pick(1, 2, 3)):
            self.pick(self.layer, self.layer, self.residual, self.concat, self.average, self.maximum)()
        self.head()

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def scales(self, size, *shape):
        exponents = np.log2(size) + self.random.uniform(-0.6, 0.6, shape)
        return np.asarray(2.0 ** (np.rint(exponents) if self.is_exact else exponents), np.float32)

    def by_channel(self, values):
        return values.reshape(-1, *[1] * self.rank)

    def biases(self, count):
        values = self.floats(count) / 2
        return np.rint(values * 16) / 16 if self.is_exact else values

    def weights(self, *shape):
        largest = self.pick(1, 1, 3, 7, 127)
        integers = (
            self.random.integers(-largest, largest + 1, shape) if self.pick(0, 1, 1) else self.signs(*shape) * largest
        )
        size = 1.5 / largest / np.sqrt(np.prod(shape[1:]))
        scales = self.pick(self.scales(size), self.scales(size, shape[0], *[1] * (len(shape) - 1)))
        return integers.astype(np.float32) * scales

    def quantize(self):
        bits = self.pick(1, 2, 2, 3, 4, 6, 8)
        signed = self.pick(0, 1)
        dialect = self.pick("Quant", "MultiThreshold", "QuantizeLinear")
        scale = self.scales(4 / 2**bits)
        narrow = self.pick(0, 1) * (bits > 1) * signed
        low = narrow - signed * 2 ** (bits - 1)
        high = 2 ** (bits - signed) - 1
        if bits == 1 and signed:
            return (
                self.sign().then("Mul", scale) if self.is_standard else self.then("BipolarQuant", scale, domain=QONNX)
            )
        if dialect == "QuantizeLinear":
            dtype = np.int8 if signed else np.uint8
            zero = dtype(self.pick(0, 0, 1))
            self.then("QuantizeLinear", scale, zero).then("Clip", dtype(low), dtype(high))
            return self.then("DequantizeLinear", scale, zero)
        if dialect == "Quant":
            if not self.is_standard:
                return self.then("Quant", scale, 0.0, float(bits), domain=QONNX, signed=signed, narrow=narrow)
            return self.then("Div", scale).then("Clip", float(low), float(high)).then("Round").then("Mul", scale)
        thresholds = (np.arange(low, high, dtype=np.float32) + 0.5) * scale
        if not self.is_standard:
            return self.then("MultiThreshold", thresholds[None], domain=QONNX, out_bias=float(low)).then("Mul", scale)
        self.then("Unsqueeze", np.array([-1])).then("GreaterOrEqual", thresholds).then("Cast", to=TensorProto.FLOAT)
        return self.then("ReduceSum", np.array([-1]), keepdims=0).then("Add", float(low)).then("Mul", scale)

    def convolve(self, filters, stride=1):
        groups = self.pick(1, np.gcd(filters, self.channels).item())
        kernel = self.pick(1, 3, 3)
        dilation = self.pick(1, 1, 2)
        pads = [kernel // 2 * dilation] * 2 * self.rank
        if self.pick(0, 0, 1):
            self.then("Pad", [0, 0, *pads[: self.rank]] * 2)
            pads = [0] * 2 * self.rank
        weights = self.weights(filters, self.channels // groups, *[kernel] * self.rank)
        options = {"strides": [stride] * self.rank, "dilations": [dilation] * self.rank, "pads": pads}
        self.then("Conv", weights, self.biases(filters), group=groups, **options)
        self.channels = filters
        self.sides = [(side - 1) // stride + 1 for side in self.sides]
        gammas = self.scales(1, filters) * self.signs(filters)
        if self.pick(0, 1) and not self.is_exact:
            self.then("BatchNormalization", gammas, self.biases(filters), self.biases(filters), self.scales(1, filters))
        elif self.pick(0, 1):
            self.then("Mul", self.by_channel(gammas))
        return self

    def activate(self):
        if bend := self.pick(None, "Relu", "LeakyRelu"):
            self.then(bend, **({"alpha": 0.125} if bend == "LeakyRelu" else {}))
        return self.quantize()

    def layer(self):
        self.convolve(self.pick(2, 3, 4), self.pick(1, 2))
        if self.pick(0, 0, 1):
            self.maximum()
            self.then("Mul", self.by_channel(self.signs(self.channels)))
        return self.activate()

    def residual(self):
        skipped = self.last
        self.convolve(self.channels)
        if self.pick(0, 1):
            self.quantize()
        return self.then(self.pick("Add", "Sub", "Sum"), skipped).activate()

    def concat(self):
        trunk = self.last
        channels = self.channels
        first = self.convolve(2).activate().last
        self.last = trunk
        self.channels = channels
        if self.pick(0, 1):
            self.convolve(3).activate()
        self.node("Concat", first, self.last, axis=1)
        self.channels += 2
        return self.quantize() if self.pick(0, 1) else self

    def pool(self, operator, **attributes):
        twos = [2] * self.rank
        self.sides = [side // 2 + 1 for side in self.sides]
        return self.then(operator, kernel_shape=twos, strides=twos, pads=[1] * 2 * self.rank, **attributes)

    def average(self):
        counts_padding = self.pick(0, 1)
        self.pool("AveragePool", count_include_pad=counts_padding)
        return self if counts_padding and self.pick(0, 1) else self.quantize()

    def maximum(self):
        return self.pool("MaxPool")

    def head(self):
        pooling = self.pick(None, "GlobalMaxPool", "GlobalAveragePool", "ReduceMean", "ReduceSum")
        positions = np.prod(self.sides)
        if pooling in ("GlobalAveragePool", "ReduceMean") and self.is_exact and positions & (positions - 1):
            pooling = "ReduceSum"
        if pooling:
            self.then(pooling, *([np.arange(2, 2 + self.rank)] if pooling.startswith("Reduce") else []))
        features = self.channels * (1 if pooling else positions)
        self.then("Flatten").then("Gemm", self.weights(5, features), self.biases(5), transB=1)
        if self.pick(0, 0, 1):
            self.quantize()
