"""Small ONNX graphs of standard operators, which onnxruntime can run as the reference."""

from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

CASES = Path(__file__).parents[1] / "fixtures/cases"


def outputs(path, x):
    """What onnxruntime gives for the graph as it is written."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(path, options).run(None, {"x": x})[0]


class Value(str):
    """The name of a computed value, as an operand. The empty one leaves an optional input out."""


class Chain:
    def __init__(self, shape, seed=0, dtype=np.float32, opset=17, batch="rows"):
        self.dtype, self.opset, self.batch = np.dtype(dtype), opset, batch
        self.shape, self.random = shape, np.random.default_rng(seed)
        self.nodes, self.constants, self.last = [], [], Value("x")

    def then(self, operator, *constants, **attributes):
        return self.node(operator, self.last, *constants, **attributes)

    def node(self, operator, *operands, **attributes):
        names = []
        for constant in operands:
            if isinstance(constant, Value):
                names.append(constant)
                continue
            array = np.asarray(
                constant, np.int64 if operator in ("Reshape", "Pad") else getattr(constant, "dtype", np.float32)
            )
            names.append(f"c{len(self.constants)}")
            self.constants.append(numpy_helper.from_array(array, names[-1]))
        name = f"{operator.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], name, **attributes))
        self.last = Value(name)
        return self

    def value(self, operator, *operands, **attributes):
        return self.node(operator, *operands, **attributes).last

    def sign(self):
        return self.then("GreaterOrEqual", 0.0).then("Where", 1.0, -1.0)

    def signs(self, *shape):
        return self.random.choice([-1, 1], shape).astype(np.float32)

    def floats(self, *shape):
        return self.random.normal(size=shape).astype(np.float32)

    def larq_sign(self):
        return self.then("Sign").then("Add", 0.1).then("Sign")

    def step(self, threshold=0.0):
        return self.then("GreaterOrEqual", threshold).then("Cast", to=TensorProto.FLOAT)

    def norm(self, channels):
        """With gammas of both signs, and one too small to matter."""
        gamma = self.floats(channels)
        gamma[0] = 1e-12
        variance = self.floats(channels) ** 2 + np.float32(1)
        return self.then("BatchNormalization", gamma, self.floats(channels) / 2, self.floats(channels), variance)

    def save(self, path):
        ports = (
            [
                helper.make_tensor_value_info(
                    "x", helper.np_dtype_to_tensor_dtype(self.dtype), [self.batch, *self.shape]
                )
            ],
            [helper.make_empty_tensor_value_info(self.last)],
        )
        graph = helper.make_graph(self.nodes, "net", *ports, self.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=10)
        path.write_bytes(model.SerializeToString())
        return path


def dense(seed):
    c = Chain([20], seed).larq_sign()
    c.then("MatMul", c.signs(20, 12)).norm(12).larq_sign()
    return c.then("MatMul", c.signs(12, 5)).norm(5)


def plain(seed):
    c = Chain([9], seed).step(0.25)
    c.then("Gemm", c.signs(7, 9) * 3, c.signs(7), transB=1).step()
    return c.then("Gemm", c.signs(7, 4) * c.random.integers(0, 4, (7, 4)).astype(np.float32), c.signs(4) * 2)


def compared(seed):
    c = Chain([9], seed).then("Less", 0.0).then("Where", 1.0, -1.0)
    return c.then("MatMul", c.signs(9, 6)).then("Add", np.float32([0, 1, -1, 0.5, 20, -20])).step()


def convolution(seed):
    c = Chain([7, 6, 2], seed).then("Transpose", perm=[0, 3, 1, 2]).larq_sign()
    c.then("Conv", c.signs(4, 2, 3, 3), pads=[1, 1, 1, 1]).then(
        "MaxPool", kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1
    )
    c.norm(4).larq_sign().then("Pad", [0, 0, 1, 0, 0, 0, 0, 1])
    c.then("Conv", c.signs(6, 2, 2, 2) / 4, c.floats(6), group=2, auto_pad="SAME_UPPER", strides=[2, 1]).norm(6).step()
    c.then("MaxPool", kernel_shape=[2, 2], pads=[1, 0, 0, 0], strides=[2, 2]).then("Transpose", perm=[0, 2, 3, 1])
    return c.then("Reshape", [0, -1]).then("MatMul", c.signs(24, 3))


def odd_sign(seed):
    """A sum of nine signs is never 0."""
    c = Chain([9], seed).larq_sign()
    return c.then("MatMul", c.signs(9, 5)).then("Sign").then("MatMul", c.signs(5, 3) * np.float32([0.1, 0.2, 0.37]))


def bytes_in(seed):
    c = Chain([1, 4, 4], seed).then("Div", 255.0).then("Sub", 0.5)
    c.then("Conv", c.signs(3, 1, 3, 3), pads=[1, 1, 1, 1]).norm(3).then("Clip", -1.0, 1.0).larq_sign().then("Flatten")
    return c.then("MatMul", c.signs(48, 4))


def quantized_in(seed):
    scale, zero = np.float32(1 / 64), np.int8(0)
    c = Chain([6], seed)
    c.then("Mul", np.abs(c.floats(6))).then("QuantizeLinear", scale, zero).then("DequantizeLinear", scale, zero)
    return c.then("MatMul", c.signs(6, 8)).norm(8).larq_sign().then("MatMul", c.signs(8, 3))
