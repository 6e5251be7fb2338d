"""Texts, pseudonyms, adding to a study, and the way out again."""

import json
import os
import subprocess
import sys

import pytest
from exports import BOXES, SENTENCES, TEXTS, as_csv, jspsych_rows, write_all
from imported import SHOWN, assert_same, marked

import gazelens
from gazelens import GazelensError
from gazelens.formats.recordings.source import LARGEST_RECORDING_BYTES

ONE, TWO = ({f"p{n}.csv": as_csv(jspsych_rows(n))} for n in (1, 2))


def test_the_order_of_imports_does_not_matter_and_repeating_changes_nothing(take, tmp_path):
    whole, _ = take(ONE | TWO, "whole", **SHOWN)
    take(ONE, "parts")
    take({}, "parts", boxes=BOXES)
    take(TWO, "parts", texts=TEXTS)
    assert_same(gazelens.load(tmp_path / "parts"), whole)
    (tmp_path / "parts/notes.txt").write_text("mine")
    for again in (ONE | TWO, {"renamed.json": json.dumps(jspsych_rows(1))}):
        take(again, "parts", **SHOWN)
        assert_same(gazelens.load(tmp_path / "parts"), whole)
    assert (tmp_path / "parts/notes.txt").read_text() == "mine"
    (tmp_path / "parts.key.json").unlink()
    assert_same(take(TWO, "parts")[0], whole)


def test_a_whole_copy_replaces_a_cut_one_and_not_the_other_way(take):
    cut = {"p1.csv": ONE["p1.csv"][:-500]}
    assert take(cut, "study")[0].trials.height == 1
    assert take(ONE, "study")[0].trials.height == 2
    study, _ = take(cut, "study")
    assert (study.readers.height, study.trials.height) == (1, 2)


def test_one_id_with_other_gaze_is_a_second_sitting_if_the_user_says_so(take):
    take({"a.csv": as_csv(jspsych_rows(1, subject="Kim"))}, "study")
    again = {"b.csv": as_csv(jspsych_rows(2, subject="kim"))}
    with pytest.raises(GazelensError, match=r"replace=True.*sitting="):
        take(again, "study")
    study, _ = take(again, "study", sitting="May")
    assert study.readers["reader", "person"].rows() == [("r001", "r001"), ("r001-2", "r001")]


KILLED = """
import os, pathlib, sys
import gazelens
replace, left = pathlib.Path.replace, int(sys.argv[1])
def dying(self, target):
    global left
    if (left := left - 1) < 0:
        os._exit(9)
    return replace(self, target)
pathlib.Path.replace = dying
gazelens.import_recordings("p2.csv", "study")
"""


@pytest.mark.parametrize(("moves", "readers"), [(1, 1), (4, 2)])
def test_a_killed_import_leaves_the_old_study_or_the_new(take, tmp_path, moves, readers):
    studies = {1: take(ONE, "study", **SHOWN)[0], 2: take(ONE | TWO, **SHOWN)[0]}
    assert subprocess.run([sys.executable, "-c", KILLED, str(moves)], cwd=tmp_path).returncode == 9
    assert_same(gazelens.load(tmp_path / "study"), studies[readers])
    assert_same(take(TWO, "study")[0], studies[2])
    assert all(file.is_file() for file in (tmp_path / "study").iterdir())


def test_a_file_past_the_limit_is_refused_unread(take, tmp_path):
    (tmp_path / "huge.csv").touch()
    os.truncate(tmp_path / "huge.csv", LARGEST_RECORDING_BYTES + 1)
    with pytest.raises(GazelensError, match="over the limit of 4 GiB"):
        take([tmp_path / "huge.csv"])


def test_squad_questions_are_found_by_their_ids(take):
    qas = [
        {"id": name, "question": "?", "answers": [{"text": "to", "answer_start": start}]}
        for name, start in (("bees", 11), ("other", 30))
    ]
    squad = {"data": [{"paragraphs": [{"context": SENTENCES["bees"], "qas": qas}]}]}
    study, _ = take(ONE, texts={"squad.json": json.dumps(squad)}, boxes=BOXES)
    assert study.trials["item", "task"].row(0) == ("bees", "information_seeking")
    assert [spans[0]["start"] for spans in study.items["rationale"][:2]] == [11, 30]


def test_eraser_tokens_become_spans(take, tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/d1").write_text("a dull  film .\nnot one laugh .\n")
    evidences = [[{"docid": "d1", "start_token": a, "end_token": b}] for a, b in ((1, 3), (4, 7))]
    line = {"annotation_id": "a", "classification": "NEG", "query": "", "evidences": evidences}
    study, _ = take({}, texts={"val.jsonl": json.dumps(line)})
    assert marked(study) == [["dull  film", "not one laugh"]]
    assert study.items["label"].to_list() == ["NEG"]
    with pytest.raises(GazelensError, match=r"line 1: the document '\.\./d1' is neither"):
        take({}, texts={"val.jsonl": json.dumps(line | {"docids": ["../d1"]})})


def test_a_table_of_labels_and_quoted_rationales(take):
    table = f"ID;Text;Label;Rationale\nbees;{SENTENCES['bees']};animals;Bees | distant flowers\n"
    study, _ = take(ONE, texts=table)
    assert marked(study) == [["Bees", "distant flowers"]]
    assert study.trials["task"][0] == "classification"
    with pytest.raises(GazelensError, match="line 2: the rationale 'wasps' is not in the text"):
        take(ONE, texts=table.replace("Bees |", "wasps |"))


def test_boxes_overrule_a_name_that_leads_to_another_text(take):
    swapped = TEXTS.replace("\nbees,", "\nx,").replace("\ntides,", "\nbees,")
    study, _ = take(ONE, texts=swapped, boxes=BOXES)
    assert study.trials["item"].to_list() == ["x", "bees"]


def test_a_box_of_several_hebrew_words_is_cut_from_the_right(take):
    boxes = "text,label,x,y,width,height\na,שלום לכל העולם,0,0,420,40\n"
    study, _ = take({"f.csv": "item,x,y,duration\na,400,20,200\n"}, boxes=boxes, language="he")
    assert gazelens.reading_measures(study)["total_time"].to_list() == [200, 0, 0]


def test_from_the_command_line_and_out_again(run, tmp_path):
    write_all(tmp_path)
    (tmp_path / "texts.csv").write_text(TEXTS.replace("What do", "=1+1 What do"))
    (tmp_path / "bad.csv").write_text("a,b\n1,2\n")
    shown = ["--texts", "texts.csv", "--boxes", "boxes.csv", "--language", "en"]
    code, output = run("import", "p1.csv", "bad.csv", "s1.asc", *shown, "--out", "study")
    assert (code, gazelens.load("study").readers.height) == (1, 2)
    assert "Error: bad.csv has no header" in output
    assert "not added twice: 2." in run("import", "p1.csv", "--out", "study")[1]
    assert "already exists" in run("import", "p1.csv", "--out", ".")[1]

    assert run("export", "study", "--out", "tables")[0] == 0
    assert "'=1+1" in (tmp_path / "tables/items.csv").read_text()
    assert run("import", "tables/samples.csv", "--out", "back")[0] == 0
    assert gazelens.load("back").samples.equals(gazelens.load("study").samples)
