"""A collection's design: its file, its memory, its lists, and what it tells the researcher."""

import io
import zipfile
from collections import Counter

import polars as pl
import pytest
from places import RELEASED
from polars.testing import assert_frame_equal
from visits import TEXTS, Reader, researcher, text_of

import gazelens
from gazelens import GazelensError

DESIGN = """
items = "items.json"
language = "en"
ask = ["glasses", "age"]
screen_out = ["no_camera"]
completion_code = "DONE"
screened_out_code = "OUT"

[[practice]]
text = "Snails are slow."
question = "What is slow?"

[[checks]]
text = "To show that you read, choose green."
question = "Which colour?"
choices = ["red", "green"]
answer = "green"
"""


@pytest.fixture
def design(tmp_path):
    (tmp_path / "design.toml").write_text(DESIGN)
    return tmp_path / "design.toml"


def visit(client, name, check="green"):
    reader = Reader(client)
    for item in reader.arrive(name):
        reader.read(item, answer=TEXTS.get(text_of(item), (None, check))[1]).raise_for_status()
    reader.send("PUT", "visit/end")
    return reader


def test_practice_checks_and_questions_about_the_reader(start, design):
    collection, client = start(design)
    assigned = Reader(client).arrive()
    assert [item["practice"] for item in assigned] == [True, False, False, False, False]
    assert text_of(assigned[1]) in TEXTS
    good, _ = visit(client, "-good"), visit(client, "careless", check="red")
    good.send("PUT", "visit/about", {"glasses": True, "age": 31, "first_language": "not asked"})
    assert good.send("GET", "visit").json()["ending"]["code"] == "DONE"
    assert "DONE" not in client.get("/api/experiment").text

    study = collection.publish()
    assert (study.items.height, study.trials.height) == (3, 6)
    assert study.readers["glasses", "age", "first_language", "checks_failed"].rows() == [
        (True, 31, None, 0),
        (None, None, None, 1),
    ]
    exported = pl.read_csv(
        io.StringIO(researcher(collection, client).send("GET", "approvals").text)
    )
    assert exported["platform_id", "decision", "why", "done", "given"].rows() == [
        (None, "not finished", "left early", 0, 4),
        ("-good", "approve", "finished, and passed every attention check", 4, 4),
        ("careless", "review", "failed 1 of 1 attention check", 4, 4),
    ]


def test_the_researcher_can_tell_checks_and_practice_from_analysed_texts(start, design):
    collection, client = start(design)
    visit(client, "a")
    assert collection.progress()["readers"][0]["checks"] == 1
    trials = researcher(collection, client).send("GET", "readers/r001/trials").json()
    others = [trial["item"] for trial in trials if not trial["analysed"]]
    assert others == ["(practice 1)", "(check 1)"]


def test_the_plan_and_the_code_have_flags_and_a_wrong_folder_is_named(start, run, items):
    flags = "--readers-an-item", 7, "--completion-code", "042"
    assert run("collect", items, "--out", "study", "--no-serve", *flags)[0] == 0
    settings = start(None)[0].design.settings
    assert (settings.readers_an_item, settings.completion_code) == (7, "042")
    assert "no earlier collection in sutdy" in run("collect", "--out", "sutdy", "--no-serve")[1]
    assert "--out with the folder of the study from which" in run("collect", "--erase", "a")[1]


def test_later_commands_need_no_flags(start, run, items):
    collection, client = start(task="normal_reading", completion_url="https://example.org/done")
    for name in ("a", "b"):
        visit(client, name)
    before = collection.publish()
    assert run("collect", items, "--out", "study", "--erase", "a")[0] == 0
    items.unlink()
    assert run("collect", "--out", "study", "--no-serve")[0] == 0
    after = gazelens.load("study")
    assert after.languages == ["en"]
    assert_frame_equal(after.trials, before.trials.filter(reader="r002"))
    assert start(None)[0].design.settings.completion_url == "https://example.org/done"


def test_a_released_collection_goes_on(run, start, tmp_path):
    zipfile.ZipFile(RELEASED / "collection-1.zip").extractall(tmp_path)
    before = gazelens.load(tmp_path / "study")
    code, output = run("collect", "items.json", "--out", "study", "--no-serve")
    after = gazelens.load("study")
    assert (code, after.languages) == (0, ["en"])
    assert "were recovered" in output
    for name in ("readers", "trials", "samples", "boxes"):
        table = getattr(before, name)
        assert_frame_equal(getattr(after, name).select(table.columns), table)

    collection, client = start(None)
    reader = Reader(client)
    reader.token = "two" * 12
    assert [reader.read(item).status_code for item in reader.left()] == [200, 200]
    assert reader.send("PUT", "visit/end").is_success
    visit(client, "three")
    assert collection.publish().trials["task", "disturbed"].rows() == [("normal_reading", None)] * 9


def test_pairs_choices_and_unused_columns(start, run, tmp_path):
    table = "Premise,Hypothesis,Questions,Choices,Correct answer,Source\n"
    (tmp_path / "t.csv").write_text(
        table + "A dog runs.,It moves.,Does it follow?,yes | no,yes,web\n"
    )
    assert "not used: Source" in run("collect", "t.csv", "--out", "study", "--no-serve")[1]
    collection, client = start(tmp_path / "t.csv")
    reader = Reader(client)
    (item,) = reader.arrive()
    assert (text_of(item), item["choices"]) == ("A dog runs.\nIt moves.", ["yes", "no"])
    reader.read(item, answer="yes")
    assert collection.publish().trials["correct"].to_list() == [True]


def test_a_new_label_may_not_change_the_choices_of_items_that_were_read(start, tmp_path):
    (tmp_path / "t.csv").write_text(table := "text,label\nWarm,good\nDull,bad\n")
    Reader(start(tmp_path / "t.csv")[1]).arrive()
    (tmp_path / "t.csv").write_text(table + "Long,mixed\n")
    with pytest.raises(GazelensError, match=r"from \(bad, good\) to \(bad, good, mixed\)"):
        start(tmp_path / "t.csv")


def test_conditions_go_round_in_balanced_lists(start, tmp_path):
    rows = [
        f"Sentence {n} is {condition}.,{n},{condition}" for n in range(6) for condition in "abc"
    ]
    (tmp_path / "t.csv").write_text("\n".join(["text,set,condition", *rows, "A filler.,,"]))
    collection, client = start(tmp_path / "t.csv")
    for number in range(6):
        visit(client, f"p{number}", check=None)
    trials = collection.publish().trials
    assert Counter(trials["item"].value_counts()["count"]) == {2: 18, 6: 1}
    assert set(
        trials.drop_nulls("condition_condition")
        .group_by("reader", "condition_condition")
        .len()["len"]
    ) == {2}
    (tmp_path / "u.csv").write_text("\n".join(["text,set,condition", *rows[1:]]))
    with pytest.raises(GazelensError, match=r"no version in 1 condition \(a\)"):
        start(tmp_path / "u.csv")


def test_an_upload_names_its_visit_and_item_and_a_second_showing_is_marked(start):
    collection, client = start()
    reader = Reader(client)
    first, second, _ = reader.arrive()
    assert "another text" in reader.read(first, item=second["item"]).text
    assert "another visit" in reader.read(first, visit=None).text
    assert "another visit" in reader.read(first, visit="0" * 16).text
    for position, showing in ((0, "a"), (0, "a"), (1, "b"), (1, "c")):
        reader.send("PUT", f"visit/trials/{position}/showings/{showing}")
    reader.read(first, showing="a")
    reader.read(second, showing="c", disturbed=["hidden"])
    study = collection.publish()
    assert study.trials["disturbed"].to_list() == [None, "reread, hidden"]
    steps = gazelens.audit(study, undisturbed=True, resamples=100).tables["exclusions"]
    assert steps.filter(step="reread or disturbed")["trials_removed"].item() == 1


def test_an_id_moves_to_another_computer_until_it_has_read(start, design):
    _, client = start(design)
    first, second, third = (Reader(client) for _ in range(3))
    first.arrive("p+1")
    assert second.read(second.arrive("p+1 ")[0]).is_success
    assert second.send("PUT", "visit/screening", {"reason": "no_camera"}).status_code == 409
    arrival = {"consent": True, "platform_id": "p+1"}
    assert third.send("PUT", "visit", arrival).json()["code"] == "begun_elsewhere"
    for item in second.left():
        second.read(item)
    second.send("PUT", "visit/end")
    assert third.send("PUT", "visit", arrival).json()["code"] == "finished_elsewhere"


def test_a_camera_that_stops_is_loss_and_a_search_is_no_drift(start, tmp_path):
    words = " ".join(["word"] * 14)
    (tmp_path / "t.csv").write_text(
        "text,question\n" + "".join(f"{n} {words},Why?\n" for n in range(6))
    )
    collection, client = start(tmp_path / "t.csv")
    stopped, searching = Reader(client), Reader(client)
    stopped.read(
        stopped.arrive()[0],
        duration=32_000,
        samples=[[50 * n, 40 + 9 * n, 130, 0] for n in range(40)],
    )
    for place, item in enumerate(searching.arrive()):
        searching.read(
            item,
            duration=2000,
            samples=[[50 * n, 40 + 200 * place + 2 * n, 130, 0] for n in range(40)],
        )
    first, second = gazelens.check_gaze(collection.publish()).readers.to_dicts()
    assert (first["data_loss"], first["advice"]) == (pytest.approx(1 - 2 / 32), "drop")
    assert "drift" not in second["reasons"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("per_raeder = 3", "no setting 'per_raeder'. Did you mean 'per_reader'?"),
        ("per_reader = 0", "'per_reader' is not valid. Expected `int` >= 1"),
        ('ask = ["income"]', "'ask[0]' is not valid. Invalid enum value 'income'"),
        ('[[checks]]\ntext = "No answer."', "An attention check needs an answer"),
        ('[[checks]]\ntext = "A"\nmark = true', "'mark' comes after a line [[checks]]"),
        ('[[practice]]\ntext = "A"\nanser = "B"', "no field 'anser'. Its fields are text, "),
        ('consent = "form.txt"', "'consent' names the file form.txt, which does not exist"),
    ],
)
def test_a_faulty_design_is_refused_and_nothing_is_stored(run, items, tmp_path, line, message):
    (tmp_path / "d.toml").write_text(f'items = "items.json"\n{line}\n')
    assert message in run("collect", "d.toml", "--out", "study", "--no-serve")[1]
    assert not list(tmp_path.glob("study*"))
