"""A user's recipe is a function."""

import re

import numpy as np
import polars as pl
import pytest
from makers import changed, word_study

import gazelens
from gazelens import GazelensError


def add_recipe(score=lambda times, _: times / times.sum(), name="added"):
    def recipe(fixations, n_words):
        return score(np.bincount(fixations["word"], fixations["duration"], n_words), fixations)

    return gazelens.register(recipe, name)


@pytest.fixture
def study():
    texts = {"t": ("a b c", "a"), "u": ("d e f g", "e")}
    durations = {("r", "t"): [100, 300], ("s", "t"): [500], ("r", "u"): [200, 400, 900]}
    return word_study(texts, durations)


def test_shares_of_fixation_time_equal_the_default_recipe_and_its_control(study):
    add_recipe()
    added, published = (
        gazelens.audit(study, recipe=name, resamples=100).scores
        for name in ("added", "reading_time")
    )
    assert added.drop("score").equals(published.drop("score"))
    assert added["score"].to_list() == pytest.approx(published["score"].to_list())


@pytest.mark.parametrize("command", ["audit", "gaze", "rationales"])
def test_every_command_takes_an_added_recipe(run, command, tmp_path):
    add_recipe()
    options = ["--no-model"] if command == "audit" else []
    code, printed = run(command, "example", "--recipe", "added", "--out", "result", *options)
    assert code == 0, printed
    if command != "rationales":
        (page,) = tmp_path.glob("result/*.html")
        assert re.search("recipe (<code>|“)added", page.read_text("utf-8"), re.IGNORECASE)


def test_a_study_without_gaze_is_audited_under_any_recipe():
    add_recipe()
    result = gazelens.audit(word_study({"t": ("a b", "a")}, {}), recipe="added", resamples=100)
    assert "gaze" not in result.scores["source"]


def test_a_trial_with_only_zeros_is_excluded(study):
    add_recipe(lambda times, fixations: times * (len(fixations) > 1))
    steps = gazelens.audit(study, recipe="added", resamples=100).tables["exclusions"]
    assert steps["trials"].to_list() == [3, 2]


def test_a_recipe_of_fixations_refuses_a_table_of_measures(study):
    add_recipe()
    measures = study.fixations.select("trial", "word", total_time=pl.col("duration"))
    with pytest.raises(GazelensError, match="needs fixations"):
        gazelens.audit(changed(study, fixations=None, measures=measures), recipe="added")


@pytest.mark.parametrize(
    ("column", "advice"),
    [
        ("gaze_duration", '`gazelens.audit` with `measure="gaze_duration"`'),
        ("go_past", "Import a table of words that has one of total_time"),
    ],
)
def test_a_table_without_total_time_gets_advice_that_works(study, column, advice):
    measures = study.fixations.select("trial", "word", pl.col("duration").alias(column))
    study = changed(study, fixations=None, measures=measures)
    with pytest.raises(GazelensError, match=f"no values for the measure total_time.*{advice}"):
        gazelens.gaze_rationales(study, recipe="published")


@pytest.mark.parametrize(
    ("recipe", "options", "message"),
    [
        (
            {"score": lambda times, _: times[:1]},
            {},
            r"Trial \S+ has \d words, but the recipe returned an array of shape \(1,\)",
        ),
        ({"score": lambda times, _: -times}, {}, "finite scores of 0 or more"),
        ({"score": lambda times, _: times * np.nan}, {}, "finite scores of 0 or more"),
        ({"name": "robust"}, {}, "has a built-in recipe named 'robust'"),
        (
            {"name": "other"},
            {},
            "no recipe 'added'. Choose from published, reading_time, robust, other",
        ),
        ({}, {"measure": "gaze_duration"}, "added cannot score words by gaze_duration"),
    ],
)
def test_a_faulty_recipe_is_named(study, recipe, options, message):
    with pytest.raises(GazelensError, match=message):
        add_recipe(**recipe)
        gazelens.audit(study, recipe="added", **options)


def test_a_function_needs_no_registering_and_the_report_names_it(study):
    def first_word(fixations, n_words):
        return np.arange(n_words) == fixations["word"][0]

    result = gazelens.audit(study, recipe=first_word, resamples=100)
    assert result.scores.filter(source="gaze", item="u")["score"].to_list() == [1, 0, 0, 0]
    assert result._parts[0].settings["recipe"] == "first_word"


def test_generated_gaze_is_scored_by_the_audits_recipe(study):
    def last_word(_, n_words):
        return np.arange(n_words) == n_words - 1

    scores = gazelens.audit(study, recipe=last_word, generator="default", resamples=100).scores
    assert scores.filter(source="synthetic_gaze", item="u")["score"].to_list() == [0, 0, 0, 1]


def test_a_recipe_that_needs_positions_says_how_generated_gaze_is_scored(example):
    result = gazelens.audit(example, generator="default", limit=3, resamples=100)
    assert "synthetic_gaze" in result.scores["source"]
    assert any("robust cannot score scanpaths" in note for note in result.notes)
