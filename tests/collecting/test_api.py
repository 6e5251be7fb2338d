"""Collecting from Python: in a script, and in a notebook."""

import errno
import signal
import socket
import subprocess
import sys
import threading
from unittest import mock
from urllib.parse import urlsplit

import httpx
import nbformat
import polars as pl
import pytest
from nbclient import NotebookClient
from places import ROOT
from polars.testing import assert_frame_equal
from visits import TEXTS, Reader, let_readers_come

import gazelens
from gazelens import GazelensError
from gazelens.collecting.database import Database
from gazelens.collecting.server import listening

pytestmark = pytest.mark.filterwarnings("ignore:Readers will see a generic consent form")
FRAME = pl.DataFrame(
    [(text, *rest) for text, rest in TEXTS.items()], ["text", "question", "answer"], orient="row"
)
PREAMBLE = f"""
import sys
sys.path.append({str(ROOT / "tests/support")!r})
import gazelens.collecting.server
from visits import let_readers_come
gazelens.collecting.server.library_files = dict
"""


@pytest.fixture(autouse=True)
def without_tracker(monkeypatch, tmp_path):
    monkeypatch.setattr("gazelens.collecting.server.library_files", dict)
    monkeypatch.chdir(tmp_path)


def collect(items=FRAME, out="study", **options):
    return gazelens.collect(items, out, **{"language": "en", "port": 0} | options)


def test_it_serves_until_its_block_ends_and_then_frees_its_port(tmp_path, monkeypatch):
    with collect(per_reader=2) as collection:
        port = urlsplit(collection.address).port
        assert collection.study.trials.is_empty()
        monkeypatch.chdir(tmp_path / "study")
        let_readers_come(collection, 3)
        assert collection.study.trials.height == 6
        assert "6 trials by 3 readers" in collection._repr_html_()
        with pytest.raises(GazelensError, match="Try another `port`"):
            collect(out=tmp_path / "other", port=port)
    assert_frame_equal(gazelens.load(tmp_path / "study").trials, collection.stop().trials)
    assert repr(collection) == "<Collection study: stopped>"
    socket.create_server(("127.0.0.1", port)).close()


def test_an_address_that_is_not_this_machine_s_is_not_blamed_on_the_port(monkeypatch):
    error = OSError(errno.EADDRNOTAVAIL, "Cannot assign requested address")
    monkeypatch.setattr("socket.create_server", mock.Mock(side_effect=error))
    with pytest.raises(GazelensError, match="Try another `host`"):
        listening("127.0.0.1", 0)


def test_items_come_from_a_frame_a_study_a_folder_or_a_name(example):
    example.save("saved")
    sources = [FRAME, FRAME.to_pandas(), example, "saved", "example"]
    studies = [collect(items, f"out{n}", serve=False).study for n, items in enumerate(sources)]
    for study, given in zip(studies, [FRAME] * 2 + [example.items] * 3, strict=True):
        assert_frame_equal(study.items["question", "answer"], given["question", "answer"])
        assert study.trials.is_empty()
    assert not example.trials.is_empty()


def test_a_second_call_takes_over_and_remembers_what_it_is_not_told():
    with collect(per_reader=1, recalibrate_every=2) as first:
        let_readers_come(first, 1)
        port = urlsplit(first.address).port
        with pytest.raises(GazelensError, match="`per_reader` is not valid"):
            collect(None, per_reader=0, port=port)
        assert first.is_serving
        with collect(None, per_reader=10, port=port) as second:
            assert not first.is_serving
            let_readers_come(second, 1)
    assert second.study.trials["reader"].to_list() == ["r001", "r002", "r002", "r002"]
    assert second._experiment.design.settings.recalibrate_every == 2


def test_a_reader_is_erased_while_the_server_goes_on():
    with collect() as collection:
        let_readers_come(collection, 3)
        after = gazelens.collect(out="study", erase="r001")
        assert after.study.readers["reader"].to_list() == ["r002", "r003"]
        with pytest.raises(GazelensError, match="no reader 'nobody'"):
            gazelens.collect(out="study", erase=["r002", "nobody"])
        assert gazelens.load("study").readers["reader"].to_list() == ["r003"]
        let_readers_come(collection, 1)
    assert gazelens.load("study").readers["reader"].to_list() == ["r003", "r004"]


def test_a_preview_stores_nothing_and_can_be_waited_on(tmp_path):
    handler = signal.getsignal(signal.SIGTERM)
    preview = collect(out=None, preview=True)
    let_readers_come(preview, 1)
    threading.Timer(0.2, preview.stop).start()
    assert preview.wait().trials.height == 3
    assert signal.getsignal(signal.SIGTERM) == handler
    assert not list(tmp_path.iterdir())
    with pytest.raises(GazelensError, match=r"Pass `out` with a folder .* or pass `preview=True`"):
        collect(out=None)


def test_the_researcher_s_page_opens_with_its_token(monkeypatch):
    opened = []
    monkeypatch.setattr("webbrowser.open", lambda address: opened.append(address) or True)
    with collect() as collection, httpx.Client(base_url=collection.address, trust_env=False) as web:
        collection.open_researcher_page()
        researcher = Reader(web)
        researcher.token = urlsplit(opened[0]).fragment
        assert researcher.send("GET", "progress").json()["items"] == 3


def test_a_script_that_ends_without_stopping_leaves_a_whole_study(items):
    script = f"""{PREAMBLE}
gazelens.collecting.experiment.PAUSE_SECONDS = 1000
let_readers_come(gazelens.collect("items.json", "study", language="en", port=0))
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=100)
    assert gazelens.load("study").trials.height == 6


def test_a_notebook_is_not_blocked_and_its_output_holds_no_token(items, tmp_path):
    cells = [
        PREAMBLE,
        'collection = gazelens.collect("items.json", "study", language="en", port=0)',
        "let_readers_come(collection); collection",
        "collection.researcher_address",
        "collection.stop()",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    NotebookClient(notebook, timeout=100).execute()
    saved = nbformat.writes(notebook)
    database = Database(tmp_path / "study.collection.sqlite")
    secrets = [database.token, *(row["platform_id"] for row in database.reader_progress())]
    database.close()
    assert "6 trials by 2 readers" in saved
    assert "/researcher" in saved
    assert [secret for secret in secrets if secret in saved] == []
