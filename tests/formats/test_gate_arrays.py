import json
import pickle

import numpy as np
import pytest
import safetensors.numpy

import logic2hw
from logic2hw import InputError
from tests import nets

X = nets.all_rows(7)


def parts(widths):
    table = nets.gate_table(7, widths, 2)
    a, b, ids = ([table[f"{part}{i}"] for i in range(len(widths))] for part in ("a", "b", "gate"))
    return table, a, b, ids, [np.eye(16, dtype=np.float32)[each] for each in ids]


def numbered(pattern, arrays):
    return {pattern.format(i): array for i, array in enumerate(arrays)}


def padded(arrays):
    return np.array([np.pad(array, (0, max(map(len, arrays)) - len(array))) for array in arrays])


LAYOUTS = {
    "pairs a layer": lambda a, b, ids, w: {
        "state": numbered("{}.weights", w),
        "connections": list(zip(a, b, strict=True)),
    },
    "all A then all B": lambda a, b, ids, w: numbered("layers.{}.w", [each.T for each in w]) | {"connections": [a, b]},
    "beside": lambda a, b, ids, w: (
        numbered("net.{}.logits", w) | numbered("net.{}.conn_a", a) | numbered("net.{}.conn_b", b)
    ),
    "named lists": lambda a, b, ids, w: {"weights": w, "conn_a": a, "conn_b": b},
    "columns": lambda a, b, ids, w: (
        numbered("l{}.weight", w) | numbered("l{}.indices", map(np.column_stack, zip(a, b, strict=True)))
    ),
    "flat keys": lambda a, b, ids, w: (
        numbered("gates_{}", ids) | numbered("indices_{}", map(np.stack, zip(a, b, strict=True)))
    ),
    "list of dicts": lambda a, b, ids, w: {
        "layers": [{"left": p, "right": q, "op": g} for p, q, g in zip(a, b, ids, strict=True)]
    },
    "padded": lambda a, b, ids, w: {"gate_types": padded(ids), "connections.A": padded(a), "connections.B": padded(b)},
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("widths", [[20], [20, 20], [30, 16, 10], [12] * 12])
def test_layouts_are_known_by_their_structure(tmp_path, layout, widths):
    table, *arrays = parts(widths)
    (tmp_path / "m.pt").write_bytes(pickle.dumps(LAYOUTS[layout](*arrays)))
    assert (logic2hw.load(tmp_path / "m.pt", 2, 7).scores(X) == logic2hw.load(table).reference(X)).all()


@pytest.mark.parametrize("container", ["npz", "object npz", "safetensors", "json"])
def test_any_container_holds_them(tmp_path, container):
    table, a, b, ids, logits = parts([30, 10])
    arrays, path = LAYOUTS["beside"](a, b, ids, logits), tmp_path / "m.npz"
    if container == "object npz":
        np.savez(
            path,
            **{
                key: np.array(each, object)
                for key, each in LAYOUTS["named lists"](a, b, ids, logits).items()
                if key != "weights"
            },
            gates=np.array(ids, object),
        )
    elif container == "npz":
        np.savez(path, **arrays)
    elif container == "json":
        path.write_text(json.dumps(arrays, default=np.ndarray.tolist), encoding="utf-16")
    else:
        safetensors.numpy.save_file(arrays, path)
    assert (logic2hw.load(path, 2, 7).scores(X) == logic2hw.load(table).reference(X)).all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"net.1.conn_a": np.full(10, 30)}, "has 30 at .0, 0., out of range"),
        ({"net.0.logits": np.full((30, 16), np.nan)}, "has NaN"),
        ({"head.weight": np.ones((3, 10))}, "'head.weight', which belong to no gate layer"),
        ({"ema.0.logits": np.ones((30, 16))}, "in which order"),
        ({"net.2.logits": np.ones((10, 16))}, "no wiring for 'net.2.logits'"),
    ],
)
def test_refusals(change, cause):
    with pytest.raises(InputError, match=cause):
        logic2hw.load(LAYOUTS["beside"](*parts([30, 10])[1:]) | change, 2, 7)


def test_the_number_of_inputs_is_asked_for_unless_the_wiring_reads_them_all():
    arrays = {"0.weight": np.eye(16)[:2], "0.indices": np.array([[0, 1], [2, 3]])}
    assert logic2hw.load(arrays, 2).network.inputs == 4
    with pytest.raises(InputError, match="--inputs"):
        logic2hw.load(arrays | {"0.indices": np.array([[0, 1], [2, 5]])}, 2)


def test_two_readings_of_the_wiring_are_not_chosen_between():
    _, a, b, ids, logits = parts([7, 7])
    with pytest.raises(InputError, match="a pair a layer, or all A"):
        logic2hw.load(LAYOUTS["all A then all B"](a, b, ids, logits), 7, 7)
