import subprocess
import sys

import pytest

from logic2hw import InputError
from logic2hw.common import files


@pytest.mark.parametrize(
    ("fault", "raised"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "No space left"), InputError)]
)
def test_a_write_that_stops_leaves_the_old_file_and_no_other(tmp_path, fault, raised):
    (path := tmp_path / "out").write_bytes(b"old")
    with pytest.raises(raised), files.replacing(path) as stream:
        stream.write(b"new")
        raise fault
    assert [(each.name, each.read_bytes()) for each in tmp_path.iterdir()] == [("out", b"old")]


@pytest.mark.parametrize("output", ["a.csv", "missing/../a.csv", "link", "images/7/0.png", "images/x/../7/0.png"])
def test_an_input_is_known_by_any_name(tmp_path, output):
    (tmp_path / "images/7").mkdir(parents=True)
    for name in ("a.csv", "images/7/0.png", "images/page.html"):
        (tmp_path / name).write_text("mine")
    (tmp_path / "link").symlink_to("a.csv")
    inputs = [tmp_path / "a.csv", tmp_path / "images/7/0.png", None]
    with pytest.raises(InputError, match="is an input"):
        files.keep_inputs(tmp_path / output, inputs)
    assert not files.same_file(tmp_path / "images/page.html", inputs)


_STOPPED_WHILE_WRITING = """
import os, signal, sys, time
from pathlib import Path
from logic2hw import __main__, cli
from logic2hw.common import files

def write():
    with files.replacing(Path(sys.argv[1])):
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(60)

cli.main = write
__main__.main()
"""


def test_sigterm_leaves_no_draft(tmp_path):
    done = subprocess.run([sys.executable, "-c", _STOPPED_WHILE_WRITING, tmp_path / "out"])
    assert done.returncode == 143
    assert list(tmp_path.iterdir()) == []
