"""Gaze against one annotator, on simulated people whose right answer is known."""

import itertools
import json

import numpy as np
import polars as pl
import pytest
from annotated import annotated_study
from sklearn.metrics import balanced_accuracy_score, cohen_kappa_score, roc_auc_score

import gazelens
from gazelens.study.scores import annotator_scores


def audited(seed=0, **design):
    study = annotated_study(np.random.default_rng(seed), **design)
    return gazelens.audit(study, resamples=100, drop_unfit=False)


def answer_of(result):
    return result.tables["readers_per_annotator"].row(0, named=True)


def test_a_planted_number_is_found_and_reported(tmp_path):
    result = audited(equal_at=4)
    answer = answer_of(result)
    assert answer["outcome"] == "equal"
    assert answer["readers_low"] <= 4 <= answer["readers_high"]
    assert 3 <= answer["readers"] <= 6
    headline = f"The gaze of {answer['readers']} readers equals one annotator."
    page = result.save(tmp_path / "report").read_text("utf-8")
    for sentence in (headline, "These readers were not asked to find evidence"):
        assert sentence in page
        assert sentence in result.verdict[1]
    assert gazelens.AuditResult.load(tmp_path / "report").annotators.equals(result.annotators)


@pytest.mark.parametrize(
    ("design", "outcome", "reason"),
    [
        ({"signal": 0}, "no_number", None),
        ({"equal_at": 40}, "cannot_tell", "may_rise"),
        ({"signal": 0, "readers": 2, "items": 15}, "cannot_tell", "few_readers"),
        ({"items": 3}, "cannot_tell", "few_paragraphs"),
    ],
)
def test_no_number_is_kept_apart_from_not_knowing(design, outcome, reason):
    result = audited(**design)
    assert (answer_of(result)["outcome"], answer_of(result)["reason"]) == (outcome, reason)
    assert ("No number of readers equals" in result.verdict[1]) == (outcome == "no_number")


def test_nobody_s_gaze_is_scored_against_their_own_marks():
    """Each dwells on exactly their own marks, so one other reader is about one other annotator."""
    result = audited(same_people=True, items=15)
    rows = result.annotators.filter(measure="same_count", source="gaze")
    assert rows["people"].to_list() == [1, 2, 3]
    assert abs(rows["gap"][0]) < 0.03
    assert answer_of(result)["own_marks"] == 4 * 15
    assert any("people both read and marked" in note for note in result.notes)


def test_the_measures_are_scikit_learn_s():
    study = annotated_study(np.random.default_rng(1), items=2, readers=3)
    result = gazelens.audit(study, drop_unfit=False)
    expected = []
    for item, by_annotator in annotator_scores(study).items():
        marks = list(by_annotator.values())
        gaze = result.scores.filter(item=item, source="gaze")["score"].to_numpy()
        for truth, rival in itertools.permutations(marks, 2):
            top_words = gaze >= np.sort(gaze)[-int(rival.sum())]
            expected.append(
                [
                    balanced_accuracy_score(truth, rival),
                    roc_auc_score(truth, sum(marks) - truth),
                    balanced_accuracy_score(truth, top_words),
                    roc_auc_score(truth, gaze),
                    cohen_kappa_score(truth, rival),
                ]
            )
    found = [
        result.annotators.filter(source=source, people=people, measure=measure)["estimate"].item()
        for source, people, measure in (
            ("annotators", 1, "same_count"),
            ("annotators", 3, "roc_auc"),
            ("gaze", 3, "same_count"),
            ("gaze", 3, "roc_auc"),
        )
    ]
    found.append(result.tables["annotator_agreement"].filter(measure="kappa")["estimate"].item())
    assert found == pytest.approx(np.mean(expected, axis=0))


def test_the_real_annotations_against_a_count_of_pairs(real_data):
    def auc(truth, scores):
        scores = np.array(scores)
        return (np.sign(scores[truth == 1, None] - scores[truth == 0]).mean() + 1) / 2

    path = real_data / "sst-rationales/annotations.csv"
    others, length = [], []
    for (sentence,), rows in pl.read_csv(path).group_by("sentence"):
        marks = np.array([json.loads(cell) for cell in rows["rationale_binary"]])
        truths = [truth for truth in marks if not truth.all()]
        others.append(np.mean([auc(t, marks.sum(axis=0) - t) for t in truths]))
        length.append(np.mean([auc(t, list(map(len, sentence.split()))) for t in truths]))
    table = gazelens.audit(gazelens.import_recordings(marks=path, language="en")).annotators
    table = table.filter(measure="roc_auc")
    assert table.filter(people=5)["estimate"].item() == pytest.approx(np.mean(others))
    assert table.filter(source="control_length")["estimate"].item() == pytest.approx(
        np.mean(length)
    )
