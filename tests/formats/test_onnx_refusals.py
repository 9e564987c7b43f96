"""What is not understood is refused by name, and what is too large before it is made."""

import tracemalloc

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import logic2hw
from logic2hw import InputError
from tests.formats import graphs
from tests.formats.graphs import Chain, Value

MAKERS = [graphs.dense, graphs.plain, graphs.convolution, graphs.quantized_in]


def refusal(path):
    with pytest.raises(InputError) as caught:
        logic2hw.load(path)
    assert "damaged" not in str(caught.value)
    return caught.value.cause


@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda node: node.attribute.append(helper.make_attribute("novel", 1)), "'novel'"),
        (lambda node: setattr(node, "domain", "com.example"), "'com.example'"),
        (lambda node: node.input.extend(["c0"] * 5), "further input 'c0'"),
        (lambda node: node.ClearField("input"), "lacks its input"),
    ],
)
def test_anything_unknown_on_any_node_is_named(tmp_path, make, change, named):
    for index in range(len(make(0).nodes) + 1):
        chain = make(0).then("Softmax")
        change(chain.nodes[index])
        cause = refusal(chain.save(tmp_path / "m.onnx"))
        assert named in cause
        assert chain.nodes[index].name in cause


def layer():
    chain = Chain([1, 4, 4], opset=21).sign()
    return chain.then("Conv", chain.signs(2, 1, 3, 3))


@pytest.mark.parametrize(
    ("finish", "cause"),
    [
        (lambda c: c.then("Cast", to=TensorProto.BFLOAT16), "BFLOAT16"),
        (lambda c: c.then("Cast", to=999), "data type 999"),
        (lambda c: c.then("Cast", to="FLOAT"), "'to' with a value of the wrong type"),
        (lambda c: c.then("Cast", to=TensorProto.UINT8), "wrap around in uint8"),
        (lambda c: c.step().then("Cast", to=TensorProto.UINT8).then("Sub", np.uint8(1)), "wrap around in uint8"),
        (lambda c: c.then("QuantizeLinear", 1.0, output_dtype=TensorProto.FLOAT8E5M2), "FLOAT8E5M2"),
        (lambda c: c.then("QuantizeLinear", [1.0, 2.0], axis=7), "axis 7"),
        (lambda c: c.then("QuantizeLinear", [1.0, 2.0, 3.0]), "'block_size' need [2]"),
        (lambda c: c.then("Pad", [0] * 8, mode="mirror"), "'mode' set to 'mirror'"),
        (lambda c: c.then("MaxPool", kernel_shape=[2, 2], auto_pad="SAME"), "'auto_pad' set to 'SAME'"),
        (lambda c: c.then("MaxPool", kernel_shape=[2, 2], strides=[1]), "'strides' set to [1]"),
        (lambda c: c.then("MaxPool"), "lacks its attribute 'kernel_shape'"),
        (lambda c: c.step().then("Conv", c.signs(1, 2, 1, 1), kernel_shape=[2, 2]), "'kernel_shape'"),
        (lambda c: c.then("Dropout", 0.5, np.bool_(True)), "training mode"),
        (lambda c: c.then("Reshape", [5, 3]), "cannot be computed for one sample"),
        (lambda c: c.then("Quant", 1.0, 0.0, 2.5, domain="finn"), "bit width [2.5]"),
        (lambda c: c.then("Quant", 1.0, 0.0, 1.0, domain="finn", rounding_mode="ODD"), "'rounding_mode'"),
        (lambda c: c.then("Relu", domain="qonnx.custom_op.channels_last"), "'qonnx.custom_op.channels_last'"),
        (lambda c: c.then("Softmax", axis=1), "axis 1 of [1, 2, 2, 2]"),
        (lambda c: c.then("Flatten").then("Softmax", axis=0), "axis 0 of [1, 8]"),
        (lambda c: c.then("Flatten").then("ArgMax"), "axis 0 of [1, 8]"),
        (lambda c: c.then("Flatten").then("ArgMax", axis=1, select_last_index=1), "'select_last_index'"),
        (lambda c: c.then("Flatten").then("TopK", np.array([1])), "values of a TopK"),
        (lambda c: c.then("Flatten").then("Softmax").then("Cast", to=TensorProto.INT32), "loses the class"),
        (lambda c: c.then("Flatten").then("Softmax").then("Neg"), "only at the end"),
        (lambda c: c.then("MatMul", c.last), "depends on the graph's input"),
        (lambda c: c.then("Concat", c.floats(1, 1, 2, 2), axis=1), "joins a constant"),
        (
            lambda c: c.node("Mul", c.last, c.value("Transpose", c.last, perm=[0, 1, 3, 2])),
            "different layers or places",
        ),
        (lambda c: c.then("Add", Value("nothing")), "reads 'nothing'"),
    ],
)
def test_values_that_are_not_handled_are_named(tmp_path, finish, cause):
    assert cause in refusal(finish(layer()).save(tmp_path / "m.onnx"))


@pytest.mark.parametrize("opset", [6, 99])
def test_an_opset_that_was_not_compared_is_refused(tmp_path, opset):
    chain = layer()
    chain.opset = opset
    assert f"opset {opset}" in refusal(chain.save(tmp_path / "m.onnx"))


def test_an_old_softmax_takes_all_the_later_axes(tmp_path):
    chain = layer().then("Softmax")
    chain.opset = 12
    assert logic2hw.load(chain.save(tmp_path / "m.onnx")).network.outputs == 8


def test_the_indices_of_a_pooling_are_not_taken_for_its_values(tmp_path):
    chain = layer().step().then("MaxPool", kernel_shape=[1, 1])
    chain.nodes[-1].output.insert(0, "values")
    assert "further output" in refusal(chain.save(tmp_path / "m.onnx"))


def test_a_function_of_the_file_does_not_pass_for_an_operator(tmp_path):
    model = onnx.load(layer().then("BipolarQuant", 1.0, domain="finn").save(tmp_path / "m.onnx"))
    model.functions.add(name="BipolarQuant", domain="finn")
    onnx.save(model, tmp_path / "m.onnx")
    assert "that the file defines" in refusal(tmp_path / "m.onnx")


def declared(chain, *sides):
    chain.constants.append(TensorProto(name="w", dims=sides, data_type=TensorProto.FLOAT))
    return chain.then("MatMul", Value("w"))


def repeated(chain, count):
    for _ in range(count):
        chain.then("Add", 1.0)
    return chain


@pytest.mark.parametrize(
    "make",
    [
        lambda: Chain([2**23]).sign(),
        lambda: declared(Chain([4]).sign(), 4, 2**40),
        lambda: Chain([4]).then("Add", Chain([]).floats(1)).then("Expand", np.array([2**20, 2**20, 4])),
        lambda: Chain([4]).node("ConstantOfShape", np.array([2**20, 2**20])),
        lambda: Chain([4]).node("Add", np.zeros((2**15, 1), np.float32), np.zeros(2**15, np.float32)),
        lambda: Chain([1, 512, 512]).then("Conv", np.ones((1024, 1, 8, 8), np.float32)),
        lambda: Chain([1, 512, 512]).then("MaxPool", kernel_shape=[256, 256]),
        lambda: repeated(Chain([4]), 5000),
    ],
)
def test_limits_are_checked_before_memory_is_taken(tmp_path, make):
    path = make().save(tmp_path / "m.onnx")
    refusal(path)  # which imports the reader
    tracemalloc.start()
    try:
        assert "more than the limit" in refusal(path)
        assert tracemalloc.get_traced_memory()[1] < 2**25
    finally:
        tracemalloc.stop()
