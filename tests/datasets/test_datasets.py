import hashlib
import io
import json
import socket
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from makers import squad, write_webqamgaze

import gazelens
from gazelens import GazelensError
from gazelens.datasets import webqamgaze, xquad

XQUAD = squad("Salt melts ice.", "What melts ice?", "Salt").encode()


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    monkeypatch.setenv("GAZELENS_DATA", str(tmp_path / "data"))
    return write_webqamgaze(tmp_path / "data")


@pytest.fixture
def publisher(monkeypatch):
    """A server on this machine that stands in for both publishers."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            self.send_response(503 if server.requests <= server.busy else server.status)
            self.send_header("Content-Length", str(len(server.body)))
            self.end_headers()
            self.wfile.write(server.body[: len(server.body) // 2] if server.cut else server.body)

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    vars(server).update(body=XQUAD, status=200, cut=False, requests=0, busy=0)
    address = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda _: None))
    monkeypatch.setattr(xquad, "URL", address)
    monkeypatch.setattr(webqamgaze, "URL", f"{address}/archive.zip")
    monkeypatch.setitem(xquad.SHA256, "en", hashlib.sha256(XQUAD).hexdigest())
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def cached(tmp_path):
    return sorted(path.name for path in (tmp_path / "cache").rglob("*") if path.is_file())


def test_webqamgaze_in_any_language_and_both_tasks(corpus):
    study = gazelens.load("webqamgaze", language="tr")
    assert set(study.trials["task"]) == {"information_seeking", "normal_reading"}
    assert study.items["item", "source_id", "answer", "label"].rows() == [
        ("TR_v01/a_Sun_0_qa_0", "q1", "sabah", None),
        ("TR_v01/meco_para_1_qa_0", None, None, "True"),
    ]
    assert set(study.readers["cohort", "exclusion"].rows()) == {
        ("crowd", None),
        ("link", "work not approved"),
    }
    assert study.samples["x", "y"].row(1) == (50, 80)


def test_ocr_boxes_reach_the_right_words_and_the_rest_is_listed(corpus):
    result = gazelens.audit("webqamgaze", recipe="published", resamples=100)
    assert result.scores.filter(source="gaze")["score"].to_list() == pytest.approx(
        [1 / 3, 0, 1 / 3, 1 / 3, 0]
    )
    assert result.tables["unaligned"]["kind", "label"].rows() == [("box without a word", "|")]


def test_no_worker_id_reaches_the_study(corpus):
    study = gazelens.load("webqamgaze")
    assert "WORKER" not in study.readers.write_csv() + study.trials.write_csv()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:200], "not valid JSON"),
        (lambda text: text.replace("approved_flag", "x"), "'approved_flag' is missing"),
        (lambda text: text.replace("[93, 101, 100]", "[93, 101]"), "not a complete"),
    ],
)
def test_a_damaged_recording_is_named(corpus, damage, message):
    path = corpus / "webqamgaze/scripts/pre_processed_data/AWORKER1_mturk_TR_v01.json"
    path.write_text(damage(path.read_text()))
    with pytest.raises(GazelensError, match=f"TR_v01.json.*{message}"):
        gazelens.load("webqamgaze")


@pytest.mark.parametrize(
    ("name", "language", "message"),
    [
        ("webqamgaze", "en", "no recordings in 'en'. It has recordings in tr"),
        ("xquad", "fr", "no language 'fr'"),
        ("webqa", None, "neither a study folder nor the name of a dataset. .* are example"),
    ],
)
def test_what_does_not_exist_is_named(corpus, name, language, message):
    with pytest.raises(GazelensError, match=message):
        gazelens.load(name, language=language)


@pytest.mark.parametrize(("answer", "start", "span"), [("ice", 9, [(11, 14)]), ("snow", 0, [])])
def test_a_wrong_answer_offset_is_mended_and_a_missing_answer_marks_nothing(
    corpus, answer, start, span
):
    (corpus / "xquad/xquad.en.json").write_text(squad("Salt melts ice.", "What?", answer, start))
    rationale = gazelens.load("xquad", language="en").items["rationale"][0]
    assert [(part["start"], part["end"]) for part in rationale] == span


def test_a_file_is_downloaded_once_and_again_if_damaged(publisher, tmp_path):
    for _ in range(2):
        assert gazelens.load("xquad", language="en").items["answer"].to_list() == ["Salt"]
    assert publisher.requests == 1
    (tmp_path / "cache/data/xquad/xquad.en.json").write_text(json.dumps({"data": []}))
    assert gazelens.load("xquad", language="en").items.height == 1
    assert publisher.requests == 2


def test_a_download_is_tried_again(publisher):
    publisher.busy = 2
    assert gazelens.load("xquad", language="en").items.height == 1
    assert publisher.requests == 3


@pytest.mark.parametrize("name", ["xquad", "webqamgaze"])
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"cut": True}, "cut"),
        ({"status": 404}, "answered 404"),
        ({"body": b"<html>Sign in</html>"}, "checksum is wrong|archive is damaged"),
    ],
)
def test_a_failed_download_says_why_and_leaves_nothing(publisher, tmp_path, name, fault, message):
    vars(publisher).update(fault)
    with pytest.raises(GazelensError, match=message):
        gazelens.load(name, language="en")
    assert cached(tmp_path) == []


def test_the_archive_is_unpacked_after_a_cut_connection(publisher, corpus, tmp_path):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("top/scripts/pictures/page.png", "not needed")
        for path in (corpus / "webqamgaze").rglob("*"):
            files.write(path, f"top/{path.relative_to(corpus / 'webqamgaze')}")
    (corpus / "webqamgaze").rename(tmp_path / "elsewhere")
    publisher.body, publisher.cut = archive.getvalue(), True
    with pytest.raises(GazelensError, match="cut"):
        gazelens.load("webqamgaze")
    publisher.cut = False
    for _ in range(2):
        assert gazelens.load("webqamgaze").readers.height == 2
    assert publisher.requests == 3 + 1
    assert {name.rpartition(".")[2] for name in cached(tmp_path)} == {"csv", "json"}


def test_without_a_network_the_message_says_what_to_put_where(monkeypatch):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unanswered.getsockname()[1]}/archive.zip"
        monkeypatch.setattr(webqamgaze, "URL", url)
        with pytest.raises(GazelensError) as caught:
            gazelens.load("webqamgaze")
    for part in (url, "no connection", "DATA/webqamgaze", "GAZELENS_DATA=DATA"):
        assert part in str(caught.value)


def test_the_example_is_simulated_and_always_the_same(example):
    assert example.simulated
    assert "simulated" in repr(example)
    assert example.items["rationale"].list.len().to_list() == [1] * 24
    assert gazelens.load("example").samples.equals(example.samples)


def test_saving_without_naming_a_dataset_is_refused(run):
    code, printed = run("data", "--out", "study")
    assert (code, "name one as STUDY" in printed) == (2, True)


def test_the_publishers_greek_loads_as_el_and_too_few_readers_stop_nothing(
    tmp_path, monkeypatch, run
):
    write_webqamgaze(write_webqamgaze(tmp_path / "data"), "el", "GR")
    monkeypatch.setenv("GAZELENS_DATA", str(tmp_path / "data"))
    code, printed = run("data", "webqamgaze")
    assert (code, "(el, tr)" in printed) == (0, True)
    assert "'el' has too few readers for reliable results: 1 usable of 2." in printed
    assert gazelens.load("webqamgaze", language="el").items["source_id"].count() == 1
    assert run("audit", "webqamgaze", "--keep-unfit")[0] == 0
    assert run("gaze", "webqamgaze")[0] == 0
