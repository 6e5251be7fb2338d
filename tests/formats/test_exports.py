"""jsPsych, Tobii, Data Viewer, plain tables and pymovements."""

import json

import pandas as pd
import polars as pl
import pymovements
import pytest
from exports import (
    BOXES,
    SENTENCES,
    TEXTS,
    as_csv,
    asc,
    boxes_of,
    gaze_table,
    jspsych_rows,
    samples,
    tobii,
)
from hypothesis import given
from hypothesis import strategies as st
from imported import REUSED, SHOWN, assert_same
from polars.testing import assert_frame_equal

import gazelens
from gazelens import GazelensError


def longest_read(study):
    words = gazelens.reading_measures(study)
    return words.filter(pl.col("total_time") == pl.max("total_time").over("trial"))[
        "string"
    ].to_list()


def test_a_response_time_with_a_thousands_mark_is_refused_and_a_question_s_list_is_not(take):
    with pytest.raises(GazelensError, match="line 5: the comma in '3,120' in the column 'rt'"):
        take({"p.csv": as_csv(jspsych_rows()).replace(",3120,", ',"3,120",')})
    study, _ = take({"p.csv": as_csv([*jspsych_rows(), {"rt": [310, 420]}])})
    assert study.trials["duration"].to_list() == [3120, 3120]


def test_boxes_for_a_stimulus_that_nobody_saw_are_named(take):
    files = {"p.csv": as_csv(jspsych_rows())}
    _, notes = take(files, texts=TEXTS, boxes=BOXES.replace("tides,moon", "tidse,moon"))
    assert "no trial showed their stimulus (tidse)" in notes
    study, notes = take(files, texts=TEXTS, boxes=BOXES.replace("tides,moon", "ｔｉｄｅｓ,moon"))
    assert not notes
    assert study.boxes.filter(pl.col("layout").is_in(study.trials["layout"].implode())).height == 16


def test_jspsych_in_every_layout_gives_the_same_study(take):
    study, notes = take({"p.csv": as_csv(jspsych_rows())}, **SHOWN)
    assert notes == ""
    assert longest_read(study) == ["dance", "moon"]
    assert study.readers["accuracy", "offset_x", "spread", "validations"].row(0) == (75, 20, 50, 2)
    for name, content in {
        "p.json": json.dumps(jspsych_rows(as_list=True), indent=1),
        "p.jsonl": json.dumps({"trials": jspsych_rows()}),
        "p.txt": json.dumps(jspsych_rows()),
        "p.tsv": "My pilot\n\n" + as_csv(jspsych_rows(as_list=True), delimiter=";"),
    }.items():
        assert_same(take({name: content}, **SHOWN)[0], study)


def test_boxes_follow_a_picture_that_was_scaled(take):
    study, _ = take({"p.csv": as_csv(jspsych_rows(scale=0.5))}, picture_width=1200, **SHOWN)
    assert longest_read(study) == ["dance", "moon"]
    assert study.boxes.drop_nulls("word")["x", "width"].row(0) == (250, 125)


def test_a_picture_that_had_not_loaded_places_no_boxes(take):
    rows = jspsych_rows(as_list=True)
    rows[3]["webgazer_targets"][0]["bottom"] = rows[3]["webgazer_targets"][0]["top"]
    study, notes = take({"p.json": json.dumps(rows)}, **SHOWN)
    assert "recorded before it had loaded (bees)" in notes
    assert longest_read(study) == ["moon"]


@pytest.mark.parametrize("labelled", [True, False])
def test_words_that_are_targets_bring_their_own_boxes(take, labelled):
    boxes = list(enumerate(boxes_of("bees")))
    row = {"webgazer_data": [{"t": t, "x": x, "y": y} for t, x, y in samples("bees", 0, 40)]}
    row["webgazer_targets"] = {
        f"#word-{n}": {"left": x, "top": y, "right": x + w, "bottom": y + h}
        for n, (_, x, y, w, h) in reversed(boxes)
    }
    spans = " ".join(f'<span id="word-{n}">{box[0]}</span>' for n, box in boxes)
    row |= {"stimulus": f'<p id="text">{spans}</p>'} if labelled else {"item": "BEES"}
    study, _ = take({"p.json": json.dumps([row])}, texts=TEXTS)
    assert study.trials["item"].to_list() == ["bees"]
    assert longest_read(study) == ["dance"]


def test_null_times_are_estimated_and_marked(take):
    rows = jspsych_rows()
    for point in rows[3]["webgazer_data"] + rows[4]["webgazer_data"][5:9]:
        point["t"] = None
    study, notes = take({"p.json": json.dumps(rows)})
    assert "p.json: samples have no time in 2 trials (3, 4)" in notes
    assert study.trials["estimated_times"].all()
    assert study.samples["time"].to_list() == pytest.approx(list(range(0, 3120, 40)) * 2)


def test_several_people_in_one_export_and_one_of_them_damaged(take):
    rows = [row for n in range(3) for row in jspsych_rows(n, subject=f"s{n}")]
    rows[8]["webgazer_data"] = '[{"x": 1'
    study, notes = take({"all.csv": as_csv(rows)})
    assert study.readers.height == 2
    assert "all.csv, line 10: gazelens cannot read 'webgazer_data'" in notes


def test_an_export_that_is_cut_short_keeps_its_whole_trials(take):
    study, notes = take({"p.csv": as_csv(jspsych_rows())[:-500]})
    assert study.trials.height == 1
    assert "p.csv, line 6: the file breaks off" in notes
    with pytest.raises(GazelensError, match=r"p.json is not valid JSON.*line 1"):
        take({"p.json": json.dumps(jspsych_rows())[:-500]})


def test_tobii_in_either_unit(take):
    study, _ = take({"t.tsv": tobii("ms")}, **SHOWN)
    assert_same(take({"t.tsv": tobii("μs")}, **SHOWN)[0], study)
    assert (study.samples.height, study.samples["x"].null_count()) == (30, 5)
    assert study.samples["time", "x"].row(1) == (10, 600.5)
    assert gazelens.reading_measures(study)["total_time"].to_list()[:3] == [0, 250, 0]


REPORT = (
    '"RECORDING_SESSION_LABEL"\t"TRIAL_INDEX"\t"CURRENT_FIX_DURATION"\t'
    '"CURRENT_FIX_INTEREST_AREA_ID"\t"CURRENT_FIX_INTEREST_AREA_LABEL"\t"page"\n'
    '"P9"\t1\t180,5\t.\t.\tbees\n"P9"\t1\t200\t2\t"dance"\tbees\n"P9"\t1\t100\t1\t"Bees"\tbees\n'
)


def test_a_fixation_report_without_positions_goes_by_its_areas(take):
    options = {"texts": TEXTS, "columns": {"stimulus": "Page"}}
    study, _ = take({"r.xls": REPORT}, **options)
    assert study.fixations["time", "word"].rows() == [(0, None), (180.5, 1), (380.5, 0)]
    assert study.trials["estimated_times"].all()
    with pytest.raises(GazelensError, match=r"do not fit the texts \(bees\): the words in the"):
        take({"r.xls": REPORT.replace('\t2\t"d', '\t3\t"d')}, **options)


def test_areas_of_single_letters_lead_to_their_words(take):
    letters = enumerate("I am a bee", start=1)
    areas = "".join(
        f"RECTANGLE {n} {10 * n} 0 {10 * n + 10} 30 {letter}\n" for n, letter in letters
    )
    report = "trial\tarea\tduration\none\t9\t200\none\t3\t100\none\t6\t90\n"
    study, _ = take({"r.txt": report, "one.ias": areas})
    assert study.texts["string"].to_list() == ["I am a bee"]
    assert study.fixations["word"].to_list() == [3, 1, 2]


def test_overlapping_boxes_take_a_fixation_once(take):
    boxes = "text,label,left,top,right,bottom\na,one,0,0,120,40\na,two,100,0,200,40\n"
    study, _ = take(
        {"f.csv": "item,x,y,duration\na,50,9,100\na,110,9,200\na,500,9,400\n"}, boxes=boxes
    )
    assert gazelens.reading_measures(study)["total_time"].to_list() == [100, 200]
    gaze = gazelens.audit(study, resamples=100).scores.filter(source="gaze")
    assert gaze["score"].to_list() == pytest.approx([1 / 3, 2 / 3])
    assert study.fixations["duration"].sum() == 700


def test_gaze_beside_a_box_is_not_pulled_into_it(take):
    boxes = "text,label,x,y,width,height\na,one,0,0,100,40\n"
    rows = ["a,0,-30,20", "a,100,50,20", "a,200,50,-5"]
    study, _ = take({"s.csv": "\n".join(["item,time,x,y", *rows])}, boxes=boxes)
    assert study.samples["x", "y"].rows() == [(-30, 20), (50, 20), (50, -5)]
    study, _ = take(
        {"f.csv": "\n".join(["item,time,x,y,duration", *(r + ",90" for r in rows)])}, boxes=boxes
    )
    assert gazelens.reading_measures(study)["total_time"].to_list() == [90]


def rescaled(**factors):
    return as_csv(
        [row | {k: row[k] * f for k, f in factors.items()} for row in gaze_table(["ann"])]
    )


@pytest.mark.parametrize(
    ("content", "message", "fix"),
    [
        (rescaled(x=1 / 2048, y=1 / 1024), "not pixels.*screen=", {"screen": (2048, 1024)}),
        (
            rescaled().replace(",x,", ",GX,"),
            'no column for x.*"x": "NAME"',
            {"columns": {"x": "gx"}},
        ),
    ],
    ids=["shares", "column"],
)
def test_what_cannot_be_right_is_refused_and_the_advice_works(take, content, message, fix):
    with pytest.raises(GazelensError, match=f"s.csv.*{message}"):
        take({"s.csv": content})
    assert_same(take({"s.csv": content}, **fix)[0], take({"s.csv": rescaled()})[0])


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (rescaled(x=0.03, y=0.03), "degrees, centimetres or percent"),
        (
            rescaled() + "ann,tides,3200,0,0\n",
            "counted 1 position as lost, because trackers write (0, 0)",
        ),
        (rescaled() + "ann,tides,32", "line 158: the file breaks off"),
        (rescaled().replace("tides", "bees"), "in 1 trial, a reader reads a text that they have"),
        (
            rescaled() + "bo,bees,0,left,9\n" * 2,
            "line 158: 'left' in the column 'x' is not a finite number",
        ),
        (rescaled() + "Total,,9,9,9\n", "line 158: the reader 'total' has only this row"),
        (rescaled().replace("ann", "ANN", 1).replace("tides", "waves"), "1 trial matched none"),
    ],
    ids=["degrees", "zero", "cut", "restart", "other reader", "total", "unknown text"],
)
def test_what_is_doubtful_is_named(take, content, note):
    study, notes = take({"s.csv": content}, **SHOWN)
    assert note in notes
    assert (study.readers.height, study.trials.height) == (1, 2)


@REUSED
@given(
    rows=st.lists(st.none() | st.tuples(*[st.integers(1000, 9000)] * 2), min_size=3, max_size=12),
    separator=st.sampled_from(",;\t|"),
    title=st.sampled_from(["", "Pilot, day 1\n\n"]),
    lost=st.sampled_from(["", "NA", ".", "NaN"]),
    spelling=st.sampled_from([str.upper, str.title, str.lower]),
    unit=st.sampled_from([("time", 1), ("time (s)", 1000), ("time_us", 0.001)]),
)
def test_a_table_as_people_save_it(take, rows, separator, title, lost, spelling, unit):
    expected = [
        (20.0 * n, *([v / 4 for v in row] if row else [None] * 2)) for n, row in enumerate(rows)
    ]
    mark = "," if separator == ";" else "."
    lines = [[spelling(name) for name in (unit[0], "gaze x", "gaze-y")]] + [
        [lost if v is None else f"{v:.4f}".replace(".", mark) for v in (time / unit[1], x, y)]
        for time, x, y in expected
    ]
    study, _ = take({"s.csv": title + "\n\n".join(map(separator.join, lines))})
    assert study.samples["time", "x", "y"].rows() == expected


@REUSED
@given(kind=st.sampled_from(range(4)), data=st.data())
def test_any_damage_is_an_error_or_a_study_and_never_a_crash(take, kind, data):
    name, text = [
        ("s.asc", asc()[:2500]),
        ("p.csv", as_csv(jspsych_rows())),
        ("t.tsv", tobii()),
        ("r.txt", REPORT),
    ][kind]
    place = data.draw(st.integers(0, len(text)))
    text = (
        text[:place]
        + data.draw(st.text('\t\n,."-9e{', max_size=3))
        + text[place + data.draw(st.integers(0, 40)) :]
    )
    try:
        study, _ = take({name: text}, **SHOWN)
    except GazelensError as error:
        assert name in str(error)
    else:
        assert study.readers.height >= 1


@pytest.mark.parametrize("rows", ["960;5;5\n1.200;5;5", "1.000;5,5;5\n1.200;5;5"])
def test_a_point_that_may_mark_thousands_is_refused(take, rows):
    with pytest.raises(
        GazelensError, match=r"line \d: the point in '1.\d00' in the column 'time' could"
    ):
        take({"s.csv": "time;x;y\n" + rows})


def test_data_frames(take):
    study, _ = take({"s.csv": as_csv(gaze_table())}, **SHOWN)
    for frame in (pl.DataFrame(gaze_table()), pd.DataFrame(gaze_table())):
        assert_same(take(frame, **SHOWN)[0], study)


def test_to_pymovements_and_back(take):
    study, _ = take({"a.asc": asc(1), "b.asc": asc(2)}, texts=TEXTS)
    gaze = gazelens.to_pymovements(study)
    assert gaze.samples["pixel"][0].to_list() == list(study.samples["x", "y"].row(0))
    back, _ = take(gaze, **SHOWN)
    assert_frame_equal(gazelens.reading_measures(back), gazelens.reading_measures(study))
    assert_frame_equal(back.samples, study.samples)


@pytest.mark.filterwarnings("ignore")
def test_a_gaze_object_that_pymovements_read_itself(take, tmp_path):
    (tmp_path / "s.asc").write_text(asc())
    patterns = [r"TRIALID (?P<page>\d+)"]
    gaze = pymovements.gaze.from_asc(
        tmp_path / "s.asc", patterns=patterns, trial_columns="page", events=True
    )
    boxes = BOXES
    for number, name in enumerate(SENTENCES):
        boxes = boxes.replace(f"\n{name},", f"\n{number},")
    study, _ = take(gaze, texts=TEXTS, boxes=boxes, columns={"stimulus": "page"})
    assert study.fixations.height == 18
    assert longest_read(study) == ["dance", "moon"]
