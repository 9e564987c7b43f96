"""The `onnx` package's own cases for each operator that we list: each gives its outputs, or a refusal by name."""

import re
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases

from logic2hw import InputError
from logic2hw.formats.onnx import operators
from logic2hw.formats.onnx.evaluation import Evaluator
from logic2hw.formats.onnx.graph import OnnxGraph
from logic2hw.formats.onnx.model import OPSETS, parse_model

UNSUPPORTED = (
    r"data type (FLOAT[468]|BFLOAT16|STRING|COMPLEX)|opset \d+, which|training|further output|stack of matrices"
    r"|mean of no values|empty weights|'transA' set, on a tensor of 3|runtimes differ"
)


@pytest.fixture(scope="module")
def cases():
    """The cases of one node on plain tensors, by operator."""
    found = defaultdict(list)
    with warnings.catch_warnings(action="ignore"):
        for case in collect_testcases(None):
            graph = case.model.graph
            if len(graph.node) == 1 and all(each.type.HasField("tensor_type") for each in graph.input):
                found[graph.node[0].op_type].append(case)
    return found


def as_tensor(value):
    return value if isinstance(value, onnx.TensorProto) else numpy_helper.from_array(np.asarray(value))


def run(case, inputs):
    proto = onnx.ModelProto()
    proto.CopyFrom(case.model)
    for declared, value in zip(proto.graph.input, inputs, strict=True):
        proto.graph.initializer.append(as_tensor(value))
        proto.graph.initializer[-1].name = declared.name
    for opset in proto.opset_import:  # a case has the opset of its operator's last change, which for Not is the first
        opset.version = max(opset.version, OPSETS[0])
    model = parse_model(proto.SerializeToString())
    with np.errstate(all="ignore"):
        return OnnxGraph(model).run(model.nodes, {}, model.outputs, Evaluator(model.opset))


@pytest.mark.parametrize("operator", sorted(operators.STANDARD))
def test_the_node_cases_of_onnx(cases, operator):
    passed = 0
    for case in cases[operator]:
        for inputs, outputs in case.data_sets:
            try:
                results = run(case, inputs)
            except InputError as error:
                assert re.search(UNSUPPORTED, error.cause), case.name
                continue
            for found, output in zip(results, outputs, strict=True):
                expected = numpy_helper.to_array(as_tensor(output))
                assert (found.dtype, found.shape) == (expected.dtype, expected.shape), case.name
                if expected.dtype.kind == "f":
                    np.testing.assert_allclose(found, expected, case.rtol, 1e-6, err_msg=case.name)
                else:
                    assert found.tolist() == expected.tolist(), case.name
            passed += 1
    assert passed


@pytest.mark.parametrize("operator", sorted(operators.STANDARD))
def test_every_attribute_that_onnx_defines_is_read_or_known_to_be_refused(operator):
    defined = {
        name
        for opset in OPSETS
        if opset <= onnx.defs.onnx_opset_version() and onnx.defs.has(operator, opset)
        for name in onnx.defs.get_schema(operator, opset).attributes
    }
    refused = {"sparse_value", "value_string", "value_strings"} if operator == "Constant" else set()
    assert operators.STANDARD[operator].attributes.keys() == defined - refused


def test_the_docs_list_exactly_the_operators():
    text = (Path(__file__).parents[2] / "docs/onnx.md").read_text(encoding="utf-8")
    rows = text.partition("| Role | Operators |\n|---|---|\n")[2].partition("\n\n")[0].splitlines()
    listed = {name for row in rows for name in row.split("|")[2].strip().split(", ")}
    assert listed == operators.STANDARD.keys() | operators.QONNX.keys()
