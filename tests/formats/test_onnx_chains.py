"""Random chains of layout and elementwise operators, against onnxruntime."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import logic2hw
from tests.formats.graphs import Chain, Value, outputs

AXES = st.sampled_from([2, 3, -1])
PAIRS = st.lists(st.integers(1, 2), min_size=2, max_size=2)


def pad(c, draw):
    amounts = [draw(st.integers(0, 1)), draw(st.integers(0, 1))]
    mode = draw(st.sampled_from(["constant", "edge", "wrap"]))
    c.then("Pad", amounts, Value(""), [draw(AXES)], mode=mode)


def reverse(c, draw):
    c.then("Slice", *np.array([[-1], [-99], [draw(AXES)], [-draw(st.integers(1, 2))]]))


def gather(c, draw):
    c.then("Gather", np.array([-1, 0, 0]), axis=draw(AXES))


def transpose(c, draw):
    c.then("Transpose", perm=[0, 1, 3, 2])


def pool(c, draw):
    c.then("MaxPool", kernel_shape=[2, 2], pads=[1, 1, 0, 0], strides=draw(PAIRS), ceil_mode=draw(st.integers(0, 1)))


def scale(c, draw):
    c.then("Mul", c.floats(4, 1, 1)).then("Add", c.floats(4, 1, 1))


def bend(c, draw):
    c.then(draw(st.sampled_from(["Neg", "Tanh", "LeakyRelu", "Identity"])))


def convolve(c, draw):
    group = draw(st.sampled_from([1, 2, 4]))
    padding = draw(st.sampled_from([{"auto_pad": "SAME_LOWER"}, {"pads": [2, 1, 0, 2], "dilations": draw(PAIRS)}]))
    c.then("Conv", c.signs(4, 4 // group, 2, 2), c.floats(4), group=group, strides=draw(PAIRS), **padding)


@given(st.data(), st.integers(0, 99))
def test_a_chain_gives_the_outputs_of_onnxruntime(tmp_path_factory, data, seed):
    path = tmp_path_factory.getbasetemp() / "chain.onnx"
    c = Chain([4, 5, 4], seed, opset=19)
    x = c.floats(40, 4, 5, 4)
    for _ in range(2):
        steps = data.draw(st.lists(st.sampled_from([reverse, gather, transpose, scale, bend]), max_size=3))
        steps.insert(data.draw(st.integers(0, len(steps))), data.draw(st.sampled_from([pool, bend])))
        for step in steps:
            step(c, data.draw)
        c.sign()
        for step in data.draw(st.lists(st.sampled_from([pad, reverse, gather, transpose]), max_size=2)):
            step(c, data.draw)
        convolve(c, data.draw)
    width = outputs(c.norm(4).sign().then("Flatten").save(path), x).shape[1]
    c.then("MatMul", c.signs(width, 3)).save(path)
    assert (logic2hw.load(path).reference(x) == outputs(path, x)).all()
