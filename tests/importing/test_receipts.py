"""What an import says that it took, guessed and left out; and labels that make no text."""

import pytest
from exports import BOXES, TEXTS, as_csv, gaze_table, write_all
from imported import OWLS, SHORT_SHOWN, changed, fixation_rows, letters, report, totals

import gazelens
from gazelens import GazelensError

GAZE = report((0, 200, 110), (230, 210, 210), (460, 220, 310), (690, 230, 390))
RIGHT = [("Owls", 200), ("hunt", 210), ("at", 220), ("night", 230)]


def test_a_dry_run_prints_the_receipt_and_writes_nothing(run, tmp_path):
    rows = [row | {"pupil": 3, "time": row["time"] / 1000} for row in gaze_table()]
    rows[5] |= {"x": 0, "y": 0}
    (tmp_path / "s.csv").write_text(as_csv(rows).replace("time", "Time (s)"))
    before = set(tmp_path.rglob("*"))
    code, output = run("import", "s.csv", "--out", "study", "--dry-run")
    assert (code, set(tmp_path.rglob("*"))) == (0, before)
    for part in (
        "s.csv: table of gaze",
        "2 readers, 4 trials, 312 samples",
        "(role = its source in your file) reader = participant",
        "time = Time (s) (s)",
        "x = x (px)",
        "ignored  pupil",
        "code for lost gaze (their rows are kept): 1",
        "nothing was written",
    ):
        assert part in output


def test_files_that_were_read_alike_share_their_lines(run, tmp_path):
    write_all(tmp_path)
    output = run("import", "s1.asc", "s2.asc", "--dry-run")[1]
    assert "s1.asc, s2.asc: EyeLink ASC\n  found    2 readers, 4 trials" in output


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("screen", (9, 9)),
        ("eye", "left"),
        ("picture_width", 9),
        ("boxes_on_screen", True),
        ("time_unit", "s"),
        ("onset", "GO"),
    ],
)
def test_an_option_that_nothing_used_is_named(take, option, value):
    file = as_csv(gaze_table()).replace("time", "time_ms")
    _, notes = take({"s.csv": file}, boxes=BOXES, **{option: value})
    assert notes.startswith(f"`{option}")
    assert "had no effect" in notes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"reader": "pid"}}, "s.csv lacks the column or variable 'pid'"),
        ({"columns": {"left": "x0"}}, '"x0"}` cannot be applied'),
        ({"columns": {"lft": "x0"}}, "no role 'lft'"),
        ({"columns": {"GazeX": "x"}}, 'write the role first: `columns={"x": "GazeX"}`'),
        ({"columns": {"item": "x0"}}, "use the role 'stimulus'"),
        ({"conditions": "font"}, "No recording has a column or variable 'font'"),
        ({"conditions": "participant"}, "identifies the reader"),
    ],
)
def test_a_name_that_matches_nothing_is_an_error_and_nothing_is_saved(
    take, tmp_path, options, message
):
    with pytest.raises(GazelensError, match=message):
        take({"s.csv": as_csv(gaze_table())}, "study", **options)
    assert not list(tmp_path.glob("study*"))


def test_a_named_column_that_only_some_files_have_is_noted(take):
    table = as_csv(gaze_table(["ann"]))
    files = {"a.csv": table.replace("item", "page"), "b.csv": as_csv(gaze_table(["bo"]))}
    assert "b.csv. Where it is missing" in take(files, columns={"stimulus": "page"})[1]


def test_a_row_of_data_is_no_header(take):
    file = ",a,b,c\n" + "".join(f"{n},13,13,{word}\n" for n, word in enumerate(["the", "time"]))
    with pytest.raises(
        GazelensError, match=r"no column for x or y or time\. Its columns are a, b, c"
    ):
        take({"s.csv": file})


def test_columns_of_boxes_and_texts_can_be_named(take):
    boxes = BOXES.replace("text,label,x,y,width,height", "page,w0,l,t,dx,dy")
    names = {
        "stimulus": "page",
        "label": "w0",
        "left": "l",
        "top": "t",
        "width": "dx",
        "height": "dy",
    }
    texts = TEXTS.replace("id,text", "page,story")
    files = {"s.csv": as_csv(gaze_table())}
    study, notes = take(files, boxes=boxes, texts=texts, columns=names | {"text": "story"})
    assert study.trials["item"].to_list() == ["bees", "tides"] * 2
    assert (study.boxes["word"].count(), notes) == (16, "")


def letter_table(extra, cell, gaps=False):
    """Without boxes for the spaces. Unless there are `gaps`, the next word fills their place."""
    rows = ["aoi_type\taoi\tstart_x\tstart_y\tend_x\tend_y\t" + extra]
    for n, letter in enumerate(OWLS):
        number = OWLS[:n].count(" ")
        left = 100 + 20 * n - 20 * (not gaps and OWLS[n - 1] == " ")
        if letter != " ":
            cells = cell(letter, number, OWLS.split()[number])
            rows.append(f"0 RECTANGLE\t{n + 1}\t{left}\t300\t{120 + 20 * n}\t340\t{cells}")
    return "\n".join(rows) + "\n"


@pytest.mark.parametrize(
    "boxes",
    [
        {"owls.ias": letters(OWLS)},
        {"owls.ias": letters(OWLS.replace(" ", "_"))},
        {"owls.ias": letter_table("character", lambda letter, *_: letter, gaps=True)},
        {"owls.tsv": letter_table("char\tword", lambda letter, _, word: f"{letter}\t{word}")},
        {"owls.tsv": letter_table("char\tword_id", lambda letter, n, _: f"{letter}\t{n + 1}")},
        {"owls.tsv": letter_table("word", lambda _, __, word: word)},
    ],
    ids=["spaces", "underscores", "gaps", "word", "number", "only word"],
)
def test_boxes_of_letters_make_the_right_words(take, boxes):
    assert totals(take({"f.csv": GAZE}, boxes=boxes)[0]) == RIGHT


def test_letters_that_show_no_spaces_ask_for_the_text(take):
    boxes = {"owls.tsv": letter_table("character", lambda letter, *_: letter)}
    study, notes = take({"f.csv": GAZE}, "study", boxes=boxes)
    assert study.texts.is_empty()
    assert "where the words end (owls). Pass the texts with `texts`" in notes
    assert totals(take({}, "study", texts=f"id,text\nowls,{OWLS}\n")[0]) == RIGHT


def test_names_of_areas_are_no_words(take):
    file = "".join(f"RECTANGLE {n} {95 * n} 300 {95 * n + 95} 340 IA_{n}\n" for n in range(1, 5))
    assert take({"f.csv": GAZE, "owls.ias": file}, "study")[0].texts.is_empty()
    assert totals(take({}, "study", texts=f"id,text\nowls,{OWLS}\n")[0]) == RIGHT


def test_garbled_labels_are_named(take):
    file = "RECTANGLE 1 100 300 200 340 GrÃ¶ÃŸe\nRECTANGLE 2 200 300 300 340 zÃ¤hlt\n"
    assert "garbled letters (owls)" in take({"f.csv": GAZE, "owls.ias": file})[1]


def test_conditions_reach_the_trials(take):
    rows = [
        row | {"Font Size": len(row["item"]), "blink": row["time"] % 80} for row in gaze_table()
    ]
    study, notes = take({"s.csv": as_csv(rows)}, conditions=["font size", "blink"])
    assert study.trials["condition_font_size"].to_list() == ["4", "5"] * 2
    assert "'blink' changes within some trials" in notes
    assert gazelens.check_gaze(study).readers.height == 2


def test_a_name_in_another_case_is_the_same_trial_and_a_stray_row_is_named(take):
    file = as_csv(gaze_table(["ann"]))
    assert take({"s.csv": file.replace("bees", "BEES", 1)})[0].trials.height == 2
    assert "line 2: a trial has only this row" in take({"s.csv": file.replace("bees", "bee", 1)})[1]


def test_a_column_that_is_named_like_a_role_may_be_on_the_wrong_side(take):
    file = as_csv(gaze_table(["ann"])[:70]).replace("item", "page")
    with pytest.raises(GazelensError, match=r'role first: `columns={"stimulus": "page"}`'):
        take({"s.csv": file}, columns={"page": "stimulus"})


@pytest.mark.parametrize("options", [{}, {"reader": "anna"}])
def test_one_reader_with_two_files_is_counted_once(take, options):
    names = {"anna_block2.csv": "a", "anna/trial3.csv": "b"}
    files = {name: changed(fixation_rows("anna", text), "reader") for name, text in names.items()}
    study, notes = take(files, **SHORT_SHOWN, **options)
    assert "found    1 reader, 2 trials" in study.receipt.text
    assert (study.readers.height, study.receipt.files["readers"].to_list()[-2:]) == (1, [1, 1])
    assert "different people" not in notes


def test_skipped_words_are_not_dropped_and_no_line_overflows(take):
    file = "item,word,trt,gd\na,Owls,200,200\na,hunt,0,0\na,mice,300,300\n"
    texts = "id,text,answer\na,Owls hunt mice,mice\nb,Bats see bats and bats,bats\n"
    text = take({"w.csv": file}, texts=texts)[0].receipt.text
    assert "count as skipped" in text
    assert "answers that occur more than once" in text
    assert "dropped" not in text
    assert max(len(line) for line in text.splitlines() if line.startswith(" ")) <= 100


def test_the_advice_for_an_unknown_language_works(take):
    file = {"w.csv": "item,word,trt\na,Owls,200\na,hunt,210\n"}
    study, notes = take(file, "study", texts="id,text\na,Owls hunt\n", language=None)
    assert str(study).endswith("(language unknown)")
    assert "Repeat the import with the language's code" in notes
    with pytest.raises(GazelensError, match=r"nothing to import.*repeat the import"):
        take({}, "study", language="en")
    study, notes = take(file, "study", language="en")
    assert (study.languages, notes) == (["en"], "")
