import contextlib
import json
import threading
from dataclasses import replace

import psutil
import pytest
from readings import reviews

from gazelens import GazelensError
from gazelens.experiments import costs, tasks
from gazelens.experiments.runner import KEPT, LocalExecutor, Machine, outstanding, run_all
from gazelens.experiments.store import Run, RunStore


@pytest.fixture
def done(monkeypatch):
    """The names of the runs that were carried out."""
    names = []

    def task(run, work, needed, device):
        names.append(run.name)
        (work / KEPT).mkdir(exist_ok=True)
        (work / "scratch").touch()
        assert all(folder.exists() for folder in needed)
        return {"inverse": 1 / run.config["x"]}

    monkeypatch.setitem(tasks.TASKS, "generator", task)
    return names


def make_run(name, x, *needs):
    return Run(name, "generator", {"x": x}, "data", needs)


def run_locally(folder, *runs):
    store = RunStore(folder)
    return run_all(lambda: runs, store, LocalExecutor(store, Machine()))


def test_a_key_goes_by_configuration_data_and_needs_and_not_by_name_or_place():
    run = make_run("a", 1)
    assert replace(run, name="b", places={"encoder": "/elsewhere"}).key == run.key
    others = [make_run("a", 2), replace(run, data="other"), make_run("a", 1, make_run("b", 3))]
    assert len({each.key for each in [run, *others]}) == 4


def test_what_is_done_is_skipped_and_records_its_circumstances(tmp_path, done):
    first = make_run("first", 2)
    assert run_locally(tmp_path, make_run("second", 4, first), first) == {}
    assert run_locally(tmp_path, make_run("second", 4, first), make_run("third", 5)) == {}
    assert done == ["first", "second", "third"]
    record = RunStore(tmp_path).record(first)
    assert record["result"] == {"inverse": 0.5}
    assert {"torch", "gazelens", "python"} <= record["versions"].keys()
    assert [path.name for path in RunStore(tmp_path).work(first).iterdir()] == [KEPT]


def test_a_failure_stops_only_what_needs_it_and_is_tried_again(tmp_path, done):
    bad = make_run("bad", 0)
    runs = [bad, make_run("after", 1, bad), make_run("other", 2)]
    assert run_locally(tmp_path, *runs) == {"bad": "ZeroDivisionError: division by zero"}
    assert "Traceback" in RunStore(tmp_path).failure(bad).read_text()
    run_locally(tmp_path, *runs)
    assert done == ["bad", "other", "bad"]


def test_deleted_models_are_made_again_only_for_runs_that_need_them(tmp_path, done):
    first = make_run("first", 1)
    run_locally(tmp_path, make_run("second", 2, first))
    (RunStore(tmp_path).work(first) / KEPT).rmdir()
    assert outstanding([first, make_run("second", 2, first)], RunStore(tmp_path)) == []
    run_locally(tmp_path, make_run("third", 3, first))
    assert done == ["first", "second", "first", "third"]


def test_a_result_of_a_later_format_is_refused(tmp_path, done):
    run_locally(tmp_path, make_run("a", 1))
    (path,) = (tmp_path / "results").iterdir()
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 2}))
    with pytest.raises(GazelensError, match="format version 2"):
        run_locally(tmp_path, make_run("a", 1))


@pytest.mark.slow
def test_on_ray_a_killed_worker_s_run_goes_on_and_results_equal_a_serial_run_s(
    encoder, generator, tmp_path, run
):
    pytest.importorskip("ray")
    reviews(60).write_csv(tmp_path / "own.csv")
    command = ["compare", "own.csv", "--encoder", encoder, "--generator", generator, "--n", 2]
    command += ["--arm", "joint", "--folds", 2, "--epochs", 4, "--threads", 1, "--device", "cpu"]
    killed, over = [], threading.Event()

    def kill_one():
        while not killed and not over.wait(0.01):
            for checkpoint in (tmp_path / "ray").glob("work/*/model.checkpoint"):
                lock = str(checkpoint.parent.with_suffix(".lock").resolve())
                for child in psutil.Process().children(recursive=True):
                    with contextlib.suppress(psutil.Error):
                        if not killed and lock in [file.path for file in child.open_files()]:
                            child.kill()
                            killed.append(checkpoint.parent.name)

    killer = threading.Thread(target=kill_one)
    killer.start()
    try:
        code, printed = run(*command, "--out", "ray", "--ray", "local")
    finally:
        over.set()
        killer.join()
    assert code == 0, printed
    assert killed
    assert run(*command, "--out", "serial")[0] == 0
    on_ray, serial = (
        {p.name: json.loads(p.read_text())["result"] for p in tmp_path.glob(f"{out}/results/*")}
        for out in ("ray", "serial")
    )
    assert len(serial) == 8
    assert on_ray == serial


def test_time_is_estimated_from_runs_on_the_same_kind_of_device(tmp_path):
    store, runs = (
        RunStore(tmp_path),
        [replace(make_run("run", x), operations=1e9) for x in range(7)],
    )
    for run, (device, seconds) in zip(runs, [("cpu", 600), ("cuda:1", 20)] * 3, strict=False):
        store.save(run, {}, device=device, seconds=seconds)
    (slow,), (fast,) = (
        costs.estimates(runs[6:], runs, store, Machine(device)) for device in ("cpu", "cuda")
    )
    assert slow - fast == pytest.approx(580)
