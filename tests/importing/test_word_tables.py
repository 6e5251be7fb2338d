"""Tables with a row for each word: their import, their audit, and the table for mixed models."""

import random

import polars as pl
import pytest
import wordfreq
from exports import BOXES, SENTENCES, TEXTS, as_csv, reading, word_rows
from polars.testing import assert_frame_equal

import gazelens
from gazelens import GazelensError

ROWS = word_rows()
REPORT = {"ia.txt": as_csv(ROWS, delimiter="\t")}


def test_measures_are_as_given_and_none_is_invented(take):
    study, notes = take(REPORT)
    measures = gazelens.reading_measures(study)
    assert (study.texts["string"].to_list(), notes) == (list(SENTENCES.values()), "")
    assert measures["total_time"].to_list() == [row["IA_DWELL_TIME"] for row in ROWS]
    assert measures["gaze_duration"].null_count() == measures["skipped"].sum() == 8
    assert measures["go_past", "fixations", "regressions_in"].count().row(0) == (0, 0, 0)
    assert study.fixations.is_empty()
    assert gazelens.check_gaze(study).readers["advice"].to_list() == ["keep"] * 4


def test_rows_in_any_order_and_a_second_import_change_nothing(take):
    def by_word(study):
        return gazelens.reading_measures(study).drop("trial", "reader").sort(pl.all())

    study, _ = take(REPORT, "study")
    shuffled, _ = take({"ia.csv": as_csv(random.Random(0).sample(ROWS, len(ROWS)))})
    assert_frame_equal(by_word(shuffled), by_word(study))
    assert_frame_equal(take({"copy.csv": as_csv(ROWS)}, "study")[0].measures, study.measures)


@pytest.mark.parametrize(
    ("measure", "column"),
    [
        ("total_time", "IA_DWELL_TIME"),
        ("gaze_duration", "IA_FIRST_RUN_DWELL_TIME"),
        ("first_fixation", "IA_FIRST_FIXATION_DURATION"),
    ],
)
def test_an_audit_goes_by_the_chosen_measure(take, measure, column):
    study, _ = take({"ia.csv": as_csv(ROWS[:16])}, texts=TEXTS)
    scores = gazelens.audit(study, measure=measure, resamples=100).scores
    times = [0 if row[column] == "." else row[column] for row in ROWS[:8]]
    gaze_scores = scores.filter(source="gaze", item="bees")["score"].to_list()
    assert gaze_scores == pytest.approx([time / sum(times) for time in times])


def test_a_measure_that_the_table_lacks_is_refused(take):
    study, _ = take({"w.csv": "item,word,trt\na,Owls,200\na,hunt,300\n"})
    with pytest.raises(GazelensError, match=r"for the measure gaze_duration\. It has total_time"):
        gazelens.audit(study, measure="gaze_duration")


@pytest.mark.parametrize("first", [0, 1])
def test_numbers_of_words_need_the_text(take, first):
    file = "subject,item,word,ms\n" + "".join(f"a,bees,{n + first},{200 + n}\n" for n in range(8))
    _, notes = take({"w.csv": file}, "study", columns={"total_time": "ms"})
    assert "but no text (bees). Pass the texts with `texts`" in notes
    study, _ = take({}, "study", texts=TEXTS)
    assert gazelens.reading_measures(study)["string", "total_time"].row(1) == ("dance", 201)


def test_a_word_without_a_row_comes_from_other_readers(take):
    study, notes = take({"ia.csv": as_csv(ROWS[:1] + ROWS[2:])})
    assert (study.texts.height, notes) == (2, "")
    assert gazelens.reading_measures(study)["string", "total_time"].row(1) == ("dance", None)
    fixated = [row for row in ROWS if not row["IA_SKIP"]]
    assert "had a text with gaps" in take({"ia.csv": as_csv(fixated)})[1]


def test_a_word_cut_by_a_line_and_an_area_of_two_words(take):
    readers = {"a": ["New York's", "well-known"], "b": ["New York's", "well-known"]}
    readers["c"] = ["New York's", "well-", "known"]
    rows = [
        {"reader": r, "trial": 1, "word": w, "trt": 100}
        for r, words in readers.items()
        for w in words
    ]
    study, _ = take({"w.csv": as_csv(rows)})
    assert (study.texts.height, study.words.height) == (1, 2)
    parts = gazelens.reading_measures(study).filter(reader="r003")["word", "string"]
    assert parts.rows() == [(0, "New York's"), (1, "well-"), (1, "known")]


def test_letters_add_up_to_their_words_and_chinese_words_stay_as_given(take):
    rows = [{"trial": 1, "ia_label": c, "ia_dwell_time": 50, "ffd": 50} for c in "Owls hunt"]
    measures = gazelens.reading_measures(take({"w.csv": as_csv(rows)})[0])
    assert measures["string", "total_time", "first_fixation"].rows() == [
        ("Owls", 200, None),
        ("hunt", 200, None),
    ]
    study, _ = take({"w.csv": "item,word,trt\na,今天天气,200\na,很好,300\n"}, language="zh")
    assert gazelens.reading_measures(study)["string"].to_list() == ["今天天气", "很好"]
    assert study.texts["string"].item() == "今天天气很好"


def test_a_question_and_its_span_make_the_item(take):
    rows = [row | {"question": "What?", "is_in_aspan": row["IA_ID"] in (2, 3)} for row in ROWS]
    study, _ = take({"ia.csv": as_csv(rows)})
    assert study.items["question", "source_id"].row(0) == ("What?", "bees")
    assert study.items["rationale"][0].to_list() == [{"start": 5, "end": 13}]


def test_onestop_s_spans_win_over_its_marks_that_are_a_word_early(take):
    spans = {"question": "What?", "critical_span_indices": "[(1, 3)]"}
    rows = [row | spans | {"is_in_aspan": row["IA_ID"] in (1, 2)} for row in ROWS]
    study, _ = take({"ia.csv": as_csv(rows)})
    assert study.items["rationale"][0].to_list() == [{"start": 5, "end": 13}]


def test_several_people_under_any_name_are_not_one_long_text(take):
    study, _ = take({"ia.csv": as_csv(ROWS).replace("RECORDING_SESSION_LABEL", "who")})
    assert (study.texts.height, study.readers.height, study.trials.height) == (2, 4, 8)


def test_times_in_seconds_are_found_and_a_stated_unit_is_not_overruled(take):
    file = {"w.csv": "item,word,trt\na,Owls,0.2\na,hunt,0.3\n"}
    assert take(file)[0].measures["total_time"].to_list() == [200, 300]
    with pytest.raises(GazelensError, match=r'time_unit={"total_time": "s"}'):
        take(file, time_unit="ms")


def test_both_of_data_viewer_s_reports_are_one_sitting(take):
    fixations = [
        {"RECORDING_SESSION_LABEL": "ann", "TRIAL_INDEX": trial, "trial_index": 9 - trial}
        | {"CURRENT_FIX_X": x, "CURRENT_FIX_Y": y, "CURRENT_FIX_DURATION": duration, "item": name}
        for trial, name in enumerate(SENTENCES, start=1)
        for x, y, duration in reading(name, 0)
    ]
    study, _ = take({"fix.csv": as_csv(fixations)} | REPORT, boxes=BOXES)
    assert (study.readers.height, study.trials.height, study.fixations.height) == (4, 8, 18)


def test_the_table_for_mixed_models(take, run, tmp_path):
    take(REPORT, "study", conditions="font")
    code, output = run("export", "study", "--out", "tables")
    assert code == 0
    assert "columns of by_word.csv: go_past" in output
    table = pl.read_csv(tmp_path / "tables/by_word.csv")
    assert table["condition_font"].to_list() == [row["font"] for row in ROWS]
    first, second, last = (table.row(n, named=True) for n in (8, 9, 15))
    assert (second["string"], second["length"], last["position"]) == ("moon", 4, 1)
    assert second["frequency"] == wordfreq.zipf_frequency("moon", "en")
    assert second["previous_frequency"] == wordfreq.zipf_frequency("the", "en")
    assert (first["previous_length"], second["previous_total_time"]) == (None, first["total_time"])
    back, _ = take([tmp_path / "tables/by_word.csv"])
    assert back.measures["total_time"].to_list() == table["total_time"].to_list()


def test_beside_numbers_a_column_label_holds_the_words_unless_it_is_a_class(take):
    def table(*labels):
        rows = [f"ann,t1,{number},{label},200\n" for number, label in enumerate(labels)]
        return {"words.csv": "reader,item,word,label,total_time\n" + "".join(rows)}

    study, _ = take(table("Owls", "hunt", "mice."))
    assert study.texts["string"].to_list() == ["Owls hunt mice."]
    study, _ = take(table("good", "good", "good"), texts="id,text\nt1,Owls hunt mice.\n")
    assert study.measures["word"].to_list() == [0, 1, 2]
    assert "good" not in study.measures["label"]
