"""The researcher's advice: how many to recruit, which items they get, and whom to approve."""

import csv
import io
import json
import random

import httpx
import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect
from recruited import let_come, made_up_texts
from visits import Reader, researcher, text_of

import gazelens
from gazelens import GazelensError
from gazelens.collecting.approval import approvals_csv
from gazelens.collecting.review import review


@pytest.fixture
def rng():
    random.seed(0)
    return np.random.default_rng(0)


def visit(client, name, *trials):
    """Each trial is what differs from a plain upload with the right answer."""
    reader = Reader(client)
    items = reader.arrive(name)
    for item, changes in zip(items, trials, strict=False):
        reader.read(item, **{"answer": "yes"} | changes).raise_for_status()
    if len(trials) >= len(items):
        reader.send("PUT", "visit/end").raise_for_status()
    return items


@pytest.fixture
def six_items(tmp_path):
    rows = "".join(
        f"Text {n} has some more words for a reader to pass,Is it?,yes\n" for n in range(6)
    )
    (tmp_path / "six.csv").write_text(f"text,question,answer\n{rows}")
    return tmp_path / "six.csv"


def test_the_page_and_the_check_give_one_plan_that_allows_for_all_losses(start, run, rng):
    collection, _ = start(made_up_texts(rng, 6), per_reader=3, readers_an_item=10)
    assert "and 60% of trials are assumed" in collection.progress()["plan"]["plans"][0][1]
    usable = let_come(collection, 16, rng, readers=0.2, trials=0.2, leave=0.3)
    study = collection.publish()
    assert study.items["empty_visits"].sum() > 0 < study.readers["unread"].sum()
    page, check = collection.progress(), gazelens.check_gaze(collection.out)
    assert check.plan["usable"].item() == pytest.approx(len(usable) / (16 * 3))
    assert page["people"] == check.recruitment.people > (60 - len(usable)) / len(usable) * 16
    assert page["plan"]["headline"].startswith(f"Recruit {page['people']} more people.")
    assert "will finish" in page["plan"]["allowance"]
    assert run("gaze", "study", "--pictures", 0)[1].startswith(page["plan"]["headline"])


def test_the_reasons_give_the_number_and_say_what_a_small_study_lacks(start, rng):
    collection, _ = start(made_up_texts(rng, 2), readers_an_item=20)
    let_come(collection, 2, rng)
    page = collection.progress()
    ((_, reasons),) = page["plan"]["plans"]
    # Two people with only usable trials, and two assumed ones with 60%: 36 / 2 / 0.8 = 22.5.
    assert "36 usable trials, on 2 items. A person reads about 2 items, and 80% of" in reasons
    assert "blends the 100% seen so far with a rule of thumb of 60%" in reasons
    assert f"takes 23 people with average luck, and {page['people']} with the margin" in reasons
    assert f"adds {page['people'] - 23} people as a margin" in page["plan"]["allowance"]
    assert "the items have only 2. Add more texts" in reasons


def test_noise_is_never_enough_even_where_the_design_has_a_plan(start, rng):
    collection, _ = start(made_up_texts(rng, 4), readers_an_item=3)
    let_come(collection, 6, rng, gaze="noise")
    plan = collection.progress()["plan"]
    assert plan["headline"].startswith("Recruit no more people for now. Gaze was recorded, but")
    assert "do not clearly agree" in plan["headline"]
    assert "enough" not in json.dumps(plan)


def test_a_rule_of_thumb_says_so_and_suits_the_tracker_that_people_are_recruited_for(start, rng):
    collection, _ = start(made_up_texts(rng, 3))
    assert collection.progress()["plan"]["headline"].endswith("only a rule of thumb so far.")
    let_come(collection, 4, rng)
    study = collection.study()
    trackers = pl.Series(["WebGazer", "mouse"] * 2)
    study.readers = study.readers.with_columns(tracker=trackers)
    study.items = study.items.with_columns(planned_tracker=pl.lit("webcam_or_mouse"))
    check = gazelens.check_gaze(study)
    assert check.plan["tracker", "planned", "readers", "usable", "recruited_for"].rows() == [
        ("mouse", 10, 2, 1, False),
        ("webcam", 30, 2, 0.5, True),
    ]
    assert check.recruitment.people == check.plan["sittings"][1] > 2 * 28


def test_a_camera_that_never_works_stops_the_recruiting(start, rng):
    collection, _ = start(made_up_texts(rng, 2))
    let_come(collection, 5, rng, readers=1)
    headline = collection.progress()["plan"]["headline"]
    assert headline == "Recruit no more people for now. No trial is usable."


def test_new_readers_get_the_items_with_the_fewest_usable_trials(start, six_items):
    collection, client = start(six_items, per_reader=3)
    lost = visit(client, "a", {"samples": []}, {"disturbed": ["face_lost"]}, {})[:2]
    unread = visit(client, "b", {}, {})[2]
    collection.database.rows("UPDATE readers SET seen = 0")
    collection.publish()
    assert set(map(text_of, Reader(client).arrive())) == set(map(text_of, [*lost, unread]))


def test_a_list_whose_reader_was_unusable_is_given_out_again(start, rng):
    collection, client = start(made_up_texts(rng, 6, conditions=3))
    *_, lost = (visit(client, f"p{n}", *[{"samples": []} if n == 2 else {}] * 2) for n in range(3))
    collection.publish()
    assert set(map(text_of, Reader(client).arrive())) == set(map(text_of, lost))


def test_approval_goes_by_what_a_reader_did_and_names_each_reason(start, six_items):
    collection, client = start(six_items)
    wrong, quick, no_camera = {"answer": "no"}, {"duration": 400}, {"disturbed": ["camera_lost"]}
    visits = {
        "stopped": ([{}, no_camera], "approve", "read until their camera failed"),
        "gone": ([{}], "not finished", "left early"),
        "quick": ([quick] * 6, "approve", "finished"),
        "camera": (
            [no_camera | {"samples": []}] * 6,
            "approve",
            "the camera stopped in 6 of 6 trials, which does not count against them",
        ),
        "blind": ([{"samples": []}] * 6, "approve", "the camera recorded no gaze in 6 of 6"),
        "half": ([wrong, {}] * 3, "approve", "finished"),
        "wrong": ([wrong, wrong, {}] * 2, "review", "4 of 6 answers are wrong"),
        "rushed": ([quick | wrong] * 6, "review", "read at 1,000 words a minute or more in 6"),
        "away": ([{"disturbed": ["hidden"]}] * 6, "review", "another tab or window in 6 of 6"),
        "reading": ([{}], "not finished", "still reading"),
    }
    for name, (trials, *_) in visits.items():
        visit(client, name, *trials)
    for reader in collection.progress()["readers"]:
        _, decision, why = visits[reader["platform_id"]]
        assert (reader["decision"], why in reader["why"]) == (decision, True), reader
    visit(client, "late", *[wrong] * 6)
    assert collection.progress()["readers"][0]["decision"] == "wait"


def test_a_pointer_that_uncovers_nothing_is_the_readers_doing(start, six_items):
    collection, client = start(six_items, per_reader=2, task="normal_reading")
    visit(client, "idle", *[{"samples": []}] * 2)
    visit(client, "busy", {}, {})
    study = collection.study()
    study.readers = study.readers.with_columns(tracker=pl.lit("mouse"))
    doubts = [conduct.doubts for conduct in review(study).conduct.values()]
    assert doubts == [["left nearly all of the text blurred in 2 of 2 trials"], []]


def test_a_folder_that_cannot_be_written_stops_all_advice(start, six_items):
    collection, client = start(six_items, per_reader=1)
    visit(client, "a", {})
    collection.publish()
    collection.out.rename(collection.out.with_name("aside"))
    collection.out.write_text("A file is in the way.")
    with pytest.raises(GazelensError):
        collection.publish()
    page = collection.progress()
    assert page["problem"].startswith("The study folder cannot be written.")
    assert (page["plan"], page["readers"][0]["decision"]) == (None, "wait")
    assert "approve" not in researcher(collection, client).send("GET", "approvals").text
    collection.out.unlink()
    collection._publish_any_changes()
    assert collection.progress()["readers"][0]["decision"] == "approve"


def test_the_page_knows_of_max_readers(start, six_items):
    collection, client = start(six_items, per_reader=1, max_readers=2, readers_an_item=1)
    visit(client, "a", {})
    page = collection.progress()
    assert "only 1 place left" in page["places"]
    assert f"`max_readers={1 + page['people']}`, `serve=False`" in page["places"]
    visit(client, "b", {})
    assert collection.progress()["places"].startswith("The study is full")


def test_ids_are_exported_unchanged_and_nothing_can_call_a_formula():
    harmless = ["5f3a9c", "-x7-Kq_", "+4479", "@ann", "-12", "ann@example.org"]
    risky = ["=A1", "-2+3", '=HYPERLINK("x")', "@SUM(1)", "-a,=b", "+cmd|x"]
    rows = [{"platform_id": name, "why": "-a"} for name in harmless + risky]
    exported = list(csv.DictReader(io.StringIO(approvals_csv(rows[::-1]))))
    assert [row["platform_id"] for row in exported] == harmless + [f"'{name}" for name in risky]
    assert {row["why"] for row in exported} == {"'-a"}


@pytest.mark.filterwarnings("ignore:Readers will see a generic consent form")
def test_the_page_speaks_plainly_and_fits_a_phone(six_items, window, monkeypatch, tmp_path):
    monkeypatch.setattr("gazelens.collecting.server.library_files", dict)
    page = window(390, 700).new_page()
    with (
        gazelens.collect(six_items, tmp_path / "s", language="en", port=0, per_reader=2) as served,
        httpx.Client(base_url=served.address, trust_env=False) as client,
    ):
        visit(client, "=" + "5f3a9c" * 10, {"disturbed": ["face_lost"]}, {})
        visit(client, "gone", {})
        experiment = served._experiment
        experiment.database.rows("UPDATE readers SET seen = seen - 1501 * 60 WHERE reader = 2")
        experiment.publish()
        page.goto(served.researcher_address)
        expect(page.locator("#readers")).to_contain_text("left early; last active 25 hours ago")
        expect(page.locator("#answer")).to_have_text(experiment.progress()["plan"]["headline"])
        edges = page.locator("td").evaluate_all("all => all.map(e => e.offsetLeft + e.scrollWidth)")
        assert max(edges) <= 390
        page.get_by_role("button", name="List the ids").click()
        expect(page.locator("#ids")).to_have_value("=" + "5f3a9c" * 10)
        page.get_by_role("button", name="Show gaze").last.click()
        expect(page.locator("dialog")).to_contain_text(
            "Disturbed because the camera lost their face."
        )
        page.keyboard.press("Escape")

        url = "**/api/readers/r001/trials"
        (trial, _) = researcher(experiment, client).send("GET", "readers/r001/trials").json()
        page.route(url, lambda route: route.fulfill(json=[trial | {"tracker": "mouse"}]))
        page.get_by_role("button", name="Show gaze").last.click()
        expect(page.locator("dialog")).to_contain_text("the path of the mouse")
        assert page.locator("dialog circle").count() == len(trial["words"])
        page.keyboard.press("Escape")
    alerts = []
    page.on("dialog", lambda dialog: alerts.append(dialog.message) or dialog.dismiss())
    with page.expect_event("dialog"):
        page.get_by_role("button", name="Export").click()
    assert alerts == ["The server cannot be reached. Is it still running?"]
