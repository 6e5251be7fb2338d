"""Starting a collection again, changing it while it runs, and erasing a reader."""

import shutil

import pytest
from visits import Reader, researcher

import gazelens
from gazelens import GazelensError
from gazelens.collecting.opening import open_experiment

TABLE = "text,question,answer\nThe ferry is old.,What is old?,ferry\n"
SECOND = "The tower is tall.,What is tall?,tower\n"
URL = "https://example.org/done"


def settings_after(given, out, **changes):
    experiment = open_experiment(given, out, changes)
    experiment.database.close()
    return experiment.design.settings


@pytest.mark.parametrize("name", ["t.csv", "d.toml"])
def test_items_added_to_the_file_are_taken_in_even_after_a_move(tmp_path, name):
    (old := tmp_path / "old").mkdir()
    (old / "t.csv").write_text(TABLE)
    (old / "d.toml").write_text('items = "t.csv"')
    gazelens.collect(old / name, old / "study", language="en", serve=False)
    new = shutil.move(old, tmp_path / "new")
    (new / "t.csv").write_text(TABLE + SECOND)
    assert gazelens.collect(out=new / "study", serve=False).study.items.height == 2


def test_a_file_that_no_longer_fits_does_not_keep_a_collection_from_going_on(start, tmp_path):
    (tmp_path / "t.csv").write_text(TABLE)
    Reader(start(tmp_path / "t.csv")[1]).arrive()
    (tmp_path / "t.csv").write_text(TABLE.replace("old.", "new."))
    with pytest.warns(UserWarning, match="t.csv cannot be used as it is now.* another text"):
        assert start(None)[0].design.passages["1"].text == "The ferry is old."


def test_a_running_server_takes_over_what_another_process_stored(start, run, tmp_path):
    (tmp_path / "t.csv").write_text(TABLE)
    collection, client = start(tmp_path / "t.csv")
    reader = Reader(client)
    reader.read(reader.arrive()[0], answer="boat")
    (tmp_path / "t.csv").write_text(TABLE.replace(",ferry", ",boat") + SECOND)
    assert run("collect", "--out", "study", "--no-serve", "--completion-url", URL)[0] == 0
    study = collection.publish()
    assert (study.items.height, study.trials["correct"].to_list()) == (2, [True])
    assert len(Reader(client).arrive()) == 2
    reader.send("PUT", "visit/end")
    assert reader.send("GET", "visit").json()["ending"]["url"] == URL


def test_each_setting_keeps_the_value_that_was_given_last(items, tmp_path):
    design, out, head = tmp_path / "d.toml", tmp_path / "study", 'items = "items.json"\n'
    (tmp_path / "consent.txt").write_text("May we?")
    design.write_text(head + "per_reader = 2\nmark = true")
    settings_after(design, out, language="en", completion_url=URL, consent=tmp_path / "consent.txt")
    again = settings_after(design, out)
    assert (again.completion_url, again.wording["consent"], again.mark) == (URL, "May we?", True)

    settings_after(None, out, per_reader=1)
    with pytest.warns(UserWarning, match="sets for per_reader is not used, because an option"):
        assert settings_after(design, out).per_reader == 1
    design.write_text(head + "per_reader = 10")
    edited = settings_after(None, out)
    assert (edited.per_reader, edited.mark, edited.completion_url) == (10, False, URL)


def test_a_study_s_unknown_language_can_be_set_as_the_warning_says(tmp_path):
    texts = [{"text": "t", "string": "Bees dance.", "language": "und"}]
    study = gazelens.Study("s", texts=texts, items=[{"item": "t", "text": "t"}])
    with pytest.warns(UserWarning, match="Resume collecting with only `out` and `language`"):
        gazelens.collect(study, tmp_path / "study", serve=False)
    resumed = gazelens.collect(out=tmp_path / "study", language="en", serve=False)
    assert resumed.study.languages == ["en"]


def test_a_name_that_two_readers_answer_to_erases_neither(start, run):
    collection, client = start()
    for name in ("R002", "r001", "r003"):
        reader = Reader(client)
        reader.read(reader.arrive(name)[0])
    code, output = run("collect", "--out", "study", "--erase", "r002")
    assert code == 1
    assert "Pass --erase pseudonym/r002 or --erase id/r002" in " ".join(output.split())
    assert researcher(collection, client).send("DELETE", "readers/r003").is_success
    assert collection.database.erase("id/r002") == "r001"
    assert collection.database.erase("pseudonym/r002") == "r002"


def test_an_old_sqlite_is_named(start, monkeypatch, tmp_path):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 31, 1))
    with pytest.raises(GazelensError, match=r"SQLite 3\.35 or newer, and this Python has 3\.31\.1"):
        start()
    assert not list(tmp_path.glob("study*"))


def test_conditions_without_sets_are_asked_about(start, tmp_path):
    (tmp_path / "t.csv").write_text("text,condition\nThe horse fell.,a\nThe horse that fell.,b\n")
    with pytest.raises(GazelensError, match="Are some of them versions of one text"):
        start(tmp_path / "t.csv")
    assert not list(tmp_path.glob("study*"))
    (tmp_path / "t.csv").write_text("text,condition,set\nA horse fell.,a,1\nA cow rose.,b,2\n")
    assert len(Reader(start(tmp_path / "t.csv")[1]).arrive()) == 2


def test_the_option_for_a_column_that_an_error_names_works_and_is_remembered(run, tmp_path):
    (tmp_path / "t.csv").write_text(TABLE.replace("text", "Film review"))
    command = "collect", "--out", "study", "--language", "en", "--no-serve"
    assert "--column text=NAME" in run(*command, "t.csv")[1]
    assert "the column 'film'" in run(*command, "t.csv", "--column", "text=film")[1]
    assert run(*command, "t.csv", "--column", "text=Film review")[0] == 0
    (tmp_path / "t.csv").write_text(TABLE.replace("text", "Film review") + SECOND)
    assert run(*command)[0] == 0
    assert gazelens.load("study").texts["string"][1] == "The tower is tall."
