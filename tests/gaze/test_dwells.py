"""A pointer's samples become dwells, which nothing corrects and limits of their own judge."""

import numpy as np
import polars as pl
import pytest
from pointer import plain_dwells, pointer_rows
from polars.testing import assert_frame_equal

import gazelens
from gazelens import GazelensError, Study
from gazelens.gaze.advice import assess_readers
from gazelens.gaze.filters import TrialFilters, select
from gazelens.gaze.fixations import fixations_of
from gazelens.gaze.quality import trial_quality
from gazelens.study.trackers import tracker_kinds

WORDS = 12
BOXES = [
    {"layout": "l", "word": word, "x": 100 * word, "y": 0, "width": 100, "height": 40}
    for word in range(WORDS)
]
READ = [(word, 200 + 20 * word) for word in range(WORDS)]


def study_of(samples, tracker="mouse", task="normal_reading", own=None, **tables):
    """A trial's id is its reader's, a slash, and anything. `own` has trials' own trackers."""
    trials = samples["trial"].unique(maintain_order=True)
    readers = trials.str.extract("^([^/]*)")
    return Study(
        "pointed",
        texts=[{"text": "t", "string": " ".join("abcdefghijkl"), "language": "en"}],
        items=[{"item": "t", "text": "t"}],
        readers=pl.DataFrame({"reader": readers.unique(maintain_order=True)}).with_columns(
            tracker=pl.lit(tracker, pl.String), accuracy=5
        ),
        trials={"trial": trials, "reader": readers, "item": "t", "layout": "l", "task": task}
        | {"tracker": [(own or {}).get(trial) for trial in trials]},
        samples=samples,
        **{"boxes": BOXES} | tables,
    )


def dwells(study):
    return fixations_of(study)["word", "duration"].rows()


def steady(trial, hertz, size=100):
    time = np.arange(size) * 1000 / hertz
    return pl.DataFrame({"trial": trial, "time": time, "x": 30.0, "y": 20.0})


def test_a_run_is_a_dwell_from_160_to_4000_ms():
    stops = [(0, 159), (1, 160), (None, 500), (1, 4000), (2, 4001), (3, 100), (2, 300)]
    assert dwells(study_of(pointer_rows("r", stops))) == [(1, 160), (1, 4000), (2, 300)]


@pytest.mark.parametrize("lacking", [[], ["word"], ["x", "y"]])
@pytest.mark.parametrize("tracker", ["mouse", "Keyboard"])
def test_dwells_follow_the_rule_from_words_or_from_boxes(tracker, lacking):
    rng = np.random.default_rng(0)
    choices = [None, *range(WORDS)]
    samples = [
        pointer_rows(trial, [(rng.choice(choices), rng.integers(20, 600)) for _ in range(80)])
        for trial in ("a", "b")
    ]
    expected = [dwell for rows in samples for dwell in plain_dwells(rows["time"], rows["word"])]
    assert dwells(study_of(pl.concat(samples).drop(lacking), tracker)) == expected


def test_a_stated_word_wins_over_the_boxes_and_needs_none():
    samples = pointer_rows("r", [(0, 200), (None, 300), (5, 400)]).with_columns(x=250.0)
    measures = gazelens.reading_measures(study_of(samples, boxes=BOXES[2:4]))
    assert measures["total_time"].to_list() == [200, 0, 0, 0, 0, 400, *[0] * 6]


def test_no_dwell_outlasts_its_page_or_its_screen():
    first = pointer_rows("r", [(0, 300)]).with_columns(page=0)
    second = pointer_rows("r", [(7, 200)]).with_columns(pl.col("time") + 900, page=1)
    assert dwells(study_of(pl.concat([first, second]))) == [(0, 300), (7, 200)]
    screens = [{"trial": "r", "start": 0, "end": 500}, {"trial": "r", "start": 5000}]
    resting = pointer_rows("r", [(0, 5300)])
    assert dwells(study_of(resting, screens=screens)) == [(0, 500), (0, 300)]


def test_a_word_outside_the_text_is_refused():
    with pytest.raises(GazelensError, match=r"'samples', row 1 .*word number is outside"):
        study_of(pointer_rows("r", [(WORDS, 200)]))


@pytest.mark.parametrize("recipe", [None, "reading_time", "published", "robust"])
def test_every_recipe_gives_each_word_its_share_of_the_dwells(recipe):
    study = study_of(pointer_rows("r", READ))
    scores = gazelens.audit(study, recipe=recipe, resamples=100).scores.filter(source="gaze")
    times = np.array([ms for _, ms in READ])
    assert scores["score"].to_list() == pytest.approx(times / times.sum())


def test_drift_is_not_corrected():
    fixations = [{"trial": "s", "time": 0, "duration": 200, "x": 50, "y": 45}]
    samples = pl.concat([pointer_rows(trial, READ) for trial in "rs"])
    study = study_of(samples, fixations=fixations)
    assert_frame_equal(gazelens.correct_drift(study).fixations.drop("recorded_y"), study.fixations)


def advice_of(study):
    readers = assess_readers(study, trial_quality(study))
    return {reader: rest for reader, *rest in readers["reader", "advice", "reasons"].rows()}


def test_a_pointer_has_limits_of_its_own():
    stops = {
        "rests": [*READ, (None, 200_000)],
        "sweeps": [(word, 100) for word in range(WORDS)],
        "clicks_on": [(0, 3000)],
        "hardly_reads": [(0, 900), (1, 900), (0, 900)],
    }
    samples = pl.concat(pointer_rows(trial, of_trial) for trial, of_trial in stops.items())
    advice = advice_of(study_of(samples))
    assert [level for level, _ in advice.values()] == ["keep", "drop", "drop", "check"]
    assert advice["sweeps"][1] == "no trial has a dwell on a word"
    assert not any(word in str(advice) for word in ("frozen", "accuracy", "Hz", "loss"))
    assert advice_of(study_of(samples, task="information_seeking"))["hardly_reads"][0] == "keep"
    assert study_of(samples).filter(min_accuracy=20).trials.height == 4


def test_a_camera_that_fails_costs_only_its_own_trials():
    samples = pl.concat([steady("r/1", 30), pointer_rows("r/2", READ)], how="diagonal")
    study = study_of(samples, "WebGazer", own={"r/2": "mouse"})
    level, reasons = advice_of(study)["r"]
    assert level == "check"
    assert reasons.startswith("with the webcam: trials with frozen gaze 100%")
    assert select(study, TrialFilters(drop_unfit=True)).trials["trial"].to_list() == ["r/2"]
    assert "overlap, because 1 reader changed trackers" in str(gazelens.check_gaze(study))


@pytest.mark.parametrize(
    ("tracker", "rates", "kinds"),
    [
        (None, {"a/1": 1000, "a/2": 1000, "a/3": 5}, "eee"),
        (None, {"a": 60, "b": 60, "c": 30}, "eee"),
        (None, {"a": 20, "b": 30, "c": 60}, "www"),
        (None, {"a": 1000, "b": 30, "c": 30}, "eww"),
        ("EyeLink", {"a": 1000, "b": 1000, "c": 30}, "eee"),
        ("WebGazer", {"a": 120}, "w"),
    ],
)
def test_rates_tell_kinds_apart_only_where_they_are_unmistakable(tracker, rates, kinds):
    samples = pl.concat(steady(trial, hertz) for trial, hertz in rates.items())
    assert "".join(kind[0] for kind in tracker_kinds(study_of(samples, tracker)).values()) == kinds


def test_a_reader_with_few_samples_goes_with_the_others():
    samples = pl.concat([steady("a", 500), steady("b", 2, size=4)])
    assert set(tracker_kinds(study_of(samples, None)).values()) == {"eye tracker"}


def test_the_table_for_a_mixed_model_marks_a_second_reading(tmp_path):
    study = gazelens.Study(
        "pilot",
        texts=[{"text": "t", "string": "Bees often dance.", "language": "en"}],
        items=[{"item": "t", "text": "t"}],
        readers=[{"reader": name, "tracker": "mouse"} for name in "ab"],
        trials=[
            {"trial": name, "reader": name, "item": "t", "disturbed": why}
            for name, why in (("a", None), ("b", "reread"))
        ],
        samples=pl.concat(pointer_rows(name, [(0, 200), (2, 300)]) for name in "ab"),
    )
    study.export(tmp_path / "tables")
    words = pl.read_csv(tmp_path / "tables/by_word.csv")
    assert words["disturbed"].to_list() == [None] * 3 + ["reread"] * 3
