"""Files of texts and labels, and the cells that mean nothing, or the same."""

import csv
import io
import json
import unicodedata

import polars as pl
import pytest
from exports import TEXTS, as_csv, asc, gaze_table, jspsych_rows
from hypothesis import given
from hypothesis import strategies as st
from imported import REUSED, marked
from polars.testing import assert_frame_equal

import gazelens
from gazelens import GazelensError
from gazelens.datasets.texts import open_texts
from gazelens.formats.examples import Columns
from gazelens.formats.explanations import read_explanations
from gazelens.formats.items import read_items
from gazelens.formats.labels import choose_classes
from gazelens.formats.receipt import FileReceipt
from gazelens.formats.tables import read_table

BY_WORD = {"f.csv": "reader,item,duration,word\na,1,200,0\na,1,210,NaN\na,2,230,1\n"}


def test_a_second_file_without_ids_moves_no_gaze(take):
    first = "text\nOne red apple\nTwo green pears\n"
    take(BY_WORD, "study", texts=first)
    study, notes = take({}, "study", texts="text\nA quite different sentence\n")
    assert "numbered from 3" in notes
    assert gazelens.reading_measures(study)["string", "total_time"].row(0) == ("One", 200)
    assert study.fixations["word"].to_list() == [0, None, 1]
    assert take({}, "study", texts=first)[0].items.height == 3


def test_a_text_with_trials_is_never_replaced(take, tmp_path):
    study, _ = take(BY_WORD, "study", texts="id,text\n1,One red apple\n2,Two pears\n9,Unread\n")
    with pytest.raises(GazelensError, match="the id '1' already belongs to the text “One red"):
        take({}, "study", texts="id,text\n1,One ripe apple\n")
    assert_frame_equal(gazelens.load(tmp_path / "study").texts, study.texts)
    study, _ = take(
        {}, "study", texts="id,text,label\n1,One red apple,fruit\n9,Other\n", replace=True
    )
    assert sorted(study.texts["string"]) == ["One red apple", "Other", "Two pears"]


@pytest.mark.parametrize("name", ["t.jsonl", "t.json", "t.csv", "t.parquet"])
def test_hugging_face_s_squad(take, tmp_path, name):
    rows = [
        {
            "id": "q1",
            "context": "cat or cat",
            "question": "Who?",
            "answers": {"text": ["cat"], "answer_start": [7]},
        },
        {
            "id": "q2",
            "context": "A dog.",
            "question": "Why?",
            "answers": {"text": [], "answer_start": []},
        },
    ]
    if name.endswith("parquet"):
        pl.DataFrame(rows).write_parquet(tmp_path / name)
    else:
        lines = "\n".join(map(json.dumps, rows))
        (tmp_path / name).write_text(as_csv(rows) if name.endswith("csv") else lines)
    study, _ = take({}, texts=[tmp_path / name])
    assert study.items["answer", "rationale"].rows() == [
        ("cat", [{"start": 7, "end": 10}]),
        (None, None),
    ]


def test_hatexplain_in_both_layouts(take):
    post = {"post_tokens": ["what", "a", "rude", "man", "!"]}
    post["rationales"] = [[0, 0, 1, 1, 0], [0, 1, 1, 1, 0], [0, 0, 1, 0, 1], [1]]
    votes = [{"label": label} for label in ("offensive", "normal", "offensive")]
    for name, content in {
        "dataset.json": {"p1": post | {"post_id": "p1", "annotators": votes}},
        "train.jsonl": post | {"id": "p1", "annotators": {"label": [2, 1, 2]}},
    }.items():
        study, _ = take({}, texts={name: json.dumps(content)})
        assert (marked(study), study.items["item", "label"].row(0)) == (
            [["rude man"]],
            ("p1", "offensive"),
        )
        assert [len(spans) for spans in study.marks["rationale"]] == [1, 1, 2]


def test_eraser_s_defaults_and_pairs(take):
    documents = {"a_premise": "A dog runs .", "a_hypothesis": "An animal moves ."}
    evidence = {"docid": "a_hypothesis", "text": "animal", "start_token": -1, "end_token": -1}
    line = {"annotation_id": "a", "docids": None, "query": "?", "evidences": [[evidence]]}
    listed = "\n".join(json.dumps({"docid": k, "document": v}) for k, v in documents.items())
    with pytest.raises(GazelensError):
        take({}, texts={"docs.jsonl": listed})
    study, _ = take({}, texts={"val.jsonl": json.dumps(line)})
    assert marked(study) == [["animal"]]
    assert open_texts(study, Columns()).examples[0].parts == tuple(documents.values())


def test_a_table_of_pairs(take):
    study, _ = take({}, texts="Premise,Hypothesis,label\nA dog runs.,It moves.,yes\n")
    assert open_texts(study, Columns()).examples[0].parts == ("A dog runs.", "It moves.")


def test_names_of_languages(take):
    rows = "".join(
        f"q{n},Text {n},{name}\n" for n, name in enumerate(["English", "EN", "en-US", "eng"])
    )
    assert take({}, texts="id,text,language\n" + rows, language=None)[0].languages == ["en"]
    assert "not know the language 'elvish'" in take({}, texts="text\nHi\n", language="Elvish")[1]


def test_half_an_emoji_is_named_by_its_place(take):
    with pytest.raises(GazelensError, match=r"t.json, line 2, column 12: \\ud83d is only half"):
        take({}, texts={"t.json": '[{"id": 1,\n"text": "A \\ud83d"}]'})


def test_an_id_is_one_person_however_it_is_typed(take):
    files = {
        f"{n}.csv": as_csv(jspsych_rows(n, subject=name))
        for n, name in enumerate([" anna ", "Anna"])
    }
    files["t.csv"] = as_csv(gaze_table(["ａｎｎａ"], step=20))
    assert take(files)[0].readers["person"].to_list() == ["r001"] * 3


def test_labels_that_look_alike_or_like_missing_ones(tmp_path):
    labels = ["é", unicodedata.normalize("NFD", "é"), "NA", "EU", "None"] * 2
    (tmp_path / "l.csv").write_text("text,label\n" + "".join(f"a b,{label}\n" for label in labels))
    examples = open_texts(tmp_path / "l.csv", Columns(), training=True).examples
    assert choose_classes(examples, None)[0] == ["EU", "NA", "None", "é"]
    (tmp_path / "l.csv").write_text("text,label\na,good\nb,NA\n")
    with pytest.raises(GazelensError, match="line 3: 'label' is empty"):
        open_texts(tmp_path / "l.csv", Columns(), training=True)


@pytest.mark.parametrize(("other", "expected"), [("EU", {"EU", "NA"}), ("east", {"east", None})])
def test_every_format_tells_the_code_na_from_a_missing_value(take, other, expected):
    regions = {"bees": "NA", "tides": other}
    table = [row | {"region": regions[row["item"]]} for row in gaze_table(["ann"])]
    jspsych = [
        row | {"region": regions.get(row.get("stimulus", "")[4:-4])} for row in jspsych_rows()
    ]
    eyelink = asc()
    for number, region in enumerate(regions.values()):
        variable = f"MSG\t{10_000 * (number + 1)} !V TRIAL_VAR region {region}\n"
        eyelink = eyelink.replace(f"TRIALID {number}\n", f"TRIALID {number}\n{variable}")
    files = {"t.csv": as_csv(table), "p.json": json.dumps(jspsych), "e.asc": eyelink}
    for name, content in files.items():
        study, _ = take({name: content}, conditions="region")
        assert set(study.trials["condition_region"]) == expected, name


def test_a_first_line_that_begins_with_the_word_text(tmp_path):
    (tmp_path / "t.txt").write_text("Text, images and sound were all fine.\nWell, I hated it.\n")
    assert len(open_texts(tmp_path / "t.txt", Columns()).examples) == 2


def test_a_model_s_inputs_are_no_methods_and_whole_numbers_are_scores(take, tmp_path):
    study, _ = take({"s.csv": "item,word,duration\nbees,0,200\n"}, texts=TEXTS)
    row = {"item": "bees", "tokens": study.texts["string"][0].split(), "shap": [0, 0.5] + [0] * 6}
    row |= {"input_ids": list(range(8)), "attention_mask": [1] * 8}
    (tmp_path / "e.jsonl").write_text(json.dumps(row))

    explanations = read_explanations(tmp_path / "e.jsonl", study)
    assert [(key.source, scores[1]) for key, scores in explanations.scores.items()] == [
        ("shap", 0.5)
    ]
    assert "not read as explanation methods: input_ids, attention_mask" in explanations.notes[0]


@REUSED
@given(
    rows=st.lists(
        st.lists(st.text('ab,"\n', max_size=3), min_size=2, max_size=2), min_size=1, max_size=8
    ),
    quoting=st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
    block=st.sampled_from([1, 20, 1000]),
)
def test_any_cells_come_back_in_blocks_of_any_size(tmp_path, monkeypatch, rows, quoting, block):
    monkeypatch.setattr("gazelens.files.BLOCK_CHARACTERS", block)
    rows, file = [[str(n), *row] for n, row in enumerate(rows)], io.StringIO()
    csv.writer(file, quoting=quoting, lineterminator="\n").writerows([["id", "x", "y"], *rows])
    (tmp_path / "t.csv").write_text(file.getvalue())
    table = read_table(tmp_path / "t.csv", ["id"])
    assert [list(row) for row in table.frame.fill_null("").rows()] == rows
    assert table.places[-1] == file.getvalue().count("\n")


def test_a_job_without_an_option_for_columns_is_told_only_to_rename_one(tmp_path):
    (tmp_path / "t.csv").write_text("id,body\na,Owls hunt\n")
    with pytest.raises(GazelensError, match=r"are id, body\. Rename the right one to 'text'\.$"):
        read_items(tmp_path / "t.csv", "en", "utf-8", None, FileReceipt())


def test_boxes_without_a_width_are_told_to_name_that_column(take):
    boxes = "stimulus,label,x,y,breite,height\na,Owls,0,0,90,30\n"
    with pytest.raises(GazelensError, match=r'columns={"width": "NAME"}'):
        take({}, boxes=boxes)
    assert take({}, boxes=boxes, columns={"width": "breite"})[0].boxes["width"].item() == 90
