"""What may be replaced, and what a kill, a full disk and a mount point do to writing."""

import json
import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
import safetensors.torch
import torch
from exports import BOXES, TEXTS, as_csv, jspsych_rows

import gazelens
from gazelens import GazelensError
from gazelens.explaining.cache import ExplanationCache
from gazelens.files import digest_of
from gazelens.report import folders
from gazelens.saving import FolderLayout, OutputFolder, writing
from gazelens.saving.folders import LIST

LAYOUT = FolderLayout("count", ["page.html", "a.csv", "b.csv"])


def write(folder, content, names=LAYOUT.patterns, layout=LAYOUT, **options):
    with OutputFolder(folder, layout, **options).writing() as scratch:
        for name in names:
            (scratch / name).write_text(content)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name != LIST}


def test_a_command_replaces_and_removes_its_own_files_and_no_others(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    write(tmp_path, "old")
    write(tmp_path, "new", ["page.html", "a.csv"])
    assert contents(tmp_path) == {"notes.txt": "mine", "page.html": "new", "a.csv": "new"}

    (tmp_path / "a.csv").write_text("edited")
    with pytest.raises(GazelensError, match=r"contains a\.csv, which .*overwrite=True"):
        write(tmp_path, "newer")
    with pytest.raises(GazelensError, match=r"contains page\.html, which would be overwritten"):
        write(tmp_path, "newer", ["page.html"], FolderLayout("other", ["page.html"]))
    assert contents(tmp_path) == {"notes.txt": "mine", "page.html": "new", "a.csv": "edited"}
    write(tmp_path, "newer", overwrite=True)
    assert contents(tmp_path)["a.csv"] == "newer"


def test_a_list_cannot_remove_files_outside_the_layout(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "mine.txt").write_text("mine")
    listed = {"count": {"../mine.txt": [digest_of(tmp_path / "mine.txt")]}}
    (tmp_path / "out" / LIST).write_text(json.dumps({"commands": listed}))
    write(tmp_path / "out", "new")
    assert (tmp_path / "mine.txt").exists()


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (["gaze", "example"], "trials.csv"),
        (["audit", "example", "--no-model"], "results.json"),
        (["reproduce", "deng-etsa"], "tables.tex"),
        (["compare", "example"], "results.csv"),
        (["export", "example"], "trials-simulated.csv"),
        (["rationales", "example"], "spans.csv"),
    ],
)
def test_a_user_s_file_stops_a_command_before_its_work(run, tmp_path, monkeypatch, command, name):
    monkeypatch.setattr(gazelens.Study, "__init__", lambda *_, **__: pytest.fail("work began"))
    (tmp_path / name).write_text("mine")
    code, output = run(*command, "--out", ".")
    assert (code, f"contains {name}" in output, contents(tmp_path)) == (1, True, {name: "mine"})


def test_overwrite_replaces_a_user_s_file_and_never_an_input(run, tmp_path):
    (tmp_path / "results.json").write_text("mine")
    audit = ["audit", "example", "--limit=3", "--resamples=100", "--out=."]
    assert run(*audit, "--no-model", "--overwrite")[0] == 0
    assert "report.html, which" in run("reproduce", "deng-etsa", "--out=.")[1]
    for argument in ("scores.parquet", f"mine={tmp_path}/scores.parquet"):
        assert "is an input" in run(*audit, "--explanations", argument, "--overwrite")[1]
    (tmp_path / "texts.csv").write_text("text\nHello")
    assert "is an input" in run("predict", "m", "texts.csv", "--out", tmp_path / "texts.csv")[1]
    run("data", "example", "--out", "s")
    assert "tables of the study" in run("explain", "s", "--model=m", "--out=s/words.parquet")[1]


def test_every_file_of_an_audit_is_in_its_layout(example, tmp_path):
    scores = example.items.select("item", source=pl.lit("mine"), word=0, score=1.0)
    gazelens.audit(example, explanations=scores, resamples=100).save(tmp_path / "out")
    in_layout = {file for name in folders.AUDIT.patterns for file in (tmp_path / "out").glob(name)}
    assert in_layout == set((tmp_path / "out").rglob("[!.]*.*"))


@pytest.mark.parametrize("step", range(10))
def test_after_a_kill_a_page_stands_only_beside_its_own_numbers(tmp_path, monkeypatch, step):
    write(tmp_path, "old")
    steps = iter(range(step))

    def dying(method):
        def call(path, *arguments, **options):
            changes_folder = path.parent == tmp_path or method.__name__ == "replace"
            if changes_folder and next(steps, None) is None:
                raise KeyboardInterrupt
            return method(path, *arguments, **options)

        return call

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", dying(Path.replace))
        patch.setattr(Path, "unlink", dying(Path.unlink))
        write(tmp_path, "new")
    left = {path.name: path.read_text() for path in tmp_path.glob("[!.]*")}
    assert len(set(left.values())) <= 1
    assert "page.html" not in left or len(left) == 3
    write(tmp_path, "again")
    assert contents(tmp_path) == dict.fromkeys(LAYOUT.patterns, "again")


def test_what_a_killed_writer_left_goes_and_a_living_writer_s_file_stays(take, tmp_path):
    living = tmp_path / f".study.key.json.{os.getppid()}-0123abcd.partial"
    for path in (tmp_path / ".study.key.json.0123abcd.partial", living):
        path.write_text("kim")
    (tmp_path / ".study.0123abcd.partial").mkdir()
    take({"p.csv": as_csv(jspsych_rows())}, "study", texts=TEXTS, boxes=BOXES)
    assert list(tmp_path.glob(".*.partial")) == [living]


def test_an_empty_folder_is_filled_and_not_replaced(run, tmp_path):
    (tmp_path / "lost+found").mkdir()
    before = tmp_path.stat().st_ino
    assert run("data", "example", "--out", ".")[0] == 0
    assert (tmp_path.stat().st_ino, gazelens.load(".").simulated) == (before, True)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("library", ["parquet", "csv", "sink"])
def test_a_library_s_error_on_a_full_disk_is_a_message(tmp_path, library):
    frame = pl.DataFrame({"a": [1]})
    save = {"parquet": frame.write_parquet, "csv": frame.write_csv}.get(
        library, frame.lazy().sink_parquet
    )
    with (
        pytest.raises(GazelensError, match=r"Cannot write .*out: No space left"),
        writing(tmp_path / "out"),
    ):
        save("/dev/full")


def test_an_error_of_safetensors_is_a_message(tmp_path):
    with (
        pytest.raises(GazelensError, match=r"Cannot write .*out: No such file"),
        writing(tmp_path / "out") as scratch,
    ):
        safetensors.torch.save_file({"a": torch.zeros(1)}, scratch / "missing" / "a")


def test_a_real_mount_point_takes_a_study_and_a_full_one_says_so(tmp_path):
    def mounted(size):
        script = f'mount -t tmpfs -o size={size} none . && cd "$PWD" && echo mounted && "$@"; ls -A'
        command = [sys.executable, "-m", "gazelens", "data", "example", "--out", tmp_path]
        arguments = ["unshare", "-rm", "sh", "-c", script, "sh", *command]
        return subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)

    if sys.platform != "linux" or "mounted" not in (roomy := mounted("20m")).stdout:
        pytest.skip("cannot mount a file system")
    assert "study.json" in roomy.stdout
    full = mounted("16k")
    assert full.stderr == f"Error: Cannot write {tmp_path}: No space left on device.\n"
    assert ".par" not in full.stdout


def test_a_cache_that_cannot_be_written_stops_nothing(tmp_path):
    (tmp_path / "cache").write_text("a file in the folder's place")
    cache = ExplanationCache("model")
    cache.put("key", 1)
    assert (cache.get("key"), cache.unwritable) == (None, "Not a directory")


@pytest.mark.parametrize(
    "command",
    [
        "scanpaths times example --out mine.csv",
        "scanpaths evaluate example --out mine.csv",
        "scanpaths plot example --out mine.svg",
        "predict model example --out mine.csv",
        "explain example --model model --out mine.parquet",
    ],
)
def test_a_single_file_of_the_user_s_is_never_replaced(run, tmp_path, command):
    mine = tmp_path / command.split()[-1]
    mine.write_text("my notes")
    code, output = run(*command.split())
    assert (code, "pass --overwrite" in output, mine.read_text()) == (1, True, "my notes")


def test_a_command_replaces_its_own_single_file_until_that_is_edited(run, tmp_path):
    def plot(name, *flags):
        return run("scanpaths", "plot", "example", "--out", name, *flags)[0]

    assert [plot("a[1].svg"), plot("b.svg"), plot("a[1].svg", "--n", 1)] == [0, 0, 0]
    (tmp_path / "b.svg").write_text("edited")
    assert [plot("b.svg"), plot("b.svg", "--overwrite")] == [1, 0]
    assert sorted(path.name for path in tmp_path.glob("*.svg")) == ["a[1].svg", "b.svg"]
