"""Gaze counts for a text only while that text shows."""

import polars as pl
import pytest
from exports import end, fixation, sample, start
from imported import (
    ASKED,
    BATS,
    OPENING,
    OWLS,
    areas,
    assert_same,
    evenly,
    letters,
    message,
    read,
    report,
    totals,
)

import gazelens


def test_a_question_after_the_trial_s_result_is_no_reading(take, capsys):
    file = OPENING + read(1010) + end(2000) + message(2001, "TRIAL_RESULT 0")
    file += start(2500) + fixation(2510, 600, 150, 320) + end(3200)
    study, _ = take({"p.asc": file}, receipt=True)
    assert totals(study) == evenly(OWLS)
    assert gazelens.reading_measures(study)["regressions_in"].sum() == 0
    assert study.fixations.height == 5
    assert "1 of 5 fixations, 600 of 1,400 ms" in capsys.readouterr().out


@pytest.mark.parametrize("onset", ["DISPLAY ON", "SYNCTIME 5", "-20 display_on"])
def test_gaze_before_the_text_skips_no_word(take, onset):
    file = OPENING + fixation(1010, 500, 350, 320) + message(1900, onset) + read(1940) + end(3000)
    study, _ = take({"p.asc": file})
    assert totals(study) == evenly(OWLS)
    assert not gazelens.reading_measures(study)["skipped"].any()


def test_custom_messages_cut_fixations_and_samples(take):
    rows = "".join(sample(time, (150, 320)) for time in range(1000, 2000, 10))
    file = OPENING + rows + message(1070, "10 SENTENCE") + read(1010) + message(1800, "ENDSENTENCE")
    file += end(2000)
    assert totals(take({"p.asc": file})[0]) == evenly(OWLS)
    study, notes = take({"p.asc": file}, onset="sentence", offset=["ENDSENTENCE", "GONE"])
    assert [time for _, time in totals(study)] == [150, 200, 200, 70]
    assert gazelens.check_gaze(study).trials["samples"].to_list() == [74]
    assert notes == "`offset` had no effect, because no message in the files starts with 'GONE'."


def test_of_several_usual_onsets_the_one_with_the_boxes_counts(take):
    file = message(900, "TRIALID 1") + start(900) + message(905, "SYNCTIME")
    file += (
        fixation(910, 300, 450, 320) + message(1500, "SYNCTIME") + areas(1500, OWLS) + read(1510)
    )
    file += message(2600, "SYNCTIME") + fixation(2610, 300, 150, 320) + end(3000)
    assert totals(take({"p.asc": file})[0]) == evenly(OWLS)


PAGES = OPENING + read(1010) + areas(2000, BATS) + read(2010, 220)
PAGES += areas(3000, ASKED) + read(3010, 100) + end(4000)
BOTH = evenly(OWLS) + evenly(BATS, 220)


def test_pages_of_one_text_and_a_question(take):
    study, _ = take({"p.asc": PAGES}, texts=f"id,text\n1,{OWLS} {BATS}\n")
    assert totals(study) == BOTH
    assert study.screens["start", "end", "page"].rows() == [(None, 2000, 0), (2000, 3000, 1)]


def test_pages_without_a_text_are_named_and_later_texts_divide_the_trial(take, tmp_path):
    study, notes = take({"p.asc": PAGES}, "study")
    assert totals(study) == BOTH + evenly(ASKED, 100)
    assert "taken as the pages of one text" in notes
    texts = f"id,text\nowls,{OWLS}\nbats,{BATS}\n"
    study, _ = take({}, "study", texts=texts)
    assert totals(study) == BOTH
    assert study.trials["trial", "item"].rows() == [("r001/1", "owls"), ("r001/1#2", "bats")]
    again, _ = take({"p.asc": PAGES}, "study")
    assert_same(again, study)


def test_a_page_s_common_words_stay_on_that_page(take):
    first, second = "The cat and the dog", "The hen and the fox"
    file = message(1000, "TRIALID 1") + areas(1000, first + " ran") + start(1000)
    file += areas(2000, second + " slept") + read(2010) + end(3000)
    study, _ = take({"p.asc": file}, texts=f"id,text\n1,{first} ran {second} slept\n")
    assert [time for _, time in totals(study)] == [0] * 6 + [200] * 4 + [0] * 2


@pytest.mark.parametrize("clock", [0, 50_000])
def test_boxes_that_an_area_file_adds_later_are_another_screen(take, clock):
    file = letters("Owlshuntatnight") + letters("Dotheyseewell?", -1500, 16)
    rows = [(0, 200, 110), (230, 210, 190), (460, 220, 270), (690, 230, 330), (1600, 500, 110)]
    files = {"f.csv": report(*((clock + t, d, x) for t, d, x in rows)), "owls.ias": file}
    study, _ = take(files, texts=f"id,text\nowls,{OWLS}\n")
    assert [time for _, time in totals(study)] == [200, 210, 220, 230]


def test_samples_find_their_pages():
    from gazelens.gaze.screens import samples_shown

    samples = pl.DataFrame({"trial": ["a"] * 5 + ["b"], "time": [0.0, 10, 20, 30, 40, 0]})
    screens = pl.DataFrame({"trial": "a", "start": [10.0, 30], "end": [20, None], "page": [0, 1]})
    shown = samples_shown(samples, screens)
    assert shown.rows() == [("a", 10, 0), ("a", 30, 1), ("a", 40, 1), ("b", 0, 0)]
