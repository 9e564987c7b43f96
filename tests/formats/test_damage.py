"""Damaged and oversized files get a message: never a traceback, a hang or all the memory."""

import gzip
import io
import math
import pickle
import resource
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import logic2hw
from logic2hw import Circuit, InputError
from logic2hw.rows import read_rows
from tests import nets
from tests.formats import graphs

FIXTURES = Path(__file__).parents[1] / "fixtures"
MUTATIONS = 150


def mutated(content, random):
    data, place = bytearray(content), int(random.integers(len(content)))
    match random.integers(4):
        case 0:
            del data[place:]
        case 1:
            del data[place : place + random.integers(1, 9)]
        case 2:
            data[place] = random.choice(list(b"\0\xff-9,"))
        case _:
            data[place] ^= 1 << int(random.integers(8))
    return bytes(data)


def zipped(members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def variants(content):
    """A zip file's members are changed inside it, as its checksums would hide every change."""
    random = np.random.default_rng(0)
    for _ in range(MUTATIONS):
        if content.startswith(b"PK") and random.random() < 0.9:
            archive = zipfile.ZipFile(io.BytesIO(content))
            members = {name: archive.read(name) for name in archive.namelist()}
            name = next((name for name in members if name.endswith(".pkl")), random.choice(list(members)))
            yield zipped(members | {name: mutated(members[name], random)})
        else:
            yield mutated(content, random)


def refusals(path, use):
    count = 0
    for content in variants(path.read_bytes()):
        path.write_bytes(content)
        try:
            use(path)
        except InputError as error:
            assert error.source == str(path)
            count += 1
    return count


def copy_of(name):
    return lambda path: path.write_bytes((FIXTURES / "torch" / name).read_bytes())


MODELS = {
    **{
        name: copy_of(name)
        for name in ("conv.module.pt", "raw.legacy.pt", "raw.pickle.pt", "lut.state.pt", "raw.circuit.json")
    },
    "table.npz": lambda path: np.savez(path, **nets.gate_table(5, [8, 6], 2)),
    "net.l2hw": lambda path: Circuit(nets.ranked_net()).save(path),
    "hex.l2hw": lambda path: Circuit(nets.hex_grid()).save(path),
    "net.safetensors": lambda path: Circuit(nets.threshold_net([4, 3, 2])).save(path),
    "net.onnx": lambda path: graphs.convolution(0).save(path),
}
DATA = {
    "d.csv": lambda path: path.write_text("a;b;c;d;label\n" + "0;1;1,0;true;1\n" * 3),
    "d.npz": lambda path: np.savez(path, x=nets.bits(3, 4), y=[0, 1, 0]),
    "d.npy": lambda path: np.save(path, nets.bits(3, 4)),
    "d.idx": lambda path: path.write_bytes(b"\0\0\x08\x02\0\0\0\x01\0\0\0\x04\0\1\0\1"),
    "d.png": lambda path: Image.new("L", (2, 2)).save(path),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_damaged_model_is_refused_or_is_a_model(tmp_path, name):
    def use(path):
        circuit = logic2hw.load(path, 4 if name == "lut.state.pt" else None)
        x = nets.bits(9, circuit.network.inputs)
        assert (circuit.scores(x, encoded=True) == circuit.reference(x, encoded=True)).all()

    MODELS[name](tmp_path / name)
    assert refusals(tmp_path / name, use) > MUTATIONS / 4


@pytest.mark.parametrize("name", DATA)
def test_damaged_data_is_refused_or_is_data(tmp_path, name):
    network = nets.gate_net(4, [4], 2)
    DATA[name](tmp_path / name)
    assert refusals(tmp_path / name, lambda path: read_rows(network, path)) > MUTATIONS / 4


def npy_header(shape, dtype="<i8"):
    np.lib.format.write_array_header_1_0(
        stream := io.BytesIO(), {"descr": dtype, "fortran_order": False, "shape": shape}
    )
    return stream.getvalue()


def doubled(value, times):
    for _ in range(times):
        value = [value, value]
    return pickle.dumps({"weight": value})


def declared(size):
    content = bytearray(zipped({f"a{i}.npy": b"0" for i in range(3)}))
    for start in (i for i in range(len(content)) if content.startswith(b"PK\1\2", i)):
        content[start + 24 : start + 28] = size.to_bytes(4, "little")
    return content


def packed_zeros(shapes):
    """An `.npz` of bytes that are all 0, written without ever holding them."""

    def write(path):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, shape in shapes.items():
                with archive.open(f"{name}.npy", "w") as stream:
                    stream.write(npy_header(shape, "u1"))
                    for _ in range(math.prod(shape) // 10**6):
                        stream.write(bytes(10**6))

    return write


OVERSIZED = {
    "gates": (packed_zeros(dict.fromkeys(["a0", "b0", "gate0"], (10**8,))), "100,000,000 gates are more than"),
    "weights": (packed_zeros({"weight": (10**6, 140), "bias": (10**6,)}), "connections are more than"),
    "expansion": (packed_zeros({"a0": (4 * 10**8,)}), "for a file of its size"),
    "nested JSON": (b"[" * 100_000, "nested more than 64"),
    "nested pickle": (b"\x80\x02" + b"]" * 100_000 + b"a" * 99_999 + b".", "nested more than 64"),
    "doubling pickle": (doubled("a", 50), "more than the limit"),
    "doubling numbers": (doubled([1.0] * 10, 50), "more than the limit"),
    "array header": (zipped({"a0.npy": npy_header((2**40,))}), "truncated"),
    "unpacked size": (declared(2**31), "over the limit"),
    "inputs": (pickle.dumps(nets.gate_table(5, [2], 2) | {"n_inputs": 2**30}), "inputs are more than the limit"),
    "padding": (lambda path: graphs.Chain([4]).then("Pad", [0, 0, 0, 2**40]).save(path), "more than the limit"),
}


def capped(*arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    return subprocess.run(
        [sys.executable, "-m", "logic2hw", *arguments], preexec_fn=cap, capture_output=True, text=True
    )


@pytest.mark.parametrize("name", OVERSIZED)
def test_limits_hold_under_a_cap_on_memory_and_time(tmp_path, name):
    content, cause = OVERSIZED[name]
    content(tmp_path / "m") if callable(content) else (tmp_path / "m").write_bytes(content)
    done = capped("info", tmp_path / "m")
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


def test_so_does_the_limit_on_data(tmp_path):
    Circuit(nets.hex_grid()).save(tmp_path / "m.l2hw")
    (tmp_path / "d.gz").write_bytes(gzip.compress(b"\0\0\x08\x02" + b"\xff" * 8))
    assert "over the limit" in capped("run", tmp_path / "m.l2hw", tmp_path / "d.gz").stderr
