"""`run --port` against the simulated board design, over a pseudo-terminal."""

import os
import pty
import select
import threading
from contextlib import contextmanager

import numpy as np
import pytest

import logic2hw
from logic2hw import Circuit, InputError
from logic2hw.common import uart_frames
from logic2hw.deploy.client import Link, run_on_board
from logic2hw.graph import GraphBuilder
from logic2hw.networks import Network, Thermometer
from logic2hw.networks.samples import Samples
from logic2hw.verify.readback import read_back
from logic2hw.verify.wrappers import SerialBoard
from tests import nets

CIRCUIT, X = Circuit(nets.gate_net(10, [30], 3)), nets.bits(6, 10)


@pytest.fixture(scope="module", params=["both", "label"])
def design(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("board")
    logic2hw.build(CIRCUIT, folder, target="icebreaker", outputs=request.param, synth=False)
    return read_back((folder / "net.v").read_bytes() + (folder / "net_board.v").read_bytes(), "verilog", "net_board")


@contextmanager
def plugged_in(design, lost_in=(), lost_out=(), requests=None):
    """Yields the port. The bytes with these numbers are lost on the way in and out."""
    board, (inner, outer), done = SerialBoard(design, 12), pty.openpty(), threading.Event()

    def serve():
        received = answered = 0
        while not done.is_set():
            if select.select([inner], [], [], 0.02)[0]:
                request = os.read(inner, 4096)
                if requests is not None:
                    requests.append(request)
                (answer,) = board.exchange(
                    [[None if i in lost_in else byte for i, byte in enumerate(request, received)]], 7
                )
                os.write(inner, bytes(byte for i, byte in enumerate(answer, answered) if i not in lost_out))
                received, answered = received + len(request), answered + len(answer)

    (thread := threading.Thread(target=serve)).start()
    try:
        yield os.ttyname(outer)
    finally:
        done.set()
        thread.join()
        os.close(inner)
        os.close(outer)


@pytest.fixture
def files(tmp_path):
    CIRCUIT.save(tmp_path / "m.l2hw")
    np.save(tmp_path / "x.npy", X)
    return tmp_path / "m.l2hw", tmp_path / "x.npy"


def test_the_board_agrees_although_bytes_are_lost(cli, design, files):
    with plugged_in(design, lost_in={1, 8}, lost_out={10}) as port:
        result = cli("run", *files, "--port", port, "--json").json["board"]
    assert (result["passed"], result["vectors"]) == (True, len(X))


def test_a_board_with_another_model_differs(cli, design, files):
    Circuit(nets.gate_net(10, [30], 3, seed=1)).save(files[0])
    with plugged_in(design) as port:
        assert "check failed: the board" in cli("run", *files, "--port", port, status=1).err


def test_the_accuracy_is_that_of_the_boards_answers(cli, design, files):
    other = Circuit(nets.gate_net(10, [30], 3, seed=1))
    other.save(files[0])
    np.savez(data := files[1].with_suffix(".npz"), x=X, y=other.predict(X))
    with plugged_in(design) as port:
        result = cli("run", files[0], data, "--port", port, "--json", status=1).json
    assert result["correct"] == (CIRCUIT.predict(X) == other.predict(X)).sum() < len(X)


@pytest.mark.parametrize("built_with_data", [True, False])
def test_the_raw_formats_of_a_board_are_found(cli, tmp_path, built_with_data):
    circuit = Circuit(nets.gate_net(6, [30], 3, encoder=Thermometer.per_feature([[3.5, 9.5, 12.5]] * 2)))
    circuit.save(tmp_path / "net.l2hw")
    np.save(data := tmp_path / "x.npy", np.random.default_rng(0).integers(0, 16, (32, 2)))
    out = tmp_path / "out"
    logic2hw.build(
        circuit, out, target="icebreaker", raw_inputs=True, data=data if built_with_data else None, synth=False
    )
    design = read_back((out / "net.v").read_bytes() + (out / "net_board.v").read_bytes(), "verilog", "net_board")
    with plugged_in(design) as port:
        assert "passed" in cli("run", tmp_path / "net.l2hw", data, "--port", port, "--raw-inputs").out
        assert "passed" in cli("run", out / "model.l2hw", data, "--port", port).out


def test_rows_are_sent_together(design):
    requests = []
    with plugged_in(design, requests=requests) as port:
        assert run_on_board(CIRCUIT, Samples(CIRCUIT.network, X), Link(port, patience=5)).check.passed
    assert requests[-1].count(uart_frames.START) == len(X) - 1


def test_a_folded_board_gets_its_own_order_of_inputs(tmp_path):
    builder = GraphBuilder([2, 2, 2])
    image = builder.transpose(builder.input, [1, 2, 0])
    circuit = Circuit(Network(graph=builder.finish(builder.dense(image, [[1, -2]]))))
    assert logic2hw.build(circuit, tmp_path, target="icebreaker", fold=20, synth=False).input_order[:2] == [0, 4]
    design = read_back(
        (tmp_path / "net.v").read_bytes() + (tmp_path / "net_board.v").read_bytes(), "verilog", "net_board"
    )
    with plugged_in(design) as port:
        for model in (circuit, logic2hw.load(tmp_path / "model.l2hw")):
            assert run_on_board(model, Samples(model.network, nets.bits(4, 8)), Link(port, patience=5)).check.passed


def test_a_silent_board_gets_a_message(design):
    with plugged_in(design, lost_in=range(999)) as port, pytest.raises(InputError, match="no valid answer"):
        run_on_board(CIRCUIT, Samples(CIRCUIT.network, X), Link(port, patience=0.05))


def test_a_missing_port_gets_a_message(cli, files, tmp_path):
    assert "cannot be used as a serial port" in cli("run", *files, "--port", tmp_path / "tty", status=2).err


def test_a_changed_bit_spoils_a_frame():
    frame = uart_frames.frame(1, X[0])
    assert uart_frames.unframe(frame)[:10].tolist() == X[0].tolist()
    assert uart_frames.unframe(frame[:1] + bytes([frame[1] ^ 4]) + frame[2:]) is None
