"""A further recipe is one file in the package of recipes."""

import importlib
import sys

import polars as pl
import pytest
from makers import changed, word_study

import gazelens
from gazelens import GazelensError
from gazelens.auditing import recipes

TEMPLATE = """
import numpy as np
from gazelens.auditing.recipes import FixationRecipe

class Added(FixationRecipe):
    name = {name!r}

    def score_trial(self, fixations, n_words):
        times = np.bincount(fixations["word"], fixations["duration"], n_words)
        return {result}
"""


@pytest.fixture
def add_recipe(tmp_path, monkeypatch):
    def add(result="times / times.sum()", name="added"):
        (tmp_path / "recipes").mkdir()
        (tmp_path / "recipes/added.py").write_text(TEMPLATE.format(name=name, result=result))
        monkeypatch.setattr(recipes, "__path__", [*recipes.__path__, str(tmp_path / "recipes")])
        importlib.invalidate_caches()

    yield add
    sys.modules.pop(f"{recipes.__name__}.added", None)


@pytest.fixture
def study():
    texts = {"t": ("a b c", "a"), "u": ("d e f g", "e")}
    durations = {("r", "t"): [100, 300], ("s", "t"): [500], ("r", "u"): [200, 400, 900]}
    return word_study(texts, durations)


def test_shares_of_fixation_time_equal_the_default_recipe_and_its_control(add_recipe, study):
    add_recipe()
    added, published = (
        gazelens.audit(study, recipe=name, resamples=100).scores
        for name in ("added", "reading_time")
    )
    assert added.drop("score").equals(published.drop("score"))
    assert added["score"].to_list() == pytest.approx(published["score"].to_list())


@pytest.mark.parametrize("command", ["audit", "gaze", "rationales"])
def test_every_command_takes_an_added_recipe(add_recipe, run, command, tmp_path):
    add_recipe()
    options = ["--no-model"] if command == "audit" else []
    code, printed = run(command, "example", "--recipe", "added", "--out", "result", *options)
    assert code == 0, printed
    if command != "rationales":
        (page,) = tmp_path.glob("result/*.html")
        assert "<code>added</code>" in page.read_text("utf-8")


def test_a_study_without_gaze_is_audited_under_any_recipe(add_recipe):
    add_recipe()
    result = gazelens.audit(word_study({"t": ("a b", "a")}, {}), recipe="added", resamples=100)
    assert "gaze" not in result.scores["source"]


def test_a_trial_with_only_zeros_is_excluded(add_recipe, study):
    add_recipe("times * (len(fixations) > 1)")
    steps = gazelens.audit(study, recipe="added", resamples=100).tables["exclusions"]
    assert steps["trials"].to_list() == [3, 2]


def test_a_recipe_of_fixations_refuses_a_table_of_measures(add_recipe, study):
    add_recipe()
    measures = study.fixations.select("trial", "word", total_time=pl.col("duration"))
    with pytest.raises(GazelensError, match="needs fixations"):
        gazelens.audit(changed(study, fixations=None, measures=measures), recipe="added")


@pytest.mark.parametrize(
    ("recipe", "options", "message"),
    [
        ({"result": "times[:1]"}, {}, r"a score for each of \d words, and gave the shape \(1,\)"),
        ({"result": "-times"}, {}, "finite scores of 0 or more"),
        ({"result": "times * np.nan"}, {}, "finite scores of 0 or more"),
        ({"name": "robust"}, {}, "Two recipes are named 'robust'"),
        (
            {"name": "other"},
            {},
            "no recipe 'added'. Choose from other, published, reading_time, robust",
        ),
        ({}, {"measure": "gaze_duration"}, "added cannot score by gaze_duration"),
    ],
)
def test_a_faulty_recipe_is_named(add_recipe, study, recipe, options, message):
    add_recipe(**recipe)
    with pytest.raises(GazelensError, match=message):
        gazelens.audit(study, recipe="added", **options)
