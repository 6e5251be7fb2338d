"""Each annotator's marks: from a table, through a study's life, and back."""

import json

import polars as pl
import pytest
from exports import as_csv

import gazelens
from gazelens import GazelensError

TEXT = "A warm, funny film"
HEAD = "id,text,annotator,label,rationale\n"


def row(annotator, rationale, label="good", item="t1"):
    return f'{item},"{TEXT}",{annotator},{label},{rationale}\n'


def quoted(table):
    return [[TEXT[s["start"] : s["end"]] for s in spans] for spans in table["rationale"].to_list()]


@pytest.fixture
def add(tmp_path):
    def add(content, out="study", **options):
        (tmp_path / "marks.csv").write_text(content)
        marks = tmp_path / "marks.csv"
        return gazelens.import_recordings(marks=marks, out=tmp_path / out, language="en", **options)

    return add


@pytest.mark.parametrize(
    "cell",
    [
        *("[0, 0, 1, 1]", "0 0 1 1", "0,0,1,1", "[0. 0. 1. 1.]", "[False, False, True, True]"),
        *([0, 0, 1, 1], [False, False, True, True], [0.0, 0.0, 1.0, 1.0]),
        *("[[8, 18]]", "[(7, 18, 'POS')]", [[8, 18]], [{"start": 8, "end": 18}]),
        *("funny film", '["funny film"]', ["funny film"]),
    ],
)
def test_every_form_of_a_rationale(cell):
    texts = pl.DataFrame({"text": [TEXT], "rationale": [cell]})
    assert quoted(gazelens.import_recordings(texts=texts, language="en").items) == [["funny film"]]


def test_marks_may_count_tokens_and_a_number_may_be_a_quotation():
    tokens = {"tokens": [["a", "warm", ",", "funny", "film"]], "rationales": [[0, 1, 0, 0, 1]]}
    study = gazelens.import_recordings(texts=pl.DataFrame(tokens | {"text": TEXT}), language="en")
    assert quoted(study.items) == [["warm", "film"]]
    study = gazelens.import_recordings(texts=pl.DataFrame(tokens), language="en")
    assert study.texts["string"].item() == "a warm , funny film"
    score = pl.DataFrame({"text": ["It ended 1 0 today"], "rationale": ["1 0"]})
    spans = gazelens.import_recordings(texts=score, language="en").items["rationale"]
    assert spans.to_list() == [[{"start": 9, "end": 12}]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEAD + row("ann", "0 1 0"), "line 2: the rationale has 3 marks, but the text has 4 words"),
        (
            HEAD + row("ann", '"[2, 3]"'),
            "line 2: the rationale contains 2, .*a 0 or 1 for each word",
        ),
        (HEAD + row("ann", '"[[5, 99]]"'), "line 2: the span from 5 to 99 is not within"),
        (HEAD + row("ann", "warm") + row("ANN", "film"), "line 3: this annotator has another row"),
        (HEAD + row("ann", "warm") + "t1,Other,bo,good,\n", "line 3: .* has another text"),
        (HEAD + row("ann", '"warm,film"'), r"line 2: .*not in the text.*separate them with \|"),
        (HEAD + row("", "warm"), "line 2: 'annotator' is empty"),
        ("id,annotator,rationale\nt9,ann,warm\n", "line 2: there is no item 't9'"),
        ("text,who,rationale\nA film,ann,film\n", "lacks the column 'annotator'"),
        ("text,annotator,why\nA film,ann,film\n", "lacks the column 'rationale'"),
    ],
)
def test_a_bad_table_is_refused_with_its_place(add, content, message):
    with pytest.raises(GazelensError, match=message):
        add(content)


def test_annotators_are_added_under_pseudonyms_and_the_majority_follows(add, tmp_path):
    first = "id,text,annotator,label,rationale,age\n" + row("Annabel", "warm,61", "bad")
    assert add(first).items["label"].item() == "bad"
    later = "id,annotator,label,rationale\nT1,bo,good,film\nt1,cy,good,0 0 1 1\nt1,di,good,\n"
    add(later)
    study = add(later)
    assert study.marks.columns == ["item", "annotator", "rationale", "label"]
    assert study.marks["annotator"].to_list() == ["r001", "r002", "r003", "r004"]
    assert quoted(study.marks) == [["warm"], ["film"], ["funny film"], []]
    assert (quoted(study.items), study.items["label"].item()) == ([["film"]], "good")
    assert gazelens.load(tmp_path / "study").marks.equals(study.marks)

    with pytest.raises(GazelensError, match=r"already has different marks .* item 't1'"):
        add(HEAD + row("bo", "warm"))
    assert quoted(add(HEAD + row("bo", "warm"), replace=True).items) == [["warm,"]]
    (tmp_path / "study.key.json").unlink()
    assert add(first).marks.height == 4


def test_a_rationale_that_the_user_gave_stays(add, tmp_path):
    texts = pl.DataFrame({"id": ["mine"], "text": [TEXT], "rationale": ["funny"]})
    gazelens.import_recordings(texts=texts, out=tmp_path / "study", language="en")
    study = add(as_csv([{"text": TEXT, "rater": name, "marks": "film"} for name in "ab"]))
    assert (quoted(study.items), study.marks["item"].to_list()) == ([["funny"]], ["mine"] * 2)


@pytest.mark.filterwarnings("ignore:No gaze lies on a word")
def test_marks_survive_a_filter_and_an_export(add, tmp_path):
    study = add(HEAD + row("ann", "warm") + row("bo", "") + row("bo", "film", item="t2"))
    assert study.filter(item="t2").marks.height == 1
    study.export(tmp_path / "tables")
    for out in ("copy", "study"):
        again = gazelens.import_recordings(tmp_path / "tables", tmp_path / out)
        assert again.marks.equals(study.marks)

    add(HEAD + row("somebody else", "funny"), out="other")
    for _ in range(2):
        merged = gazelens.import_recordings(tmp_path / "tables", tmp_path / "other")
        assert (merged.marks.height, merged.marks["annotator"].n_unique()) == (4, 3)


def test_one_id_is_one_person_as_reader_and_annotator(add, tmp_path):
    add(HEAD + row("ann", "warm") + row("bo", "film"))
    words = {"reader": "bo", "item": "t1", "label": TEXT.split(), "total_time": [0, 210, 300, 250]}
    study = gazelens.import_recordings(pl.DataFrame(words), tmp_path / "study")
    assert study.readers["person"].item() == study.marks["annotator"][1]
    assert json.loads((tmp_path / "study.key.json").read_text())["people"]["bo"] == "r002"


@pytest.mark.parametrize(
    ("cell", "span", "note"),
    [
        ("funny", (2, 7), "line 2: 'funny' occurs more than once in the text. A quotation marks"),
        ("[[3, 4]]", (3, 4), "line 2: the span from 3 to 4 is 'u', which cuts a word. Spans count"),
        ("funny cast", (19, 29), ""),
        ("[[19, 29]]", (19, 29), ""),
    ],
)
def test_a_rationale_that_may_mark_other_words_than_meant_is_noted(take, cell, span, note):
    study, notes = take({}, texts=f'text,rationale\nA funny plot and a funny cast.,"{cell}"\n')
    assert study.items["rationale"].to_list() == [[{"start": span[0], "end": span[1]}]]
    assert note in notes if note else not notes
