"""Quality, reading measures, reliability, the robust recipe, line drift and rationales."""

import copy
import json

import numpy as np
import polars as pl
import pymovements
import pytest
from exports import BOXES, TEXTS, as_csv, asc, gaze_table
from hypothesis import given, settings
from hypothesis import strategies as st
from makers import changed

import gazelens
from gazelens import Study
from gazelens.analysis.subsampling import reliability
from gazelens.gaze import robust
from gazelens.gaze.tracks import tracks


def one_trial(words, *, string="a b c d e f", **tables):
    return Study(
        "one",
        texts=[{"text": "t", "string": string, "language": "en"}],
        items=[{"item": "i", "text": "t"}],
        readers=[{"reader": "r"}],
        trials=[{"trial": "t", "reader": "r", "item": "i", "layout": "l" if tables else None}],
        fixations=[
            {"trial": "t", "time": n, "duration": 100 + 7 * n} | w for n, w in enumerate(words)
        ],
        **tables,
    )


@settings(max_examples=25)
@given(
    st.lists(st.none() | st.integers(0, 5), min_size=1, max_size=14).filter(
        lambda w: set(w) - {None}
    )
)
def test_reading_measures_equal_pymovements(words):
    study = one_trial([{"word": word} for word in words])
    expected = pymovements.measure.reading.compute_reading_measures(
        study.fixations.select("duration", onset="time", word_idx="word"),
        pl.DataFrame({"word_idx": range(6), "word": list("abcdef")}),
    )
    measures = gazelens.reading_measures(study).fill_null(0)
    names = {
        "first_fixation": "FFD",
        "gaze_duration": "FPRT",
        "go_past": "RPD_inc",
        "total_time": "TFT",
    }
    names |= {"fixations": "TFC", "regressions_in": "TRC_in", "regressions_out": "TRC_out"}
    for name, other in names.items():
        assert measures[name].to_list() == expected[other].to_list(), name
    assert measures["skipped"].to_list() == (expected["FPF"] == 0).to_list()


def test_fixations_in_fast_samples_are_found_by_speed(take):
    study, _ = take(pl.DataFrame(gaze_table(["ann"], step=2)), texts=TEXTS, boxes=BOXES)
    words = gazelens.reading_measures(study)
    assert words["fixations"].to_list() == [1, 2, *[1] * 6] * 2
    assert words["total_time"].to_list() == pytest.approx([240, 1440, *[240] * 6] * 2, abs=32)


def test_each_planted_fault_is_measured_and_advised_on(example):
    study, time = copy.copy(example), pl.col("time")
    reader, turn = pl.col("trial").str.head(5), pl.col("trial").rle_id() % 12

    def of(name, changed, column):
        return pl.when(reader == name).then(changed).otherwise(column).alias(column)

    samples = study.samples.filter((reader != "sim01") | (time % 200 == 0))
    samples = samples.filter((reader != "sim02") | (time % 1000 < 400))
    samples = samples.with_columns(of("sim03", 600.0, "x"), of("sim03", 200.0, "y"))
    samples = samples.with_columns(of("sim04", pl.col("y") + 2000, "y"))
    study.samples = samples.with_columns(of("sim05", pl.col("x") + 30 * turn, "x"))
    study.trials = study.trials.with_columns(of("sim06", 2000.0, "duration"))

    before = gazelens.check_gaze(example).readers.rows_by_key("reader", named=True, unique=True)
    after = gazelens.check_gaze(study).readers.rows_by_key("reader", named=True, unique=True)
    for name, measure, value, advice, reason in [
        ("sim01", "sample_rate", 5, "drop", "sampling rate 5 Hz"),
        ("sim02", "data_loss", 0.6, "drop", "data loss"),
        ("sim03", "frozen", 1, "drop", "stood still"),
        ("sim04", "on_text", 0, "drop", "gaze on the text 0%"),
        ("sim05", "drift", 240, "check", "drift"),
    ]:
        assert after[name][measure] == pytest.approx(value, rel=0.25)
        assert (after[name]["advice"], before[name]["advice"] == "drop") == (advice, False)
        assert reason in after[name]["reasons"]
    assert "hardly read" in after["sim06"]["reasons"]
    steps = gazelens.audit(study, drop_unfit=True, resamples=100).tables["exclusions"]
    assert steps.filter(step="unfit by the gaze check")["readers_removed"].item() == 5


def test_readers_needed_follow_from_a_known_signal_and_noise():
    """Signal, layout and noise have the variances 1, 1 and 18, so k readers agree at k/(k + 9)."""
    rng, items, people, words = np.random.default_rng(0), 40, 12, 80
    signal, layout = rng.normal(size=(2, items, 1, words))
    pairs = [(f"{i}/{p}", str(i), str(p)) for i in range(items) for p in range(people)]
    trials = pl.DataFrame(pairs, ["trial", "item", "person"], orient="row")

    def by_trial(shared, noise):
        rows = (shared + rng.normal(0, noise**0.5, (items, people, words))).reshape(-1, words)
        return dict(zip(trials["trial"], rows, strict=True))

    scores = {"gaze": by_trial(signal + layout, 18), "control_other_text": by_trial(layout, 19)}
    result = reliability(trials.with_columns(paragraph="item"), scores, 0)
    curve = result.curve.filter(source="gaze")
    assert curve["estimate"].to_list() == pytest.approx(
        [k / (k + 9) for k in range(1, 7)], abs=0.04
    )
    assert result.needed["whole"].value == pytest.approx(7 / 3 * 9, rel=0.2)
    assert result.needed["beyond_layout"].value == pytest.approx(7 / 3 * 18, rel=0.3)


def test_the_plan_is_for_each_language_and_counts_only_usable_readers(example, tmp_path):
    in_german = pl.col("text").is_in(example.texts["text"].head(6).implode())
    excluded = pl.when(pl.col("reader") <= "sim04").then(pl.lit("asleep"))
    study = changed(
        example,
        texts=example.texts.with_columns(
            language=pl.when(in_german).then(pl.lit("de")).otherwise("language")
        ),
        readers=example.readers.with_columns(exclusion=excluded),
        samples=example.samples.filter(~pl.col("trial").str.contains("^sim0[56]")),
    )
    check = gazelens.check_gaze(study)
    # Each text has two items, which the 18 usable readers share out.
    assert check.plan["language", "items", "readers"].rows() == [("de", 12, 9), ("en", 12, 9)]
    assert check.plan["usable"].to_list() == [0.75, 0.75]
    assert set(check.reliability["language"]) == {"de", "en"}
    assert check.verdict[0].startswith(
        f"Recruit {check.plan['sittings'].sum() or 'no'} more people"
    )
    assert any(
        line.startswith("German, webcam: So far, each item has 9 usable") for line in check.verdict
    )
    assert "with `drop_unfit=True`" in check.verdict[-1]
    assert "task: information_seeking" in check.save(tmp_path, pictures=0).read_text()

    (tmp_path / "plan.csv").write_text("mine")
    with pytest.raises(gazelens.GazelensError, match="csv, which would be overwritten"):
        check.save(tmp_path)


def test_gaze_that_only_jitters_is_frozen(example):
    study, rng = copy.copy(example), np.random.default_rng(0)
    jitter = pl.Series(rng.integers(11, size=example.samples.height))
    stuck = pl.col("trial").str.starts_with("sim01")
    study.samples = example.samples.with_columns(
        pl.when(stuck).then(400.0 + jitter).otherwise(axis).alias(axis) for axis in "xy"
    )
    assert gazelens.check_gaze(study).readers["frozen"].to_list() == [1] + [0] * 23


def scores_of(study):
    return {
        t: robust.word_scores(track, robust.RobustParameters())
        for t, track in tracks(study).items()
    }


def test_robust_sees_no_word_question_answer_or_rationale(example):
    blind = copy.copy(example)
    blind.texts = example.texts.with_columns(pl.col("string").str.replace_all(r"\S", "x"))
    blind.items = example.items.with_columns(question=None, answer=None, rationale=None)
    blind.trials = example.trials.with_columns(correct=None)
    seeing, unseeing = scores_of(example), scores_of(blind)
    assert all(np.array_equal(seeing[trial], unseeing[trial]) for trial in seeing)


@pytest.mark.parametrize("validation", ["spread", "accuracy", "nothing"])
def test_robust_gives_the_same_scores_at_twice_the_pixels(example, validation):
    unknown = {"spread": [], "accuracy": ["spread"], "nothing": ["spread", "accuracy"]}[validation]
    study = changed(example, readers=example.readers.drop(unknown))
    doubled = changed(
        study,
        samples=study.samples.with_columns(pl.col("x", "y") * 2),
        boxes=study.boxes.with_columns(pl.col("x", "y", "width", "height") * 2),
        readers=study.readers.with_columns(pl.col("offset_x", "offset_y", "spread") * 2),
    )
    small, large = (gazelens.audit(one, recipe="robust") for one in (study, doubled))
    np.testing.assert_allclose(large.scores["score"], small.scores["score"], rtol=1e-4)
    assert any("No validation" in note for note in small.notes) == (validation == "nothing")


@pytest.mark.parametrize(
    ("validation", "step", "is_sharp"),
    [
        ({"spread": 4.0, "offset_x": 3.0, "offset_y": 3.0}, 30, True),
        ({"error_degrees": 0.3}, 30, True),
        ({}, 2, True),
        ({"spread": 90.0, "offset_x": 90.0, "offset_y": 90.0}, 30, False),
    ],
)
def test_an_accurate_tracker_stays_sharp(validation, step, is_sharp):
    """The eyes rest on one word of sixty, away from its centre."""
    line, place = np.divmod(np.arange(60), 10)
    boxes = {"layout": ["l"] * 60, "word": range(60), "x": 100.0 * place, "y": 50.0 * line}
    time = np.arange(0, 3000, step)
    study = changed(
        one_trial([], string="w " * 60, boxes=boxes | {"width": [100] * 60, "height": [50] * 60}),
        readers=[{"reader": "r"} | validation],
        samples=pl.DataFrame({"time": time}).with_columns(trial=pl.lit("t"), x=465, y=180),
    )
    scores = scores_of(study)["t"]
    assert (scores[34] / scores.sum() > 0.8) == is_sharp


@pytest.mark.parametrize("step", [2, 40])
def test_an_accurate_trackers_saccades_give_nothing_to_the_words_between(step):
    """The eyes go to and fro between the ends of a line, every 240 ms."""
    boxes = {"layout": ["l"] * 10, "word": range(10), "x": 100.0 * np.arange(10), "y": [0.0] * 10}
    time = np.arange(0, 4800, step)
    samples = pl.DataFrame({"time": time, "x": np.where(time // 240 % 2, 950, 50)})
    study = changed(
        one_trial([], string="w " * 10, boxes=boxes | {"width": [100] * 10, "height": [50] * 10}),
        readers=[{"reader": "r", "error_degrees": 0.1}],
        samples=samples.with_columns(trial=pl.lit("t"), y=25),
    )
    scores = scores_of(study)["t"]
    assert scores[[0, 9]] / scores.sum() == pytest.approx([0.5, 0.5], abs=0.03)


def test_robust_survives_an_offset_that_ruins_the_published_recipe(example):
    study = copy.copy(example)
    study.samples = example.samples.with_columns(pl.col("x") * 0.7 + 330, pl.col("y") - 110)

    def decoding(study, recipe):
        table = gazelens.audit(study, recipe=recipe, resamples=100).decoding
        return table.filter(source="gaze")["estimate"].item()

    assert decoding(study, None) > 0.75
    assert decoding(study, None) > decoding(example, "robust") - 0.05
    assert decoding(study, "published") < 0.6


def test_robust_does_not_score_a_text_by_its_layout_alone(take):
    rows = [row | {"y": row["y"] + 3000} for row in gaze_table(["ann"]) if row["item"] == "bees"]
    study, _ = take({"s.csv": as_csv(rows)}, texts=TEXTS, boxes=BOXES, skip_checks="positions")
    with pytest.raises(gazelens.GazelensError, match=r"1 \(no sample near any word\)"):
        gazelens.audit(study, drop_unfit=False)


def test_the_default_recipe_follows_the_tracker(take):
    for files, recipe in (
        ({"s.asc": asc()}, "reading_time"),
        ({"s.csv": as_csv(gaze_table())}, "robust"),
    ):
        study, _ = take(files, texts=TEXTS, boxes=BOXES)
        assert gazelens.audit(study, resamples=100)._parts[0].settings["recipe"] == recipe


@pytest.mark.parametrize("direction", [1, -1])
def test_drift_past_the_next_line_is_corrected(direction):
    rng, (line, place) = np.random.default_rng(0), np.divmod(np.arange(80), 10)
    x, y = 600 + direction * (100 * place - 450.0), 100 + 50.0 * line
    boxes = {"layout": ["l"] * 80, "word": range(80), "x": x - 50, "y": y - 25}
    boxes |= {"width": [100] * 80, "height": [50] * 80}
    drifted = y + np.linspace(0, 45, 80) + 0.015 * (x - 600) + rng.normal(0, 5, 80)
    points = [{"x": a, "y": b} for a, b in zip(x, drifted, strict=True)] + [{"x": 600, "y": 1500}]
    study = one_trial(points, string="w " * 80, boxes=boxes)
    assert (np.abs(drifted - y) > 25).mean() > 0.3
    corrected = gazelens.correct_drift(gazelens.correct_drift(study)).fixations
    assert corrected["y"].to_list() == [*y, 1500]
    assert corrected["recorded_y"].to_list() == study.fixations["y"].to_list()


def test_rationales_are_scored_by_hand_and_read_back(take, tmp_path):
    study, _ = take({"a.asc": asc(1), "b.asc": asc(2)}, texts=TEXTS)
    rationales = gazelens.gaze_rationales(study, spans=1, words=2)
    assert rationales.spans["text"].to_list() == ["Bees dance", "The moon"]
    assert rationales.scores.filter(source="gaze")["estimate"].to_list() == pytest.approx(
        [0.5, 1, 2 / 3]
    )
    rationales.save(tmp_path / "out")
    first = json.loads((tmp_path / "out/rationales.jsonl").read_text().splitlines()[0])
    assert first["evidences"][0][0]["end_token"] == 2
    back, _ = take({}, texts=[tmp_path / "out/rationales.jsonl"])
    assert back.items["rationale"][0].to_list() == [{"start": 0, "end": 10}]


def test_the_page_keeps_text_as_text_and_draws_every_fixation(take, run, browser, tmp_path):
    hostile = "<script>document.title='x'</script>"
    take({f"{n}.asc": asc(n).replace("Bees", hostile) for n in range(4)}, "study")
    code, output = run("gaze", "study", "--pictures", 1)
    assert (code, "Of 4 readers, you should keep 4" in output) == (0, True)
    page = browser.new_page()
    page.goto((tmp_path / "gazelens-gaze/gaze.html").as_uri())
    assert page.locator("script").count() == 1
    assert hostile in page.locator(".pair text").all_text_contents()
    assert page.locator(".pair circle").count() == 9
    assert pl.read_csv(tmp_path / "gazelens-gaze/measures.csv").height == 64
    assert run("rationales", "study", "--out", "spans")[0] == 0
