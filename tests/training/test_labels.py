"""Labels as people have them."""

import json

import numpy as np
import polars as pl
import pytest
from readings import reading_study, reviews

import gazelens
from gazelens import GazelensError
from gazelens.analysis.predictions import scores_with_intervals
from gazelens.datasets.labelled import to_learn_from
from gazelens.datasets.texts import languages_of, open_texts
from gazelens.experiments.design import Comparison
from gazelens.experiments.options import ComparisonDesign
from gazelens.experiments.splits import grouped_folds
from gazelens.formats.examples import Columns
from gazelens.scanpaths.options import LabelledTexts


def texts_with(labels):
    rows = {"text": [f"text {n}" for n in range(len(labels))], "label": labels}
    return open_texts(rows, Columns(), training=True)


@pytest.mark.parametrize(
    ("labels", "keep", "classes", "n_kept", "note"),
    [
        ([0, 1, 1, 0] * 2 + [-1] * 9, None, ["0", "1"], 8, "9 rows with -1"),
        ([0, -1, 1, 2] * 3, None, ["0", "1", "2"], 9, "(texts, row 2, row 6, row 10)"),
        (["a", "-1.0", "b"] * 3, None, ["a", "b"], 6, "`keep_minus_one=True`"),
        ([0, -100, 1] * 3, None, ["0", "1"], 6, "3 rows with -100"),
        ([0.5, -1.0, 4.2] * 3, None, [], 6, "Left out"),
        ([-1, 1] * 3, None, ["-1", "1"], 6, None),
        ([-2, -1, 0, 1] * 3, None, ["-2", "-1", "0", "1"], 12, None),
        ([-1.0, -0.5, 0.7] * 3, None, [], 9, None),
        ([-1, 0, 1] * 3, None, ["-1", "0", "1"], 9, "treated as a class"),
        (sorted([-1, 0, 1] * 3), None, ["-1", "0", "1"], 9, "treated as a class"),
        ([-1, 0, 1] * 3, False, ["0", "1"], 6, "Left out"),
        ([-1, 0, 1, 2] * 3, True, ["-1", "0", "1", "2"], 12, None),
    ],
)
def test_minus_one_is_a_label_only_on_a_scale_that_has_it(labels, keep, classes, n_kept, note):
    texts, found = to_learn_from(texts_with(labels), None, keep)
    assert found == classes
    assert len(texts.examples) == texts.rows.height == len(languages_of(texts, "en")) == n_kept
    assert note in texts.notes[0] if note else texts.notes == []


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 1, 0, -1, 1, 0, 1] * 2, r"row 4: the label -1 \(2 rows\) may be.*keep_minus_one=True"),
        ([-1] * 4, "Every label in texts is -1, which marks a row without a label"),
        (["joy", "joy#fear", "anger"] * 3, r"row 2: 'joy#fear' contains several labels \(3 rows"),
        (["joy, Fear", "fear|anger"] * 3, "contains several labels"),
        (["['joy']", "['joy', 'fear']"] * 3, "row 2: .* contains several labels"),
        ([["joy"], ["joy", "fear"]] * 3, "row 2: 'label' contains several labels"),
    ],
)
def test_labels_that_would_be_learnt_wrongly_are_refused(labels, message):
    with pytest.raises(GazelensError, match=message):
        to_learn_from(texts_with(labels), None, None)


@pytest.mark.parametrize(
    ("labels", "regression"),
    [
        (["FOOD#PRICE", "FOOD#QUALITY", "DRINKS#PRICE"], None),
        (["C", "C#", "C++"], None),
        ([["joy"], ["fear"], ["anger"]], None),
        (["joy", "fear", "joy#fear"], False),
    ],
)
def test_single_labels_that_only_look_like_several_are_classes(labels, regression):
    assert len(to_learn_from(texts_with(labels * 3), regression, None)[1]) == 3


def test_a_study_loses_the_gaze_of_its_unlabelled_items():
    study = reading_study(5, 1)
    study.items = study.items.with_columns(label=pl.Series(["a", "-1", "b", "a", "b"]))
    texts, _ = to_learn_from(open_texts(study, Columns()), None, None)
    assert texts.study.trials["item"].to_list() == ["0", "2", "3", "4"]


def test_only_new_labelled_texts_are_scored(encoder, tmp_path):
    def rows(text, label):
        return pl.DataFrame({"text": text, "label": label})

    training = pl.concat([reviews(12), rows(["a", "it", "of"], ["rare", "-1", "-1"])])
    new = reviews(6, seed=9)
    copies = training[:2].with_columns(pl.col("text").str.to_uppercase() + " ")
    mixed = pl.concat([copies, rows(["to"], ["-1"]), new])
    options = {"encoder": encoder, "scanpaths": "none", "epochs": 1, "validation": mixed}
    with pytest.warns(UserWarning, match="Left out|Some validation|No validation") as caught:
        classifier = gazelens.train_classifier(training, tmp_path / "m", **options)
    notes = " ".join(str(warning.message) for warning in caught)
    assert "contains 2 of the 8 texts to be scored (texts, row 1, row 2)" in notes
    assert "No validation text has the class 'rare'" in notes
    saved = json.loads((tmp_path / "m/gazelens.json").read_text())
    assert saved["classes"] == ["bad", "good", "rare"]
    assert (saved["training"]["training_texts"], saved["training"]["validation_texts"]) == (13, 6)

    with pytest.warns(UserWarning, match="1 row with -1|contains 2 of|No scored text") as caught:
        predictions = gazelens.predict(tmp_path / "m", mixed)
    assert len(caught) == 3
    assert predictions.table.height == 9
    with pytest.warns(UserWarning, match="No scored text has the class 'rare'"):
        assert predictions.scores.equals(classifier.evaluate(new))
    for texts, why in ((copies, "not be a fair test"), (rows(["to"], [-1]), "Every label")):
        with pytest.warns(UserWarning, match=f"not scored.*{why}"):
            assert gazelens.predict(classifier, texts).scores is None

    # The folder, which may be shared, does not tell whether a text was trained on.
    digests = (tmp_path / "m.training-digests").read_text().split()
    files = b"".join(path.read_bytes() for path in (tmp_path / "m").rglob("*") if path.is_file())
    assert len(digests) == 13
    assert not any(digest.encode() in files for digest in digests)
    (tmp_path / "m").rename(tmp_path / "shared")
    with pytest.warns(UserWarning, match="cannot check whether|No scored text") as caught:
        assert gazelens.predict(tmp_path / "shared", copies).scores["texts"][0] == 2
    assert "cannot check whether the classifier was trained on" in str(caught[0].message)


def test_the_texts_that_chose_the_epoch_are_no_test(encoder, tmp_path):
    options = {"encoder": encoder, "scanpaths": "none", "epochs": 1}
    classifier = gazelens.train_classifier(reviews(20), tmp_path / "m", **options)
    with pytest.warns(UserWarning, match="not scored.*contains 20 of the 20 texts"):
        assert gazelens.predict(classifier, reviews(20)).scores is None


def test_a_score_that_no_resample_changes_has_no_interval():
    always_first = np.array([[1.0, 0.0]] * 6)
    scores = scores_with_intervals(always_first, np.array([0, 1] * 3))
    assert scores.filter(measure="matthews")["estimate", "low"].row(0) == (0, None)
    assert scores.filter(measure="accuracy")["low"].item() < 0.5


def test_a_comparison_reads_labels_in_the_same_way():
    def comparison(rows):
        texts = open_texts(rows, Columns(), training=True)
        return Comparison(texts, ComparisonDesign(folds=3), LabelledTexts())

    rows = reviews(12).to_dicts()
    rows += [row | {"text": row["text"].upper()} for row in rows]
    rows += [{"text": "it", "label": "-1"}, {"text": "a", "label": "rare"}]
    with pytest.raises(GazelensError, match="'rare' has 1 different text, so it cannot be among"):
        comparison(rows)
    made = comparison([*rows, {"text": "of", "label": "rare"}])
    assert (made.classes, len(made.pool)) == (["bad", "good", "rare"], 26)
    assert "1 row with -1" in made.notes[0]
    assert "'rare' has 2 different texts" in made.notes[1]
    for groups in (made.copies, grouped_folds(made.pool, 3, 0, False)):
        assert groups[:12].tolist() == groups[12:24].tolist()


def test_a_table_with_other_column_names_is_told_the_option(tmp_path):
    (tmp_path / "own.csv").write_text("sentence,sentiment\nA fine film,good\nA dull one,bad\n")
    with pytest.raises(GazelensError, match=r"begins with sentence, sentiment.*`text_column`"):
        open_texts(tmp_path / "own.csv", Columns())
    assert len(open_texts(tmp_path / "own.csv", Columns("sentence")).examples) == 2
