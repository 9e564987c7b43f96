import csv
import io
import json
import math
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import logic2hw
from logic2hw.sweep import Plan, read_plan, table, work
from logic2hw.sweep.cluster import connected

distributed, psutil = pytest.importorskip("distributed"), pytest.importorskip("psutil")

MODELS = Path(__file__).parents[2] / "models"
HEX = '[train]\nkind = "hex"\ndata = "line.csv"\n'


def plan_in(folder, text):
    for name in ("line.csv", "xor.csv", "xor.l2hw"):
        shutil.copy(MODELS / name, folder)
    (folder / "plan.toml").write_text(text)
    return folder / "plan.toml"


def results(folder):
    return list(csv.DictReader((folder / "results.csv").read_text().splitlines()))


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def test_the_published_experiment_is_four_sizes_of_three_functions():
    points = read_plan(MODELS / "hex-sweep.toml").points
    assert len({(point["train.rows"], point["train.data"]) for point in points}) == len(points) == 12


@given(st.lists(st.lists(st.integers(-9, 9), min_size=1, max_size=3, unique=True), max_size=4))
def test_every_combination_has_commands_of_its_own(axes):
    choices = {"train.kind": ["hex"]} | {f"{('train', 'build')[i % 2]}.o{i}": axis for i, axis in enumerate(axes)}
    plan = Plan(Path("plan.toml"), ("train", "build"), choices, [])
    assert len({json.dumps(plan.commands(point, {})) for point in plan.points}) == math.prod(map(len, axes))


def test_train_prune_and_build_run_in_turn(cli, tmp_path):
    text = '[train]\nkind = "threshold"\ndata = "xor.csv"\nhidden = "6"\n[prune]\n[build]\nno_synth = true\n'
    plan, out = plan_in(tmp_path, text + 'target = ["aiger", "nosuch"]'), tmp_path / "out"
    out.mkdir()
    (out / "notes.txt").write_text("mine")
    assert "1 point failed: build:" in cli("sweep", plan, "-o", out, status=1).err
    good, bad = results(out)
    assert (good["status"], good["build.passed"], good["train.source_gates"]) == ("ok", "True", "7")
    assert "nosuch" in bad["status"]
    pruned = logic2hw.load(out / good["saved"])
    assert pruned.network.units < 7 and pruned.predict([[0, 0], [0, 1], [1, 0], [1, 1]]).tolist() == [0, 1, 1, 0]
    assert (out / "results.png").exists() and (out / "notes.txt").read_text() == "mine"


def test_a_point_runs_again_only_when_its_data_changes(cli, tmp_path):
    command = ["sweep", plan_in(tmp_path, HEX + "rows = 12"), "-o", tmp_path / "out", "--json"]
    assert [cli(*command).json["resumed"] for _ in range(2)] == [0, 1]
    (tmp_path / "line.csv").write_text("x,y\n0.5,0.55\n")
    assert cli(*command, status=1).json["rows"][0]["status"].startswith("train: line.csv: line 2 has the target 0.55")


def test_the_local_cluster_listens_on_loopback_alone():
    with connected(None, 1) as client:
        listening = [each.laddr.ip for each in psutil.Process().net_connections() if each.status == "LISTEN"]
        assert set(listening) == {"127.0.0.1"}
        assert client.cluster.scheduler.http_application.applications == []


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers, each a process on loopback with a folder of its own."""

    def start(name, *arguments):
        (folder := tmp_path / name).mkdir()
        common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *common, "--scheduler-file", file]
        process = stack.enter_context(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))
        stack.callback(process.kill)
        return psutil.Process(process.pid)

    with ExitStack() as stack:
        file = tmp_path / "scheduler.json"
        start("scheduler", "scheduler", "--port", "0")
        workers = [start(name, "worker", "--no-nanny", "--nthreads", "1") for name in ("one", "two")]
        with distributed.Client(scheduler_file=str(file), set_as_default=False, timeout=120) as client:
            client.wait_for_workers(2)
            yield client.scheduler.address, workers


def test_a_sweep_resumes_after_ctrl_c_and_survives_a_killed_worker(cluster, tmp_path):
    (address, workers), out = cluster, tmp_path / "out"
    plan = plan_in(tmp_path, HEX + "rows = [12, 13, 14, 15, 16, 17]")
    command = [sys.executable, "-m", "logic2hw", "sweep", plan, "-o", out, "--scheduler", address, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as first:
        wait_for(lambda: list(out.glob("points/*.json")))
        first.send_signal(signal.SIGINT)
        assert json.loads(first.communicate()[0])["interrupted"] and first.returncode == 130
    done = {path: path.stat().st_mtime_ns for path in out.glob("points/*.json")}
    wait_for(lambda: not any(worker.children() for worker in workers))
    with subprocess.Popen(command, stdout=subprocess.PIPE) as second:
        victim = wait_for(lambda: [worker for worker in workers if worker.children()])[0]
        (tmp_path / "line.csv").unlink()  # the workers have it only from the scheduler
        for process in [victim, *victim.children()]:
            process.kill()
        facts = json.loads(second.communicate()[0])
    assert (second.returncode, facts["resumed"], facts["failed"]) == (0, len(done), 0)
    assert done == {path: path.stat().st_mtime_ns for path in done}
    assert [logic2hw.load(out / row["saved"]).network.grid.rows for row in results(out)] == list(range(12, 18))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[train", "is not TOML"),
        ("", "has no steps"),
        ("[build]", "needs one source of models"),
        (HEX + "[test]", "the unknown key 'test'"),
        (HEX + "rowz = 3", "--rowz"),
        (HEX + 'rows = [12, "many"]', "Invalid value for '--rows'"),
        (HEX + "rows = []", "train.rows cannot be []"),
        (HEX + 'output = "a.l2hw"', "cannot set 'output'"),
        (HEX + '[[plot]]\nx = "train.rows"', "a plot cannot be"),
        ('model = "gone.l2hw"\n[build]', "'gone.l2hw' does not exist"),
    ],
)
def test_a_bad_plan_is_refused_before_anything_runs(cli, tmp_path, text, message):
    error = cli("sweep", plan_in(tmp_path, text), "-o", tmp_path / "out", status=2).err
    assert message in error and "plan.toml" in error and not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["results.csv", "sweep.json"])
def test_a_file_of_the_user_is_not_replaced(cli, tmp_path, name):
    (tmp_path / name).write_text("mine")
    assert "is in the way" in cli("sweep", plan_in(tmp_path, HEX), "-o", tmp_path, status=2).err
    assert (tmp_path / name).read_text() == "mine"


def test_text_is_no_formula_in_the_csv():
    assert table.to_csv([{"name": "=1+1", "loss": -0.5}]) == b"name,loss\n'=1+1,-0.5\n"


def test_a_model_travels_with_the_files_that_are_read_beside_it(tmp_path):
    plan = read_plan(plan_in(tmp_path, 'model = "xor.l2hw"\n[prune]\nexpect = "xor.csv"\nheader = false\n'))
    (tmp_path / "training_config.json").write_text("{}")
    place, archive = work.pack(plan.inputs["xor.l2hw"], plan.beside("xor.l2hw"))
    assert zipfile.ZipFile(io.BytesIO(archive)).namelist() == [place, place.replace("xor.l2hw", "training_config.json")]
    command = plan.commands(plan.points[0], {"xor.l2hw": place, "xor.csv": "there"})[0]
    assert command[2:4] == ["--expect=there", "--no-header"]
