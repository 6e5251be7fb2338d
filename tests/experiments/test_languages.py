"""A comparison that fine-tunes knows each text's language, as the screen does."""

import polars as pl
from readings import reading_study, reviews

from gazelens.datasets.texts import languages_of, open_texts
from gazelens.experiments.design import Comparison
from gazelens.experiments.options import ComparisonDesign
from gazelens.experiments.splits import split_of
from gazelens.formats.examples import Columns
from gazelens.scanpaths.options import LabelledTexts


def runs_of(source):
    design = ComparisonDesign(folds=2, arms=["joint", "attention-generated"])
    return Comparison(open_texts(source, Columns()), design, LabelledTexts()).plan(None, None)


def test_a_table_s_languages_reach_every_run_and_leave_copies_in_one_fold():
    german = reviews(10).with_columns(language=pl.lit("German"))
    table = pl.concat([german, german.with_columns(language=None)])
    for run in runs_of(table):
        training, _, test = split_of(run)
        assert not set(training["text"]) & set(test["text"])
        for part in (training, test):
            languages = languages_of(open_texts(part, Columns()), "en")
            assert sorted(languages) == ["de"] * 5 + ["en"] * 5


def test_another_language_renews_only_the_runs_that_look_up_word_frequencies():
    study = reading_study(10, 1)
    in_english = {run.key for run in runs_of(study)}
    study.texts = study.texts.with_columns(language=pl.lit("de"))
    kept = {run.name.split()[2] for run in runs_of(study) if run.key in in_english}
    assert kept == {"arm=none", "arm=left-to-right", "arm=shuffled"}
