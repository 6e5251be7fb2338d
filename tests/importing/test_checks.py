"""What must be true of reading: each check's repair, and its refusal with the flag that works."""

import random

import polars as pl
import pytest
from exports import as_csv, end, fixation, gaze_table, start
from imported import (
    OPENING,
    SHORT,
    SHORT_SHOWN,
    SHOWN,
    areas,
    changed,
    fixation_rows,
    message,
    read,
    times_of,
)

import gazelens
from gazelens import GazelensError

ROWS = fixation_rows("ann", "abc") + fixation_rows("bo", "cab")
SAMPLES = gaze_table(step=4)


def number_of(row):
    return (row["x"] - 100) // 100 + 4 * (row["y"] > 400)


def place_of(row):
    return {"ann": "abc", "bo": "cab"}[row["reader"]].index(row["item"]) + 1


@pytest.fixture
def right(take):
    return times_of(take({"right.csv": as_csv(ROWS)}, **SHORT_SHOWN)[0])


def later(row):
    return row["time"] + 10**7 * (row["reader"] == "bo")


EYES = [row | {"oog": eye} for row in ROWS for eye in "LR"]
EVENTS = [
    row | more
    for row in ROWS
    for more in ({"k": 1}, {"k": 2, "time": row["time"] + row["duration"], "duration": 30})
]


@pytest.mark.parametrize(
    ("file", "repair"),
    [
        (changed(ROWS, "reader", zz=lambda row: row["reader"]), '{"reader": "zz"}'),
        (changed(ROWS, "reader", zz=lambda row: row["reader"], time=later), '{"reader": "zz"}'),
        (as_csv(ROWS + ROWS[:9]), "The copies were left out"),
        (as_csv(EYES), 'columns={"eye": "oog"}'),
        (as_csv(EVENTS), 'keep_rows={"k": ["1"]}'),
        (changed(ROWS, duration=lambda row: row["duration"] / 1000), '{"duration": "s"}'),
        (changed(ROWS, time=lambda row: row["time"] * 1000), 'time_unit={"time": "us"}'),
        (changed(ROWS, y=lambda row: 1080 - row["y"]), '"bottom-left"`, `screen=(1920, 1080)'),
        (changed(ROWS, x=lambda row: row["x"] * 2, y=lambda row: row["y"] * 2), "scale=(0.5, 0.5)"),
        (changed(ROWS, "duration", zz=lambda row: row["duration"]), '{"duration": "zz"}'),
    ],
    ids=lambda value: value if len(value) < 50 else "",
)
def test_the_one_repair_is_made_and_reported(take, right, file, repair):
    study, notes = take({"f.csv": file}, **SHORT_SHOWN)
    assert times_of(study) == right
    assert repair in notes


@pytest.mark.parametrize(
    ("file", "message", "fix"),
    [
        (
            changed(ROWS, "reader"),
            "No column identifies the reader|no column separates them",
            None,
        ),
        (
            changed(ROWS, y=lambda row: 1333 - row["y"]),
            "`origin",
            {"origin": "bottom-left", "screen": (2000, 1333)},
        ),
        (
            changed(ROWS, x=lambda row: row["x"] / 35, y=lambda row: row["y"] / 35),
            "of the gaze falls on the text.*`scale`",
            {"scale": 35},
        ),
        (
            changed(ROWS, x=lambda row: row["x"] / 35, y=lambda row: row["y"] / 35).replace(
                ",x,y", ",Gaze point X [deg],Gaze point Y [deg]", 1
            ),
            "is not in screen pixels.*`scale`",
            {"scale": 35},
        ),
    ],
    ids=["readers", "screen", "degrees", "named degrees"],
)
def test_what_has_no_repair_is_refused_and_the_advice_works(take, right, file, message, fix):
    with pytest.raises(GazelensError, match=f"f.csv.*({message})"):
        take({"f.csv": file}, **SHORT_SHOWN)
    if fix:
        assert times_of(take({"f.csv": file}, **SHORT_SHOWN, **fix)[0]) == right


def test_two_columns_that_fit_equally_are_both_named(take):
    rows = [row for reader in "wxyz" for row in fixation_rows(reader, "ab")]
    shifted = {"wa": 1, "xb": 1, "xa": 2, "yb": 2, "ya": 3, "zb": 3, "za": 4, "wb": 4}
    file = changed(
        rows, "reader", p1=lambda r: r["reader"], q=lambda r: shifted[r["reader"] + r["item"]]
    )
    with pytest.raises(GazelensError, match=r'"reader": "p1"}`, or `columns={"reader": "q"}'):
        take({"f.csv": file}, **SHORT_SHOWN)


def test_what_the_user_stated_is_never_repaired(take):
    file = {"f.csv": changed(ROWS, y=lambda row: 1080 - row["y"])}
    with pytest.raises(GazelensError, match='origin="bottom-left"'):
        take(file, origin="top-left", **SHORT_SHOWN)
    study, _ = take(file, skip_checks="positions", **SHORT_SHOWN)
    assert study.fixations["y"].min() == 660


def test_trial_numbers_are_no_texts_unless_the_gaze_bears_that_out(take):
    shown = {
        k: v.replace("\na,", "\n1,").replace("\nb,", "\n2,").replace("\nc,", "\n3,")
        for k, v in SHORT_SHOWN.items()
    }
    with pytest.raises(GazelensError, match="fits the texts better in another order"):
        take({"f.csv": changed(ROWS, "item", trial=place_of)}, **shown)
    study, _ = take(
        {"f.csv": changed(fixation_rows("ann", "abc"), "item", trial=place_of)}, **shown
    )
    assert study.trials["item"].to_list() == ["1", "2", "3"]


def test_a_table_without_trials_links_to_the_only_text(take):
    file = changed(fixation_rows("ann", "a"), "item", "reader")
    shown = {
        kind: "\n".join(line for line in text.split("\n") if line[:2] not in ("b,", "c,"))
        for kind, text in SHORT_SHOWN.items()
    }
    assert take({"f.csv": file}, **shown)[0].trials["item"].to_list() == ["a"]


@pytest.mark.parametrize("firsts", [(0, 0, 0), (1, 1, 1), (1, 6, 12)])
def test_words_count_from_0_from_1_or_through_all_texts(take, right, firsts):
    file = changed(
        ROWS, "x", "y", word=lambda row: number_of(row) + firsts["abc".index(row["item"])]
    )
    assert times_of(take({"f.csv": file}, texts=SHORT_SHOWN["texts"])[0]) == right


def test_numbers_that_fit_in_two_ways_are_asked_about(take):
    file = {"w.csv": "item,word,total_time\na,1,200\na,2,300\na,4,250\n"}
    with pytest.raises(GazelensError, match="`first_word=0`, or `first_word=1`"):
        take(file, texts=SHORT_SHOWN["texts"])
    assert take(file, texts=SHORT_SHOWN["texts"], first_word=1)[0].measures["word"].to_list() == [
        0,
        1,
        3,
    ]


@pytest.mark.parametrize("code", [0, -99, 9999])
def test_a_first_pass_is_positive_or_absent(take, code):
    file = f"item,word,trt,ffd,gd\na,Owls,200,200,200\na,hunt,0,{code},{code}\na,mice,300,150,300\n"
    measures = gazelens.reading_measures(take({"w.csv": file})[0])
    assert measures["first_fixation", "total_time", "skipped"].row(1) == (None, 0, True)


def test_shuffled_samples_are_put_in_order(take):
    rows = gaze_table()
    plain, _ = take({"s.csv": as_csv(rows)}, **SHOWN)
    study, _ = take({"s.csv": as_csv(random.Random(0).sample(rows, len(rows)))}, **SHOWN)
    assert sorted(row[1:] for row in times_of(study)) == sorted(row[1:] for row in times_of(plain))


@pytest.mark.parametrize("marked", [True, False])
def test_gaze_that_freezes_is_lost(take, marked):
    rows = [row | {"q": 1} for row in SAMPLES]
    rows[100:150] = [
        row | {"x": rows[99]["x"], "y": rows[99]["y"], "q": 0} for row in rows[100:150]
    ]
    study, notes = take({"s.csv": changed(rows, *([] if marked else ["q"]))})
    assert study.samples["x"].is_null().arg_true().to_list() == list(range(100, 150))
    assert ('columns={"valid": "q"}' in notes) == marked


def test_reading_before_the_onset_is_refused(take):
    file = OPENING + message(1005, "GO") + read(1010) + read(2010) + message(3000, "SYNCTIME")
    file += fixation(3010, 200, 900, 700) + end(3300)
    with pytest.raises(GazelensError, match=r'before the message.*SYNCTIME.*onset="MESSAGE".*GO'):
        take({"p.asc": file})
    assert times_of(take({"p.asc": file}, onset="GO")[0])[0][2] == 400


def test_a_fixation_is_cut_where_the_next_trial_begins(take):
    file = OPENING + read(1010) + message(2100, "TRIALID 2") + areas(2100, SHORT["b"])
    file += fixation(2000, 300, 150, 320) + end(2400)
    assert [times_of(take({"p.asc": file})[0])[n][2] for n in (0, 4)] == [300, 200]


def test_a_table_that_is_cut_in_a_row_marks_its_last_trial(take):
    study, notes = take({"f.csv": as_csv(ROWS)[:-40]}, **SHORT_SHOWN)
    assert "the file breaks off" in notes
    assert study.trials["cut_off"].fill_null(False).to_list() == [False] * 5 + [True]
    assert "may have been cut off" in take({"f.csv": as_csv(ROWS[:-6])})[1]
    assert not take({"f.csv": as_csv(ROWS).rstrip()}, **SHORT_SHOWN)[1]


def test_opensesame_s_missing_value_is_no_item(take):
    file = start(1000) + message(1001, "start_trial 1") + read(1010) + message(1990, "var item NA")
    assert take({"p.asc": file + end(2000)})[0].trials["stimulus"].to_list() == [None]


@pytest.mark.parametrize("ids", [("1a", "1A"), ("1", "1.0")])
def test_ids_that_differ_only_in_spelling_stay_apart_if_the_texts_have_both(take, ids):
    names = dict(zip("ab", ids, strict=True))
    shown = dict(SHORT_SHOWN)
    for old, new in names.items():
        shown = {kind: text.replace(f"\n{old},", f"\n{new},") for kind, text in shown.items()}
    file = changed(fixation_rows("ann", "ab"), item=lambda row: names[row["item"]])
    study, _ = take({"f.csv": file}, **shown)
    assert study.trials["item"].to_list() == list(ids)
    assert gazelens.reading_measures(study).filter(pl.col("total_time") > 0).height == 11


def test_a_column_of_hypotheses_is_a_second_text_only_beside_premises(take):
    assert (
        take({}, texts="id,text,hypothesis\na,Owls hunt,H1\n")[0].texts["string"][0] == "Owls hunt"
    )
    assert (
        take({}, texts="premise,hypothesis\nOwls hunt,They do\n")[0].texts["string"][0]
        == "Owls hunt\nThey do"
    )


def test_fixations_on_samples_may_be_numbered_anew_in_each_trial(take, right):
    rows = [
        row | {"time": row["time"] + ms, "x": row["x"] + ms % 3, "fixation_id": number_of(row)}
        for row in ROWS
        for ms in range(0, row["duration"], 4)
    ]
    assert times_of(take({"s.csv": as_csv(rows)}, **SHORT_SHOWN)[0]) == right


@pytest.mark.parametrize("column", ["story", "zz"])
def test_the_texts_of_a_table_of_words_are_not_glued_together(take, column):
    rows = [
        {"subject": reader, column: text, "word": word, "total_time": 200 + len(word)}
        for reader, texts in (("ann", "abc"), ("bo", "cab"))
        for text in texts
        for word in SHORT[text].split()
    ]
    assert take({"w.csv": as_csv(rows)})[0].texts["string"].to_list() == list(SHORT.values())


def test_rows_and_messages_from_before_the_text_do_not_count(take, right):
    crosses = [row | {"time": row["time"] - 700} for row in ROWS if number_of(row) == 0]
    rows = [row | {"phase": "fixation_cross"} for row in crosses]
    rows += [row | {"phase": "reading"} for row in ROWS]
    assert times_of(take({"f.csv": as_csv(rows)}, **SHORT_SHOWN)[0]) == right
    file = OPENING + fixation(1010, 480, 150, 320) + message(1500, "show_sentence") + read(1510)
    assert times_of(take({"p.asc": file + end(2600)})[0])[0][2] == 200


def test_merged_cells_a_row_of_units_and_rows_of_means(take, right):
    sparse = [row | ({"reader": "", "item": ""} if number_of(row) else {}) for row in ROWS]
    with_units = as_csv(ROWS).replace("\n", "\n,,ms,ms,px,px\n", 1)
    for file in (as_csv(sparse), with_units, as_csv(ROWS + fixation_rows("Mean", "a"))):
        assert times_of(take({"f.csv": file}, **SHORT_SHOWN)[0]) == right


def test_a_choice_of_rows_may_leave_out_a_whole_reader(take):
    study, notes = take({"f.csv": as_csv(ROWS)}, keep_rows={"reader": "bo"}, **SHORT_SHOWN)
    assert (study.readers.height, notes) == (1, "")


def test_durations_in_samples_and_numbers_within_lines_are_refused(take, right):
    halved = {"duration (samples)": lambda row: row["duration"] / 2}
    file = {"f.csv": changed(ROWS, "duration", **halved)}
    with pytest.raises(GazelensError, match="seems to count samples"):
        take(file)
    assert times_of(take(file, time_unit={"duration": "2ms"}, **SHORT_SHOWN)[0]) == right
    file = changed(ROWS, "x", "y", word=lambda row: number_of(row) % 4, line=lambda row: row["y"])
    with pytest.raises(GazelensError, match="start again in each 'line'"):
        take({"f.csv": file}, **SHORT_SHOWN)
