import signal
from pathlib import Path

import pytest

import logic2hw
from logic2hw.train.running import Run

MODELS = Path(__file__).parents[2] / "models"
XOR = "a,b,y\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n"
SHORT = {
    "hex": ["--data", MODELS / "sawtooth.csv", "--rows", 8, "--method", "anneal", "--steps"],
    "threshold": ["--data", MODELS / "circle.csv", "--hidden", 1, "--generations"],
    "mlp": ["--data", MODELS / "circle.csv", "--layers", "3,1", "--epochs"],
    "gates": ["--data", MODELS / "circle.csv", "--layers", "20,20", "--epochs"],
    "luts": ["--data", MODELS / "circle.csv", "--layers", "20", "--noise", 0.1, "--epochs"],
}


@pytest.mark.parametrize("kind", SHORT)
def test_the_seed_decides_the_file(cli, tmp_path, kind):
    made = []
    for seed in (1, 1, 2):
        cli("train", kind, *SHORT[kind], 20, "--seed", seed, "--no-plot", "-o", tmp_path / "a.l2hw")
        made.append((tmp_path / "a.l2hw").read_bytes())
    assert made[0] == made[1] != made[2]


@pytest.mark.parametrize("kind", SHORT)
def test_ctrl_c_saves_the_best_so_far(cli, tmp_path, monkeypatch, kind):
    def tell(run, status):
        if not run.stopped:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Run, "tell", tell)
    before = signal.getsignal(signal.SIGINT)
    result = cli("train", kind, *SHORT[kind], 20_000, "-o", tmp_path / "a.l2hw", "--json", status=130)
    assert result.json["interrupted"] and "best net so far" in result.err
    assert logic2hw.load(tmp_path / "a.l2hw").network.widths == result.json["layers"]
    assert (tmp_path / "a.loss.png").exists() and signal.getsignal(signal.SIGINT) is before


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        *((kind, XOR + "0,1,0\n", "lines 3 and 6 contradict each other") for kind in ("threshold", "mlp", "gates")),
        ("hex", "x,y\n0.1,0.2\n0.2,0.2\n0.1,0.3\n", "lines 2 and 4 contradict each other"),
        ("mlp", XOR + "1,1O,0\n", "line 6, column 2"),
        ("mlp", XOR + "1,1,\n", "line 6 has no label"),
        ("gates", XOR + "1,two,0\n", "line 6, column 2"),
        ("gates", XOR + "1,inf,0\n", "line 6"),
        ("threshold", XOR + "2,2,0.5\n", "line 6 has the target 0.5, which is no class"),
        ("hex", "x,y\n0.1,0.2\n0,0.3\n", "line 3 has the target 0.3, which a grid cannot express: an input of 0"),
        ("hex", "x,y\n0.1,0.25\n", "line 2 has the target 0.25, which a grid cannot express: its outputs are steps"),
        ("hex", "x,y\n0.1,0.2\n0.2,5.6\n", "line 3 has the target 5.6, which a grid cannot express: 10 columns give"),
        ("hex", "x,y\n0.1,-0.1\n", "line 2 has the target -0.1"),
        ("hex", "x,y\n0.1,0.1\n2,0.1\n", "line 3 has the input 2, outside 0 to 1"),
        ("hex", XOR, "maps one number to one number"),
    ],
)
def test_bad_data_is_refused_by_its_line(cli, tmp_path, kind, text, message):
    (data := tmp_path / "rows.csv").write_text(text)
    error = cli("train", kind, "--data", data, "-o", tmp_path / "a.l2hw", status=2).err
    assert message in error and "rows.csv" in error
    assert list(tmp_path.iterdir()) == [data]


def test_noisy_samples_may_contradict_each_other(cli, tmp_path):
    (data := tmp_path / "rows.csv").write_text(XOR + XOR.partition("\n")[2] * 30 + "0,1,0\n")
    result = cli("train", "threshold", "--data", data, "-o", tmp_path / "a.l2hw", "--generations", 50, "--no-plot")
    assert "lines 3 and 126 contradict" in result.err and "held-out" in result.out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("mlp --rows 3", "`train mlp` does not take --rows"),
        ("mlp --layers 2:relu,1:sigmoid", "only those harden"),
        ("mlp --layers 2,3", "the last layer has 3 neurons"),
        ("mlp --learning-rate nan", "--learning-rate cannot be nan"),
        ("gates --layers 4,5", "do not divide among 2 outputs"),
        ("gates --layers wide", "--layers cannot be"),
        ("gates --hold-out 1", "no share to hold out"),
        ("threshold --weights real", "--weights cannot be"),
        ("threshold --generations 0", "--generations cannot be 0"),
        ("hex --end-temperature 0", "--end-temperature cannot be 0"),
    ],
)
def test_bad_options(cli, tmp_path, options, message):
    command = ["train", *options.split(), "--data", MODELS / "xor.csv", "-o", tmp_path / "a.l2hw"]
    assert message in cli(*command, status=2).err


def test_the_data_is_never_written_over(cli, tmp_path):
    (data := tmp_path / "rows.l2hw").write_text(XOR)
    assert "is an input" in cli("train", "mlp", "--data", data, "-o", data, status=2).err
    assert data.read_text() == XOR
