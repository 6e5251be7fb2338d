"""The server, its database and the study that they keep, as a browser's requests meet them."""

import json
import sqlite3
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlsplit

import httpx
import polars as pl
import pytest
from visits import ANSWERS, TEXTS, VALIDATION, Reader, researcher, served, text_of

import gazelens
from gazelens import GazelensError
from gazelens.collecting import database, libraries
from gazelens.collecting.uploads import MAX_BYTES, MAX_SAMPLES
from gazelens.collecting.visits import REQUESTS_PER_MINUTE
from gazelens.collecting.wording import ENGLISH, read_wording


def test_a_visit_becomes_a_study_without_the_readers_id(start, tmp_path):
    collection, client = start(completion_url="https://example.org/done?cc=C0DE")
    reader = Reader(client)
    assigned = reader.arrive("5f3a9c-prolific")
    assert sorted(map(text_of, assigned)) == sorted(TEXTS)
    assert "C0DE" not in client.get("/api/experiment").text
    assert reader.send("PUT", "visit/end").status_code == 409

    reader.send("PUT", "visit/validations/first", VALIDATION | {"accuracy": 10})
    for item, right in zip(assigned, (True, False, True), strict=True):
        answer = f"The {TEXTS[text_of(item)][1].upper()}." if right else "no idea"
        assert reader.read(item, answer=answer).is_success
    reader.send("PUT", "visit/validations/last", VALIDATION)
    reader.send("PUT", "visit/end").raise_for_status()
    assert reader.send("GET", "visit").json()["ending"]["url"].endswith("C0DE")

    collection.publish()
    study = gazelens.load(tmp_path / "study")
    assert study.trials["correct"].to_list() == [True, False, True]
    assert study.readers["reader", "accuracy", "finished"].rows() == [("r001", 80, True)]
    assert study.samples.height == 6 * study.words.height
    for table in (tmp_path / "study").glob("*.parquet"):
        assert "5f3a9c" not in pl.read_parquet(table).write_json()


def test_repeats_change_nothing_and_a_reload_goes_on(start):
    collection, client = start()
    reader = Reader(client)
    assigned = reader.arrive("p1")
    assert [reader.read(assigned[0]).status_code for _ in range(2)] == [200, 200]
    assert reader.read(assigned[0], answer="second thoughts").json()["code"] == "stored"
    assert reader.arrive("p1") == assigned[1:]
    assert collection.publish().trials["answer"].to_list() == ["a guess"]


def test_a_token_reaches_only_its_own_visit(start):
    collection, client = start()
    first, second, stranger = (Reader(client) for _ in range(3))
    first.read(first.arrive("p1")[0], answer="a secret")
    assert len(second.arrive("p2")) == 3
    assert "a secret" not in first.send("GET", "visit").text
    taken = stranger.send("PUT", "visit", {"consent": True, "platform_id": "P1"})
    assert (taken.status_code, taken.json()["code"]) == (409, "begun_elsewhere")
    for refused in (
        stranger.send("GET", "visit"),
        stranger.read(second.left()[0]),
        second.send("GET", "progress"),
        second.send("DELETE", "readers/r001"),
        researcher(collection, client).send("GET", "visit"),
        client.get("/api/progress"),
    ):
        assert refused.status_code == 401
        assert "token" in refused.json()["detail"]
    assert collection.publish().trials["reader"].to_list() == ["r001"]


@pytest.mark.parametrize(
    ("changes", "status", "reason"),
    [
        ({"answer": "x" * MAX_BYTES}, 413, "over 4 MiB"),
        ({"samples": [[0, 1, 1, 0]] * (MAX_SAMPLES + 1)}, 422, "length <= 60000"),
        ({"samples": [[0, "left", 1, 0]]}, 422, "$.samples[0][1]"),
        ({"samples": [[0, 1, None, 0]]}, 422, "only one of x and y"),
        ({"samples": [[0, 1, 1, 1]]}, 422, "page that was not sent"),
        ({"marks": [99]}, 422, "no word 99"),
        ({"pages": []}, 422, "$.pages"),
        ({"picture": "data:image/png"}, 422, "unknown field `picture`"),
    ],
)
def test_a_bad_upload_is_refused_with_its_reason(start, changes, status, reason):
    reader = Reader(start()[1])
    assigned = reader.arrive()
    answer = reader.read(assigned[0], **changes)
    assert answer.status_code == status
    assert reason in answer.json()["detail"]
    assert reader.left() == assigned


@pytest.mark.parametrize("body", [b"", b'{"duration": ', b"\xff\xfe", b'{"duration": NaN}'])
def test_what_is_not_json_is_refused(start, body):
    reader = Reader(start()[1])
    reader.arrive()
    assert "malformed" in reader.send("PUT", "visit/trials/0", content=body).json()["detail"]


def test_a_trial_without_a_face_or_without_frames_is_kept(start):
    collection, client = start()
    reader = Reader(client)
    assigned = reader.arrive()
    reader.read(assigned[0], samples=[])
    assert collection.publish().trials.height == 1
    reader.read(assigned[1], samples=[[40 * n, None, None, 0] for n in range(50)], cut=True)
    assert "incomplete in 1 trial (r001/002), because it reached" in collection.publish().notes[0]
    progress = researcher(collection, client).send("GET", "progress").json()
    assert progress["readers"][0]["quality"]["advice"] == "drop"


def test_consent_places_and_rates_are_limited(start):
    _, client = start(max_readers=1)
    first, second = Reader(client), Reader(client)
    assert first.send("PUT", "visit", {"consent": False}).status_code == 422
    assigned = first.arrive()
    assert Reader(client).arrive(), "a visit that has read nothing takes up no place"
    first.read(assigned[0])
    assert second.send("PUT", "visit", {"consent": True}).json()["code"] == "full"
    answers = Counter(first.send("GET", "visit").status_code for _ in range(REQUESTS_PER_MINUTE))
    assert answers == {200: REQUESTS_PER_MINUTE - 2, 429: 2}


def test_items_get_equally_many_readers_and_nobody_a_text_twice(start, tmp_path):
    rows = [(f"This is text {n}.", f"Question {n}{letter}?") for n in range(6) for letter in "ab"]
    pl.DataFrame(rows, ["text", "question"], orient="row").write_csv(tmp_path / "many.csv")
    _, client = start(tmp_path / "many.csv", per_reader=3)
    visits = [Reader(client).arrive() for _ in range(20)]
    assert all(len(set(map(text_of, assigned))) == 3 for assigned in visits)
    readers = Counter(item["question"] for assigned in visits for item in assigned)
    assert len(readers) == 12
    assert max(readers.values()) - min(readers.values()) <= 2


def test_an_absent_readers_items_and_place_go_to_others(start, monkeypatch):
    _, client = start(per_reader=1, max_readers=3)
    readers = [Reader(client) for _ in range(3)]
    assigned = [reader.arrive()[0] for reader in readers]
    assert sorted(map(text_of, assigned)) == sorted(TEXTS)
    for reader, item in zip(readers[:2], assigned, strict=False):
        reader.read(item)
    monkeypatch.setattr(database, "ABSENT_SECONDS", -1)
    assert Reader(client).arrive() == assigned[2:]


def test_what_half_of_the_readers_marked_is_the_rationale(start, tmp_path):
    (tmp_path / "reviews.csv").write_text(
        "text,label\nA warm and funny little film,good\nDull from the very start,bad\n"
    )
    collection, client = start(tmp_path / "reviews.csv", mark=True)
    for marks, answer in (([1, 3, 4], "good"), ([3, 4], "good"), ([0, 1], "bad")):
        reader = Reader(client)
        item = next(item for item in reader.arrive() if "warm" in text_of(item))
        assert item["choices"] == ["bad", "good"]
        reader.read(item, marks=marks, answer=answer)
    study = collection.publish()
    spans = study.items.filter(label="good")["rationale"][0]
    assert [text_of(item)[span["start"] : span["end"]] for span in spans] == [
        "warm",
        "funny little",
    ]
    assert study.trials["correct"].to_list() == [True, True, False]
    assert study.marks["annotator"].to_list() == study.readers["person"].to_list()
    assert study.marks["rationale"][2].to_list() == [{"start": 0, "end": 6}]


def test_an_erased_reader_leaves_no_trace(start, run, items, tmp_path):
    collection, client = start()
    readers = [Reader(client) for _ in range(3)]
    for number, reader in enumerate(readers):
        reader.read(reader.arrive(f"person-{number}")[0], answer=f"answer-{number}")
    collection.publish()
    assert researcher(collection, client).send("DELETE", "readers/r003").is_success
    assert readers[2].send("GET", "visit").status_code == 401
    command = "collect", items, "--out", "study", "--language", "en", "--erase"
    assert "Erased reader r001" in run(*command, "PERSON-0")[1]
    assert "no reader 'r009'" in run(*command, "r009")[1]
    assert gazelens.load("study").trials["answer"].to_list() == ["answer-1"]
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("study.collection*"))
    assert [b"person-%d" % n in stored or b"answer-%d" % n in stored for n in range(3)] == [0, 1, 0]
    late = Reader(client)
    late.read(late.arrive()[0])
    assert collection.publish().readers["reader"].to_list() == ["r002", "r004"]


def test_a_collection_refuses_changed_items_and_newer_formats(start, items, tmp_path):
    _, client = start()
    Reader(client).arrive()
    items.write_text(items.read_text().replace("Which trees", "What"))
    with pytest.raises(GazelensError, match="another text, question or task: q0"):
        start()
    with closing(sqlite3.connect(tmp_path / "study.collection.sqlite")) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (2,)
        connection.execute("PRAGMA user_version = 3")
    with pytest.raises(GazelensError, match="format version 3"):
        start()


def test_a_folder_with_other_recordings_is_never_overwritten(start, example, tmp_path):
    example.save(tmp_path / "study")
    with pytest.raises(GazelensError, match="already exists"):
        start()
    database.Database(database.database_path(tmp_path / "study")).close()
    with pytest.raises(GazelensError, match="readers who were not collected here"):
        start()[0].publish()
    assert gazelens.load(tmp_path / "study").trials.height == example.trials.height


@pytest.mark.parametrize(
    ("table", "options", "reason"),
    [
        ("text\nNo question here.", ["--task", "information_seeking"], "needs a question"),
        ("text,label\nOnly one class.,good", [], "has 1 (good). List them with --choice."),
        ("text,label,choices\nA text.,a,a", [], "has 1 (a). List them in its column 'choices'"),
        ("text\nA text.", ["--per-reader", 201], "--per-reader is not valid"),
        ("text,label\nA text.,good", ["--choice", "a", "--choice", "b"], "not among the choices"),
        ("text\n" + "word " * 2001, [], "the limit is 2,000"),
        ("text\nA text.", ["--task", "skimming"], "no task 'skimming'"),
        ("text\nA text.", ["--completion-url", "example.org"], "starting with https://"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_design_that_cannot_run_is_refused(run, tmp_path, table, options, reason):
    (tmp_path / "texts.csv").write_text(table)
    code, output = run("collect", "texts.csv", "--out", "study", "--no-serve", *options)
    assert code == 1
    assert reason in output
    assert not list(tmp_path.glob("study*"))


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ('nxt = "Weiter"', "no phrase named 'nxt'"),
        ('progress = "Text {nummer}"', "must contain {number} and {total}"),
        ("next = Weiter", "line 1"),
    ],
)
def test_a_faulty_translation_is_refused(tmp_path, line, reason):
    (tmp_path / "de.toml").write_text(line)
    with pytest.raises(GazelensError, match=reason):
        read_wording(tmp_path / "de.toml")


def test_the_printed_wording_is_a_whole_translation(run, tmp_path):
    assert run("collect", "--print-wording") == (0, ENGLISH)
    (tmp_path / "de.toml").write_text('next = "Weiter"')
    with pytest.warns(UserWarning, match="which will be shown in English"):
        assert read_wording(tmp_path / "de.toml") == read_wording(None) | {"next": "Weiter"}


def test_a_library_that_differs_from_its_hash_is_not_served(monkeypatch, tmp_path):
    package = libraries.PACKAGES[0]
    (tmp_path / "npm").mkdir()
    (tmp_path / "npm" / f"{package.name}-{package.version}.tgz").write_bytes(b"something else")
    monkeypatch.setenv("GAZELENS_DATA", str(tmp_path))
    with pytest.raises(GazelensError, match="differs from the file that npm publishes"):
        libraries.library_files()


def test_a_hundred_readers_lose_nothing_when_the_server_is_killed(items, library_cache, tmp_path):
    acknowledged, halfway, together = set(), threading.Event(), threading.Barrier(100)
    command = library_cache, items, tmp_path / "study", "--language", "en"

    def visit(number):
        reader = Reader(client)
        assigned = reader.arrive(f"p{number}")
        together.wait(60)
        for item in assigned:
            answer = f"{number}/{item['position']}"
            reader.read(item, answer=answer).raise_for_status()
            acknowledged.add(answer)
            if len(acknowledged) >= 150:
                halfway.set()
        reader.send("PUT", "visit/end").raise_for_status()

    with (
        served(*command) as first,
        httpx.Client(base_url=first.address, trust_env=False, timeout=60) as client,
        ThreadPoolExecutor(100) as pool,
    ):
        visits = [pool.submit(visit, number) for number in range(100)]
        assert halfway.wait(120)
        first.kill()
        first.wait()
        promised = set(acknowledged)
        with closing(sqlite3.connect(tmp_path / "study.collection.sqlite")) as connection:
            rows = connection.execute("SELECT upload FROM trials WHERE upload NOT NULL").fetchall()
        assert promised <= {json.loads(upload)["answer"] for (upload,) in rows}
        assert len(rows) < 300
        with served(*command, port=urlsplit(first.address).port) as second:
            for future in visits:
                future.result()
    assert (second.returncode, second.researcher) == (0, first.researcher)
    study = gazelens.load(tmp_path / "study")
    assert study.trials.height == len(acknowledged) == 100 * len(ANSWERS)
    assert set(study.trials["answer"]) == acknowledged
    assert study.readers["finished"].all()


def test_without_serving_the_gaze_is_not_reviewed(start, run, monkeypatch):
    _, client = start()
    for name in ("a", "b"):
        reader = Reader(client)
        reader.read(reader.arrive(name)[0])
    monkeypatch.setattr("gazelens.collecting.experiment.review", lambda *_: pytest.fail("reviewed"))
    assert run("collect", "--out", "study", "--no-serve")[0] == 0
    assert run("collect", "--out", "study", "--erase", "a")[0] == 0
    assert gazelens.load("study").readers["reader"].to_list() == ["r002"]


def test_a_visit_has_read_once_a_text_has_shown_to_that_reader(start):
    _, client = start()
    first, second = Reader(client), Reader(client)
    first.arrive()
    second.arrive()
    assert first.send("PUT", "visit/trials/0/showings/a").json() == {"first": True}
    assert first.send("PUT", "visit/trials/0/showings/b").json() == {"first": False}
    assert first.send("GET", "visit").json()["has_read"] is True
    assert second.send("GET", "visit").json()["has_read"] is False
