import numpy as np
import polars as pl
import pytest
from makers import changed, word_study
from readings import reading_study

import gazelens
from gazelens import GazelensError, Study
from gazelens.controls import choose_other_trials, other_text_fixations, text_controls
from gazelens.gaze.filters import TrialFilters, select
from gazelens.gaze.fixations import detect_by_merging, fixations_of
from gazelens.gaze.reading import reading_times


def one_trial(boxes, **gaze):
    return Study(
        "s",
        texts=[{"text": "t", "string": "one two", "language": "en"}],
        items=[{"item": "i", "text": "t"}],
        readers=[{"reader": "r"}],
        trials=[{"trial": "a", "reader": "r", "item": "i", "layout": "l"}],
        boxes=[
            {"layout": "l", "word": word, "x": x, "y": 0, "width": width, "height": 40}
            for word, (x, width) in enumerate(boxes)
        ],
        **gaze,
    )


def test_the_recipe_on_a_trial_worked_by_hand():
    samples = [
        (100, 100, 0),  # only starts the clock
        (100, 100, 30),
        (130, 131, 60),  # near on both axes: (115, 115.5)
        (120, 120, 90),  # (117.5, 117.75), lasting from 0 to 90
        (300, 100, 120),  # 30 ms: too short
        (332, 100, 170),  # 32 px is not near; exactly 50 ms
        (332, 100, 321),  # 151 ms is not soon
        (342, 100, 471),  # 150 ms is
        (900, 500, 700),  # the last sample, and alone
    ]
    expected = [[117, 117, 0, 90], [332, 100, 120, 50], [337, 100, 170, 301]]
    assert detect_by_merging(np.array(samples, dtype=float)).tolist() == expected
    assert detect_by_merging(np.array(samples[:-1], dtype=float)).tolist() == expected


def test_lost_samples_are_never_read_as_positions():
    samples = {"trial": "a", "time": [0, 60, 90, 120, 180], "x": [9, 50, None, 52, 300], "y": 20}
    assert fixations_of(one_trial([(0, 100)], samples=samples))["x", "duration"].rows() == [
        (51, 120)
    ]


def test_merged_points_count_in_each_box_they_are_strictly_inside_and_others_once():
    points = [(-30, 20), (50, 20), (50, -5), (0, 20), (50, 40), (110, 20), (500, 20)]
    fixations = [
        {"trial": "a", "time": n, "duration": 2**n, "x": x, "y": y}
        for n, (x, y) in enumerate(points)
    ]
    study = one_trial([(0, 120), (100, 100)], fixations=fixations)
    merged = study.fixations.with_columns(merged=True)
    assert reading_times(study, merged)["word", "time"].rows() == [(0, 2 + 32), (1, 32)]
    assert reading_times(study, study.fixations)["word", "time"].rows() == [(0, 2 + 8), (1, 32)]


@pytest.mark.parametrize(
    ("options", "second_word"),
    [
        ({}, 0.375),
        ({"count_skips": False}, 0.75),
        ({"recipe": "published"}, 0.75),
        ({"recipe": "published", "count_skips": True}, 0.375),
    ],
)
def test_a_skipped_word_counts_as_zero_except_in_the_paper_s_recipe(options, second_word):
    study = word_study({"t": ("a b c", "a")}, {("r", "t"): [200, 600], ("s", "t"): [500]})
    scores = gazelens.audit(study, resamples=100, **options).scores
    assert scores.filter(source="gaze")["score"].to_list() == [0.625, second_word, 0]


@pytest.fixture
def five_readers():
    study = word_study(
        {"t": ("a b", "a")},
        {(reader, "t"): [1] for reader in "vwxyz"},
        cohort=["lab", "crowd", "crowd", "crowd", "crowd"],
        accuracy=[90, 20, 21, 50, 60],
        glasses=[False, False, None, False, False],
    )
    return changed(study, trials=study.trials.with_columns(correct=pl.col("reader") != "y"))


def test_each_filter_counts_what_it_removed(five_readers):
    filters = TrialFilters(cohort="Crowd", min_accuracy=20, glasses=False, correct_only=True)
    selection = select(five_readers, filters)
    assert selection.trials["reader"].to_list() == ["z"]
    assert selection.steps["readers_removed", "trials"].rows() == [
        (0, 5),
        (1, 4),
        (1, 3),
        (1, 2),
        (1, 1),
    ]


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ({"min_accuracy": 95}, "No trial is left.*Of 5 .* 5 .tracker accuracy of 95% or less"),
        ({"cohort": "students"}, "no cohort 'students'. Choose from crowd, lab"),
    ],
)
def test_an_empty_selection_says_what_emptied_it(five_readers, filters, message):
    with pytest.raises(GazelensError, match=message):
        gazelens.audit(five_readers, **filters)


def test_text_controls():
    scores = text_controls(word_study({"t": ("the axolotl, sleeps", "the")}, {}))
    assert {key.source: np.argsort(-values).tolist() for key, values in scores.items()} == {
        "control_length": [1, 2, 0],
        "control_frequency": [1, 2, 0],
        "control_position": [0, 1, 2],
    }


def test_another_texts_gaze_is_the_same_readers_and_never_the_same_paragraphs():
    texts = dict.fromkeys("abc", ("w x y z", "w"))
    durations = {("r", "a"): [1], ("r", "b"): [2], ("r", "c"): [3], ("alone", "c"): [4]}
    study = word_study(texts, durations)
    study = changed(study, texts=study.texts.with_columns(paragraph=pl.Series(["p", "p", "q"])))
    borrowed = other_text_fixations(study, study.fixations, choose_other_trials(study))
    assert dict(borrowed["trial", "duration"].rows()) == {
        "r/a": 3,
        "r/b": 3,
        "r/c": 1,
        "alone/c": 1,
    }


def test_unfit_readers_are_left_out_and_named_except_in_the_paper_s_recipe():
    durations = {("good", "t"): [200, 600], ("hasty", "t"): [40]}
    study = word_study({"t": ("a b c", "a")}, durations)

    def first_word_and_notes(**options):
        result = gazelens.audit(study, resamples=100, **options)
        return result.scores.filter(source="gaze")["score"][0], " ".join(result.notes)

    who = "1 reader whose gaze failed the quality check (hasty)"
    score, notes = first_word_and_notes()
    assert (score, f"leave out {who}" in notes) == (0.25, True)
    for options in ({"drop_unfit": False}, {"recipe": "published"}):
        score, notes = first_word_and_notes(**options)
        assert (score, f"include {who}" in notes) == (0.625, True)
    with pytest.raises(GazelensError, match=r"every reader failed .* \(hasty: pace.*drop_unfit=F"):
        gazelens.audit(word_study({"t": ("a b c", "a")}, {("hasty", "t"): [40]}))


@pytest.mark.parametrize(
    "marks", [[False, True, None, False, False], ["False", "hidden tab", None, "", "0"]]
)
def test_only_a_mark_or_a_reason_makes_a_trial_disturbed(five_readers, marks):
    study = changed(
        five_readers, trials=five_readers.trials.with_columns(disturbed=pl.Series(marks))
    )
    assert select(study, TrialFilters(undisturbed=True)).trials["reader"].to_list() == list("vxyz")


def test_a_language_borrows_the_same_gaze_with_and_without_the_others():
    study = reading_study(12, readers=3)
    languages = pl.Series(["en", "de"] * 6)
    study = changed(study, texts=study.texts.with_columns(language=languages))
    alone = choose_other_trials(study.filter(language="de"), draw=0)
    assert len(alone) == 18
    assert alone.items() <= choose_other_trials(study, draw=0).items()


def test_an_accuracy_that_is_written_as_a_share_is_refused():
    with pytest.raises(GazelensError, match=r"would mean 0.4%. For 40%, pass 40\."):
        select(reading_study(2, readers=1), TrialFilters(min_accuracy=0.4))
