"""The corpus's nets in onnxruntime's 8-bit operators. The benchmark checks that each gives our scores."""

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from benchmarks.common import yardstick
from logic2hw.graph import Linear

standard = yardstick("standard")


def _chain():
    return yardstick("binarized")._Chain()


def _line_through(thresholds, low, high):
    """Return a slope and an offset with which rounding counts these thresholds, for sums from `low` to `high`."""
    inside = thresholds[(thresholds > low) & (thresholds <= high)]
    spacing = np.diff(inside).mean() if len(inside) > 1 else high - low + 1
    spacings = np.maximum(spacing + np.linspace(-1, 1, 401), 0.25)[:, None]
    edges = (np.arange(len(thresholds)) + 0.5) * spacings
    needed = np.where(thresholds <= high, edges - thresholds, -1e7).max(axis=1)
    allowed = np.where(thresholds > low, edges - thresholds + 1, 1e7).min(axis=1)
    best = (allowed - needed).argmax()
    return 1 / spacings[best, 0], min(needed[best] + 0.5, (needed[best] + allowed[best]) / 2)


def dense(network):
    """Return a function for a chain of dense layers, and the bias that its results lack.

    One bit takes bytes that are already 0 or 255, which saturation keeps so. More bits take floats.
    """
    graph = network.graph
    chain = _chain()
    one, unsigned, signed = chain.constant(1, "f4"), chain.constant(0, "u1"), chain.constant(0, "i1")
    is_binary = graph.input.width == 1
    if not is_binary:
        [edges] = network.encoder.edges.astype(float)
        step = (edges[-1] - edges[0]) / (len(edges) - 1)
        chain.apply("QuantizeLinear", chain.constant(step, "f4"), chain.constant(round(0.5 - edges[0] / step), "u1"))
        chain.apply("Clip", unsigned, chain.constant(len(edges), "u1"))
    *hidden, last = (index for index, layer in enumerate(graph.layers) if isinstance(layer.operator, Linear))
    for index in hidden:
        linear = graph.layers[index].operator
        weights = linear.weights[0, :, 0].astype(int)
        table = graph.layers[index + 1].operator.thresholds.astype(int)
        table = np.broadcast_to(table, (len(weights), table.shape[1]))
        if is_binary:
            scales, bias = 1, 255 * (linear.bias + 1 - table[:, 0])
        else:  # larger weights leave room for a finer bias
            factor = 127 // np.abs(weights).max()
            slopes, offsets = np.transpose(list(map(_line_through, table, *graph.tensors[index].channel_ranges())))
            weights, scales, bias = factor * weights, slopes / factor, np.rint(factor * (linear.bias + offsets))
        zeros = chain.constant(np.zeros(np.shape(scales)), "i1")
        operands = (chain.constant(weights.T, "i1"), chain.constant(scales, "f4"), zeros, chain.constant(bias, "i4"))
        chain.apply("QGemm", one, unsigned, *operands, one, unsigned, domain="com.microsoft")
        if not is_binary:
            chain.apply("Clip", unsigned, chain.constant(table.shape[1], "u1"))
    linear = graph.layers[last].operator
    chain.apply("MatMulInteger", chain.constant(linear.weights[0, :, 0].T, "i1"), unsigned, signed)
    takes = TensorProto.UINT8 if is_binary else TensorProto.FLOAT
    return standard.session(chain.model([network.features], takes, TensorProto.INT32, ["com.microsoft"])), linear.bias


def quantize_pairs(model):
    """Spell each Quant of a QONNX model as QuantizeLinear and DequantizeLinear, which onnxruntime fuses."""
    known = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    chain = _chain()
    for node in model.graph.node:
        if node.op_type != "Quant":
            chain.nodes.append(node)
            continue
        source, scale, _, bits = node.input
        settings = {attribute.name: attribute.i for attribute in node.attribute}
        step = chain.constant(known[scale].item(), "f4")
        if source in known:
            top = 2 ** (known[bits].item() - 1)
            levels = np.rint(known[source] / known[scale]).clip(settings["narrow"] - top, top - 1)
            kind = "i1" if known[bits] <= 8 else "i4"
            operands = [chain.constant(levels, kind), step, chain.constant(0, kind)]
        else:
            zero = chain.constant(128 * settings["signed"], "u1")
            chain.last = source
            chain.apply("QuantizeLinear", step, zero)
            operands = [chain.last, step, zero]
        chain.nodes.append(helper.make_node("DequantizeLinear", operands, node.output))
    plain = standard.from_qonnx(model).graph
    graph = helper.make_graph(chain.nodes, "net", plain.input, plain.output, chain.constants)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.disable_double_qdq_remover", "1")  # which changes the results
    rewritten = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 15)], ir_version=8)
    session = onnxruntime.InferenceSession(rewritten.SerializeToString(), options)
    return lambda x: session.run(None, {plain.input[0].name: x})[0]
