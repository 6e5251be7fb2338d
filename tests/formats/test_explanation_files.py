import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from makers import changed, word_study
from polars.testing import assert_frame_equal
from scipy.special import softmax

import gazelens
from gazelens import GazelensError, limits
from gazelens.formats.explanations import read_explanations
from gazelens.study.passages import passages
from gazelens.study.scores import score_table

CLEAN = "item,source,start,end,score\nt,lrp,0,2,0.5\nt,lrp,2,4,1.25\nt,lrp,5,14,-2\n"
SCORES = [1.25, -2, -2]


@pytest.fixture
def study():
    study = word_study({"t": ("Salt melts ice.", "Salt")}, {})
    return changed(study, items=study.items.with_columns(source_id=pl.lit("007")))


@pytest.fixture
def read(study, tmp_path):
    def read(content, name="made.csv", study=study):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        explanations = read_explanations(tmp_path / name, study)
        table = score_table(passages(study), explanations.scores, explanations.predictions)
        return replace(explanations, scores=table)

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\nt,", "\n007,"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\r\n"),
        CLEAN.replace("\n", "\n\n,,,,\n"),
        CLEAN.replace("item,source,start", "Item,SOURCE, Start").replace("lrp", "LRP"),
        "\ufeffScores by item, final\nitem\n\n" + CLEAN,
        "item,source,word,score\nt,lrp,0,1.25\nt,lrp,1.0,−2\nt,lrp,2,-2e0",
    ],
)
def test_a_table_as_people_save_it(read, content):
    scores = read(content).scores
    assert scores["score"].to_list() == SCORES
    assert scores["item", "source", "run"].unique().rows() == [("t", "lrp", "made")]


@pytest.mark.parametrize("suffix", ["json", "jsonl"])
def test_json(read, suffix):
    frame = pl.read_csv(CLEAN.encode())
    content = frame.write_json() if suffix == "json" else frame.write_ndjson()
    assert read(content, f"made.{suffix}").scores["score"].to_list() == SCORES


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            CLEAN.replace("1.25", "high"),
            "line 3: 'high' in the column 'score' is not a finite number",
        ),
        (
            CLEAN.replace("1.25", "NaN"),
            "line 3: 'NaN' in the column 'score' is not a finite number",
        ),
        (CLEAN.replace("1.25", ""), "line 3: 'score' is empty"),
        (CLEAN.replace("1.25", "inf"), "line 3: 'inf'"),
        (CLEAN.replace("1.25", '"1,250"'), "line 3: the comma in '1,250'"),
        (CLEAN.replace("1.25", "1,25"), "line 3: the row has 6 cells, but the header has only 5"),
        (CLEAN.replace("5,14", "5,99"), "line 4: the span is not within the 15 characters"),
        (
            CLEAN.replace("5,14", "5.5,14"),
            "line 4: '5.5' in the column 'start' is not a whole number",
        ),
        (CLEAN + "t,lrp,0,2,0.7\n" + "t,lrp,2,4,9\nt,lrp,5,14,1\n", "line 5: an earlier row"),
        (
            "item,source,word,score\nt,lrp,bees,1\n",
            "line 2: .*'bees'.*number, counted from 0.*'tokens'",
        ),
        (CLEAN.replace("score", "value"), "lacks the column 'score'"),
        (CLEAN.replace("end", "start"), "two columns named 'start'"),
        (CLEAN.replace("\nt,", "\nu,"), "names none of this audit's items"),
        (CLEAN.replace("lrp", "gaze"), "contains no explanations"),
        (CLEAN.splitlines()[0], "has no rows"),
        ("", "no header with the column 'item'"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_fault_is_named_with_its_place(read, content, message):
    with pytest.raises(GazelensError, match=f"made.csv.*{message}"):
        read(content)


def test_a_file_over_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(limits.check_file, "__defaults__", (10,))
    with pytest.raises(GazelensError, match="over the limit"):
        read(CLEAN)


def test_other_items_and_unscored_words_are_counted(study, tmp_path):
    (tmp_path / "few.csv").write_text("item,source,start,end,score\nt,x,0,4,1\nother,x,0,4,1")
    result = gazelens.audit(study, explanations=tmp_path / "few.csv", resamples=100)
    assert result.notes == [
        "few.csv also has scores for 1 item outside this audit: other. Those scores are not used.",
        "The explanations of few give no score to 2 words. A missing score counts as 0.",
    ]


def test_an_id_that_two_languages_share_needs_a_language(read):
    both = word_study({"e": ("Salt melts ice.", None), "d": ("Salz taut Eis..", None)}, {})
    both = changed(
        both,
        texts=both.texts.with_columns(language=pl.Series(["en", "de"])),
        items=both.items.with_columns(source_id=pl.lit("t")),
    )
    with pytest.raises(GazelensError, match=r"line 2.*several languages"):
        read(CLEAN, study=both)
    marked = CLEAN.replace("item,", "language,item,").replace("\nt,", "\nDE,t,")
    assert set(read(marked, study=both).scores["item"]) == {"d"}


def test_lists_of_tokens_as_brandl_and_colleagues_saved_them(read):
    raw = [3.0, 0.0, 1.0, 2.0, 0.5]
    row = {"xquad_id": "007", "model": "m", "seed": 3, "answer_f1": 40.0, "lrp": [1, -1, -2, 0, 4]}
    row |= {"tokens": ["Salt", "melt", "##s", "ice", "."], "rollout_first": [0.2] * 5}
    explanations = read(json.dumps(row | {"rollout_last": softmax(raw).tolist()}), "saved.jsonl")
    assert explanations.predictions["run", "f1"].rows() == [("m#3", 0.4)]
    assert set(explanations.scores["source"]) == {"lrp", "rollout"}
    assert explanations.scores.filter(source="lrp")["score"].to_list() == [1, -1, 4]
    np.testing.assert_allclose(explanations.scores.filter(source="rollout")["score"], [3, 1, 2])

    for fault, message in (
        ({"lrp": [1]}, "number for each token"),
        ({"tokens": list("vwxyz")}, "do not spell"),
    ):
        with pytest.raises(GazelensError, match=f"line 1: .*{message}"):
            read(json.dumps(row | fault), "saved.jsonl")


def test_an_audits_own_scores_can_be_read_again(study, tmp_path):
    (tmp_path / "made.csv").write_text(CLEAN)
    first = gazelens.audit(study, explanations=tmp_path / "made.csv", resamples=100)
    first.save(tmp_path)
    second = gazelens.audit(study, explanations=tmp_path / "scores.parquet", resamples=100)
    assert_frame_equal(second.scores, first.scores)

    first.scores.write_parquet(tmp_path / "new.parquet", metadata={"gazelens_scores_version": "2"})
    with pytest.raises(GazelensError, match="format version 2"):
        read_explanations(tmp_path / "new.parquet", study)
